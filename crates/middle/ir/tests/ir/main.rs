mod kernels;
mod math;
mod normal_form;

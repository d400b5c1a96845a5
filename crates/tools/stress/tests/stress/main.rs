mod deep;
mod differential;
mod standalone;
mod subject;
mod trial;

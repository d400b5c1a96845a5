mod files;
mod intervals;
mod merges;
mod ways;

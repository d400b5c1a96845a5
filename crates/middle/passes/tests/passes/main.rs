mod files;
mod intervals;
mod merges;

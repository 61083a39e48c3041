//! An experiment: a TOML file becomes a plan of jobs, each job writes its own file, and the files
//! merge into tables, with summaries and verdicts on the article's claims.

mod baseline_jobs;
mod cache;
mod claims;
mod confusions;
mod data;
mod draws;
mod earlier;
mod features;
mod merging;
mod model_jobs;
mod plan;
mod runner;
mod scoring;
mod settings;
mod spread_jobs;
mod study;
mod summary;
mod training;
mod workbench;

pub use data::Data;
pub use runner::{Runner, Shard, Tasks};
pub use settings::Experiment;

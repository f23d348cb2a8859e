//! A project: its `stabcheck.toml`, its baseline, and the gate that checks it.

mod baseline;
mod config;
mod gate;
mod toml_file;

pub use config::ProjectConfig;
pub use gate::{BaselineMode, Gate, GateOutput, Shard};

//! The options that several commands share. Each field's comment is its line in `--help`.

mod model;
mod resources;

pub use model::ModelArgs;
pub use resources::{HostArgs, LimitArgs, ResourceArgs};

//! Finds paths and fair lassos in a state space, and converts them to traces.

mod lasso;
mod path;
mod redundancy;

pub use lasso::LassoSearch;
pub use path::StatePath;
pub use redundancy::find_irredundant_indices;

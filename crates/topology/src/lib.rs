//! The graphs that protocols run on: named topologies, files, and families.
//!
//! ```
//! use stabcheck_topology::Graph;
//!
//! let ring: Graph = "ring:3".parse().unwrap();
//! assert_eq!(ring.format_edge_list(), "1-2,1-3,2-3");
//! ```

mod attributes;
mod canonical;
mod direction;
mod family;
mod file;
mod generate;
mod graph;
mod ids;
pub mod limits;
mod meter;

pub use attributes::AttributeTable;
pub use canonical::CanonicalForm;
pub use family::GraphFamily;
pub use graph::{Graph, ProcessId};

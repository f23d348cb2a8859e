//! Tests of the specs that implement the two papers, against their published results.

#[path = "../common/mod.rs"]
mod common;
mod dining_philosophers;
mod knowledge_mutex;
mod refinement;

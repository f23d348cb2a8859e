//! Tests of the commands, through the binary and the library.

mod checkpoints;
mod claims;
mod cluster;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod docs;
mod editor;
mod end_to_end;
mod examples;
mod families;
mod gate;
mod graphs;
mod library;
mod limits;
mod mutate;
mod released_files;
mod replay;
mod simulate;
mod structured_values;
mod symmetry;
mod traces;

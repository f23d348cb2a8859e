//! Tests of the report formats and the exports, against external parsers.

#[path = "../common/mod.rs"]
mod common;
mod export;
mod json_schema;
mod reports;

//! Renders results as text and in each file format.
//!
//! Each of [`text`], [`json`], [`gate`], [`html`], [`itf`], [`dot`] and [`plot`] has the `render_*`
//! functions of its formats. [`diagnostics`], [`mod@format`] and [`table`] support the command line.
//!
//! Invariant: this crate depends on no engine and no checking algorithm, and performs no I/O. Text
//! contains ANSI styles, which the caller removes if the output is not a terminal.

mod advice;
pub mod changes;
pub mod diagnostics;
pub mod dot;
mod explanation;
pub mod format;
pub mod gate;
pub mod html;
pub mod itf;
pub mod json;
mod markup;
pub mod plot;
mod rule;
mod sentences;
pub mod table;
pub mod text;

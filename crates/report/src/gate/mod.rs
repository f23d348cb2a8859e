//! The formats that CI services read: JUnit XML, SARIF, GitHub's workflow commands and Markdown.

mod alert;
mod github;
mod junit;
mod markdown;
mod sarif;

pub use github::render_github;
pub use junit::render_junit;
pub use markdown::render_markdown;
pub use sarif::render_sarif;

/// Returns `path` with forward slashes, and with its `.` and `..` components resolved lexically.
fn normalize_path(path: &str) -> String {
    path_clean::clean(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

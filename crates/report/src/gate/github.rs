//! The workflow commands of GitHub Actions, which put annotations on lines of a pull request.

use stabcheck_results::Report;

use super::alert::{Alert, elide_middle};
use super::normalize_path;

/// The runner keeps 4,096 UTF-16 code units of a message, and each takes at least one byte.
const MAX_MESSAGE_BYTES: usize = 4096;

/// Renders one `::error` or `::warning` command for each alert of `reports`.
pub fn render_github(reports: &[Report]) -> String {
    let format_command = |alert: Alert| {
        let location = alert.span.map(|span| alert.report.sources.locate_span(span));
        let location_properties = location.map(|location| {
            format!(
                "file={},line={},col={},",
                escape_property(&normalize_path(location.file)),
                location.line,
                location.column
            )
        });
        let title = escape_property(&format!("stabcheck: {}", alert.rule.get_id()));
        format!(
            "::{} {}title={title}::{}\n",
            alert.get_level(),
            location_properties.unwrap_or_default(),
            escape_data(&elide_middle(alert.format_full_text(), MAX_MESSAGE_BYTES))
        )
    };
    Alert::iter_all(reports).map(format_command).collect()
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

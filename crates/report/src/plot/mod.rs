//! Charts of the results of `measure`, as an SVG image or as an HTML page.

mod axes;
mod charts;
mod series;

use itertools::Itertools;
use maud::{DOCTYPE, Html, html};
use stabcheck_model::TimeUnit;
use stabcheck_results::MeasurementReport;

use crate::format::{collapse_source, strip_styles};
use crate::markup::serialize_markup;
use crate::text::{self, WorstTrace};
use axes::render_label;
use charts::{iter_colours, render_histogram, render_line_chart};
use series::{XAxis, collect_series};

/// The size of one chart with its labels. All lengths are in pixels.
const PANEL_WIDTH: f64 = 340.0;
const PANEL_HEIGHT: f64 = 290.0;
/// The position of the plot area within its panel.
const LEFT_MARGIN: f64 = 60.0;
const TOP_MARGIN: f64 = 60.0;
const LEGEND_LINE_HEIGHT: f64 = 16.0;

/// Renders the worst case in each unit against the number of processes, and the histogram of
/// the worst configuration.
///
/// If all graphs have one size and the fault count varies, the x axis is the fault count.
pub fn render_svg(report: &MeasurementReport) -> String {
    serialize_markup(render_image(report))
}

/// Renders a self-contained page with the image of [`render_svg`] and the text report.
pub fn render_html(report: &MeasurementReport) -> String {
    serialize_markup(html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            title { (format_heading(report)) }
            style { (Html::from_already_escaped_const("body { margin: 2rem } svg { max-width: 100% }")) }
            (render_image(report)) "\n"
            pre { (strip_styles(&text::render_measurements(report, WorstTrace::Show))) }
        }
    })
}

fn render_image(report: &MeasurementReport) -> Html {
    let x_axis = XAxis::select(report);
    let series =
        report.units.iter().map(|&unit| collect_series(report, x_axis, unit)).collect_vec();
    let render_panel = |(unit, series): (&TimeUnit, _)| {
        let title = match *unit {
            TimeUnit::Steps => "Steps, at worst",
            TimeUnit::Rounds => "Rounds, at worst",
            TimeUnit::Moves => "Moves, at worst",
        };
        render_line_chart(title, x_axis, series)
    };
    let mut panels = report.units.iter().zip(&series).map(render_panel).collect_vec();
    let legend_series = &series[0];
    if let Some((row, worst)) = report.find_primary_row()
        && !worst.histogram.is_empty()
    {
        panels.push(render_histogram(&row.configuration, worst));
    }
    let width = PANEL_WIDTH * panels.len() as f64;
    let height = PANEL_HEIGHT + 30.0 + LEGEND_LINE_HEIGHT * legend_series.len() as f64;
    html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox=(format!("0 0 {width} {height}"))
            width=(width) font-family="sans-serif" font-size="12"
        {
            rect width="100%" height="100%" fill="white" {}
            (render_label(LEFT_MARGIN, 18.0, "start", &format_heading(report)))
            @for (index, panel) in panels.iter().enumerate() {
                @let x = LEFT_MARGIN + PANEL_WIDTH * index as f64;
                g transform=(format!("translate({x} {TOP_MARGIN})")) { (panel) }
            }
            @for (index, (name, colour)) in legend_series.keys().zip(iter_colours()).enumerate() {
                @let y = PANEL_HEIGHT + 20.0 + LEGEND_LINE_HEIGHT * index as f64;
                circle cx=(LEFT_MARGIN) cy=(y - 4.0) r="4" fill=(colour) {}
                (render_label(LEFT_MARGIN + 10.0, y, "start", name))
            }
        }
    }
}

fn format_heading(report: &MeasurementReport) -> String {
    let target = collapse_source(&report.target_predicate);
    format!("{}: the worst case until {target} ({})", report.title, report.scheduling)
}

//! Line charts and histograms, as SVG fragments whose origin is the top left of the plot area.

use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Html, html};
use stabcheck_results::{Configuration, Measurement};

use super::axes::{Axes, PLOT_HEIGHT};
use super::series::{Series, XAxis};
use crate::format::format_bound;

/// Cycles through the colour-blind-safe palette of Okabe and Ito.
pub(super) fn iter_colours() -> impl Iterator<Item = &'static str> {
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
        .into_iter()
        .cycle()
}

/// Renders one line for each series. An unbounded point is `∞` above the plot area.
pub(super) fn render_line_chart(
    title: &str,
    x_axis: XAxis,
    series_by_name: &IndexMap<String, Series>,
) -> Html {
    let points = series_by_name.values().flatten();
    let (min_x, max_x) = points.clone().map(|(&x, _)| x).minmax().into_option().unwrap_or_default();
    let axes = Axes::new(min_x..=max_x, points.filter_map(|(_, &y)| y).max().unwrap_or(0));
    let get_position = |(&x, &y): (&u64, &Option<u64>)| {
        Some((axes.to_pixel_x(x as f64), axes.to_pixel_y(y? as f64)))
    };
    html! {
        (axes.render(title, x_axis.get_label(), ""))
        @for ((name, series), colour) in series_by_name.iter().zip(iter_colours()) {
            @for (from, to) in series.iter().map(get_position).tuple_windows() {
                @if let (Some((x1, y1)), Some((x2, y2))) = (from, to) {
                    path d=(format!("M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}"))
                        stroke=(colour) stroke-width="2" {}
                }
            }
            @for point @ (&x, &y) in series {
                @let tooltip = format!("{name}, {x} {}: {}", x_axis.get_label(), format_bound(y));
                @if let Some((cx, cy)) = get_position(point) {
                    circle cx=(format!("{cx:.1}")) cy=(format!("{cy:.1}")) r="4" fill=(colour) {
                        title { (tooltip) }
                    }
                } @else {
                    text x=(format!("{:.1}", axes.to_pixel_x(x as f64))) y="-2"
                        text-anchor="middle" font-size="18" fill=(colour)
                    {
                        "∞" title { (tooltip) }
                    }
                }
            }
        }
    }
}

/// Renders the percentage of start states for each worst-case step count.
pub(super) fn render_histogram(configuration: &Configuration, measurement: &Measurement) -> Html {
    // The counts can exceed the range of `f64`, so the quotient is computed in fixed point.
    const RESOLUTION: u32 = 1_000_000;
    let to_percentage = |count| {
        let fraction = u32::try_from(count * RESOLUTION / &measurement.start_count);
        f64::from(fraction.unwrap_or(RESOLUTION)) * 100.0 / f64::from(RESOLUTION)
    };
    let percentages = measurement.histogram.iter().map(to_percentage).collect_vec();
    let max_percentage = percentages.iter().copied().fold(0.0, f64::max).ceil() as u64;
    let axes = Axes::new(0..=percentages.len() as u64, max_percentage);
    let outline = (1..).zip(percentages).format_with("", |(bar_end, percentage), write| {
        let (x, y) = (axes.to_pixel_x(f64::from(bar_end)), axes.to_pixel_y(percentage));
        write(&format_args!("V{y:.1}H{x:.1}"))
    });
    html! {
        (axes.render(&format!("Start states on {configuration}"), "steps needed at worst", "%"))
        path d=(format!("M0 {PLOT_HEIGHT}{outline}V{PLOT_HEIGHT}")) fill="#777" {}
    }
}

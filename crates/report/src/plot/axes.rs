//! The scales, grid lines and labels of a chart.

use std::ops::RangeInclusive;

use maud::{Html, html};

use crate::format::format_number;

/// The size of the area inside the axes, in pixels.
const PLOT_WIDTH: f64 = 260.0;
pub(super) const PLOT_HEIGHT: f64 = 190.0;
/// The maximum number of whole tick intervals within the range of the data.
const MAX_TICK_INTERVALS: u64 = 7;

/// The mapping from data coordinates to pixels of the plot area.
pub(super) struct Axes {
    x_scale: AxisScale,
    y_scale: AxisScale,
}

impl Axes {
    /// Creates axes that include `x_range` and `0..=max_y`.
    pub fn new(x_range: RangeInclusive<u64>, max_y: u64) -> Self {
        Self { x_scale: AxisScale::new(x_range), y_scale: AxisScale::new(0..=max_y) }
    }

    pub fn to_pixel_x(&self, x: f64) -> f64 {
        self.x_scale.to_fraction(x) * PLOT_WIDTH
    }

    pub fn to_pixel_y(&self, y: f64) -> f64 {
        PLOT_HEIGHT - self.y_scale.to_fraction(y) * PLOT_HEIGHT
    }

    /// Renders `title`, `x_label`, the grid lines, and the tick labels. Those of the y axis have the
    /// suffix `y_unit`.
    pub fn render(&self, title: &str, x_label: &str, y_unit: &str) -> Html {
        html! {
            (render_label(PLOT_WIDTH / 2.0, -18.0, "middle", title))
            (render_label(PLOT_WIDTH / 2.0, PLOT_HEIGHT + 34.0, "middle", x_label))
            @for tick in self.y_scale.iter_ticks() {
                @let y = self.to_pixel_y(tick as f64);
                path d=(format!("M0 {y:.1}H{PLOT_WIDTH}")) stroke="#ddd" {}
                (render_label(-8.0, y + 4.0, "end", &(format_number(tick) + y_unit)))
            }
            @for tick in self.x_scale.iter_ticks() {
                @let x = self.to_pixel_x(tick as f64);
                (render_label(x, PLOT_HEIGHT + 18.0, "middle", &format_number(tick)))
            }
        }
    }
}

/// A linear scale whose ends are multiples of `tick_interval`, which is 1, 2 or 5 times a power of 10.
struct AxisScale {
    min: u64,
    max: u64,
    tick_interval: u64,
}

impl AxisScale {
    fn new(range: RangeInclusive<u64>) -> Self {
        let (min, max) = range.into_inner();
        let mut intervals =
            (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let tick_interval = intervals
            .find(|tick_interval| (max - min) / tick_interval <= MAX_TICK_INTERVALS)
            .unwrap_or(u64::MAX);
        let min = min / tick_interval * tick_interval;
        Self { min, max: max.max(min + 1).next_multiple_of(tick_interval), tick_interval }
    }

    /// Maps `min` to 0 and `max` to 1.
    fn to_fraction(&self, value: f64) -> f64 {
        (value - self.min as f64) / (self.max - self.min) as f64
    }

    fn iter_ticks(&self) -> impl Iterator<Item = u64> {
        (self.min..=self.max).step_by(self.tick_interval as usize)
    }
}

/// Renders `text` at (`x`, `y`). `anchor` is a value of SVG's `text-anchor`.
pub(super) fn render_label(x: f64, y: f64, anchor: &str, text: &str) -> Html {
    html! { text x=(format!("{x:.1}")) y=(format!("{y:.1}")) text-anchor=(anchor) { (text) } }
}

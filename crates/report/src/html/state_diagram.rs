//! An SVG diagram of one state: a card for each process, and the contents of each channel on its link.

use std::f64::consts::PI;

use itertools::Itertools;
use maud::{Html, html};
use stabcheck_certify::Trace;
use stabcheck_model::{DeclaredVariable, Model, State, Value};
use stabcheck_topology::ProcessId;

use crate::explanation::Explanation;
use crate::format::split_outer_elements;

/// The width of a character in the style sheet's monospace font. All lengths are in pixels.
const CHARACTER_WIDTH: f64 = 7.9;
const LINE_HEIGHT: f64 = 19.0;
const PADDING: f64 = 10.0;
/// A longer value is wrapped.
const MAX_VALUE_LINE_LENGTH: usize = 36;
/// If a value of a variable is longer, a change shows only the new value.
const MAX_PAIRED_VALUE_LENGTH: usize = 16;
/// A diagram scrolls instead of shrinking below this scale, up to [`MAX_SCROLLED_WIDTH`].
const MIN_SCALE: f64 = 0.6;
const MAX_SCROLLED_WIDTH: f64 = 1600.0;
/// The minimum distance between two cards.
const MIN_CARD_GAP: f64 = 50.0;
/// A path with more cards than this is laid out on an ellipse, like any other graph.
const MAX_CARDS_PER_ROW: usize = 4;

/// The content of the diagram after one step.
pub(super) struct Frame<'a> {
    pub state: &'a State,
    /// The state before the step. In the first frame it equals `state`.
    pub previous_state: &'a State,
    /// The processes that move in the step.
    pub active_processes: Vec<ProcessId>,
    /// The conjunct that is false in `state`.
    pub explanation: Option<&'a Explanation>,
}

#[derive(Clone, Copy, Default)]
struct Point {
    x: f64,
    y: f64,
}

#[derive(Clone, Copy)]
struct Size {
    width: f64,
    height: f64,
}

/// A box that lists the variables of one process, or the globals.
struct Card<'a> {
    /// `None` for the globals.
    owner: Option<ProcessId>,
    fields: Vec<Field<'a>>,
    centre: Point,
}

/// A declared variable, and the extent of its values in one trace.
#[derive(Clone, Copy)]
struct Field<'a> {
    variable: DeclaredVariable<'a>,
    /// The maximum length of a line of a value.
    value_length: usize,
    /// The maximum number of lines of a value.
    line_count: usize,
    /// Whether some value is large. A change then shows only the new value.
    is_large: bool,
}

impl<'a> Field<'a> {
    fn new(variable: DeclaredVariable<'a>, trace: &Trace) -> Self {
        let mut field = Self { variable, value_length: 0, line_count: 1, is_large: false };
        for state in trace.states.iter().unique_by(|state| variable.get_codes(state)) {
            let lines = wrap_value(&variable.read_value(state));
            field.value_length = lines.iter().map(String::len).fold(field.value_length, usize::max);
            field.line_count = field.line_count.max(lines.len());
        }
        field.is_large = field.line_count > 1 || field.value_length > MAX_PAIRED_VALUE_LENGTH;
        field
    }

    /// The length of the longest line, which for a changed small value is `NAME  OLD → NEW`.
    fn get_line_length(&self) -> usize {
        let value_count = if self.is_large { 1 } else { 2 };
        self.variable.format_local_name().len() + value_count * self.value_length + 5
    }
}

/// Returns the text of `value` as lines, which break between its outer elements.
fn wrap_value(value: &Value) -> Vec<String> {
    let append_element = |line: String, element: String| match line.len() + element.len() + 2 {
        ..=MAX_VALUE_LINE_LENGTH => Ok(format!("{line}, {element}")),
        _ => Err((line + ",", element)),
    };
    split_outer_elements(&value.to_string()).map(String::from).coalesce(append_element).collect()
}

/// A channel whose first index is a neighbour of its owner, and whose contents fit on one line.
#[derive(Clone, Copy)]
struct LinkChannel<'a> {
    field: Field<'a>,
    sender: ProcessId,
    receiver: ProcessId,
}

impl<'a> LinkChannel<'a> {
    fn from_field(model: &Model, field: Field<'a>) -> Option<Self> {
        let &Value::Int(index) = field.variable.first_scalar().indices.first()? else {
            return None;
        };
        let (sender, receiver) = (field.variable.owner()?, ProcessId(index.try_into().ok()?));
        let is_on_link = field.variable.is_channel() && model.graph.are_adjacent(sender, receiver);
        (is_on_link && field.line_count == 1).then_some(Self { field, sender, receiver })
    }
}

/// The positions of the cards, which are the same in every frame of a trace.
pub(super) struct DiagramLayout<'a> {
    model: &'a Model,
    /// One card for each process in order, and then one for the globals if there are any.
    cards: Vec<Card<'a>>,
    channels: Vec<LinkChannel<'a>>,
    card_size: Size,
}

impl<'a> DiagramLayout<'a> {
    /// Creates a layout that is large enough for all values in `trace`.
    pub fn new(model: &'a Model, trace: &Trace) -> Self {
        let fields = model.iter_declared_variables().map(|variable| Field::new(variable, trace));
        let (channels, card_fields): (Vec<_>, Vec<_>) = fields
            .map(|field| LinkChannel::from_field(model, field).ok_or(field))
            .partition_result();
        let mut fields_by_owner =
            card_fields.into_iter().into_group_map_by(|field| field.variable.owner());
        let globals_owner = fields_by_owner.contains_key(&None).then_some(None);
        let owners = model.graph.processes().map(Some).chain(globals_owner);
        let create_card = |owner| Card {
            owner,
            fields: fields_by_owner.remove(&owner).unwrap_or_default(),
            centre: Point::default(),
        };
        let mut cards = owners.map(create_card).collect_vec();

        let line_lengths = cards.iter().flat_map(|card| &card.fields).map(Field::get_line_length);
        let count_lines =
            |card: &Card| card.fields.iter().map(|field| field.line_count).sum::<usize>();
        let line_count = 1 + cards.iter().map(count_lines).max().unwrap_or(0);
        let card_size = Size {
            width: line_lengths.fold(12, usize::max) as f64 * CHARACTER_WIDTH + 2.0 * PADDING,
            height: line_count as f64 * LINE_HEIGHT + 2.0 * PADDING,
        };
        // The label of a channel is `U→V CONTENTS`.
        let label_lengths = channels.iter().map(|channel| channel.field.value_length + 6);
        let gap = match label_lengths.max() {
            None => Size { width: MIN_CARD_GAP, height: MIN_CARD_GAP },
            Some(length) => Size {
                width: length as f64 * CHARACTER_WIDTH + MIN_CARD_GAP,
                height: 3.0 * MIN_CARD_GAP,
            },
        };
        let pitch =
            Size { width: card_size.width + gap.width, height: card_size.height + gap.height };
        position_cards(model, &mut cards, pitch);
        Self { model, cards, channels, card_size }
    }

    pub fn render_frame(&self, frame: &Frame) -> Html {
        let get_extent = |get_coordinate: fn(&Card) -> f64, card_extent: f64| {
            let (min, max) =
                self.cards.iter().map(get_coordinate).minmax().into_option().unwrap_or_default();
            (min - card_extent / 2.0 - PADDING, max - min + card_extent + 2.0 * PADDING)
        };
        let (x, width) = get_extent(|card| card.centre.x, self.card_size.width);
        let (y, height) =
            get_extent(|card| card.centre.y, self.card_size.height.max(5.0 * LINE_HEIGHT));
        let min_width = (width * MIN_SCALE).min(MAX_SCROLLED_WIDTH);
        html! {
            svg role="img" viewBox=(format!("{x:.0} {y:.0} {width:.0} {height:.0}"))
                style=(format!("min-width: {min_width:.0}px; max-width: {:.0}px", width * 1.2))
            {
                @for (u, v) in self.model.graph.edges() {
                    @let (from, to) = (self.get_centre(u), self.get_centre(v));
                    path.link.blamed[frame.blames_processes(&[u, v])]
                        d=(format!("M{:.0} {:.0}L{:.0} {:.0}", from.x, from.y, to.x, to.y)) {}
                }
                @for &(u, v) in self.model.graph.directed_edges() { (self.render_arrowhead(u, v)) }
                @for card in &self.cards { (self.render_card(card, frame)) }
                @for &channel in &self.channels { (self.render_channel(channel, frame)) }
            }
        }
    }

    fn get_centre(&self, process: ProcessId) -> Point {
        self.cards[process.index()].centre
    }

    /// Renders the arrowhead of the edge from `source` to `target`, at the border of the latter's card.
    fn render_arrowhead(&self, source: ProcessId, target: ProcessId) -> Html {
        let (from, to) = (self.get_centre(source), self.get_centre(target));
        let (dx, dy) = (to.x - from.x, to.y - from.y);
        let Size { width, height } = self.card_size;
        let hidden_fraction = (width / dx.abs()).min(height / dy.abs()) / 2.0;
        let (x, y) = (to.x - hidden_fraction * dx, to.y - hidden_fraction * dy);
        let angle = dy.atan2(dx).to_degrees();
        html! {
            path.arrowhead d="M0 0L-14 -7L-14 7Z"
                transform=(format!("translate({x:.0} {y:.0}) rotate({angle:.0})")) {}
        }
    }

    fn render_card(&self, Card { owner, fields, centre }: &Card, frame: &Frame) -> Html {
        let Size { width, height } = self.card_size;
        let is_active = owner.is_some_and(|process| frame.active_processes.contains(&process));
        let is_blamed = owner.is_some_and(|process| frame.blames_processes(&[process]));
        let (left, top) = (centre.x - width / 2.0, centre.y - height / 2.0);
        let format_lines = |Field { variable, is_large, .. }: &Field| {
            let [old, new] =
                [frame.previous_state, frame.state].map(|state| variable.read_value(state));
            if old == new || *is_large {
                wrap_value(&new)
            } else {
                vec![format!("{old} → {new}")]
            }
        };
        let line_numbers = fields.iter().scan(2, |next_number, field| {
            Some(std::mem::replace(next_number, *next_number + field.line_count) as f64)
        });
        html! {
            g.card.active[is_active].blamed[is_blamed]
                transform=(format!("translate({left:.0} {top:.0})"))
            {
                rect width=(format!("{width:.0}")) height=(format!("{height:.0}")) rx="8" {}
                text.name x=(PADDING) y=(LINE_HEIGHT + 3.0) {
                    (owner.map_or("globals".into(), |process| format!("process {process}")))
                }
                @for (line_number, field) in line_numbers.zip(fields) {
                    @let variable = field.variable;
                    text.value.changed[frame.changes_variable(variable)].blamed[frame.blames_variable(variable)]
                        y=(line_number * LINE_HEIGHT + 6.0)
                    {
                        tspan x=(PADDING) { (variable.format_local_name()) }
                        @for (index, line) in format_lines(field).iter().enumerate() {
                            " "
                            tspan x=(format!("{:.0}", width - PADDING)) text-anchor="end"
                                dy=[(index > 0).then_some(LINE_HEIGHT)] { (line) }
                        }
                    }
                }
            }
        }
    }

    /// Renders the contents of `channel` at the middle of its link: above it if the sender has the
    /// lower id, and otherwise below it. A channel that stays empty is not rendered.
    fn render_channel(&self, channel: LinkChannel, frame: &Frame) -> Html {
        let LinkChannel { field: Field { variable, .. }, sender, receiver } = channel;
        if variable.scalar_ids().all(|id| frame.state[id] == 0 && frame.previous_state[id] == 0) {
            return html! {};
        }
        let is_earlier_on_link = |other: &&LinkChannel| {
            other.field.variable.first_id() < variable.first_id()
                && (other.sender, other.receiver) == (sender, receiver)
        };
        let line_index = self.channels.iter().filter(is_earlier_on_link).count();
        let line_offset = if sender < receiver { -LINE_HEIGHT } else { LINE_HEIGHT };
        let (from, to) = (self.get_centre(sender), self.get_centre(receiver));
        let x = (from.x + to.x) / 2.0;
        let y = (from.y + to.y) / 2.0 + (line_index as f64 + 0.6) * line_offset + 4.0;
        html! {
            text.message.changed[frame.changes_variable(variable)].blamed[frame.blames_variable(variable)]
                x=(format!("{x:.0}")) y=(format!("{y:.0}"))
            {
                title { (variable) }
                (sender) "→" (receiver) " " (variable.read_value(frame.state))
            }
        }
    }
}

/// Positions `cards` in a row or on an ellipse. Consecutive cards are at least `pitch` apart, either
/// horizontally or vertically.
fn position_cards(model: &Model, cards: &mut [Card], pitch: Size) {
    let is_row =
        cards.len() <= MAX_CARDS_PER_ROW && model.graph.edges().all(|(u, v)| u.0 + 1 == v.0);
    let card_count = cards.len() as f64;
    let radius = 0.65 / (PI / card_count).sin();
    for (card_index, card) in (0..).map(f64::from).zip(cards) {
        let (sine, cosine) = (2.0 * PI * card_index / card_count).sin_cos();
        let (x, y) = if is_row { (card_index, 0.0) } else { (radius * sine, -radius * cosine) };
        card.centre = Point { x: x * pitch.width, y: y * pitch.height };
    }
}

impl Frame<'_> {
    /// Whether the quantifiers above the false conjunct bind exactly `processes`, which is sorted.
    fn blames_processes(&self, processes: &[ProcessId]) -> bool {
        let bindings = self.explanation.iter().flat_map(|explanation| &explanation.bindings);
        bindings.flat_map(|binding| &binding.processes).sorted().dedup().eq(processes)
    }

    /// Whether the false conjunct reads a component of `variable`.
    fn blames_variable(&self, variable: DeclaredVariable) -> bool {
        self.explanation.is_some_and(|explanation| {
            variable.scalar_ids().any(|id| explanation.variables.binary_search(&id).is_ok())
        })
    }

    fn changes_variable(&self, variable: DeclaredVariable) -> bool {
        variable.get_codes(self.previous_state) != variable.get_codes(self.state)
    }
}

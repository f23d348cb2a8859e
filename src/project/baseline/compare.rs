//! Lists the differences between the pinned snapshot of a check and the current one.

use std::collections::BTreeMap;

use crate::{Report, Status};
use itertools::{EitherOrBoth, Itertools};
use stabcheck_report::format::{format_count, format_number};

use super::snapshot::{CheckSnapshot, ModelSnapshot, PropertySnapshot};

/// How many characters of a formula are shown before its first difference, and in all.
const EXCERPT_CONTEXT_CHARS: usize = 60;
const EXCERPT_CHARS: usize = 200;
/// The most graphs that one message names.
const MAX_NAMED_GRAPHS: usize = 4;

pub(super) struct Mismatch<'a> {
    pub message: String,
    pub notes: Vec<String>,
    /// The keys of the pinned value in the baseline, below those of its check.
    pub keys: Vec<&'a str>,
    /// The name of the property that differs.
    pub property: Option<&'a str>,
}

impl<'a> Mismatch<'a> {
    fn in_model(keys: &[&'a str], message: String) -> Self {
        Self { message, notes: Vec::new(), keys: [&["model"], keys].concat(), property: None }
    }

    fn in_property(name: &'a str, difference: &str) -> Self {
        let message = format!("property `{name}` {difference}");
        Self { message, notes: Vec::new(), keys: vec!["properties", name], property: Some(name) }
    }
}

/// The differences of `current`, which was captured from `report`, from `pinned`.
pub(super) fn compare_checks<'a>(
    pinned: &'a CheckSnapshot,
    current: &'a CheckSnapshot,
    report: &Report,
) -> Vec<Mismatch<'a>> {
    let models = pinned.model.as_ref().zip(current.model.as_ref());
    let mut mismatches = models.map(|(old, new)| compare_models(old, new)).unwrap_or_default();
    for (name, snapshots) in join_maps(&pinned.properties, &current.properties) {
        let report_difference = |difference| Mismatch::in_property(name, difference);
        match snapshots {
            EitherOrBoth::Left(_) => {
                mismatches.push(report_difference("is in the baseline, but is no longer checked"));
            }
            EitherOrBoth::Right(_) => mismatches.push(report_difference("is not in the baseline")),
            EitherOrBoth::Both(old, new) => {
                if pinned.model.is_some() && old.meaning != new.meaning {
                    let notes = excerpt_meanings(old, new);
                    let difference = "has a different meaning than in the baseline";
                    mismatches.push(Mismatch { notes, ..report_difference(difference) });
                }
                let is_met = report
                    .find_property(name)
                    .is_some_and(|property| report.standing(property) == Status::Met);
                let difference =
                    compare_coverage(old, new, is_met).filter(|_| !current.is_unexpanded);
                mismatches.extend(difference.map(|text| Mismatch::in_property(name, &text)));
            }
        }
    }
    mismatches
}

/// Compares state counts only if `is_met`, because a failed or undecided search is partial.
fn compare_coverage(
    old: &PropertySnapshot,
    new: &PropertySnapshot,
    is_met: bool,
) -> Option<String> {
    if old.expect_fails != new.expect_fails {
        let change = if new.expect_fails { "now" } else { "no longer" };
        Some(format!("is {change} marked `expect fails`, unlike in the baseline"))
    } else if old.cases != new.cases {
        let cases = format_count(new.cases, "case");
        Some(format!("is checked in {cases}, and in {} in the baseline", old.cases))
    } else {
        let [old_count, new_count] =
            [old, new].map(|snapshot| snapshot.states.as_ref().map_or("no".into(), format_number));
        (is_met && old.states != new.states)
            .then(|| format!("covers {new_count} states, and {old_count} in the baseline"))
    }
}

/// One note for each meaning, with the text around the first difference.
fn excerpt_meanings(old: &PropertySnapshot, new: &PropertySnapshot) -> Vec<String> {
    let [old, new] = [old, new].map(|snapshot| {
        snapshot.meaning.as_deref().unwrap_or_default().split_whitespace().join(" ")
    });
    let common_length = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let start = common_length.saturating_sub(EXCERPT_CONTEXT_CHARS);
    let notes = [("baseline:", old), ("current: ", new)].map(|(label, text)| {
        let mut remaining = text.chars().skip(start);
        let excerpt: String = remaining.by_ref().take(EXCERPT_CHARS).collect();
        let [prefix, suffix] =
            [start > 0, remaining.next().is_some()].map(|is_cut| if is_cut { "…" } else { "" });
        format!("{label} {prefix}{excerpt}{suffix}")
    });
    notes.into()
}

fn compare_models<'a>(old: &'a ModelSnapshot, new: &'a ModelSnapshot) -> Vec<Mismatch<'a>> {
    let mut mismatches = compare_graphs(&old.graphs, &new.graphs);
    mismatches.extend(compare_tables("constants", "constant", &old.constants, &new.constants));
    // Other graphs or constants explain other cases and domains, which are then not listed.
    if mismatches.is_empty() {
        if old.faults == new.faults && old.case_digest != new.case_digest {
            let message = "the combinations of graphs and constants differ from the baseline";
            mismatches.push(Mismatch::in_model(&["case_digest"], message.into()));
        }
        if !is_renaming(&old.domains, &new.domains) {
            mismatches.extend(compare_tables(
                "domains",
                "the domain of",
                &old.domains,
                &new.domains,
            ));
        }
    }
    let settings = [
        ("daemon", &old.daemon, &new.daemon),
        ("fairness", &old.fairness, &new.fairness),
        ("knowledge", &old.knowledge, &new.knowledge),
        ("atomicity", &old.atomicity, &new.atomicity),
        ("faults", &old.faults, &new.faults),
        ("vacuity", &old.vacuity, &new.vacuity),
    ];
    for (key, old, new) in settings.into_iter().filter(|(_, old, new)| old != new) {
        let message = describe_change(&format!("`{key}`"), EitherOrBoth::Both(old, new));
        mismatches.push(Mismatch::in_model(&[key], message));
    }
    mismatches.extend(compare_tables(
        "action_fairness",
        "the fairness modifier of action",
        &old.action_fairness,
        &new.action_fairness,
    ));
    // A digest cannot say what differs, so it is compared only if nothing else does.
    if mismatches.is_empty() { compare_instances(old, new) } else { mismatches }
}

/// One mismatch for each variable, and each action with a modifier, whose instances differ.
fn compare_instances<'a>(old: &'a ModelSnapshot, new: &'a ModelSnapshot) -> Vec<Mismatch<'a>> {
    let variables = (&old.variable_instances, &new.variable_instances);
    let actions = (&old.action_instances, &new.action_instances);
    let tables = [
        ("variable_instances", "variable", "domains", variables),
        ("action_instances", "action", "fairness modifiers", actions),
    ];
    let changed_tables = tables.into_iter().filter(|(.., (old, new))| !is_renaming(old, new));
    let mismatches = changed_tables.flat_map(|(key, subject, attribute, (old, new))| {
        let changed = join_maps(old, new).filter(|&(name, _)| old.get(name) != new.get(name));
        changed.map(move |(name, _)| {
            let message = format!(
                "the processes or indices of {subject} `{name}`, or their {attribute}, differ from the baseline"
            );
            Mismatch::in_model(&[key, name], message)
        })
    });
    mismatches.collect()
}

type Table = BTreeMap<String, String>;

fn compare_graphs<'a>(old: &Table, new: &Table) -> Vec<Mismatch<'a>> {
    let differences =
        [(old, new, "in the baseline, but no longer checked"), (new, old, "not in the baseline")];
    let mismatches = differences.into_iter().filter_map(|(graphs, others, difference)| {
        let unmatched =
            graphs.iter().filter(|(structure, _)| !others.contains_key(*structure)).collect_vec();
        let named = &unmatched[..unmatched.len().min(MAX_NAMED_GRAPHS)];
        let names = named.iter().map(|(_, name)| name).join(", ");
        let ellipsis = if named.len() < unmatched.len() { ", …" } else { "" };
        let notes = named.iter().map(|(structure, name)| format!("{name}: {structure}")).collect();
        let message = format!("graphs {difference}: {names}{ellipsis}");
        (!named.is_empty()).then(|| Mismatch { notes, ..Mismatch::in_model(&["graphs"], message) })
    });
    mismatches.collect()
}

/// Whether the tables are equal up to the names that only one of them has.
fn is_renaming(old: &Table, new: &Table) -> bool {
    let [removed, added] = [(old, new), (new, old)].map(|(table, other)| {
        let unmatched = table.iter().filter(|(name, _)| !other.contains_key(*name));
        unmatched.map(|(_, value)| value).sorted().collect_vec()
    });
    removed == added && old.iter().all(|(name, value)| new.get(name).is_none_or(|new| new == value))
}

/// One mismatch for each entry that differs in the table `key`. `subject` precedes its name.
fn compare_tables<'a>(
    key: &'a str,
    subject: &str,
    old: &'a Table,
    new: &'a Table,
) -> Vec<Mismatch<'a>> {
    let changed = join_maps(old, new).filter(|&(name, _)| old.get(name) != new.get(name));
    let mismatches = changed.map(|(name, values)| {
        Mismatch::in_model(&[key, name], describe_change(&format!("{subject} `{name}`"), values))
    });
    mismatches.collect()
}

fn describe_change(subject: &str, values: EitherOrBoth<&String>) -> String {
    match values {
        EitherOrBoth::Both(old, new) => {
            format!("{subject} is `{new}`, and `{old}` in the baseline")
        }
        EitherOrBoth::Left(old) => format!("{subject} is `{old}` in the baseline, but was removed"),
        EitherOrBoth::Right(new) => format!("{subject} is `{new}`, but is not in the baseline"),
    }
}

/// Each key of `old` or `new`, with its value in either or both.
fn join_maps<'a, T>(
    old: &'a BTreeMap<String, T>,
    new: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = (&'a str, EitherOrBoth<&'a T>)> {
    old.iter().merge_join_by(new, |old, new| old.0.cmp(new.0)).map(|entries| {
        let key = entries.reduce(|old, _| old).0;
        (key.as_str(), entries.map_any(|old| old.1, |new| new.1))
    })
}

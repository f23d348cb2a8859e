//! The results of `check`: one outcome for each property and configuration.

use std::borrow::Cow;
use std::ops::Index;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use stabcheck_model::Model;
use stabcheck_source::{Diagnostic, Sources, Span};

use crate::{
    Configuration, Failure, FailureKind, HeaderOverrides, PropertyId, PropertyInfo, PropertyResult,
    Scheduling, Status, Verdict,
};

/// The results of checking one spec.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The path of the spec, or the name of the check in `stabcheck.toml`.
    pub title: String,
    /// The daemon and the fairness assumption.
    pub scheduling: Scheduling,
    /// The header declarations that options replaced.
    pub overrides: HeaderOverrides,
    /// The source texts that spans refer to.
    pub sources: Arc<Sources>,
    /// The checked properties.
    pub properties: Vec<PropertyInfo>,
    /// One row for each configuration, smallest graph first.
    pub rows: Vec<ResultRow>,
    /// The warnings, and the errors that prevented the check.
    pub diagnostics: Vec<Diagnostic>,
    /// The causes of [`Status::Unmet`] other than verdicts, such as a difference from the baseline.
    pub policy_violations: Vec<Diagnostic>,
    /// The elapsed time of the check.
    pub time: Duration,
}

/// The outcomes of all properties in one configuration.
#[derive(Clone, Debug)]
pub struct ResultRow {
    /// The configuration.
    pub configuration: Configuration,
    /// One outcome for each of [`Report::properties`].
    pub outcomes: Arc<[PropertyOutcome]>,
    /// The name of the isomorphic graph whose outcomes this row reuses.
    pub representative_graph: Option<String>,
}

/// The result of one property in one configuration, with the model of its counterexample.
#[derive(Clone, Debug)]
pub struct PropertyOutcome {
    /// The verdict, with its evidence.
    pub result: PropertyResult,
    /// The model of the counterexample. For `any`, and for a row that reuses the outcomes of an
    /// isomorphic graph, its graph differs from the configuration's.
    pub model: Option<Arc<Model>>,
}

/// A counterexample or a witness of a [`Report`], with its context.
#[derive(Clone, Debug)]
pub struct Counterexample<'a> {
    /// The report that contains it.
    pub report: &'a Report,
    /// The refuted property.
    pub property: &'a PropertyInfo,
    /// The configuration, with the graph of `model`.
    pub configuration: Configuration,
    /// The trace, and the reason why it refutes `property`.
    pub failure: &'a Failure,
    /// The model that defines the variables and the actions of the trace.
    pub model: &'a Model,
}

impl PropertyOutcome {
    /// Creates an outcome that retains `model` only if `result` has a counterexample or a witness.
    pub fn new(result: PropertyResult, model: &Arc<Model>) -> Self {
        let failure =
            result.verdict.as_failure().filter(|failure| failure.kind != FailureKind::NoWitness);
        Self { model: failure.or(result.witness.as_deref()).map(|_| model.clone()), result }
    }

    /// Returns the witness and its model, if the property is a reachability claim that holds.
    pub fn get_witness(&self) -> Option<(&Failure, &Model)> {
        self.result.witness.as_deref().zip(self.model.as_deref())
    }

    /// Returns the counterexample and its model, if the property fails.
    pub fn get_counterexample(&self) -> Option<(&Failure, &Model)> {
        self.result.verdict.as_failure().zip(self.model.as_deref())
    }

    /// Whether the property fails.
    pub fn is_failure(&self) -> bool {
        self.result.verdict.as_failure().is_some()
    }
}

impl Index<PropertyId> for Report {
    type Output = PropertyInfo;

    fn index(&self, property: PropertyId) -> &PropertyInfo {
        &self.properties[property.index()]
    }
}

impl Index<PropertyId> for ResultRow {
    type Output = PropertyOutcome;

    fn index(&self, property: PropertyId) -> &PropertyOutcome {
        &self.outcomes[property.index()]
    }
}

impl Report {
    /// Returns the combined status of all properties, diagnostics and policy violations.
    pub fn status(&self) -> Status {
        let diagnostics = self.diagnostics.iter().map(|diagnostic| diagnostic.severity.into());
        let policy_violations = self.policy_violations.iter().map(|_| Status::Unmet);
        let properties = self.property_ids().map(|property| self.standing(property));
        Status::combine_all(diagnostics.chain(policy_violations).chain(properties))
    }

    /// Returns the status of `property` over all configurations. `property` is a [`PropertyId`] or
    /// an index into [`properties`](Self::properties).
    pub fn standing(&self, property: impl Into<PropertyId>) -> Status {
        let property = property.into();
        let is_unknown =
            |row: &ResultRow| matches!(row[property].result.verdict, Verdict::Unknown(_));
        let has_failure = self.has_failure(property);
        if !has_failure && self.rows.iter().any(is_unknown) {
            Status::Undecided
        } else if has_failure == self[property].expect_fails {
            Status::Met
        } else {
            Status::Unmet
        }
    }

    /// Returns the first counterexample to the property called `name`, and its model.
    pub fn counterexample(&self, name: &str) -> Option<(&Failure, &Model)> {
        let counterexample = self.find_counterexample(self.find_property(name)?)?;
        Some((counterexample.failure, counterexample.model))
    }

    /// Iterates over the ids of all properties.
    pub fn property_ids(&self) -> impl Iterator<Item = PropertyId> + Clone + use<> {
        (0..self.properties.len()).map(PropertyId::from)
    }

    /// Returns the id of the property called `name`.
    pub fn find_property(&self, name: &str) -> Option<PropertyId> {
        self.property_ids().find(|&property| self[property].name == name)
    }

    /// Iterates over the configuration of each row, and the outcome of `property` in that row.
    pub fn iter_outcomes(
        &self,
        property: PropertyId,
    ) -> impl Iterator<Item = (&Configuration, &PropertyOutcome)> + Clone {
        self.rows.iter().map(move |row| (&row.configuration, &row[property]))
    }

    /// Like [`iter_outcomes`](Self::iter_outcomes), but if faults do not affect `property`, removes
    /// the fault counts and the resulting duplicate configurations.
    pub fn list_distinct_outcomes(
        &self,
        property: PropertyId,
    ) -> Vec<(Cow<'_, Configuration>, &PropertyOutcome)> {
        let outcomes = self.iter_outcomes(property);
        if !self.ignores_fault_count(property) {
            return outcomes
                .map(|(configuration, outcome)| (Cow::Borrowed(configuration), outcome))
                .collect();
        }
        outcomes
            .map(|(configuration, outcome)| (Cow::Owned(configuration.without_faults()), outcome))
            .unique_by(|(configuration, _): &(Cow<Configuration>, _)| configuration.clone())
            .collect()
    }

    /// Whether `property` fails in at least one configuration.
    pub fn has_failure(&self, property: PropertyId) -> bool {
        self.rows.iter().any(|row| row[property].is_failure())
    }

    /// Returns the counterexample to `property` in the first configuration that has one.
    pub fn find_counterexample(&self, property: PropertyId) -> Option<Counterexample<'_>> {
        self.find_trace(property, PropertyOutcome::get_counterexample)
    }

    /// Returns the witness of `property` in the first configuration, if it fails in none.
    pub fn find_witness(&self, property: PropertyId) -> Option<Counterexample<'_>> {
        self.find_trace(property, PropertyOutcome::get_witness)
            .filter(|_| !self.has_failure(property))
    }

    fn find_trace(
        &self,
        property: PropertyId,
        get_trace: fn(&PropertyOutcome) -> Option<(&Failure, &Model)>,
    ) -> Option<Counterexample<'_>> {
        let (row, (failure, model)) =
            self.rows.iter().find_map(|row| Some((row, get_trace(&row[property])?)))?;
        let mut configuration = row.configuration.with_graph(&model.graph);
        configuration.fault_count.take_if(|_| self.ignores_fault_count(property));
        Some(Counterexample {
            report: self,
            property: &self[property],
            configuration,
            failure,
            model,
        })
    }

    /// Returns the first counterexample to each failing property of `reports`. Those to properties
    /// that are marked `expect fails` come next, and the witnesses of
    /// reachability claims last.
    pub fn list_counterexamples(reports: &[Report]) -> Vec<Counterexample<'_>> {
        let counterexamples = reports.iter().flat_map(|report| {
            report.property_ids().filter_map(|property| {
                report.find_counterexample(property).or_else(|| report.find_witness(property))
            })
        });
        counterexamples
            .sorted_by_key(|trace| {
                (trace.failure.kind == FailureKind::Witness, trace.property.expect_fails)
            })
            .collect()
    }

    /// Returns the total time spent on `property`.
    pub fn get_property_time(&self, property: PropertyId) -> Duration {
        let checked_rows = self.rows.iter().filter(|row| row.representative_graph.is_none());
        checked_rows.map(|row| row[property].result.time).sum()
    }

    /// Whether the rows have a fault count that does not affect `property`.
    pub fn ignores_fault_count(&self, property: PropertyId) -> bool {
        !self[property].is_affected_by_faults
            && self.rows.first().is_some_and(|row| row.configuration.fault_count.is_some())
    }

    /// Splits the report into one for the properties that faults affect, and one for the others,
    /// whose rows have no fault count. A part with no properties is omitted.
    pub fn split_by_faults(&self) -> Vec<Cow<'_, Self>> {
        let (unaffected, affected): (Vec<_>, Vec<_>) =
            self.property_ids().partition(|&property| self.ignores_fault_count(property));
        if unaffected.is_empty() {
            return vec![Cow::Borrowed(self)];
        }
        [
            self.select_properties(&affected, Configuration::clone),
            self.select_properties(&unaffected, Configuration::without_faults),
        ]
        .into_iter()
        .filter(|part| !part.properties.is_empty())
        .map(Cow::Owned)
        .collect()
    }

    /// Returns a report of `properties`, with one row for each result of `map_configuration`.
    fn select_properties(
        &self,
        properties: &[PropertyId],
        map_configuration: fn(&Configuration) -> Configuration,
    ) -> Self {
        let rows = self.rows.iter().map(|row| ResultRow {
            configuration: map_configuration(&row.configuration),
            outcomes: properties.iter().map(|&property| row[property].clone()).collect(),
            representative_graph: row.representative_graph.clone(),
        });
        Self {
            rows: rows.unique_by(|row| row.configuration.clone()).collect(),
            properties: properties.iter().map(|&property| self[property].clone()).collect(),
            ..self.clone()
        }
    }

    /// Iterates over the policy violations of `property`, or for `None` over those of no property.
    ///
    /// A violation belongs to the property whose declaration contains one of its labels.
    pub fn iter_policy_violations(
        &self,
        property: Option<PropertyId>,
    ) -> impl Iterator<Item = &Diagnostic> {
        self.policy_violations.iter().filter(move |violation| {
            let mut spans = violation.labels.iter().map(|label| label.span);
            spans.find_map(|span| self.find_enclosing_property(span)) == property
        })
    }

    /// Returns the status of `property`, including its policy violations.
    pub fn get_gate_status(&self, property: PropertyId) -> Status {
        match self.iter_policy_violations(Some(property)).next() {
            Some(_) => Status::Unmet,
            None => self.standing(property),
        }
    }

    fn find_enclosing_property(&self, span: Span) -> Option<PropertyId> {
        self.property_ids().find(|&property| {
            let declaration = self[property].name_span.extend_to(self[property].span);
            declaration.file == span.file && declaration.to_range().contains(&span.to_range().start)
        })
    }
}

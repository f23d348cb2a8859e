//! The diagnostics of a document: those from loading it, and from grounding it on its first graph.

use std::sync::Arc;
use std::time::SystemTime;

use gen_lsp_types::{self as lsp, DiagnosticRelatedInformation, DiagnosticSeverity};
use itertools::{Itertools, chain};
use stabcheck_budget::Budget;
use stabcheck_ground::{Grounding, GroundingOptions};
use stabcheck_lang::tree::Spec;
use stabcheck_source::{Diagnostic, Severity, Span};
use stabcheck_topology::{Graph, GraphFamily};

use crate::analysis::DocumentAnalysis;

/// The first graph of the document's `graphs` line, cached because enumerating a family can take
/// seconds.
#[derive(Default)]
pub struct GraphCache(Option<(GraphCacheKey, Arc<Graph>)>);

#[derive(PartialEq)]
struct GraphCacheKey {
    graph_spec: String,
    /// The modification time of the file that `graph_spec` names, if there is one.
    modified_time: Option<SystemTime>,
}

impl DocumentAnalysis {
    pub fn compute_diagnostics(&self, graph_cache: &mut GraphCache) -> Vec<lsp::Diagnostic> {
        let program = self.loaded.program.as_ref();
        let grounding_errors = program
            .map(|program| self.find_grounding_errors(&program.spec, graph_cache))
            .unwrap_or_default();
        chain(&self.loaded.diagnostics, &grounding_errors)
            .unique()
            .map(|diagnostic| self.to_lsp_diagnostic(diagnostic))
            .collect()
    }

    fn find_grounding_errors(&self, spec: &Spec, graph_cache: &mut GraphCache) -> Vec<Diagnostic> {
        let Some(graph_spec) = spec.graphs.iter().find(|graph_spec| graph_spec.text != "any")
        else {
            return vec![];
        };
        let file = std::path::Path::new(self.sources.get_name(graph_spec.span.file));
        let modified_time = file
            .with_file_name(&graph_spec.text)
            .metadata()
            .and_then(|metadata| metadata.modified());
        let key = GraphCacheKey {
            graph_spec: graph_spec.text.clone(),
            modified_time: modified_time.ok(),
        };
        if graph_cache.0.as_ref().is_none_or(|(cached_key, _)| *cached_key != key) {
            graph_cache.0 = match GraphFamily::parse(
                [&graph_spec.text],
                &file.with_file_name(""),
                &Budget::default(),
            ) {
                Ok(family) => family.graphs.into_iter().next().map(|graph| (key, graph.into())),
                Err(error) => {
                    return vec![
                        Diagnostic { labels: vec![], ..error }.with_label(graph_spec.span, ""),
                    ];
                }
            };
        }
        let Some((_, graph)) = &graph_cache.0 else { return vec![] };
        match Grounding::new(spec, graph.clone(), &GroundingOptions::default()) {
            Ok(grounding) => {
                let properties = 0..spec.properties.len();
                properties
                    .filter_map(|index| grounding.ground_property(index).err())
                    .flatten()
                    .collect()
            }
            Err(errors) => errors.into(),
        }
    }

    fn to_lsp_diagnostic(&self, diagnostic: &Diagnostic) -> lsp::Diagnostic {
        let Diagnostic { severity, message, labels, notes, help } = diagnostic;
        let primary_index = labels.iter().position(|label| self.is_in_document(label.span));
        let (span, title) = match (primary_index, labels.first()) {
            (Some(primary_index), _) => (labels[primary_index].span, message.clone()),
            // All labels are in other files, so the diagnostic is shown at the document's start.
            (None, Some(label)) => {
                (Span::default(), format!("{}: {message}", self.sources.locate_span(label.span)))
            }
            (None, None) => (Span::default(), message.clone()),
        };
        let primary_message = primary_index
            .map(|primary_index| &labels[primary_index].message)
            .filter(|label_message| !label_message.is_empty());
        let secondary_labels =
            labels.iter().enumerate().filter(|(index, _)| Some(*index) != primary_index);
        let related = secondary_labels.map(|(_, label)| {
            let label_message = if label.message.is_empty() { message } else { &label.message };
            DiagnosticRelatedInformation {
                location: self.to_location(label.span),
                message: label_message.clone(),
            }
        });
        let severity = if *severity == Severity::Error {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        };
        lsp::Diagnostic {
            range: self.to_range(span),
            severity: Some(severity),
            source: Some("stabcheck".into()),
            message: chain!([&title], primary_message, notes, help).join("\n").into(),
            related_information: Some(related.collect()),
            ..Default::default()
        }
    }
}

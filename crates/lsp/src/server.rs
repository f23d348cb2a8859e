//! The open documents, and the handlers of the requests and notifications about them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    DocumentFormattingParams, DocumentSymbolParams, LspNotificationMethod, LspRequestMethod,
    PublishDiagnosticsParams, ReferenceParams, TextDocumentContentChangeEvent, TextDocumentItem,
    TextDocumentPositionParams, TextEdit, Uri,
};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::from_value;
use stabcheck_lang::{FileReader, normalize_path};
use stabcheck_source::Sources;

use crate::analysis::{DocumentAnalysis, resolve_path};
use crate::diagnostics::GraphCache;
use crate::lifecycle::Result;
use crate::line_map::LineMap;

/// Diagnostics are computed after this long without a message, so that a burst of edits costs one analysis.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(20);

#[derive(Default)]
struct Document {
    path: PathBuf,
    text: String,
    version: i32,
    analysis: Option<DocumentAnalysis>,
    /// Whether the editor has the diagnostics of the current analysis.
    is_published: bool,
    graph_cache: GraphCache,
}

pub struct Server<'a> {
    connection: &'a Connection,
    read_file: FileReader<'static>,
    /// Keyed by the URI exactly as the editor sent it.
    documents: BTreeMap<String, Document>,
}

impl<'a> Server<'a> {
    pub fn new(connection: &'a Connection, read_file: FileReader<'static>) -> Self {
        Self { connection, read_file, documents: BTreeMap::new() }
    }

    /// The next message, or `None` at the end of the input. Publishes diagnostics while idle.
    pub fn receive_message(&mut self) -> Result<Option<Message>> {
        while let Some((uri, _)) =
            self.documents.iter().find(|(_, document)| !document.is_published)
        {
            match self.connection.receiver.recv_timeout(DEBOUNCE_DELAY) {
                Err(error) if error.is_timeout() => self.update_diagnostics(Uri(uri.clone()))?,
                received => return Ok(received.ok()),
            }
        }
        Ok(self.connection.receiver.recv().ok())
    }

    /// Ignores a notification that is unknown or malformed, since it can have no reply.
    pub fn handle_notification(
        &mut self,
        Notification { method, params }: Notification,
    ) -> Result<()> {
        use TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument as WholeDocument;
        match LspNotificationMethod::from(&*method) {
            LspNotificationMethod::TextDocumentDidOpen => {
                if let Ok(DidOpenTextDocumentParams { text_document }) = from_value(params) {
                    let TextDocumentItem { uri, version, text, .. } = text_document;
                    self.store_document(uri, version, text);
                }
            }
            LspNotificationMethod::TextDocumentDidChange => {
                if let Ok(DidChangeTextDocumentParams { text_document, mut content_changes }) =
                    from_value(params)
                    && let Some(WholeDocument(change)) = content_changes.pop()
                {
                    let uri = text_document.text_document_identifier.uri;
                    self.store_document(uri, text_document.version, change.text);
                }
            }
            LspNotificationMethod::TextDocumentDidClose => {
                if let Ok(DidCloseTextDocumentParams { text_document }) = from_value(params) {
                    let uri = text_document.uri;
                    self.documents.remove(&uri.0);
                    self.invalidate_dependents(&resolve_path(&uri));
                    self.publish_diagnostics(PublishDiagnosticsParams {
                        uri,
                        version: None,
                        diagnostics: Vec::new(),
                    })?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn handle_request(&mut self, request: Request) -> Response {
        match LspRequestMethod::from(&*request.method) {
            LspRequestMethod::TextDocumentHover => run_handler(request, |params| {
                let (analysis, offset) = self.locate_cursor(params)?;
                analysis.compute_hover(offset)
            }),
            LspRequestMethod::TextDocumentDefinition => run_handler(request, |params| {
                let (analysis, offset) = self.locate_cursor(params)?;
                analysis.find_definition(offset)
            }),
            LspRequestMethod::TextDocumentReferences => {
                run_handler(request, |params: ReferenceParams| {
                    let (analysis, offset) =
                        self.locate_cursor(params.text_document_position_params)?;
                    analysis.find_references(offset, &params.context)
                })
            }
            LspRequestMethod::TextDocumentCompletion => run_handler(request, |params| {
                let (analysis, offset) = self.locate_cursor(params)?;
                Some(analysis.list_completions(offset))
            }),
            LspRequestMethod::TextDocumentDocumentSymbol => {
                run_handler(request, |params: DocumentSymbolParams| {
                    Some(
                        self.analyze_document(&params.text_document.uri)?
                            .analysis
                            .as_ref()?
                            .list_document_symbols(),
                    )
                })
            }
            LspRequestMethod::TextDocumentFormatting => {
                run_handler(request, |params: DocumentFormattingParams| {
                    compute_format_edits(&self.documents.get(&params.text_document.uri.0)?.text)
                })
            }
            method => {
                let message = format!("unsupported method `{method}`");
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, message)
            }
        }
    }

    fn store_document(&mut self, uri: Uri, version: i32, text: String) {
        let path = resolve_path(&uri);
        self.invalidate_dependents(&path);
        let graph_cache =
            self.documents.remove(&uri.0).map(|previous| previous.graph_cache).unwrap_or_default();
        self.documents
            .insert(uri.0, Document { path, text, version, graph_cache, ..Document::default() });
    }

    /// Discards each analysis that has read `path`.
    fn invalidate_dependents(&mut self, path: &PathBuf) {
        for document in self.documents.values_mut() {
            if document.analysis.take_if(|analysis| analysis.dependencies.contains(path)).is_some()
            {
                document.is_published = false;
            }
        }
    }

    /// The document at `uri` with a current analysis, if it is open.
    fn analyze_document(&mut self, uri: &Uri) -> Option<&mut Document> {
        let document = self.documents.get(&uri.0)?;
        if document.analysis.is_none() {
            let read_source = |path: &Path| {
                let open_document = self
                    .documents
                    .values()
                    .find(|open_document| open_document.path == normalize_path(path));
                open_document.map_or_else(
                    || (self.read_file)(path),
                    |open_document| Ok(open_document.text.clone()),
                )
            };
            let analysis = DocumentAnalysis::new(uri, &document.text, &read_source);
            self.documents.get_mut(&uri.0)?.analysis = Some(analysis);
        }
        self.documents.get_mut(&uri.0)
    }

    /// The analysis of the document in `params`, and the byte offset of the position.
    fn locate_cursor(
        &mut self,
        params: TextDocumentPositionParams,
    ) -> Option<(&DocumentAnalysis, usize)> {
        let analysis = self.analyze_document(&params.text_document.uri)?.analysis.as_ref()?;
        Some((analysis, analysis.to_offset(params.position)))
    }

    fn update_diagnostics(&mut self, uri: Uri) -> Result<()> {
        let Some(Document { analysis: Some(analysis), is_published, graph_cache, version, .. }) =
            self.analyze_document(&uri)
        else {
            unreachable!("the document is open");
        };
        *is_published = true;
        let (version, diagnostics) = (Some(*version), analysis.compute_diagnostics(graph_cache));
        self.publish_diagnostics(PublishDiagnosticsParams { uri, version, diagnostics })
    }

    fn publish_diagnostics(&self, params: PublishDiagnosticsParams) -> Result<()> {
        let method = LspNotificationMethod::TextDocumentPublishDiagnostics;
        Ok(self.connection.sender.send(Notification::new(method.into(), params).into())?)
    }
}

/// Responds to `request` with the result of `handler`, or with an error if its parameters are invalid.
fn run_handler<P: DeserializeOwned, R: Serialize>(
    Request { id, params, .. }: Request,
    handler: impl FnOnce(P) -> Option<R>,
) -> Response {
    match from_value(params) {
        Ok(params) => Response::new_ok(id, handler(params)),
        Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}

/// The edits that format `text`, unless it has a syntax error.
fn compute_format_edits(text: &str) -> Option<Vec<TextEdit>> {
    let new_text = stabcheck_lang::format_source(&mut Sources::default(), "", text).ok()?;
    let range = LineMap::new(text).to_range(0..text.len());
    Some(if new_text == text { Vec::new() } else { vec![TextEdit { range, new_text }] })
}

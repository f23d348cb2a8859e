//! The protocol's lifecycle: `initialize`, `shutdown` and `exit`.

use std::error::Error;

use gen_lsp_types::{
    CompletionOptions, InitializeResult, LspNotificationMethod, LspRequestMethod,
    ServerCapabilities, ServerInfo, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use lsp_server::{Connection, ErrorCode, Message, Response};
use stabcheck_lang::FileReader;

use crate::server::Server;

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Uninitialized,
    Running,
    ShutDown,
}

/// Serves an editor on standard input and output, until it sends `exit` or closes the input.
/// Returns whether it requested `shutdown` first; if not, the protocol requires exit status 1.
///
/// `read_file` reads the files that a spec refers to, unless they are open in the editor.
pub fn run_server(read_file: FileReader<'static>) -> Result<bool> {
    let (connection, io_threads) = Connection::stdio();
    let last_phase = dispatch_messages(&connection, read_file)?;
    // The writer thread ends when its channel closes.
    drop(connection);
    io_threads.join()?;
    Ok(last_phase == Phase::ShutDown)
}

/// Handles messages until `exit` or the end of the input, and returns the last phase. The lifecycle
/// methods of `Connection` are not used: they fail on an out-of-order message, for which LSP
/// specifies a response or an exit status.
fn dispatch_messages(connection: &Connection, read_file: FileReader<'static>) -> Result<Phase> {
    let (mut server, mut phase) = (Server::new(connection, read_file), Phase::Uninitialized);
    loop {
        let message = match phase {
            Phase::Running => server.receive_message()?,
            Phase::Uninitialized | Phase::ShutDown => connection.receiver.recv().ok(),
        };
        let request = match message {
            None => return Ok(phase),
            Some(Message::Request(request)) => request,
            Some(Message::Response(_)) => continue,
            Some(Message::Notification(notification)) => {
                match LspNotificationMethod::from(&*notification.method) {
                    LspNotificationMethod::Exit => return Ok(phase),
                    _ if phase == Phase::Running => server.handle_notification(notification)?,
                    _ => {}
                }
                continue;
            }
        };
        let reject_request = |code: ErrorCode, reason: &str| {
            let message = format!("received `{}` {reason}", request.method);
            Response::new_err(request.id.clone(), code as i32, message)
        };
        let response = match (phase, LspRequestMethod::from(&*request.method)) {
            (Phase::Uninitialized, LspRequestMethod::Initialize) => {
                phase = Phase::Running;
                Response::new_ok(request.id, describe_server())
            }
            (Phase::Uninitialized, _) => {
                reject_request(ErrorCode::ServerNotInitialized, "before `initialize`")
            }
            (Phase::Running, LspRequestMethod::Initialize) => {
                reject_request(ErrorCode::InvalidRequest, "twice")
            }
            (Phase::Running, LspRequestMethod::Shutdown) => {
                phase = Phase::ShutDown;
                Response::new_ok(request.id, ())
            }
            (Phase::Running, _) => server.handle_request(request),
            (Phase::ShutDown, _) => reject_request(ErrorCode::InvalidRequest, "after `shutdown`"),
        };
        connection.sender.send(response.into())?;
    }
}

fn describe_server() -> InitializeResult {
    let sync_options = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        ..Default::default()
    };
    let completion_options =
        CompletionOptions { trigger_characters: Some(vec![".".into()]), ..Default::default() };
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync_options.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        document_symbol_provider: Some(true.into()),
        completion_provider: Some(completion_options),
        document_formatting_provider: Some(true.into()),
        ..Default::default()
    };
    let version = Some(env!("CARGO_PKG_VERSION").into());
    InitializeResult {
        capabilities,
        server_info: Some(ServerInfo { name: "stabcheck".into(), version }),
    }
}

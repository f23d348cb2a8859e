//! `stabcheck init`.

use std::path::PathBuf;

use stabcheck::{Result, Status};
use stabcheck_source::Diagnostic;
use stabcheck_source::escape_unprintable;

use crate::cli::output;

const WORKFLOW_TEMPLATE: &str = include_str!("../starter/workflow.yml");

#[derive(clap::Args)]
pub struct Args {
    /// Where to write [default: here]
    directory: Option<PathBuf>,
    /// Make the workflow install stabcheck from this repository [default: this version on crates.io]
    #[arg(long, value_name = "URL", requires = "rev", value_parser = parse_git_url)]
    git: Option<String>,
    /// The commit of that repository to install
    #[arg(long, value_name = "COMMIT", requires = "git", value_parser = parse_commit)]
    rev: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let source = match self.git.zip(self.rev) {
            Some((url, commit)) => format!("--git {url} --rev {commit}"),
            None => format!("--version ={}", env!("CARGO_PKG_VERSION")),
        };
        let workflow = WORKFLOW_TEMPLATE.replace("INSTALL_SOURCE", &source);
        let files = [
            ("protocol.gc", include_str!("../starter/protocol.gc")),
            ("stabcheck.toml", include_str!("../starter/stabcheck.toml")),
            (".github/workflows/stabcheck.yml", &workflow),
        ];
        let directory = self.directory.unwrap_or_default();
        let files = files.map(|(name, text)| (directory.join(name), text));
        if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            let error = Diagnostic::error(format!(
                "{} exists already, so nothing was written",
                path.display()
            ));
            return Err(error
                .with_help("name another directory, and copy from it what you need")
                .into());
        }
        let mut message = String::new();
        for (path, text) in &files {
            output::create_file(path, text)?;
            message += &format!("wrote {}\n", escape_unprintable(&path.to_string_lossy()));
        }
        message += "\nRun `stabcheck ci` there to check the protocol.\n";
        message += &format!("The workflow runs `cargo install stabcheck {source}`.\n");
        output::print_stdout(&message).map(|()| Status::Met)
    }
}

/// Accepts only characters that YAML, GitHub's expressions and the shell all take literally.
fn parse_git_url(text: &str) -> std::result::Result<String, &'static str> {
    let is_literal = |byte: u8| byte.is_ascii_alphanumeric() || b":/._~%@+-".contains(&byte);
    (text.contains("://") && text.bytes().all(is_literal))
        .then(|| text.to_owned())
        .ok_or("expected SCHEME://HOST/PATH, made of letters, digits and `:/._~%@+-`")
}

/// A branch or a tag is rejected, because it can move.
fn parse_commit(text: &str) -> std::result::Result<String, &'static str> {
    (text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| text.to_owned())
        .ok_or("expected a commit hash of at least 7 hexadecimal digits")
}

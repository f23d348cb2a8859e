//! Parses the host file of `--hosts`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;

use blake2::{Blake2s256, Digest};
use stabcheck_source::{Diagnostic, read_text};

use super::local_secret::load_local_secret;

/// The environment variable that holds the secret which the hosts share.
pub const SECRET_VARIABLE: &str = "STABCHECK_SECRET";

/// Each pair of hosts has a connection, with two threads at each end.
const MAX_HOSTS: usize = 256;
const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Host {
    /// The `address:port` text from the host file.
    pub name: String,
    pub addresses: Vec<SocketAddr>,
}

/// The hosts of a run, the rank of this host, and the key that is derived from their secret.
#[derive(Clone)]
pub struct HostList {
    pub(super) hosts: Vec<Host>,
    pub(super) rank: usize,
    pub(super) key: [u8; 32],
}

impl HostList {
    /// Reads the host file at `path`, and takes the secret from the environment.
    pub fn read_file(path: &Path, rank: usize) -> Result<Self, Diagnostic> {
        let secret = std::env::var_os(SECRET_VARIABLE).unwrap_or_default();
        let (name, text) = (path.display().to_string(), read_text(path, MAX_FILE_BYTES)?);
        Self::parse_text(&name, &text, rank, secret.as_encoded_bytes())
    }

    /// Parses `text`, which has one `address:port` on each line. Errors name it `file_name`.
    /// `secret` may be empty only if all hosts are on loopback, and then defaults to the contents
    /// of the user's secret file.
    pub fn parse_text(
        file_name: &str,
        text: &str,
        rank: usize,
        secret: &[u8],
    ) -> Result<Self, Diagnostic> {
        let mut hosts: Vec<Host> = Vec::new();
        for (line_number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let name = line.split('#').next().unwrap_or_default().trim();
            if !name.is_empty() {
                let to_diagnostic = |error: HostError| {
                    Diagnostic::error(format!(
                        "{file_name}:{line_number}: invalid host `{name}`: {error}"
                    ))
                };
                hosts.push(parse_host(name, &hosts).map_err(to_diagnostic)?);
            }
        }
        if rank >= hosts.len() {
            let host_count = hosts.len();
            return Err(Diagnostic::error(format!(
                "there is no host {rank}: {file_name} lists {host_count}"
            ))
            .with_note("`--host-index` counts from 0"));
        }
        let is_remote =
            |host: &&Host| host.addresses.iter().any(|address| !address.ip().is_loopback());
        if let Some(remote) = hosts.iter().find(is_remote).filter(|_| secret.is_empty()) {
            let name = &remote.name;
            return Err(Diagnostic::error(format!(
                "`{name}` is not loopback, so a secret is needed"
            ))
            .with_help(format!(
                "set {SECRET_VARIABLE} to the same long random text on every host"
            )));
        }
        let key = match secret {
            [] => Blake2s256::digest(load_local_secret(&std::env::temp_dir())?),
            _ => Blake2s256::digest(secret),
        };
        Ok(Self { hosts, rank, key: key.into() })
    }

    pub(super) fn describe_host(&self, rank: usize) -> String {
        format!("host {rank} ({})", self.hosts[rank].name)
    }
}

/// Omits the key.
impl std::fmt::Debug for HostList {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {}", self.describe_host(self.rank), self.hosts.len())
    }
}

/// Why a line of the host file is invalid.
#[derive(Debug, thiserror::Error)]
enum HostError {
    #[error("the file exceeds the limit of {MAX_HOSTS} hosts")]
    TooManyHosts,
    #[error("expected `address:port`: {0}")]
    Unresolved(std::io::Error),
    #[error("the IP address must not be unspecified, and the port must not be 0")]
    Unspecified,
    #[error("its address is listed twice")]
    Duplicate,
}

fn parse_host(name: &str, previous_hosts: &[Host]) -> Result<Host, HostError> {
    if previous_hosts.len() == MAX_HOSTS {
        return Err(HostError::TooManyHosts);
    }
    let addresses: Vec<_> = name.to_socket_addrs().map_err(HostError::Unresolved)?.collect();
    if addresses.iter().any(|address| address.ip().is_unspecified() || address.port() == 0) {
        Err(HostError::Unspecified)
    } else if previous_hosts
        .iter()
        .flat_map(|host| &host.addresses)
        .any(|address| addresses.contains(address))
    {
        Err(HostError::Duplicate)
    } else {
        Ok(Host { name: name.into(), addresses })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_error_message(text: &str, rank: usize) -> String {
        HostList::parse_text("hosts", text, rank, b"").unwrap_err().message
    }

    #[test]
    fn ignores_comments_whitespace_and_line_terminators() {
        let text = "# two hosts\r\n\r\n  127.0.0.1:7001  # first\r[::1]:7002\t\n\n";
        let host_list = HostList::parse_text("hosts", text, 1, b"secret").unwrap();
        assert_eq!(format!("{host_list:?}"), "host 1 ([::1]:7002) of 2");
    }

    #[test]
    fn reports_invalid_host_lines() {
        assert!(
            get_error_message("127.0.0.1:1\r\n127.0.0.1\r\n", 0)
                .starts_with("hosts:2: invalid host `127.0.0.1`: expected `address:port`")
        );
        assert!(get_error_message("127.0.0.1:1\n127.0.0.1:1", 0).ends_with("is listed twice"));
        assert!(get_error_message("0.0.0.0:7001", 0).contains("must not be unspecified"));
        assert!(get_error_message("127.0.0.1:0", 0).contains("the port must not be 0"));
        assert_eq!(get_error_message("127.0.0.1:1", 1), "there is no host 1: hosts lists 1");
        let host_lines: Vec<_> = (1..=257).map(|port| format!("127.0.0.1:{port}")).collect();
        assert!(get_error_message(&host_lines.join("\n"), 0).ends_with("limit of 256 hosts"));
    }

    #[test]
    fn requires_secret_for_remote_hosts() {
        let text = "127.0.0.1:7001\n192.0.2.1:7001";
        assert!(get_error_message(text, 0).ends_with("a secret is needed"));
        assert!(HostList::parse_text("hosts", text, 0, b"secret").is_ok());
    }
}

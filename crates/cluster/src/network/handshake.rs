//! Mutual authentication of two hosts by their shared secret, and comparison of their jobs.
//!
//! Authentication uses the Noise handshake `NNpsk0`. Its first message could be a replay, so each
//! side then sends a hello message under the session keys, which a replaying peer cannot derive.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::secure_stream::{SecureStream, TAG_BYTES};
use super::{HostList, JobFingerprint};

const NOISE_PROTOCOL: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";

/// A handshake message is a public key and a tag; a hello message is a rank and five digests.
const HANDSHAKE_MESSAGE_BYTES: usize = 32 + TAG_BYTES;
const HELLO_BYTES: usize = 6 * size_of::<u128>();

/// The read timeout during the handshake. A peer that exceeds it is disconnected.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

/// A host's role in the Noise handshake.
#[derive(Clone, Copy)]
pub enum HandshakeRole {
    /// The host has opened the connection.
    Initiator,
    /// The host has accepted the connection.
    Responder,
}

/// The hello message of an authenticated peer.
pub struct PeerHello {
    pub rank: usize,
    /// The name of the first field in which the peer differs from this host.
    pub mismatch: Option<&'static str>,
}

/// Runs the Noise handshake on `stream` with the pre-shared `key`.
pub fn establish_session(
    mut stream: TcpStream,
    role: HandshakeRole,
    key: &[u8; 32],
) -> io::Result<SecureStream> {
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
    let builder = snow::Builder::new(NOISE_PROTOCOL.parse().expect("snow has this pattern"));
    let builder = builder.psk(0, key).map_err(io::Error::other)?;
    let noise = match role {
        HandshakeRole::Initiator => builder.build_initiator(),
        HandshakeRole::Responder => builder.build_responder(),
    };
    let (mut noise, mut message) = (noise.map_err(io::Error::other)?, [0; HANDSHAKE_MESSAGE_BYTES]);
    while !noise.is_handshake_finished() {
        if noise.is_my_turn() {
            noise.write_message(&[], &mut message).map_err(io::Error::other)?;
            stream.write_all(&message)?;
        } else {
            stream.read_exact(&mut message)?;
            noise.read_message(&message, &mut []).map_err(io::Error::other)?;
        }
    }
    Ok(SecureStream::new(stream, noise.into_stateless_transport_mode().map_err(io::Error::other)?))
}

/// Sends this host's rank and `fingerprint` on `stream`, and compares them with the peer's.
pub fn exchange_hello(
    mut stream: &SecureStream,
    host_list: &HostList,
    fingerprint: JobFingerprint,
) -> io::Result<PeerHello> {
    let fields = [
        ("version", fingerprint.version),
        ("list of hosts", host_list.hosts.len() as u128),
        ("spec", fingerprint.spec),
        ("graph", fingerprint.graphs),
        ("command or options", fingerprint.options),
    ];
    let local_values = [host_list.rank as u128].into_iter().chain(fields.map(|(_, digest)| digest));
    let local_bytes: Vec<u8> = local_values.flat_map(u128::to_le_bytes).collect();
    stream.write_all(&local_bytes)?;
    let mut peer_bytes = [0; HELLO_BYTES];
    stream.read_exact(&mut peer_bytes)?;

    let mut peer_values = peer_bytes.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes));
    let rank = peer_values.next().and_then(|rank| rank.try_into().ok()).unwrap_or(usize::MAX);
    let mismatch = fields
        .iter()
        .zip(peer_values)
        .find(|((_, local_digest), peer_digest)| local_digest != peer_digest);
    Ok(PeerHello { rank, mismatch: mismatch.map(|((name, _), _)| *name) })
}

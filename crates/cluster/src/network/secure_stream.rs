//! A TCP stream whose bytes are all encrypted and authenticated by a Noise session.
//!
//! A frame is a big-endian `u16` length and one Noise transport message of that length. Each
//! direction has its own key, and a frame's nonce is its index in that direction. So a frame that
//! is modified, replayed, reordered or reflected fails authentication, as does the one after a gap.
//!
//! Invariant: no byte is returned before its whole frame is authenticated, or after an error.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use snow::StatelessTransportState;

pub const TAG_BYTES: usize = 16;
const LENGTH_BYTES: usize = size_of::<u16>();

/// Noise limits a message to 65,535 bytes, including its tag.
const MAX_MESSAGE_BYTES: usize = u16::MAX as usize;
const MAX_PAYLOAD_BYTES: usize = MAX_MESSAGE_BYTES - TAG_BYTES;

/// The number of frames that one `write` passes to the socket, at most.
const FRAMES_PER_WRITE: usize = 4;

/// One thread can read it while another writes it. Reading fails with [`ErrorKind::InvalidData`]
/// if a frame fails authentication.
pub struct SecureStream {
    socket: TcpStream,
    cipher: StatelessTransportState,
    /// `None` after an error.
    reader: Mutex<Option<FrameReader>>,
    writer: Mutex<FrameWriter>,
}

struct FrameReader {
    next_nonce: u64,
    ciphertext: Vec<u8>,
    /// The unread part of a payload that did not fit in the caller's buffer.
    pending: io::Cursor<Vec<u8>>,
}

struct FrameWriter {
    next_nonce: u64,
    frames: Vec<u8>,
}

impl SecureStream {
    /// `cipher` must be unused. The read timeout of `socket` also applies to each whole frame.
    pub fn new(socket: TcpStream, cipher: StatelessTransportState) -> Self {
        let ciphertext = vec![0; MAX_MESSAGE_BYTES];
        let reader = FrameReader { next_nonce: 0, ciphertext, pending: io::Cursor::default() };
        let frames = vec![0; FRAMES_PER_WRITE * (LENGTH_BYTES + MAX_MESSAGE_BYTES)];
        let writer = FrameWriter { next_nonce: 0, frames };
        Self { socket, cipher, reader: Some(reader).into(), writer: writer.into() }
    }

    /// The underlying socket, for its options.
    pub fn socket(&self) -> &TcpStream {
        &self.socket
    }
}

impl FrameReader {
    fn read_plaintext(&mut self, stream: &SecureStream, buffer: &mut [u8]) -> io::Result<usize> {
        let pending_bytes = self.pending.read(buffer)?;
        if pending_bytes > 0 || buffer.is_empty() {
            return Ok(pending_bytes);
        }
        let mut length = [0; LENGTH_BYTES];
        (&stream.socket).read_exact(&mut length)?;
        let message = &mut self.ciphertext[..u16::from_be_bytes(length).into()];
        read_message(&stream.socket, message)?;

        let nonce = self.next_nonce;
        self.next_nonce += 1;
        let decrypt_into = |payload: &mut [u8]| {
            let result = stream.cipher.read_message(nonce, message, payload);
            result.map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
        };
        let payload_bytes = message.len().saturating_sub(TAG_BYTES);
        if payload_bytes <= buffer.len() {
            return decrypt_into(buffer);
        }
        self.pending.set_position(0);
        self.pending.get_mut().resize(payload_bytes, 0);
        decrypt_into(self.pending.get_mut())?;
        self.pending.read(buffer)
    }
}

/// Like `read_exact`, but the socket's read timeout covers all of `message`. Otherwise, after a
/// corrupted length, later heartbeats would fill `message` for minutes without a timeout.
fn read_message(mut socket: &TcpStream, mut message: &mut [u8]) -> io::Result<()> {
    let start_time = Instant::now();
    while !message.is_empty() {
        match socket.read(message) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(byte_count) => message = &mut message[byte_count..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        if !message.is_empty()
            && start_time.elapsed() > socket.read_timeout()?.unwrap_or(Duration::MAX)
        {
            return Err(ErrorKind::TimedOut.into());
        }
    }
    Ok(())
}

impl Read for &SecureStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.reader.lock().expect("no read panics");
        let reader = state.as_mut().ok_or(ErrorKind::NotConnected)?;
        reader.read_plaintext(self, buffer).inspect_err(|_| *state = None)
    }
}

impl Write for &SecureStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let FrameWriter { next_nonce, frames } = &mut *self.writer.lock().expect("no write panics");
        let bytes = &bytes[..bytes.len().min(FRAMES_PER_WRITE * MAX_PAYLOAD_BYTES)];
        let mut offset = 0;
        for payload in bytes.chunks(MAX_PAYLOAD_BYTES) {
            let (length, message) = frames[offset..].split_at_mut(LENGTH_BYTES);
            let result = self.cipher.write_message(*next_nonce, payload, message);
            let message_bytes = result.map_err(io::Error::other)?;
            *next_nonce += 1;
            let prefix = u16::try_from(message_bytes).expect("Noise limits a message's length");
            length.copy_from_slice(&prefix.to_be_bytes());
            offset += LENGTH_BYTES + message_bytes;
        }
        (&self.socket).write_all(&frames[..offset])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::super::handshake::{HandshakeRole, establish_session};
    use super::*;

    fn connect_pair() -> (SecureStream, SecureStream) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let initiator = std::thread::spawn(|| {
            establish_session(client, HandshakeRole::Initiator, &[1; 32]).unwrap()
        });
        let responder =
            establish_session(listener.accept().unwrap().0, HandshakeRole::Responder, &[1; 32])
                .unwrap();
        (initiator.join().unwrap(), responder)
    }

    /// The next frame that arrives at `stream`, which has a payload of 4 bytes.
    fn intercept_frame(stream: &SecureStream) -> [u8; LENGTH_BYTES + 4 + TAG_BYTES] {
        let mut frame = [0; _];
        stream.socket().read_exact(&mut frame).unwrap();
        frame
    }

    fn read_error_kind(mut stream: &SecureStream) -> ErrorKind {
        stream.read(&mut [0; 4]).unwrap_err().kind()
    }

    #[test]
    fn round_trips_payloads_at_frame_boundaries() {
        let (sender, receiver) = connect_pair();
        let sizes = [1, MAX_PAYLOAD_BYTES, FRAMES_PER_WRITE * MAX_PAYLOAD_BYTES];
        for size in sizes.into_iter().flat_map(|size| [size, size + 1]) {
            for buffer_bytes in [7, MAX_PAYLOAD_BYTES - 1, MAX_PAYLOAD_BYTES, 1 << 20] {
                let expected: Vec<_> = (0..size).map(|index| (index % 251) as u8).collect();
                let mut actual = vec![0; size];
                std::thread::scope(|scope| {
                    scope.spawn(|| (&sender).write_all(&expected).unwrap());
                    for buffer in actual.chunks_mut(buffer_bytes) {
                        (&receiver).read_exact(buffer).unwrap();
                    }
                });
                assert!(actual == expected, "size {size}, buffer of {buffer_bytes} bytes");
            }
        }
    }

    #[test]
    fn rejects_reflected_frame() {
        let (sender, receiver) = connect_pair();
        (&sender).write_all(b"ping").unwrap();
        receiver.socket().write_all(&intercept_frame(&receiver)).unwrap();
        assert_eq!(read_error_kind(&sender), ErrorKind::InvalidData);
    }

    #[test]
    fn rejects_empty_frame_and_all_later_frames() {
        let (sender, receiver) = connect_pair();
        sender.socket().write_all(&[0, 0]).unwrap();
        (&sender).write_all(b"ping").unwrap();
        assert_eq!(read_error_kind(&receiver), ErrorKind::InvalidData);
        assert_eq!(read_error_kind(&receiver), ErrorKind::NotConnected);
    }

    #[test]
    fn times_out_on_corrupted_length_despite_heartbeats() {
        let (sender, receiver) = connect_pair();
        receiver.socket().set_read_timeout(Some(Duration::from_millis(100))).unwrap();
        sender.socket().write_all(&u16::MAX.to_be_bytes()).unwrap();
        let reader = std::thread::spawn(move || read_error_kind(&receiver));
        while !reader.is_finished() && (&sender).write_all(b"ping").is_ok() {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(matches!(reader.join().unwrap(), ErrorKind::TimedOut | ErrorKind::WouldBlock));
    }
}

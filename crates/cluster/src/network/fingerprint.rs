//! The digests by which hosts verify that they run the same job.

use std::hash::{Hash, Hasher};

use blake2::{Blake2s256, Digest};

/// Digests of the inputs that all hosts must agree on.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobFingerprint {
    pub(super) version: u128,
    pub(super) spec: u128,
    pub(super) graphs: u128,
    pub(super) options: u128,
}

impl JobFingerprint {
    /// Digests the program's version, the texts of the `spec`, the `graphs`, and the command with
    /// its `options`. Each has its own digest, so that an error can name the one that differs.
    pub fn new(spec: impl Hash, graphs: impl Hash, options: impl Hash) -> Self {
        Self {
            version: compute_digest(env!("CARGO_PKG_VERSION")),
            spec: compute_digest(spec),
            graphs: compute_digest(graphs),
            options: compute_digest(options),
        }
    }
}

/// Adapts BLAKE2s to [`Hasher`].
#[derive(Default)]
struct Blake2Hasher(Blake2s256);

impl Blake2Hasher {
    fn finish_128(&self) -> u128 {
        u128::from_le_bytes(self.0.clone().finalize().as_chunks().0[0])
    }
}

impl Hasher for Blake2Hasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.finish_128() as u64
    }
}

fn compute_digest(value: impl Hash) -> u128 {
    let mut hasher = Blake2Hasher::default();
    value.hash(&mut hasher);
    hasher.finish_128()
}

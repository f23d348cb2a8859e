//! The checkpoint file format: a magic number, a version, 64-bit words and a checksum.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use twox_hash::XxHash3_128;

use super::CheckpointErrorKind;

const MAGIC: [u8; 8] = *b"stabchk\n";

/// Must change whenever the meaning of the words or the packing of states does. It is stored in
/// native byte order, so a file of the other endianness fails the version check.
pub const VERSION: u64 = 1;

/// The prefix of a file's name while it is being written.
pub const TEMPORARY_PREFIX: &str = ".stabcheck-draft-";

const HEADER_BYTES: u64 = 16;
const CHECKSUM_BYTES: u64 = 16;

/// The size of the read and write buffers.
const BUFFER_BYTES: usize = 1 << 18;

/// Writes a temporary file, and renames it after `fsync`.
pub struct CheckpointWriter {
    temporary_file: BufWriter<NamedTempFile>,
    checksum: XxHash3_128,
}

impl CheckpointWriter {
    pub fn new(directory: &Path) -> io::Result<Self> {
        let temporary_file = BufWriter::with_capacity(
            BUFFER_BYTES,
            NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, directory)?,
        );
        let mut writer = Self { temporary_file, checksum: XxHash3_128::new() };
        writer.write_words(&[u64::from_ne_bytes(MAGIC), VERSION])?;
        Ok(writer)
    }

    pub fn write_words(&mut self, words: &[u64]) -> io::Result<()> {
        self.checksum.write(bytemuck::cast_slice(words));
        self.temporary_file.write_all(bytemuck::cast_slice(words))
    }

    /// Writes `parts` as one list, for [`CheckpointReader::read_list`].
    pub fn write_list<'a>(
        &mut self,
        mut parts: impl Iterator<Item = &'a [u64]> + Clone,
    ) -> io::Result<()> {
        self.write_words(&[parts.clone().map(|part| part.len() as u64).sum()])?;
        parts.try_for_each(|part| self.write_words(part))
    }

    pub fn persist_as(mut self, path: &Path) -> io::Result<()> {
        self.temporary_file.write_all(&self.checksum.finish_128().to_le_bytes())?;
        let temporary_file = self.temporary_file.into_inner()?;
        temporary_file.as_file().sync_all()?;
        temporary_file.persist(path)?;
        Ok(())
    }
}

/// Reads a file whose checksum has been verified.
pub struct CheckpointReader(BufReader<File>);

impl CheckpointReader {
    /// Verifies the header and the checksum of the file at `path`, and opens it after the header.
    pub fn open(path: &Path) -> Result<Self, CheckpointErrorKind> {
        let open =
            || File::open(path).map(|file| Self(BufReader::with_capacity(BUFFER_BYTES, file)));
        let (mut reader, mut checksum) = (open()?, XxHash3_128::new());
        let Some(mut remaining) = path.metadata()?.len().checked_sub(HEADER_BYTES + CHECKSUM_BYTES)
        else {
            return Err(CheckpointErrorKind::Truncated);
        };
        let header @ [magic, version] = reader.read_words()?;
        if magic.to_ne_bytes() != MAGIC {
            return Err(CheckpointErrorKind::InvalidMagic);
        } else if version != VERSION {
            return Err(CheckpointErrorKind::UnsupportedVersion(version));
        }
        checksum.write(bytemuck::cast_slice(&header));
        let mut block = vec![0; BUFFER_BYTES];
        while remaining > 0 {
            let block = &mut block[..remaining.min(BUFFER_BYTES as u64) as usize];
            reader.0.read_exact(block)?;
            checksum.write(block);
            remaining -= block.len() as u64;
        }
        if bytemuck::cast::<[u64; 2], [u8; 16]>(reader.read_words()?)
            != checksum.finish_128().to_le_bytes()
        {
            return Err(CheckpointErrorKind::ChecksumMismatch);
        }
        let mut reader = open()?;
        reader.read_words::<2>()?;
        Ok(reader)
    }

    pub fn read_words<const N: usize>(&mut self) -> io::Result<[u64; N]> {
        let mut words = [0; N];
        self.0.read_exact(bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }

    /// Calls `visit` with the next list in chunks, each a multiple of `item_words` words.
    pub fn read_list<E: From<io::Error>>(
        &mut self,
        item_words: usize,
        mut visit: impl FnMut(&[u64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let ([mut remaining], mut chunk) = (self.read_words()?, vec![0; 1024 * item_words]);
        while remaining > 0 {
            let length = remaining.min(chunk.len() as u64) as usize;
            self.0.read_exact(bytemuck::cast_slice_mut(&mut chunk[..length]))?;
            visit(&chunk[..length])?;
            remaining -= length as u64;
        }
        Ok(())
    }
}

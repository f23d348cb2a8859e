//! Writes files atomically and durably.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use stabcheck::{Error, Result};
use tempfile::{NamedTempFile, PersistError};

use super::destination::resolve_path;

/// Writes `text` to `path`. An existing file keeps its owner, its permissions and its symlinks.
pub fn replace_file(path: &Path, text: &str) -> Result<()> {
    let target = if path.exists() { path.to_owned() } else { resolve_path(path) };
    let result = match fs::metadata(&target) {
        Ok(metadata) if metadata.is_file() => replace_regular_file(&target, &metadata, text),
        // A rename would replace the device or the FIFO itself.
        Ok(_) => fs::write(&target, text),
        Err(_) => write_new_file(&target, text, NamedTempFile::persist),
    };
    result.map_err(|error| make_write_error(path, &error))
}

/// Writes `text` to `path`, which must not exist.
pub fn create_file(path: &Path, text: &str) -> Result<()> {
    let result = std::path::absolute(path)
        .and_then(|path| write_new_file(&path, text, NamedTempFile::persist_noclobber));
    result.map_err(|error| make_write_error(path, &error))
}

pub(super) fn make_write_error(path: &Path, error: &io::Error) -> Error {
    Error::from_message(format!("cannot write {}: {error}", path.display()))
}

fn write_new_file<'a>(
    absolute_path: &'a Path,
    text: &str,
    persist: fn(NamedTempFile, &'a Path) -> std::result::Result<File, PersistError>,
) -> io::Result<()> {
    let temporary = create_temporary_sibling(absolute_path)?;
    write_and_sync(temporary.as_file(), text)?;
    persist(temporary, absolute_path)?;
    sync_parent_directory(absolute_path);
    Ok(())
}

fn replace_regular_file(path: &Path, metadata: &Metadata, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let temporary = create_temporary_sibling(&path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may assign another owner. Other users keep it by writing in place.
        if fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid())).is_err() {
            return write_and_sync(&File::create(&path)?, text);
        }
    }
    temporary.as_file().set_permissions(metadata.permissions())?;
    write_and_sync(temporary.as_file(), text)?;
    temporary.persist(&path)?;
    sync_parent_directory(&path);
    Ok(())
}

/// Creates a temporary file, with the default permissions, in the directory of `absolute_path`.
fn create_temporary_sibling(absolute_path: &Path) -> io::Result<NamedTempFile> {
    let directory = absolute_path.parent().unwrap_or(absolute_path);
    fs::create_dir_all(directory)?;
    tempfile::Builder::new().make_in(directory, |path| File::create_new(path))
}

fn write_and_sync(mut file: &File, text: &str) -> io::Result<()> {
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

/// Makes the rename to `path` durable. Some systems cannot sync a directory, which is no error.
fn sync_parent_directory(path: &Path) {
    let _ = File::open(path.parent().unwrap_or(path)).and_then(|directory| directory.sync_all());
}

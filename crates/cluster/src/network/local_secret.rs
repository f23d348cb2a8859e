//! The default secret of hosts that are all on loopback: random bytes in a file that only the
//! current user can read, so that another user of the machine cannot join as a host.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use stabcheck_source::{Diagnostic, register_input};
use tempfile::NamedTempFile;

use super::SECRET_VARIABLE;

const SECRET_BYTES: usize = 32;

/// Reads the current user's secret from `directory`, and creates it on first use.
pub fn load_local_secret(directory: &Path) -> Result<Vec<u8>, Diagnostic> {
    let path = get_secret_path(directory);
    let secret = read_or_create_secret(directory, &path).map_err(|error| {
        Diagnostic::error(format!("cannot use the secret file {}: {error}", path.display()))
            .with_help(format!("set {SECRET_VARIABLE} to the same long random text on every host"))
    })?;
    register_input(&path).map(|()| secret)
}

fn read_or_create_secret(directory: &Path, path: &Path) -> io::Result<Vec<u8>> {
    if !fs::exists(path)? {
        let mut secret = [0; SECRET_BYTES];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let mut file = NamedTempFile::new_in(directory)?;
        file.write_all(&secret)?;
        file.as_file().sync_all()?;
        // If several hosts start at once, all use the file of the first.
        if let Err(failure) = file.persist_noclobber(path)
            && failure.error.kind() != ErrorKind::AlreadyExists
        {
            return Err(failure.error);
        }
    }
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_file() || metadata.len() != SECRET_BYTES as u64 || !is_private(&metadata) {
        return Err(io::Error::other(format!(
            "it must be a regular file of {SECRET_BYTES} bytes that only the current user can access"
        )));
    }
    fs::read(path)
}

#[cfg(unix)]
fn get_secret_path(directory: &Path) -> PathBuf {
    directory.join(format!("stabcheck-{}.secret", rustix::process::geteuid().as_raw()))
}

#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o077 == 0
}

#[cfg(not(unix))]
fn get_secret_path(directory: &Path) -> PathBuf {
    directory.join("stabcheck.secret")
}

/// Windows gives each user a private temporary directory.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use tempfile::tempdir;

    use super::*;

    #[test]
    fn concurrent_hosts_get_one_random_secret() {
        let directory = tempdir().unwrap();
        let secrets = std::thread::scope(|scope| {
            let load_secret = || load_local_secret(directory.path()).unwrap();
            [(); 4].map(|()| scope.spawn(load_secret)).map(|thread| thread.join().unwrap())
        });
        assert!(secrets.iter().all_equal());
        assert_ne!(secrets[0], load_local_secret(tempdir().unwrap().path()).unwrap());
    }

    #[test]
    #[cfg(unix)]
    fn rejects_readable_linked_or_truncated_file() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let modifications: [fn(&Path); 3] = [
            |path| fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap(),
            |path| fs::write(path, "").unwrap(),
            |path| {
                fs::rename(path, path.with_extension("target")).unwrap();
                symlink(path.with_extension("target"), path).unwrap();
            },
        ];
        for modify_file in modifications {
            let directory = tempdir().unwrap();
            load_local_secret(directory.path()).unwrap();
            modify_file(&get_secret_path(directory.path()));
            let error = load_local_secret(directory.path()).unwrap_err();
            assert!(error.message.contains("only the current user"), "{}", error.message);
        }
    }
}

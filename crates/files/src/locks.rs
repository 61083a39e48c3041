//! Taking turns at a file, across processes and users.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

/// Makes processes take turns at `path`, until the result is dropped or its process ends.
/// `on_wait` is called if another has the turn.
///
/// The lock is on a hidden file beside `path`, which is itself replaced by every write.
pub fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<File> {
    let lock = open(&crate::hidden_beside(path, "lock")?)
        .with_context(|| format!("cannot write beside {}", path.display()))?;
    let taken = match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            on_wait();
            lock.lock()
        }
        taken => taken.map_err(Into::into),
    };
    // Some clusters' file systems have no locks. Writes are atomic there too.
    let taken = taken.or_else(|error| if means_no_locks(&error) { Ok(()) } else { Err(error) });
    taken.map(|()| lock).with_context(|| format!("cannot lock {}", path.display()))
}

fn open(path: &Path) -> std::io::Result<File> {
    let file = match File::create(path) {
        // Another user's. A local lock needs no right to write.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            return File::open(path).map_err(|_| error);
        }
        file => file?,
    };
    // A lock on NFS does need it. The file is empty, and only its owner can do this.
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666)).ok();
    Ok(file)
}

fn means_no_locks(error: &std::io::Error) -> bool {
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::ENOLCK) {
        return true;
    }
    error.kind() == ErrorKind::Unsupported
}

#[cfg(unix)]
#[test]
fn a_lock_is_open_to_other_users_and_optional_on_nfs() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let held = lock(&folder.path().join("labels.csv"), || {}).unwrap();
    assert_eq!(held.metadata().unwrap().permissions().mode() & 0o777, 0o666);
    let is_spared = |code| means_no_locks(&std::io::Error::from_raw_os_error(code));
    assert_eq!([libc::ENOLCK, libc::ENOSYS, libc::EIO].map(is_spared), [true, true, false]);
}

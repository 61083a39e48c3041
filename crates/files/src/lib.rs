//! How fewlabel keeps files safe from kills, full disks, damage and other runs of itself.

mod tensors;

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;

pub use tensors::{Tensor, TensorFile};

/// A reader never sees half of a file, and a kill leaves the old one. A link stays a link.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    fill_atomically(path, |file| Ok(file.write_all(bytes)?))
}

/// [`write_atomically`], with what `fill` writes.
pub fn fill_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = AtomicWriteFile::open(behind_links(path))?;
        fill(&mut file)?;
        Ok(file.commit()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Runs `read`, and names `path` in its error. Libraries for file formats may panic on a damaged
/// file, and that becomes an error too.
pub fn reading<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| bail!("it is damaged"));
    outcome.with_context(|| format!("cannot read {}", path.display()))
}

/// Fails as a write to `path` would, and changes nothing. Call it before long work.
pub fn check_writable(path: &Path) -> Result<()> {
    let tried = AtomicWriteFile::open(behind_links(path)).and_then(AtomicWriteFile::discard);
    tried.with_context(|| format!("cannot write {}", path.display()))
}

pub fn behind_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.exists() && behind_links(one) == behind_links(other)
}

pub fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Makes processes take turns at `path`, until the result is dropped or its process ends.
/// `on_wait` is called if another has the turn.
///
/// The lock is on a hidden file beside `path`, which is itself replaced by every write.
pub fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<File> {
    // Processes that reach one file through different links must share its lock.
    let path = &behind_links(path);
    let name = path.file_name().with_context(|| format!("{} is no file's name", path.display()))?;
    let lock = File::create(path.with_file_name(format!(".{}.lock", name.display())))
        .with_context(|| format!("cannot write beside {}", path.display()))?;
    let taken = match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            on_wait();
            lock.lock()
        }
        // Some clusters' file systems have no locks. Writes are atomic there too.
        Err(TryLockError::Error(error)) if error.kind() == ErrorKind::Unsupported => Ok(()),
        taken => taken.map_err(Into::into),
    };
    taken.map(|()| lock).with_context(|| format!("cannot lock {}", path.display()))
}

//! How fewlabel keeps files safe from kills, full disks, damage, other runs of itself, and its own
//! outputs.

mod atomic;
mod locks;
mod outputs;
mod pieces;
mod tensors;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

pub use atomic::{check_writable, fill_atomically, write_atomically};
pub use locks::lock;
pub use outputs::{Output, checksum};
pub use pieces::{Piece, SharedFile};
pub use tensors::{Number, Tensor, TensorFile};

/// It is not kept for each thread, since a library may panic on one of its own.
static GUARDED_READS: AtomicUsize = AtomicUsize::new(0);

/// Runs `read`, and names `path` in its error.
pub fn reading<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    without_panic(read).with_context(|| format!("cannot read {}", path.display()))
}

/// Libraries for file formats may panic on a damaged file. Here that becomes an error.
pub fn without_panic<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    GUARDED_READS.fetch_add(1, Ordering::SeqCst);
    let outcome = catch_unwind(AssertUnwindSafe(read));
    GUARDED_READS.fetch_sub(1, Ordering::SeqCst);
    outcome.unwrap_or_else(|_| bail!("it is damaged"))
}

/// Whether a panic would become an error now, so that a program's hook need not print it.
pub fn expects_panics() -> bool {
    GUARDED_READS.load(Ordering::SeqCst) > 0
}

/// Keeps the panics that become errors from being printed.
pub fn silence_expected_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !expects_panics() {
            report(panic)
        }
    }));
}

/// A large file is read by several threads, since one cannot keep up with the page cache.
pub fn read_whole(path: &Path) -> std::io::Result<Vec<u8>> {
    const PART_BYTES: usize = 1 << 23;
    let mut bytes = vec![0; path.metadata()?.len() as usize];
    bytes.par_chunks_mut(PART_BYTES).enumerate().try_for_each(|(part, out)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((part * PART_BYTES) as u64))?;
        file.read_exact(out)
    })?;
    Ok(bytes)
}

pub fn behind_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.exists() && behind_links(one) == behind_links(other)
}

pub fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

/// In small letters, without the dot.
pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// `.NAME.ending` beside `path`. All links to one file share it.
pub fn hidden_beside(path: &Path, ending: &str) -> Result<PathBuf> {
    let path = behind_links(path);
    let name = path.file_name().with_context(|| format!("{} is no file's name", path.display()))?;
    Ok(path.with_file_name(format!(".{}.{ending}", name.display())))
}

//! Replacing a file in one step, and clearing away what killed writes have left.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::behind_links;

const PREFIX: &str = ".fewlabel-";
const SUFFIX: &str = ".tmp";
/// Where no lock tells, a temporary file that has lain untouched for so long has no writer.
const ABANDONED: Duration = Duration::from_secs(3600);

/// A reader never sees half of a file, and a kill leaves the old one. A link stays a link.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    fill_atomically(path, |file| Ok(file.write_all(bytes)?))
}

/// [`write_atomically`], with what `fill` writes.
pub fn fill_atomically(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let write = || -> Result<()> {
        let draft = Draft::new(path)?;
        let mut buffered = BufWriter::with_capacity(1 << 16, draft.file.as_file());
        fill(&mut buffered)?;
        buffered.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        draft.commit()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails as a write to `path` would, and changes nothing. Call it before long work.
pub fn check_writable(path: &Path) -> Result<()> {
    Draft::new(path).map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// The next version of a file. It is locked while its writer lives.
struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    fn new(path: &Path) -> Result<Self> {
        let target = std::path::absolute(behind_links(path))?;
        let folder = target.parent().filter(|_| !target.is_dir()).context("it is a folder")?;
        sweep(folder);
        // Made by us, so that it has the usual permissions and a plain error.
        let file = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .make_in(folder, |path| File::create_new(path))?;
        file.as_file().try_lock().ok();
        if let Ok(old) = target.metadata() {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may keep the owner, and only a member the group.
                fchown(file.as_file(), Some(old.uid()), None).ok();
                fchown(file.as_file(), None, Some(old.gid())).ok();
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { file, target })
    }

    fn commit(self) -> Result<()> {
        self.file.as_file().sync_data()?;
        self.file.persist(&self.target).map_err(|failure| failure.error)?;
        #[cfg(unix)]
        File::open(self.target.with_file_name(""))?.sync_all()?;
        Ok(())
    }
}

/// Removes the drafts of killed writers, once for each folder. It is no fault if that fails.
fn sweep(folder: &Path) {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !SWEPT.lock().expect("no panic under the lock").insert(folder.to_owned()) {
        return;
    }
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let is_draft = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
        if entry.file_name().to_str().is_some_and(is_draft)
            && is_abandoned(&entry.path()).unwrap_or(false)
        {
            std::fs::remove_file(entry.path()).ok();
        }
    }
}

fn is_abandoned(path: &Path) -> std::io::Result<bool> {
    let file = File::open(path)?;
    let about = file.metadata()?;
    Ok(match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => false,
        // An empty draft may be one whose writer is about to lock it.
        Ok(()) if about.len() > 0 => true,
        _ => about.modified()?.elapsed().is_ok_and(|age| age > ABANDONED),
    })
}

#[test]
fn a_dead_writers_draft_goes_and_a_live_ones_stays() {
    let folder = tempfile::tempdir().unwrap();
    let names = [".fewlabel-dead.tmp", ".fewlabel-old.tmp", ".fewlabel-live.tmp", ".a.csv.backup"];
    let [dead, old, live, users] = names.map(|name| folder.path().join(name));
    for path in [&dead, &live, &users] {
        std::fs::write(path, "half").unwrap();
    }
    File::create(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let writer = File::open(&live).unwrap();
    writer.lock().unwrap();
    write_atomically(&folder.path().join("a.csv"), b"whole").unwrap();
    assert_eq!([dead, old, live, users].map(|path| path.exists()), [false, false, true, true]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

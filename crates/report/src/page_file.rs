//! The report's file. Its last line has the checksum of the rest, which travels with a clone and
//! shows whether anybody has edited it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_files::{checksum, write_atomically};

const FILE: &str = "README.md";
pub(crate) const SIGNATURE: &str = "wrote this page from the parquet tables beside it";

fn sealed(page: &str) -> Result<String> {
    Ok(format!("{page}\n<!-- {} -->\n", checksum(page.as_bytes())?))
}

/// Empty if there is none. Git may have changed its line endings.
fn read(folder: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(folder.join(FILE)).unwrap_or_default()).replace('\r', "")
}

/// Fails if `folder` has a README that never was a report.
pub fn check_folder(folder: &Path) -> Result<()> {
    let page = read(folder);
    ensure!(
        page.is_empty() || page.contains(SIGNATURE) || folder.join("runs.parquet").exists(),
        "{} is no report of fewlabel, and is left as it is. Choose another folder",
        folder.join(FILE).display()
    );
    Ok(())
}

/// An edited report is moved aside first. Returns its new place.
pub(crate) fn replace(folder: &Path, page: &str) -> Result<Option<PathBuf>> {
    let (path, old) = (folder.join(FILE), read(folder));
    let is_untouched =
        old.is_empty() || sealed(old.rsplit_once("\n<!--").unwrap_or_default().0)? == old;
    let names = (1..).map(|number| folder.join(format!("README.edited-{number}.md")));
    let aside = names.take_while(|_| !is_untouched).find(|path| !path.exists());
    if let Some(aside) = &aside {
        std::fs::rename(&path, aside).with_context(|| format!("cannot move {}", path.display()))?;
    }
    write_atomically(&path, sealed(page)?.as_bytes()).map(|()| aside)
}

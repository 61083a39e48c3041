//! Fetches the files of a named set. A file gets its name only once it has passed its check.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result};

use crate::catalogue::Known;

/// Over the largest archive, which is EMNIST's 562 MB.
const MAX_BYTES: u64 = 1 << 30;

/// Hears a file's name, its bytes so far, and its size if the server gave one.
pub type OnBytes<'a> = &'a (dyn Fn(&str, u64, Option<u64>) + Sync);

/// Puts `files` into `folder` from `address`, a folder or a zip archive on a server.
pub(crate) fn fetch(
    address: &str,
    files: &[&Known],
    folder: &Path,
    on_bytes: OnBytes,
) -> Result<()> {
    let (path, query) = address.split_at(address.find(['?', '#']).unwrap_or(address.len()));
    if path.to_lowercase().ends_with(".zip") {
        return fetch_archive(address, files, folder, on_bytes).context(address.to_owned());
    }
    for known in files {
        let url = format!("{}/{}{query}", path.trim_end_matches('/'), known.file_name());
        get(&url, folder, on_bytes).and_then(|file| install(file, known, folder)).context(url)?;
    }
    Ok(())
}

fn fetch_archive(url: &str, files: &[&Known], folder: &Path, on_bytes: OnBytes) -> Result<()> {
    let mut file = BufReader::new(get(url, folder, on_bytes)?);
    fewlabel_items::idx::refuse_web_page(file.fill_buf()?)?;
    let mut archive = zip::ZipArchive::new(file).context("the archive is cut short or damaged")?;
    for known in files {
        let name = known.file_name();
        let member = archive
            .by_name(&format!("gzip/{name}"))
            .with_context(|| format!("it has no gzip/{name}"))?;
        install(member, known, folder).context(name)?;
    }
    Ok(())
}

/// The body of `url`, in a file without a name that is gone when it is closed.
fn get(url: &str, folder: &Path, on_bytes: OnBytes) -> Result<File> {
    let response = fewlabel_download::get(url)?;
    let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or(url);
    let (mut file, size, mut received) = (tempfile::tempfile_in(folder)?, response.size(), 0);
    response.save(&mut file, MAX_BYTES, |bytes| {
        received += bytes.len() as u64;
        on_bytes(name, received, size);
        Ok(())
    })?;
    file.rewind()?;
    Ok(file)
}

fn install(source: impl Read, known: &Known, folder: &Path) -> Result<()> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES).read_to_end(&mut bytes)?;
    known.check_bytes(&bytes)?;
    fewlabel_files::write_atomically(&folder.join(known.file_name()), &bytes)
}

#[cfg(test)]
mod tests;

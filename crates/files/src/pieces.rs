//! Bytes that stay on disk until they are needed.

use std::fs::File;
use std::io::{Read, Result, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

/// An open file, which stays the same when its name is removed or given to another.
#[derive(Clone)]
pub struct SharedFile(Arc<Mutex<File>>);

/// The default is empty.
#[derive(Clone, Default)]
pub struct Piece {
    file: Option<SharedFile>,
    start: u64,
    length: usize,
}

impl SharedFile {
    pub fn new(file: File) -> Self {
        Self(Arc::new(Mutex::new(file)))
    }

    pub fn piece(&self, start: u64, length: usize) -> Piece {
        Piece { file: Some(self.clone()), start, length }
    }

    pub fn read_at(&self, start: u64, out: &mut [u8]) -> Result<()> {
        let mut file = self.0.lock().expect("no panic under the lock");
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(out)
    }

    /// Returns where the bytes start.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let mut file = self.0.lock().expect("no panic under the lock");
        file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        Ok(file.stream_position()? - bytes.len() as u64)
    }
}

impl Piece {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.length];
        self.file.iter().try_for_each(|file| file.read_at(self.start, &mut bytes))?;
        Ok(bytes)
    }
}

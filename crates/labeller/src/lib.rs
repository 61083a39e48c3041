//! The labelling page, and its server on loopback.
//!
//! The files on disk are the only record of answers. Each request has a thread, and is served from
//! those files and from the latest fit. Another thread refits, so that no answer waits for that.

mod actions;
mod assets;
mod books;
mod http;
mod journal;
mod ledger;
mod refit;
mod session;
mod views;

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow};
use fewlabel_pipeline::Project;
use tiny_http::Server;

use crate::books::Version;
use crate::session::Session;

/// In the project's folder. A page that is still open finds a new server on the same port.
const PORT_FILE: &str = ".port";

pub struct Labeller {
    server: Server,
    port: u16,
    folder: PathBuf,
    /// With the version of the project's file when it began.
    session: Mutex<(Arc<Session>, Version)>,
}

impl Labeller {
    /// For the project in `folder`. Without a `port` it takes the last one, or else a free one.
    pub fn bind(folder: &Path, labels: &Path, port: Option<u16>) -> Result<Self> {
        let version = Version::of(&Project::file_in(folder));
        let session = Arc::new(Session::new(Project::open(folder)?, folder, labels)?);
        let listen = |port: u16| {
            Server::http((Ipv4Addr::LOCALHOST, port))
                .map_err(|error| anyhow!("cannot listen on port {port}: {error}"))
        };
        let record = folder.join(PORT_FILE);
        let last = std::fs::read_to_string(&record).ok().and_then(|text| text.parse().ok());
        let server = match port {
            Some(port) => listen(port),
            None => listen(last.unwrap_or(0)).or_else(|_| listen(0)),
        }?;
        let port = server.server_addr().to_ip().context("an IP address")?.port();
        // A project that can only be read is labelled all the same.
        fewlabel_files::write_atomically(&record, port.to_string().as_bytes()).ok();
        Ok(Self {
            server,
            port,
            folder: folder.to_owned(),
            session: Mutex::new((session, version)),
        })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Runs until [`stop`](Self::stop).
    pub fn serve(&self) {
        std::thread::scope(|scope| {
            for request in self.server.incoming_requests() {
                scope.spawn(|| http::answer(request, || self.current_session()));
            }
        });
    }

    pub fn stop(&self) {
        self.server.unblock();
    }

    /// Another `fit` or an `add` may have replaced the project.
    fn current_session(&self) -> Result<Arc<Session>> {
        let (mut current, version) =
            (locked(&self.session), Version::of(&Project::file_in(&self.folder)));
        if version != current.1 {
            let session =
                Session::new(Project::open(&self.folder)?, &self.folder, &current.0.books.labels)?;
            *current = (session.into(), version);
        }
        Ok(current.0.clone())
    }
}

/// All that a lock guards here can be read from the disk again, so a panic leaves nothing broken.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For long work, so that no request queues behind it.
fn own_threads() -> rayon::ThreadPool {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    threads.build().expect("a few more threads")
}

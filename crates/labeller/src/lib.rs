//! The labelling page, and its server on loopback.
//!
//! The files on disk are the only record of answers. One thread serves requests from them and from
//! the latest fit, while another refits, so that no answer waits for the decoder.

mod files;
mod http;
mod refit;
mod session;
mod views;

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use fewlabel_pipeline::Project;

use crate::session::Session;

pub struct Labeller {
    server: tiny_http::Server,
    port: u16,
    folder: PathBuf,
    session: Session,
    /// Of the project's file, when the session began.
    version: Version,
}

/// A file's size, and when it was written.
type Version = Option<(u64, SystemTime)>;

fn version_of(folder: &Path) -> Version {
    let file = Project::file_in(folder).metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}

impl Labeller {
    /// For the project in `folder`. Port 0 takes a free one.
    pub fn bind(folder: &Path, labels: &Path, port: u16) -> Result<Self> {
        let version = version_of(folder);
        let session = Session::new(Project::open(folder)?, labels)?;
        let server = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port))
            .map_err(|error| anyhow!("cannot listen on port {port}: {error}"))?;
        let port = server.server_addr().to_ip().context("an IP address")?.port();
        Ok(Self { server, port, folder: folder.to_owned(), session, version })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Runs until the process ends.
    pub fn serve(mut self) -> Result<()> {
        loop {
            let request = self.server.recv()?;
            http::answer(request, self.current_session());
        }
    }

    /// Another `fit` or an `add` may have replaced the project.
    fn current_session(&mut self) -> Result<&Session> {
        let version = version_of(&self.folder);
        if version != self.version {
            self.session = Session::new(Project::open(&self.folder)?, &self.session.files.labels)?;
            self.version = version;
        }
        Ok(&self.session)
    }
}

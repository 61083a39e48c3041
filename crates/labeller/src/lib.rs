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
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use fewlabel_pipeline::Project;

use crate::session::Session;

pub struct Labeller<'a> {
    server: tiny_http::Server,
    port: u16,
    session: Session<'a>,
}

impl<'a> Labeller<'a> {
    /// Port 0 takes a free one.
    pub fn bind(project: &'a Project, labels: &Path, port: u16) -> Result<Self> {
        let session = Session::new(project, labels)?;
        let server = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port))
            .map_err(|error| anyhow!("cannot listen on port {port}: {error}"))?;
        let port = server.server_addr().to_ip().context("an IP address")?.port();
        Ok(Self { server, port, session })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Runs until the process ends. The calling thread does the refitting.
    pub fn serve(&self) -> ! {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                self.server
                    .incoming_requests()
                    .for_each(|request| http::answer(request, self.port, &self.session))
            });
            self.session.refitter.run()
        })
    }
}

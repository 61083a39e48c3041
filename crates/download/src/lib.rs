//! Fetches files over HTTP as curl would: with the system's certificates, and the proxy that the
//! environment names for each address.

mod proxy;

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::http::{HeaderMap, Method, Request, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};

const CONNECT_WAIT: Duration = Duration::from_secs(20);
const READ_WAIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

/// A server's last answer, with the body not yet read.
pub struct Response {
    pub status: StatusCode,
    /// Of each answer on the way, the first first.
    headers: Vec<HeaderMap>,
    body: ureq::Body,
}

pub fn get(url: &str) -> Result<Response> {
    ask(Method::GET, url)
}

pub fn head(url: &str) -> Result<Response> {
    ask(Method::HEAD, url)
}

/// Follows redirects itself, since each may need another proxy.
fn ask(method: Method, url: &str) -> Result<Response> {
    let (mut uri, mut headers) = (url.parse::<Uri>().context("it is no address")?, Vec::new());
    while headers.len() <= MAX_REDIRECTS {
        let config = ureq::Agent::config_builder()
            .timeout_connect(Some(CONNECT_WAIT))
            .timeout_per_read(Some(READ_WAIT))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .proxy(proxy::for_address(&uri, |name| std::env::var(name).ok())?)
            .max_redirects(0)
            .http_status_as_error(false)
            .build();
        let request = Request::builder().method(&method).uri(&uri).body(())?;
        let (answer, body) = config.new_agent().run(request)?.into_parts();
        let next = answer.headers.get("location").filter(|_| answer.status.is_redirection());
        let next = next.map(|location| resolve(&uri, location.to_str()?)).transpose()?;
        headers.push(answer.headers);
        match next {
            Some(next) => uri = next,
            None => return Ok(Response { status: answer.status, headers, body }),
        }
    }
    bail!("it redirects more than {MAX_REDIRECTS} times")
}

fn resolve(base: &Uri, location: &str) -> Result<Uri> {
    let scheme = base.scheme_str().unwrap_or_default();
    let host = base.authority().map_or("", |host| host.as_str());
    let folder = base.path().rsplit_once('/').map_or("", |parts| parts.0);
    let whole = match location {
        _ if ["http://", "https://"].iter().any(|start| location.starts_with(start)) => {
            location.to_owned()
        }
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{host}{location}"),
        _ => format!("{scheme}://{host}{folder}/{location}"),
    };
    Ok(whole.parse()?)
}

impl Response {
    /// From the first answer that has it.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|headers| headers.get(name)?.to_str().ok())
    }

    pub fn size(&self) -> Option<u64> {
        self.body.content_length()
    }

    /// Copies a body of up to `limit` bytes. `on_bytes` sees each part, and can stop the copy.
    pub fn save(
        self,
        out: &mut dyn Write,
        limit: u64,
        mut on_bytes: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        ensure!(self.status.is_success(), "the server answers {}", self.status);
        let size = self.size();
        let (mut reader, mut buffer, mut received) = (self.body.into_reader(), vec![0; 1 << 16], 0);
        loop {
            ensure!(size.unwrap_or(received) <= limit, "it is larger than {limit} bytes");
            let count = match reader.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    bail!("the download is cut short after {received} bytes")
                }
                count => count?,
            };
            out.write_all(&buffer[..count])?;
            received += count as u64;
            on_bytes(&buffer[..count])?;
        }
    }
}

#[test]
fn redirects_are_resolved_as_in_rfc_3986() {
    let base = "http://a/b/c/d;p?q".parse().unwrap();
    for (location, whole) in [
        ("g", "http://a/b/c/g"),
        ("/g?u=http://x", "http://a/g?u=http://x"),
        ("//g/h", "http://g/h"),
        ("https://x/y", "https://x/y"),
    ] {
        assert_eq!(resolve(&base, location).unwrap(), whole);
    }
}

//! Routes, and the checks that keep other sites out. No route opens a path that a request names.

use std::io::{Read, Write};
use std::sync::Arc;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response};

use crate::session::Session;

const MAX_BODY: u64 = 1 << 20;
const HEADERS: [(&str, &str); 4] = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
];

/// The content's type, and the content.
pub(crate) type Reply = (&'static str, Vec<u8>);

pub(crate) fn answer(mut request: Request, session: impl FnOnce() -> Result<Arc<Session>>) {
    let (status, (kind, body)) =
        reply_to(&mut request, session).unwrap_or_else(|error| refusal(400, &format!("{error:#}")));
    let mut response =
        Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
    for (name, value) in HEADERS.into_iter().chain([("Content-Type", kind)]) {
        response.add_header(Header::from_bytes(name, value).expect("a header in ASCII"));
    }
    // In two writes, the body would wait some 40 ms for the head to be acknowledged.
    let mut whole = Vec::new();
    let printed = response.raw_print(&mut whole, request.http_version().clone(), &[], false, None);
    let mut out = request.into_writer();
    // A tab that has closed needs no reply.
    printed.and_then(|()| out.write_all(&whole)).and_then(|()| out.flush()).ok();
}

fn refusal(status: u16, message: &str) -> (u16, Reply) {
    (status, as_json(json!({ "error": message })))
}

pub(crate) fn as_json(value: Value) -> Reply {
    ("application/json", value.to_string().into())
}

fn reply_to(
    request: &mut Request,
    session: impl FnOnce() -> Result<Arc<Session>>,
) -> Result<(u16, Reply)> {
    if !is_own_page(request) {
        return Ok(refusal(403, "only the labelling page may ask this"));
    }
    let url = request.url().to_owned();
    let (path, project) =
        url.split_once("?project=").map_or((&*url, None), |(path, id)| (path, Some(id)));
    let path = path.trim_start_matches('/');
    if let Some((kind, content)) = crate::assets::find(path) {
        return Ok((200, (kind, content.into())));
    }
    let session = session()?;
    // Rows mean other items in another project, so a change must say which one it has seen.
    if project.map_or(path == "api/action", |id| id != session.id) {
        return Ok(refusal(
            409,
            "The items have changed since this page showed them, so nothing was saved.",
        ));
    }
    Ok(route(request, path, &session)?
        .map_or_else(|| refusal(404, "there is no such page"), |reply| (200, reply)))
}

/// The host defeats DNS rebinding, and the origin defeats requests from other sites. A link from
/// elsewhere may open the page itself.
fn is_own_page(request: &Request) -> bool {
    let header = |name| {
        request
            .headers()
            .iter()
            .find(|header| header.field.equiv(name))
            .map(|header| header.value.as_str())
    };
    // A forwarded port has another number, and port 80 has none.
    let is_loopback = |host: &&str| {
        let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        ["127.0.0.1", "localhost", "[::1]"].contains(&with_port.map_or(*host, |parts| parts.0))
    };
    let Some(host) = header("Host").filter(is_loopback) else { return false };
    header("Origin").is_none_or(|origin| origin == format!("http://{host}"))
        && (request.url() == "/"
            || header("Sec-Fetch-Site").is_none_or(|site| ["same-origin", "none"].contains(&site)))
        && (*request.method() == Method::Get || header("Content-Type") == Some("application/json"))
}

fn body<T: DeserializeOwned>(request: &mut Request) -> Result<T> {
    let mut bytes = Vec::new();
    request.as_reader().take(MAX_BODY).read_to_end(&mut bytes)?;
    Ok(serde_json::from_slice(&bytes)?)
}

fn route(request: &mut Request, path: &str, session: &Session) -> Result<Option<Reply>> {
    let (method, parts) = (request.method().clone(), Vec::from_iter(path.split('/')));
    Ok(Some(match (method, &parts[..]) {
        (Method::Get, ["image", row]) => session.thumbnail(row.parse()?)?,
        (Method::Get, ["original", row]) => session.original(row.parse()?)?,
        (Method::Get, ["labels.csv"]) => session.labels_table()?,
        (Method::Get, ["predictions.csv"]) => session.predictions_table()?,
        (Method::Post, ["api", "export"]) => session.export(body(request)?)?,
        (Method::Post, ["api", name]) => as_json(match *name {
            "action" => session.act(body(request)?)?,
            "clusters" => session.clusters()?,
            "history" => session.history(body(request)?)?,
            "map" => session.map()?,
            "question" => session.question(body(request)?)?,
            "review" => session.review(body(request)?)?,
            "state" => session.state(body(request)?)?,
            _ => return Ok(None),
        }),
        _ => return Ok(None),
    }))
}

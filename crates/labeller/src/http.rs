//! Routes, and the checks that keep other sites out. No route opens a path that a request names.

use std::io::Read;

use anyhow::Result;
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response};

use crate::session::Session;

const MAX_BODY: u64 = 1 << 16;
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

pub(crate) fn answer(mut request: Request, session: Result<&Session>) {
    let refusal = |status, message: String| (status, as_json(json!({ "error": message })));
    let (status, (kind, body)) = match session {
        _ if !is_own_page(&request) => refusal(403, "only the labelling page may ask this".into()),
        Ok(session) if !means_this_project(&request, session) => refusal(
            409,
            "The items have changed since this page showed them, so nothing was saved.".into(),
        ),
        session => match session.and_then(|session| route(&mut request, session)) {
            Ok(Some(reply)) => (200, reply),
            Ok(None) => refusal(404, "there is no such page".into()),
            Err(error) => refusal(400, format!("{error:#}")),
        },
    };
    let mut response = Response::from_data(body).with_status_code(status);
    for (name, value) in HEADERS.into_iter().chain([("Content-Type", kind)]) {
        response.add_header(Header::from_bytes(name, value).expect("a header in ASCII"));
    }
    // A tab that has closed needs no reply.
    request.respond(response).ok();
}

/// Rows mean other items in another project, so a change must say which one it has seen.
fn means_this_project(request: &Request, session: &Session) -> bool {
    match request.url().split_once("?project=") {
        Some((_, id)) => id == session.id,
        None => *request.method() == Method::Get,
    }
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

fn as_json(value: Value) -> Reply {
    ("application/json", value.to_string().into())
}

fn route(request: &mut Request, session: &Session) -> Result<Option<Reply>> {
    let url = request.url().to_owned();
    let parts: Vec<&str> = url.split('?').next().unwrap_or_default().split('/').skip(1).collect();
    Ok(Some(match (request.method(), &parts[..]) {
        (Method::Get, [""]) => {
            ("text/html; charset=utf-8", include_str!("../page/index.html").into())
        }
        (Method::Get, ["page.css"]) => {
            ("text/css; charset=utf-8", include_str!("../page/page.css").into())
        }
        (Method::Get, ["page.js"]) => {
            ("text/javascript; charset=utf-8", include_str!("../page/page.js").into())
        }
        (Method::Get, ["state", mode @ ("labels" | "audit"), row @ ..]) => as_json(
            session.state(*mode == "audit", row.first().map(|row| row.parse()).transpose()?)?,
        ),
        (Method::Get, ["clusters"]) => as_json(session.clusters()?),
        (Method::Get, ["suspects"]) => as_json(session.suspects()?),
        (Method::Get, ["image", row]) => session.image(row.parse()?)?,
        (Method::Get, ["labels.csv"]) => ("text/csv; charset=utf-8", session.labels()?),
        (Method::Get, ["predictions.csv"]) => ("text/csv; charset=utf-8", session.predictions()?),
        (Method::Post, ["action"]) => {
            session.apply(serde_json::from_reader(request.as_reader().take(MAX_BODY))?)?;
            as_json(json!({ "saved": true }))
        }
        _ => return Ok(None),
    }))
}

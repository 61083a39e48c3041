//! Routes, and the checks that keep other sites out. No route opens a path that a request names.

use std::io::Read;

use anyhow::Result;
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response};

use crate::files::Book;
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
type Reply = (&'static str, Vec<u8>);

pub(crate) fn answer(mut request: Request, port: u16, session: &Session) {
    let refusal = |status, message: String| (status, as_json(json!({ "error": message })));
    let (status, (kind, body)) =
        match is_own_page(&request, port).then(|| route(&mut request, session)) {
            None => refusal(403, "only the labelling page may ask this".into()),
            Some(Ok(None)) => refusal(404, "there is no such page".into()),
            Some(Ok(Some(reply))) => (200, reply),
            Some(Err(error)) => refusal(400, format!("{error:#}")),
        };
    let mut response = Response::from_data(body).with_status_code(status);
    for (name, value) in HEADERS.into_iter().chain([("Content-Type", kind)]) {
        response.add_header(Header::from_bytes(name, value).expect("a header in ASCII"));
    }
    // A tab that has closed needs no reply.
    request.respond(response).ok();
}

/// The host defeats DNS rebinding, and the origin defeats requests from other sites. A link from
/// elsewhere may open the page itself.
fn is_own_page(request: &Request, port: u16) -> bool {
    let header = |name| {
        request
            .headers()
            .iter()
            .find(|header| header.field.equiv(name))
            .map(|header| header.value.as_str())
    };
    let Some(host) = header("Host").filter(|host| {
        ["127.0.0.1", "localhost"].iter().any(|name| *host == format!("{name}:{port}"))
    }) else {
        return false;
    };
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
    let parts: Vec<&str> = url.split('/').skip(1).collect();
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
        (Method::Get, ["image", row]) => ("image/png", session.image(row.parse()?)?),
        (Method::Get, ["labels.csv"]) => {
            ("text/csv; charset=utf-8", session.files.read(Book::Labels)?.to_bytes()?)
        }
        (Method::Get, ["predictions.csv"]) => ("text/csv; charset=utf-8", session.predictions()?),
        (Method::Post, ["action"]) => {
            session.apply(serde_json::from_reader(request.as_reader().take(MAX_BODY))?)?;
            as_json(json!({ "saved": true }))
        }
        _ => return Ok(None),
    }))
}

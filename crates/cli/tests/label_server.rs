//! The labelling server, on loopback. `tests/test_page.py` drives the page itself.

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::process::{Child, Stdio};
use std::time::Duration;

use common::{column, command, read, run, write};
use serde_json::{Value, json};
use tempfile::TempDir;

const ITEMS: usize = 2000;

struct Server {
    process: Child,
    host: String,
}

impl Server {
    fn start(folder: &TempDir) -> Self {
        let mut process = command(folder.path(), "label p --no-open --threads 1")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let address =
            BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { process, host: address.trim_start_matches("http://").trim_end_matches('/').into() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// The whole reply, or `None` if the server is gone.
fn exchange(host: &str, line: &str, headers: &str, body: &str) -> Option<String> {
    let (mut stream, mut reply) = (TcpStream::connect(host).ok()?, String::new());
    write!(
        stream,
        "{line} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
    .ok()?;
    stream.read_to_string(&mut reply).ok().map(|_| reply)
}

/// Its status.
fn send(host: &str, line: &str, headers: &str, body: &str) -> Option<u16> {
    exchange(host, line, headers, body)?.split(' ').nth(1)?.parse().ok()
}

/// An open page: the host that it came from, and the project that it saw there.
#[derive(Clone)]
struct Tab(String, String);

impl Tab {
    fn open(server: &Server) -> Self {
        let mut tab = Self(server.host.clone(), String::new());
        tab.1 = format!(
            "?project={}",
            tab.ask("state", json!({})).unwrap().1["project"].as_str().unwrap()
        );
        tab
    }

    /// The status and the reply.
    fn ask(&self, name: &str, mut body: Value) -> Option<(u16, Value)> {
        body["tab"] = "tab".into();
        let headers = format!("Host: {}\r\nContent-Type: application/json", self.0);
        let reply =
            exchange(&self.0, &format!("POST /api/{name}{}", self.1), &headers, &body.to_string())?;
        Some((
            reply.split(' ').nth(1)?.parse().ok()?,
            serde_json::from_str(reply.split_once("\r\n\r\n")?.1).ok()?,
        ))
    }

    fn answer(&self, row: usize, label: &str) -> Option<u16> {
        Some(self.ask("action", naming(row..row + 1, label))?.0)
    }

    fn act(&self, id: &str, action: &str) -> u16 {
        self.ask("action", json!({ "id": id, "action": action })).unwrap().0
    }
}

fn naming(rows: Range<usize>, label: &str) -> Value {
    let items = Vec::from_iter(rows.clone().map(|row| json!({ "row": row, "label": label })));
    json!({ "id": format!("{rows:?} {label}"), "tab": "tab", "action": "name", "book": "labels", "items": items })
}

fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..ITEMS).map(|row| format!("{}.{row},{}.5\n", row % 3, row % 7)).collect();
    std::fs::write(folder.path().join("t.csv"), rows).unwrap();
    run(&folder, "fit t.csv -o p --epochs 2 --clusters 10", 0);
    folder
}

fn labels(folder: &TempDir) -> String {
    std::fs::read_to_string(folder.path().join("p/labels.csv")).unwrap_or_default()
}

#[test]
fn kills_lose_no_confirmed_answer() {
    let (folder, mut confirmed) = (project(), 0);
    for round in 0..30 {
        let server = Server::start(&folder);
        let tab = Tab::open(&server);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                std::thread::sleep(Duration::from_micros(3000 + round * 7919 % 20_000));
                drop(server);
            });
            while confirmed + 20 < ITEMS
                && tab
                    .ask("action", naming(confirmed..confirmed + 10, "a"))
                    .is_some_and(|reply| reply.0 == 200)
            {
                confirmed += 10;
            }
        });
        let saved = labels(&folder);
        assert!((0..confirmed).all(|row| saved.contains(&format!("\n{row},a,"))));
    }
    let server = Server::start(&folder);
    let tab = Tab::open(&server);
    assert_eq!(tab.answer(ITEMS - 1, "a"), Some(200));
    assert_eq!(tab.ask("state", json!({})).unwrap().1["lost"], 0);
}

#[test]
fn an_action_that_is_sent_twice_is_done_once_and_undo_erases_nothing_else() {
    let folder = project();
    let server = Server::start(&folder);
    let tab = Tab::open(&server);
    tab.answer(0, "a");
    tab.ask("action", naming(1..4, "b"));
    write(&folder, "p/labels.csv", labels(&folder).replace("\n2,b,", "\n2,by hand,"));
    assert_eq!([tab.act("first", "undo"), tab.act("first", "undo")], [200; 2]);
    assert_eq!(column(&folder, "p/labels.csv", "label"), ["a", "", "by hand", ""]);
    assert_eq!([tab.act("second", "redo"), tab.act("third", "redo")], [200, 400]);
    assert_eq!(column(&folder, "p/labels.csv", "label"), ["a", "b", "by hand", "b"]);
}

#[test]
fn a_history_of_format_1_restores_its_answers_and_a_later_one_is_refused() {
    let folder = project();
    let history = include_str!("fixtures/history-1.jsonl");
    write(&folder, "p/labels.history.jsonl", format!("{history}{{\"format\":1,\"id\":\"cut sh"));
    let server = Server::start(&folder);
    let tab = Tab::open(&server);
    assert_eq!(tab.act("restoring", "restore"), 200);
    assert_eq!(column(&folder, "p/labels.csv", "label"), ["a", "b"]);
    assert_eq!(column(&folder, "p/labels.unclear.csv", "item"), ["2"]);
    write(
        &folder,
        "p/labels.history.jsonl",
        read(&folder, "p/labels.history.jsonl") + "{\"format\":2}\n",
    );
    assert!(tab.ask("state", json!({})).unwrap().1["error"].as_str().unwrap().contains("newer"));
}

#[test]
fn two_servers_and_an_outside_edit_lose_nothing() {
    let folder = project();
    let servers = [Server::start(&folder), Server::start(&folder)];
    std::fs::write(folder.path().join("p/labels.csv"), "Item;Label;Note\n100;z;by hand\n").unwrap();
    std::thread::scope(|scope| {
        for (first, server) in servers.iter().enumerate() {
            scope.spawn(move || {
                (first..40)
                    .step_by(2)
                    .for_each(|row| assert_eq!(Tab::open(server).answer(row, "a"), Some(200)))
            });
        }
    });
    let host = &servers[0].host;
    assert_eq!(send(host, "GET /predictions.csv", &format!("Host: {host}"), ""), Some(200));
    assert_eq!(Tab::open(&servers[0]).answer(100, "stale"), Some(400));
    assert!(
        labels(&folder).starts_with("Item;Label;Note;fingerprint\n100;z;by hand;\n")
            && labels(&folder).matches(";a;;fp").count() == 40
    );
}

#[test]
fn other_sites_and_other_paths_get_nothing() {
    let folder = project();
    let server = Server::start(&folder);
    let (host, json) = (&server.host, "Content-Type: application/json");
    assert!(host.starts_with("127.0.0.1:"));
    let cases = [
        ("GET /labels.csv", format!("Host: {host}"), 200),
        ("GET /labels.csv", "Host: localhost".into(), 200),
        ("GET /labels.csv", "Host: [::1]:9000\r\nOrigin: http://[::1]:9000".into(), 200),
        ("GET /labels.csv", "Host: localhost:9000\r\nOrigin: http://localhost:9001".into(), 403),
        ("GET /labels.csv", "Host: localhost.other.invalid:80".into(), 403),
        ("POST /api/action", format!("Host: {host}\r\n{json}"), 409),
        ("GET /labels.csv", format!("Host: {host}\r\nSec-Fetch-Site: cross-site"), 403),
        (
            "POST /api/action",
            format!("Host: {host}\r\nOrigin: http://other.invalid\r\n{json}"),
            403,
        ),
        ("POST /api/action", format!("Host: {host}\r\nContent-Type: text/plain"), 403),
        ("GET /../t.csv", format!("Host: {host}"), 404),
        ("GET /original/99999", format!("Host: {host}"), 400),
        ("GET /original/../../t.csv", format!("Host: {host}"), 404),
        ("GET /views/../../src/lib.rs", format!("Host: {host}"), 404),
        ("POST /api/state", format!("Host: {host}\r\nOrigin: null\r\n{json}"), 403),
    ];
    for (line, headers, status) in cases {
        assert_eq!(
            send(host, line, &headers, &naming(0..1, "a").to_string()),
            Some(status),
            "{line} with {headers}"
        );
    }
    assert_eq!(labels(&folder), "");
}

#[test]
fn a_tab_that_has_seen_other_items_saves_nothing() {
    let folder = project();
    let server = Server::start(&folder);
    let old = Tab::open(&server);
    run(&folder, "fit t.csv -o p --epochs 3 --clusters 10", 0);
    assert_eq!(old.answer(1, "same items"), Some(200));
    write(&folder, "t.csv", format!("9.5,9.5\n{}", read(&folder, "t.csv")));
    run(&folder, "fit t.csv -o p --epochs 2 --clusters 10 --replace", 0);
    assert_eq!(
        [old.answer(5, "stale"), Tab::open(&server).answer(5, "fresh")],
        [Some(409), Some(200)]
    );
    assert!(labels(&folder).contains("\n5,fresh,") && !labels(&folder).contains("stale"));
}

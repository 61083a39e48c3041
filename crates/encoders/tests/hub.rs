//! Fetching models, from a hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use fewlabel_encoders::{Hub, Precision, TextEncoder, tiny};
use fewlabel_messages::Silent;
use sha2::{Digest, Sha256};

/// Serves a tiny model as `maker/model`. `damage` changes its weights on the way.
fn serve(damage: fn(&mut Vec<u8>)) -> String {
    let (listener, model) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    tiny::write_text_model(model.path(), 0).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).remove(0);
            let file = request
                .split(' ')
                .nth(1)
                .and_then(|path| path.strip_prefix("/maker/model/resolve/")?.split_once('/'));
            let found = file.and_then(|(_, name)| std::fs::read(model.path().join(name)).ok());
            let (status, mut body) =
                (if found.is_some() { 200 } else { 404 }, found.unwrap_or_default());
            let (tag, length) = (hex::encode(Sha256::digest(&body)), body.len());
            if request.starts_with("HEAD") {
                body.clear();
            } else if request.contains("safetensors") {
                damage(&mut body);
            }
            let header = format!(
                "HTTP/1.1 {status} -\r\nContent-Length: {length}\r\nETag: \"{tag}\"\r\nX-Repo-Commit: abc1\r\nConnection: close\r\n\r\n"
            );
            stream.write_all(&[header.as_bytes(), &body].concat()).unwrap();
        }
    });
    address
}

fn load(cache: &Path, endpoint: &str, name: &str) -> Result<Option<String>, String> {
    let hub = Hub { cache: cache.into(), endpoint: endpoint.into(), is_offline: false };
    let encoder = hub
        .model(name, None, &Silent)
        .and_then(|files| TextEncoder::load(&files, Precision::EightBits));
    encoder.map(|encoder| encoder.identity.revision).map_err(|error| format!("{error:#}"))
}

#[test]
fn a_model_is_fetched_once_into_the_usual_layout() {
    let cache = tempfile::tempdir().unwrap();
    let closed =
        format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    assert!(
        load(cache.path(), &closed, "maker/model")
            .unwrap_err()
            .contains("Copy the folder models--maker--model")
    );
    for endpoint in [&serve(|_| {}), &closed] {
        assert_eq!(load(cache.path(), endpoint, "maker/model"), Ok(Some("abc1".into())));
    }
    assert!(cache.path().join("models--maker--model/snapshots/abc1/model.safetensors").is_file());
    assert!(
        load(cache.path(), &serve(|_| {}), "maker/other").unwrap_err().contains("no such model")
    );
}

#[test]
fn a_damaged_download_is_named_and_not_kept() {
    let cache = tempfile::tempdir().unwrap();
    for (endpoint, cause) in [
        (serve(|body| body[9000] ^= 1), "wrong checksum"),
        (serve(|body| body.truncate(9000)), "cut short"),
    ] {
        assert!(load(cache.path(), &endpoint, "maker/model").unwrap_err().contains(cause));
    }
    assert!(load(cache.path(), &serve(|_| {}), "maker/model").is_ok());
}

//! The downloader against servers on loopback.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};

use crate::catalogue::{Known, Named};
use crate::{Dataset, Store};

const IMAGES: &[u8] = &[0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0, 2, 1, 2, 3, 4, 5, 6, 7, 8];
const LABELS: &[u8] = &[0, 0, 8, 1, 0, 0, 0, 2, 2, 1];

fn content(name: &str) -> &'static [u8] {
    if name.contains("images") { IMAGES } else { LABELS }
}

fn named() -> Named {
    let known = |stem| Known { stem, sha256: hex::encode(Sha256::digest(content(stem))).leak() };
    let files = ["train-images", "train-labels", "test-images", "test-labels"].map(known);
    Named { name: "tiny", files, addresses: &[], classes: "a,b", transposed: true }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Answers each request line with a body, and announces `missing` more bytes than it sends.
fn serve(missing: usize, body_for: fn(&str) -> Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let body = body_for(&request[0]);
            let header = format!(
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len() + missing
            );
            stream.write_all(&[header.as_bytes(), &body].concat()).unwrap();
        }
    });
    address
}

/// The outcome, the number of files left behind, and the last count of bytes reported.
fn load(mirror: String) -> (Result<Dataset, String>, usize, u64) {
    let (folder, heard) = (tempfile::tempdir().unwrap(), AtomicU64::new(0));
    let store = Store { root: folder.path().into(), mirror: Some(mirror) };
    let loaded = store.load_named(&named(), &|_, bytes, _| heard.store(bytes, Ordering::Relaxed));
    (
        loaded.map_err(|error| format!("{error:#}")),
        std::fs::read_dir(folder.path().join("tiny")).unwrap().count(),
        heard.into_inner(),
    )
}

fn archive(_request: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for known in named().files {
        archive
            .start_file(
                format!("gzip/{}", known.file_name()),
                zip::write::SimpleFileOptions::default(),
            )
            .unwrap();
        archive.write_all(&gzip(content(known.stem))).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_folder_or_an_archive_is_fetched_checked_and_set_upright() {
    let (folder, archive) = (serve(0, |request| gzip(content(request))), serve(0, archive));
    let ends = [
        (&folder, ""),
        (&folder, "/?key=1"),
        (&archive, "/a.zip"),
        (&archive, "/a.ZIP?download=1"),
    ];
    for mirror in ends.map(|(address, end)| format!("{address}{end}")) {
        let (dataset, files, heard) = load(mirror);
        let dataset = dataset.unwrap();
        assert_eq!(
            (dataset.images.row(0).to_vec(), dataset.labels),
            (vec![1, 3, 2, 4], vec![1, 0, 1, 0])
        );
        assert!(files == 4 && heard > 0);
    }
}

#[test]
fn each_failure_is_named_and_leaves_no_file() {
    let page = |_: &str| b"\n<!DOCTYPE html><html>Moved</html>".to_vec();
    let closed =
        format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let cases = [
        (closed, "refused"),
        (serve(0, page), "web page"),
        (serve(0, page) + "/gzip.zip", "web page"),
        (serve(9, |request| gzip(content(request))), "cut short"),
        (serve(0, |request| gzip(content(request))[..20].to_vec()), "cut short"),
        (serve(0, |request| archive(request)[..200].to_vec()) + "/gzip.zip", "cut short"),
        (serve(0, |_| gzip(&[&IMAGES[..23], &[9]].concat())), "wrong checksum"),
    ];
    for (mirror, cause) in cases {
        let (loaded, files, _) = load(mirror);
        let message = loaded.unwrap_err();
        assert!(
            [cause, "Put these files in", "just reproduce digits"]
                .iter()
                .all(|part| message.contains(part)),
            "{message}"
        );
        assert_eq!(files, 0);
    }
}

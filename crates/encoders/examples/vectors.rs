//! Our side of `bench/fidelity.py`. Vectors go to standard output as raw numbers.
//!
//!     vectors tiny FOLDER                  writes the tests' models into FOLDER/photos and FOLDER/texts
//!     vectors photos MODEL 8|32 FILE       FILE has squares of the model's side, with 4 bytes for a pixel
//!     vectors texts MODEL 8|32 FILE        FILE has a JSON list

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use fewlabel_encoders::{Hub, PhotoEncoder, Precision, TextEncoder, tiny};
use fewlabel_messages::Silent;
use fewlabel_nn::on_single_threads;

fn encode(kind: &str, model: &str, bits: &str, input: &[u8]) -> Result<Vec<Vec<f32>>> {
    let files = Hub::from_environment().model(model, None, &Silent)?;
    let precision = if bits == "8" { Precision::EightBits } else { Precision::Full };
    let mut vectors = Vec::new();
    if kind == "photos" {
        let encoder = PhotoEncoder::load(&files, precision)?;
        let squares = input.chunks(4 * encoder.side().pow(2));
        vectors.resize(squares.len(), Vec::new());
        on_single_threads(squares.zip(&mut vectors), |jobs| {
            let mut work = encoder.worker();
            jobs.for_each(|(square, out)| *out = work(square));
            anyhow::Ok(())
        })?;
    } else {
        let (encoder, texts) =
            (TextEncoder::load(&files, precision)?, serde_json::from_slice::<Vec<String>>(input)?);
        vectors.resize(texts.len(), Vec::new());
        on_single_threads(texts.chunks(32).zip(vectors.chunks_mut(32)), |jobs| {
            let mut work = encoder.worker();
            for (texts, out) in jobs {
                out.clone_from_slice(&work(&Vec::from_iter(texts.iter().map(String::as_str)))?);
            }
            anyhow::Ok(())
        })?;
    }
    Ok(vectors)
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["tiny", folder] => {
            tiny::write_photo_model(&Path::new(folder).join("photos"), 0)?;
            tiny::write_text_model(&Path::new(folder).join("texts"), 0)
        }
        [kind, model, bits, file] => {
            let vectors = encode(kind, model, bits, &std::fs::read(file)?)?;
            Ok(std::io::stdout().write_all(bytemuck::cast_slice(&vectors.concat()))?)
        }
        _ => bail!("see the top of vectors.rs for its arguments"),
    }
}

//! Projects of formats 1 and 2, as today's. They have no fingerprints, no inputs and no weights, and
//! of all that the reader worked out only the columns. Format 1 has no metric either.

use anyhow::{Context, Result, ensure};
use fewlabel_files::TensorFile;
use fewlabel_items::{Feature, Fingerprint, Form, Input, Reading, Role, SIDE, Table, Values};
use fewlabel_nn::vector::rows;
use ndarray::Array2;
use serde::Deserialize;

use super::{DAMAGED, Stored};
use crate::corpus::{Contents, History};
use crate::encoder::{Embedder, Encoder, Pixels, Scale, Strokes, Vectors};
use crate::{Choices, Features, FitOptions};

#[derive(Deserialize)]
struct About {
    choices: Choices,
    /// The numbers of an item, as it was read.
    width: usize,
    columns: Vec<String>,
    id_column: Option<String>,
    names: Option<Vec<String>>,
}

pub(super) fn read(file: &TensorFile, points: &Array2<f32>) -> Result<Stored> {
    let About { choices, width, columns, id_column, names } =
        serde_json::from_slice(&file.flat::<u8>("about")?).context("its `about` is damaged")?;
    // No checksum covers the header, but every fit of glyphs in format 2 made a metric.
    let has_metric = file.has("metric");
    ensure!(has_metric == (file.format()? == 2 && choices.features == Features::Strokes), DAMAGED);
    let columns = Vec::from_iter(columns.into_iter().map(|name| Feature {
        name,
        role: Role::Number,
        unit: String::new(),
    }));
    let scaling = file.matrix::<f32>("scaling")?;
    ensure!(scaling.is_empty() || scaling.dim() == (2, width), DAMAGED);
    let scales = scaling
        .columns()
        .into_iter()
        .map(|column| Scale { centre: column[0], factor: column[1] })
        .collect();
    let encoder = match choices.features {
        Features::Strokes => Encoder::Strokes(Strokes { is_flattened: has_metric }),
        Features::Pixels => Encoder::Pixels(Pixels {}),
        features => Encoder::Vectors(Vectors {
            width,
            by_direction: features != Features::Table,
            scales,
            means: Vec::new(),
        }),
    };
    // Narrow vectors were stored whole, and so have their true fingerprints.
    let (form, shown, fingerprints) = if choices.features.form() == Form::Glyphs {
        let pixels = file.matrix("shown")?;
        ensure!(pixels.dim() == (points.nrows(), SIDE * SIDE), DAMAGED);
        (Form::Glyphs, Some(Values::Images(pixels)), None)
    } else {
        let table = Some(Table::from(file.matrix("shown")?))
            .filter(|table| table.numbers.dim() == (points.nrows(), width));
        let fingerprints = table.as_ref().map(|table| table.fingerprints(&columns));
        (Form::Vectors, table.map(|table| Values::Vectors(table.numbers)), fingerprints)
    };
    let about = super::About {
        options: FitOptions {
            features: Some(choices.features),
            seed: choices.seed,
            ..FitOptions::default()
        },
        choices,
        reading: Reading { form, columns, id_column, is_partial: true, ..Reading::default() },
        inputs: vec![Input { count: points.nrows(), ..Input::default() }],
        history: History { has_stand_ins: fingerprints.is_none(), ..History::default() },
        embedder: Embedder::None,
        encoder,
        training: None,
        names,
        originals: Vec::new(),
    };
    Ok(Stored {
        about,
        fingerprints: fingerprints
            .unwrap_or_else(|| rows(points.view()).map(Fingerprint::of_numbers).collect()),
        former: Vec::new(),
        explained_norm: file.flat("kept")?,
        contents: Contents {
            values: shown.into(),
            embeddings: None.into(),
            thumbnails: Vec::new().into(),
            originals: vec![None].into(),
        },
    })
}

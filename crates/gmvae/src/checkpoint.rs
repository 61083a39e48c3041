//! A training run on disk, as safetensors: parameters by name, Adam's moments under `adam.first.`
//! and `adam.second.`, the neighbour targets, and a JSON header.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use ndarray::Array2;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::trainer::Record;
use crate::{Settings, Trainer};

const FORMAT: u32 = 1;
const PREFIXES: [&str; 3] = ["", "adam.first.", "adam.second."];

#[derive(Serialize, Deserialize)]
struct Header {
    settings: Settings,
    seed: u64,
    data: String,
    steps: u64,
    record: Record,
}

impl Trainer<'_> {
    /// Replaces `path` atomically. `data` identifies the items, by a checksum for example.
    pub fn save(&self, path: &Path, data: &str) -> Result<()> {
        self.write(path, data)
            .with_context(|| format!("cannot write the checkpoint {}", path.display()))
    }

    /// Continues from a checkpoint of the same settings, seed and `data`.
    pub fn restore(self, path: &Path, data: &str) -> Result<Self> {
        self.read(path, data).with_context(|| {
            format!("cannot use the checkpoint {}; delete it to train again", path.display())
        })
    }

    fn write(&self, path: &Path, data: &str) -> Result<()> {
        let moments = [&self.adam.first_moment, &self.adam.second_moment];
        let [first, second] = moments.map(|moment| moment.as_slice().expect("a flat buffer"));
        let mut tensors = Vec::new();
        for (prefix, buffer) in PREFIXES.into_iter().zip([self.model.parameters(), first, second]) {
            for (name, slot) in self.model.layout().slots() {
                let bytes = bytemuck::cast_slice(&buffer[slot.range()]);
                tensors.push((
                    format!("{prefix}{name}"),
                    TensorView::new(Dtype::F32, vec![slot.rows, slot.columns], bytes)?,
                ));
            }
        }
        if let Some(near) = &self.neighbours {
            let bytes = bytemuck::cast_slice(near.as_slice().expect("a contiguous matrix"));
            tensors.push((
                "neighbours".into(),
                TensorView::new(Dtype::U32, near.shape().to_vec(), bytes)?,
            ));
        }
        let header = Header {
            settings: self.model.settings().clone(),
            seed: self.seed,
            data: data.to_owned(),
            steps: self.adam.steps,
            record: self.record.clone(),
        };
        let metadata = HashMap::from([
            ("format".into(), FORMAT.to_string()),
            ("run".into(), serde_json::to_string(&header)?),
        ]);
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(&safetensors::serialize(tensors, Some(metadata))?)?;
        Ok(file.commit()?)
    }

    fn read(mut self, path: &Path, data: &str) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let (_, metadata) = SafeTensors::read_metadata(&bytes)?;
        let field = |name| {
            metadata
                .metadata()
                .as_ref()
                .and_then(|fields| fields.get(name))
                .context("it is not a fewlabel checkpoint")
        };
        let format = field("format")?;
        ensure!(
            *format == FORMAT.to_string(),
            "it has format {format}, and this version reads format {FORMAT}"
        );
        let header: Header = serde_json::from_str(field("run")?)?;
        ensure!(
            header.settings == *self.model.settings() && header.seed == self.seed,
            "it was made with other settings"
        );
        ensure!(header.data == data, "it was made from other data");
        let epochs_begun = header.steps.div_ceil(self.steps_per_epoch());
        ensure!(
            header.record.epochs.len() as u64 == epochs_begun,
            "its step and its epochs disagree"
        );

        let tensors = SafeTensors::deserialize(&bytes)?;
        let layout = self.model.layout().clone();
        let moments = [&mut self.adam.first_moment, &mut self.adam.second_moment];
        let [first, second] = moments.map(|moment| moment.as_slice_mut().expect("a flat buffer"));
        for (prefix, buffer) in
            PREFIXES.into_iter().zip([self.model.parameters_mut(), first, second])
        {
            for (name, slot) in layout.slots() {
                let tensor = tensors.tensor(&format!("{prefix}{name}"))?;
                let expected = [slot.rows, slot.columns];
                ensure!(
                    tensor.dtype() == Dtype::F32 && tensor.shape() == expected,
                    "`{prefix}{name}` is {:?} {:?}, not F32 {expected:?}",
                    tensor.dtype(),
                    tensor.shape()
                );
                bytemuck::cast_slice_mut(&mut buffer[slot.range()]).copy_from_slice(tensor.data());
            }
        }
        if let Ok(tensor) = tensors.tensor("neighbours") {
            let (rows, items): (Vec<u32>, _) =
                (bytemuck::pod_collect_to_vec(tensor.data()), self.item_count());
            ensure!(
                !rows.is_empty() && rows.iter().all(|&row| (row as usize) < items),
                "its neighbours are damaged"
            );
            self.neighbours = Some(Array2::from_shape_vec((items, rows.len() / items), rows)?);
        }
        self.adam.steps = header.steps;
        self.record = header.record;
        Ok(self)
    }
}

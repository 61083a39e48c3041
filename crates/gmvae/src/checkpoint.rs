//! A training run on disk, as safetensors: parameters by name, Adam's moments under `adam.first.`
//! and `adam.second.`, the neighbour targets, and a JSON header.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fewlabel_files::{Tensor, TensorFile, fill_atomically};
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
        let moments = [&self.adam.first_moment, &self.adam.second_moment];
        let [first, second] = moments.map(|moment| moment.as_slice().expect("a flat buffer"));
        let mut tensors = Vec::new();
        for (prefix, buffer) in PREFIXES.into_iter().zip([self.model.parameters(), first, second]) {
            for (name, slot) in self.model.layout().slots() {
                tensors.push(Tensor::new(format!("{prefix}{name}"), slot.view(buffer)));
            }
        }
        tensors.extend(self.neighbours.as_ref().map(|near| Tensor::new("neighbours", near.view())));
        let header = Header {
            settings: self.model.settings().clone(),
            seed: self.seed,
            data: data.to_owned(),
            steps: self.adam.steps,
            record: self.record.clone(),
        };
        let fields = [("run", &*serde_json::to_string(&header)?)];
        fill_atomically(path, |file| TensorFile::write(file, FORMAT, &fields, tensors))
    }

    /// Continues from a checkpoint of the same settings, seed and `data`.
    pub fn restore(self, path: &Path, data: &str) -> Result<Self> {
        self.read(path, data).with_context(|| {
            format!("cannot use the checkpoint {}; delete it to train again", path.display())
        })
    }

    fn read(mut self, path: &Path, data: &str) -> Result<Self> {
        let file = TensorFile::open(path, FORMAT)?;
        let header: Header = serde_json::from_str(file.field("run")?)?;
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

        let layout = self.model.layout().clone();
        let moments = [&mut self.adam.first_moment, &mut self.adam.second_moment];
        let [first, second] = moments.map(|moment| moment.as_slice_mut().expect("a flat buffer"));
        for (prefix, buffer) in
            PREFIXES.into_iter().zip([self.model.parameters_mut(), first, second])
        {
            for (name, slot) in layout.slots() {
                let stored = file.matrix::<f32>(&format!("{prefix}{name}"))?;
                let (found, expected) = (stored.dim(), (slot.rows, slot.columns));
                ensure!(found == expected, "`{prefix}{name}` is {found:?}, not {expected:?}");
                slot.view_mut(buffer).assign(&stored);
            }
        }
        if file.has("neighbours") {
            let (near, items) = (file.matrix::<u32>("neighbours")?, self.item_count());
            ensure!(
                near.nrows() == items
                    && !near.is_empty()
                    && near.iter().all(|&row| (row as usize) < items),
                "its neighbours are damaged"
            );
            self.neighbours = Some(near.into());
        }
        self.adam.steps = header.steps;
        self.record = header.record;
        Ok(self)
    }
}

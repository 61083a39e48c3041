//! The results of an experiment: their row types, and a folder with a parquet file for each.

mod fields;
mod file;
mod rows;

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use file::{About, read_about};
pub use rows::*;

macro_rules! tables {
    ($($name:ident: $row:ty),* $(,)?) => {
        /// Each field is the file of its name.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Tables {
            $(pub $name: Vec<$row>),*
        }

        impl Tables {
            pub fn append(&mut self, other: Self) {
                $(self.$name.extend(other.$name);)*
            }

            /// An empty table has no file.
            pub fn write(&self, folder: &Path, about: &About) -> Result<()> {
                $(file::write(&folder.join(concat!(stringify!($name), ".parquet")), &self.$name, about)?;)*
                Ok(())
            }

            pub fn read(folder: &Path) -> Result<Self> {
                Ok(Self { $($name: file::read(&folder.join(concat!(stringify!($name), ".parquet")))?),* })
            }
        }
    };
}

tables! {
    runs: Run,
    summary: Summary,
    training: Epoch,
    clusters: Cluster,
    classes: ClassScore,
    quality: Quality,
    coverage: Coverage,
    coverage_needed: CoverageNeeded,
    example: Vote,
    trust: Trust,
    confidence: ConfidenceBin,
    confusions: Confusion,
    claims: Claim,
    draws: Draw,
    latents: Latent,
    pictures: Picture,
}

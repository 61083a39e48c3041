//! Labelled data for experiments, and named sets as the input of other commands.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_data::{BANKING77, Dataset, OnBytes, Store};
use fewlabel_experiment::Data;
use fewlabel_files::{checksum, create_folder, ending, reading};
use fewlabel_pipeline::{Encoded, Items, Progress, Values};

use crate::inputs::Inputs;
use crate::progress::Terminal;

const IN_OPTIONS: &str = "in the experiment's `options`";

#[derive(clap::Parser)]
#[command(next_help_heading = "Named data sets")]
pub struct Sets {
    /// Holds a folder for each named data set
    #[arg(long, value_name = "DIR", env = "FEWLABEL_DATA", default_value = "data")]
    pub data_dir: PathBuf,
    /// Download a missing data set from here: the address of a folder of its files, or of a zip
    #[arg(long, value_name = "URL", env = "FEWLABEL_MIRROR")]
    mirror: Option<String>,
}

/// What an experiment says of its data.
pub struct Source<'a> {
    pub dataset: &'a [String],
    pub options: &'a [String],
    pub transpose: Option<bool>,
}

impl Sets {
    /// As a command without flags has them.
    pub fn from_environment() -> Result<Self> {
        Ok(<Self as clap::Parser>::try_parse_from(["fewlabel"])?)
    }

    fn fetch<T>(
        &self,
        terminal: &Terminal,
        load: impl FnOnce(&Store, OnBytes) -> Result<T>,
    ) -> Result<T> {
        let store = Store { root: self.data_dir.clone(), mirror: self.mirror.clone() };
        let loaded = load(&store, &|file, bytes, size| terminal.show_download(file, bytes, size));
        terminal.end_downloads();
        loaded
    }

    fn images(&self, name: &str, terminal: &Terminal) -> Result<Dataset> {
        self.fetch(terminal, |store, on_bytes| store.load(name, on_bytes))
    }

    /// The items of a named set, without their labels, if `paths` are its name and no file's.
    pub fn named(&self, paths: &[PathBuf]) -> Result<Option<Items>> {
        let terminal = &Terminal::default();
        let values = match paths {
            [name] if !name.exists() && name.as_os_str() == BANKING77 => {
                Items::read_all(
                    &self.fetch(terminal, Store::banking77)?,
                    &Default::default(),
                    terminal,
                )?
                .values
            }
            [name] if !name.exists() && Store::has_images(&name.to_string_lossy()) => {
                Values::Images(self.images(&name.to_string_lossy(), terminal)?.images)
            }
            _ => return Ok(None),
        };
        Ok(Some(values.into()))
    }

    pub(crate) fn items(&self, inputs: &Inputs, terminal: &Terminal) -> Result<Items> {
        let read =
            || Ok(inputs.fit_options().read(&inputs.paths, &inputs.read_options(), terminal)?);
        self.named(&inputs.paths)?.map_or_else(read, Ok)
    }

    /// Whatever must be unpacked or encoded is kept in `cache`.
    pub(crate) fn data(
        &self,
        Source { dataset, options, transpose }: Source,
        cache: &Path,
        terminal: &Terminal,
    ) -> Result<Data> {
        let (first, place) = (&dataset[0], |name: &String| {
            [name.into(), self.data_dir.join(name)].into_iter().find(|path| path.exists())
        });
        let is_banking = dataset == [BANKING77];
        if dataset.len() == 1 && (Store::has_images(first) || !is_banking && place(first).is_none())
        {
            let inputs = Inputs::parse(&[first.into()], options).context(IN_OPTIONS)?;
            let mut images = self.images(first, terminal)?;
            transpose
                .or(inputs.read_options().transpose)
                .map(|wanted| images.set_transposed(wanted))
                .transpose()?;
            if let Some(is_transposed) = images.is_transposed {
                let how = if is_transposed { "transposed" } else { "taken as they are stored" };
                terminal.say(&format!(
                    "the images of {first} are {how}; `transpose` in the experiment overrules that"
                ));
            }
            ensure!(
                options.iter().all(|option| option.starts_with("--transpose")),
                "{first} is read in one way, and takes no options"
            );
            return Data::of_images(images);
        }
        create_folder(cache)?;
        let find = |name| {
            unpacked(
                place(name).with_context(|| {
                    format!("there is no {name}, here or in {}", self.data_dir.display())
                })?,
                cache,
            )
        };
        let paths = if is_banking {
            self.fetch(terminal, Store::banking77)?
        } else {
            dataset.iter().map(find).collect::<Result<_>>()?
        };
        let inputs = Inputs::parse(&paths, options).context(IN_OPTIONS)?;
        let (fit_options, mut reading) = (inputs.fit_options(), inputs.read_options());
        reading.transpose = transpose.or(reading.transpose);
        reading.columns.label = reading.columns.label.or(is_banking.then(|| "category".into()));
        reading.labels_from_folders |=
            paths[0].is_dir() && reading.columns.label.is_none() && ending(&paths[0]) != "parquet";
        let items = fit_options.read(&paths, &reading, terminal)?;
        Data::classes_in(first, &items)?;
        let encoded = Encoded::new(items, &fit_options, Some(&cache.join("items")), terminal)?;
        let name = std::path::absolute(first)?
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Data::of_items(&name, encoded, fit_options, is_banking)
    }
}

/// A zip file's content, without a single folder around it. Any other path stays.
fn unpacked(path: PathBuf, cache: &Path) -> Result<PathBuf> {
    if ending(&path) != "zip" {
        return Ok(path);
    }
    reading(&path, || {
        let folder = cache.join(format!("unpacked-{}", checksum(std::fs::File::open(&path)?)?));
        let _turn = fewlabel_files::lock(&folder, || {})?;
        if !folder.exists() {
            let (draft, mut archive) =
                (folder.with_extension("part"), zip::ZipArchive::new(std::fs::File::open(&path)?)?);
            archive.extract_unwrapped_root_dir(&draft, zip::read::root_dir_common_filter)?;
            std::fs::rename(draft, &folder)?;
        }
        Ok(folder)
    })
}

//! The labels in a project's own folder, which every fit keeps on their items.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fewlabel_files::{has_content, write_atomically};
use fewlabel_items::{LabelsFile, Register};
use fewlabel_messages::{Progress, Setting, counted, require};

use crate::{Book, Project};

/// The books that exist beside a project's labels file.
pub(crate) struct OwnLabels(Vec<(PathBuf, LabelsFile)>);

impl OwnLabels {
    /// Every line gets the fingerprint of its item in `old`. Nothing is written yet.
    pub fn read(labels: &Path, old: &Register) -> Result<Self> {
        let read = |path: PathBuf| {
            let mut file = LabelsFile::read_unchecked(&path, old, None)?;
            file.stamp_all(old);
            Ok((path, file))
        };
        let paths =
            Book::ALL.map(|book| book.beside(labels)).into_iter().filter(|path| has_content(path));
        Ok(Self(paths.map(read).collect::<Result<_>>()?))
    }

    /// Fails if a label that has an item in `old` would have none in `new`.
    pub fn check_none_is_lost(&self, old: &Register, new: &Register) -> Result<()> {
        for (path, file) in &self.0 {
            let mut file = file.clone();
            file.take_lost(old);
            file.find_items(new);
            let lost = file.take_lost(new).label_count();
            require!(lost == 0, Setting::ChangedItems => "{} in {} would have no item any more", counted(lost, "label"), path.display());
        }
        Ok(())
    }

    pub fn write(&self) -> Result<()> {
        self.0.iter().try_for_each(|(path, file)| write_atomically(path, &file.to_bytes()?))
    }

    /// Gives the lines their items' names in `new`. Those without an item go into a file beside.
    pub fn move_to(mut self, new: &Register, progress: &dyn Progress) -> Result<()> {
        for (path, file) in &mut self.0 {
            file.find_items(new);
            let lost = file.take_lost(new);
            file.moves(new).inspect(|note| progress.say(&format!("in {}, {note}", path.display())));
            file.stamp_all(new);
            if lost.label_count() > 0 {
                let name = |attempt: usize| {
                    path.with_extension(if attempt == 1 {
                        "set-aside.csv".into()
                    } else {
                        format!("set-aside-{attempt}.csv")
                    })
                };
                let aside = (1..).map(name).find(|path| !path.exists()).expect("a free name");
                write_atomically(&aside, &lost.to_bytes()?)?;
                let count = counted(lost.label_count(), "label");
                progress.say(&format!("set aside in {}: {count} whose item is gone, or is now one of several equal ones", aside.display()));
            }
        }
        self.write()
    }
}

/// Adds the labels that are `offered` with the items of `new` to the file `path`. One that was changed
/// or taken away since they came with `old` stays so.
pub(crate) fn import(
    path: &Path,
    old: Option<&Project>,
    new: &Project,
    offered: &[(usize, String)],
    progress: &dyn Progress,
) -> Result<()> {
    let register = &new.corpus.register;
    if offered.is_empty() {
        return Ok(());
    }
    let mut file = if has_content(path) {
        LabelsFile::read_unchecked(path, register, None)?
    } else {
        LabelsFile::for_path(path)
    };
    let earlier = old.filter(|_| has_content(path)).map_or_else(HashMap::new, |old| {
        let (labels, before) = (&old.corpus.history.input_labels, &old.corpus.register);
        let names = Vec::from_iter(labels.iter().map(|label| before.names.of(label.0)));
        let fingerprints =
            Vec::from_iter(labels.iter().map(|label| Some(before.fingerprints[label.0])));
        let rows = register.find(&Vec::from_iter(names.iter().map(AsRef::as_ref)), &fingerprints);
        rows.into_iter()
            .zip(labels)
            .filter_map(|(found, label)| Some((found.ok()?.row, label.1.as_str())))
            .collect()
    });
    let (mut taken, mut overruled) = (0, 0);
    for (row, label) in offered {
        if file.label(*row) == label {
            continue;
        } else if file.label(*row) == earlier.get(row).copied().unwrap_or_default() {
            file.set(*row, label, register);
            taken += 1;
        } else {
            overruled += 1;
        }
    }
    if taken > 0 {
        write_atomically(path, &file.to_bytes()?)?;
        let source = new
            .corpus
            .reading
            .label_column
            .as_ref()
            .map_or("the folders' names".into(), |name| format!("the column `{name}`"));
        progress.say(&format!(
            "{} from {source} went into {}",
            counted(taken, "label"),
            path.display()
        ));
    }
    if overruled > 0 {
        progress.say(&format!(
            "{} differs from the input in {}, and is left so",
            path.display(),
            counted(overruled, "label")
        ));
    }
    Ok(())
}

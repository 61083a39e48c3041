//! A project in its folder, beside its labels. A fit or an addition there leaves the old project or
//! the new one, and every label on its item.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use fewlabel_files::{
    check_writable, create_folder, fill_atomically, has_content, lock, write_atomically,
};
use fewlabel_items::{Items, ReadOptions};
use fewlabel_messages::{Error, Progress, Result, Setting, Silent, require};
use ndarray::{Axis, concatenate};

use crate::encoder::{Encoded, Encoding, SuppliedEmbeddings, remove_journals};
use crate::own_labels::{OwnLabels, import};
use crate::project::Inheritance;
use crate::succession::Succession;
use crate::{Book, FitOptions, HISTORY, OnChange, Project, beside_labels};

pub struct ProjectFolder(pub PathBuf);

pub struct Added {
    pub project: Project,
    /// The rows of the new items.
    pub rows: std::ops::Range<usize>,
}

impl ProjectFolder {
    /// Where its labels are, unless a command is told another file.
    pub fn labels_file(&self) -> PathBuf {
        self.0.join("labels.csv")
    }

    pub fn open(&self) -> Result<Project> {
        Project::open(&self.0)
    }

    /// Adds `labels` to its own file. An empty one takes a label away.
    pub fn record(&self, project: &Project, labels: &[(usize, String)]) -> Result<()> {
        let (path, register) = (self.labels_file(), &project.corpus.register);
        let _turn = lock(&path, || {})?;
        let mut file = project.read_book(Book::Labels, &path)?;
        labels.iter().for_each(|(row, label)| file.set(*row, label, register));
        Ok(write_atomically(&path, &file.to_bytes()?)?)
    }

    /// Copies the project with its answers. It replaces neither a project nor answers.
    pub fn copy_to(&self, other: &Self) -> Result<()> {
        let files = |folder: &Self| {
            let labels = folder.labels_file();
            let others = [beside_labels(&labels, HISTORY), Project::file_in(&folder.0)];
            Book::ALL.map(|book| book.beside(&labels)).into_iter().chain(others)
        };
        let _turn = other.take_turn(&Silent)?;
        if let Some(path) = files(other).find(|path| has_content(path)) {
            let message = format!("{} exists, and is left as it is", path.display());
            return Err(Error::Io { message, kind: ErrorKind::AlreadyExists });
        }
        for (own, copy) in files(self).zip(files(other)).filter(|pair| pair.0.exists()) {
            fill_atomically(&copy, |file| {
                Ok(std::io::copy(&mut std::fs::File::open(&own)?, file).map(drop)?)
            })?;
        }
        Ok(())
    }

    /// A folder that cannot be written fails here, before the work.
    fn take_turn(&self, progress: &dyn Progress) -> anyhow::Result<std::fs::File> {
        let file = Project::file_in(&self.0);
        create_folder(&self.0).and_then(|()| check_writable(&file))?;
        lock(&file, || progress.say(&format!("waiting for another fit into {}", self.0.display())))
    }

    /// Fits `items` and saves the project. Whatever an earlier run has encoded is used again, also
    /// if it was killed.
    pub fn fit(
        &self,
        items: Items,
        options: &FitOptions,
        on_change: OnChange,
        progress: &dyn Progress,
    ) -> Result<Project> {
        let (is_new, file) = (!self.0.exists(), Project::file_in(&self.0));
        let turn = self.take_turn(progress)?;
        let fitted = self.fit_in_turn(items, options, on_change, progress);
        if fitted.is_err() && is_new && self.0.read_dir().is_ok_and(|entries| entries.count() == 1)
        {
            drop(turn);
            fewlabel_files::hidden_beside(&file, "lock").map(std::fs::remove_file).ok();
            std::fs::remove_dir(&self.0).ok();
        }
        Ok(fitted?)
    }

    fn fit_in_turn(
        &self,
        items: Items,
        options: &FitOptions,
        on_change: OnChange,
        progress: &dyn Progress,
    ) -> anyhow::Result<Project> {
        let (file, labels) = (Project::file_in(&self.0), self.labels_file());
        let old = self.predecessor(on_change)?;
        let succession = old
            .as_ref()
            .map(|old| Succession::between(old, &items, on_change, progress))
            .transpose()?
            .unwrap_or_default();
        let moves_labels = succession.has_changes || on_change != OnChange::Refuse;
        if let Some((old, new)) =
            old.as_ref().zip(succession.register.as_ref()).filter(|_| moves_labels)
        {
            let own = OwnLabels::read(&labels, &old.corpus.register)?;
            if on_change == OnChange::Refuse {
                own.check_none_is_lost(&old.corpus.register, new)?;
            }
        }
        // A damaged part of the old project only means more encoding.
        let known = old.as_ref().and_then(|old| old.known().ok().flatten());
        let encoded = Encoded::with(
            items,
            options,
            Encoding { known, journal: Some(&file), with_thumbnails: true, model: None },
            progress,
        )?;
        let inherited = succession.into_inheritance(&encoded.items.names);
        let project = Project::fit_after(encoded, options, inherited, progress)?;
        self.commit(old.as_ref(), &project, moves_labels, progress)?;
        Ok(project)
    }

    /// A project that cannot be opened cannot vouch for labels that have no fingerprints.
    fn predecessor(&self, on_change: OnChange) -> Result<Option<Project>> {
        let has_labels =
            Book::ALL.iter().any(|book| has_content(&book.beside(&self.labels_file())));
        match self.open() {
            Err(error) if has_labels && Project::file_in(&self.0).exists() => {
                require!(
                    on_change == OnChange::SameItems,
                    Setting::ChangedItems => "{error}\nSo nothing shows that its labels belong to these items. If they do not, fit into another folder"
                );
                Ok(None)
            }
            old => Ok(old.ok()),
        }
    }

    /// Labels have their fingerprints before the project changes, so a kill cannot misplace one.
    fn commit(
        &self,
        old: Option<&Project>,
        new: &Project,
        moves_labels: bool,
        progress: &dyn Progress,
    ) -> anyhow::Result<()> {
        let labels = self.labels_file();
        let touches_labels = has_content(&labels) || !new.corpus.history.input_labels.is_empty();
        let _turn = touches_labels.then(|| lock(&labels, || {})).transpose()?;
        let own = old
            .filter(|_| moves_labels)
            .map(|old| OwnLabels::read(&labels, &old.corpus.register))
            .transpose()?;
        own.iter().try_for_each(OwnLabels::write)?;
        new.save(&self.0)?;
        remove_journals(&Project::file_in(&self.0));
        own.into_iter().try_for_each(|own| own.move_to(&new.corpus.register, progress))?;
        import(&labels, old, new, &new.corpus.history.input_labels, progress)
    }

    /// Adds the items of `paths` that are new, and fits all again. Old rows and names stay, and only
    /// the new items are encoded. Of `options`, the encoder's new place, the embeddings and the
    /// cluster count.
    pub fn add(
        &self,
        paths: &[impl AsRef<Path>],
        reading: &ReadOptions,
        options: &FitOptions,
        progress: &dyn Progress,
    ) -> Result<Added> {
        let file = Project::file_in(&self.0);
        let _turn = file.exists().then(|| self.take_turn(progress)).transpose()?;
        let old = self.open()?;
        require!(
            !old.corpus.reading.is_partial,
            "{0} is from an older fewlabel, which did not keep what an addition needs. \
             Run `fewlabel fit INPUT -o {0}` once with its first input; its labels stay",
            self.0.display()
        );
        let (mut items, first) = (old.corpus.items()?, old.corpus.count());
        let mut supplied = old.supplied_embeddings(options.embeddings.as_deref())?;
        let mut vectors = Vec::from_iter(
            old.corpus.contents.embeddings.get()?.clone().filter(|_| supplied.is_some()),
        );
        for path in paths.iter().map(AsRef::as_ref) {
            let more = Items::read_all(
                &[path],
                &ReadOptions { like: Some(items.reading.clone()), ..reading.clone() },
                progress,
            )?;
            if reading.transpose.is_none() {
                old.check_upright(&more.values)
                    .with_context(|| format!("cannot add {}", path.display()))?;
            }
            let offered = supplied
                .as_mut()
                .map(|supplied| supplied.take(&more.names, progress))
                .transpose()?;
            let rows =
                items.append(more).with_context(|| format!("cannot add {}", path.display()))?;
            vectors.extend(offered.map(|offered| offered.select(Axis(0), &rows)));
        }
        supplied.map(SuppliedEmbeddings::finish).transpose()?;
        items.notes.drain(..).for_each(|note| progress.note(&note));
        let unchanged = |items: &Items| {
            if items.labels != old.corpus.history.input_labels {
                let _turn = lock(&self.labels_file(), || {})?;
                import(&self.labels_file(), Some(&old), &old, &items.labels, progress)?;
            }
            Ok(Added { project: old.clone(), rows: first..first })
        };
        if items.count() == first {
            return unchanged(&items);
        }
        let joined = (!vectors.is_empty())
            .then(|| concatenate(Axis(0), &Vec::from_iter(vectors.iter().map(|part| part.view()))));
        let joined =
            joined.transpose().ok().context("the new vectors are not as wide as the project's")?;
        let model = old.pretrained(options.encoder.as_deref(), progress)?;
        let encoding = Encoding {
            model: model.as_ref(),
            known: old.known()?,
            journal: Some(&file),
            with_thumbnails: true,
        };
        let encoded = encoding.run(items, joined, options.cluster.as_deref(), progress)?;
        if encoded.items.count() == first {
            return unchanged(&encoded.items);
        }
        let mut history = old.corpus.history.clone();
        history.additions.push(first);
        let inherited = Inheritance { former: old.corpus.register.former.clone(), history };
        let project = Project::fit_after(encoded, &old.options, inherited, progress)?;
        self.commit(Some(&old), &project, false, progress)?;
        Ok(Added { rows: first..project.corpus.count(), project })
    }
}

//! What the page can see, as JSON and as files.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use anyhow::{Context, Result, bail};
use fewlabel_decoders::audit::estimate;
use fewlabel_items::SIDE;
use fewlabel_pipeline::{CONFIDENT, PredictOptions, PredictionsFile, PredictionsFormat, Values};
use serde_json::{Value, json};

use crate::files::Book;
use crate::refit::Fit;
use crate::session::Session;

const SHOWN_MEMBERS: usize = 5;

type Given<'a> = HashMap<usize, &'a str>;

fn by_row(labels: &[(usize, String)]) -> Given<'_> {
    labels.iter().map(|(row, label)| (*row, label.as_str())).collect()
}

impl Session<'_> {
    fn brief(&self, row: usize, given: &Given) -> Value {
        json!({ "row": row, "name": self.project.names.of(row), "label": given.get(&row) })
    }

    /// In an audit, nothing hints at the answer.
    fn item(&self, row: usize, given: &Given, fit: &Fit, is_audit: bool) -> Value {
        let mut item = self.brief(row, given);
        if let Values::Vectors(numbers) = &self.project.shown {
            let has_names = self.project.columns.len() == numbers.ncols();
            let name = |column: usize| {
                if has_names { self.project.columns[column].clone() } else { column.to_string() }
            };
            item["cells"] = numbers
                .row(row)
                .iter()
                .enumerate()
                .map(|(column, value)| json!([name(column), value.to_string()]))
                .collect();
        }
        if !is_audit {
            item["guess"] = json!(fit.guess(row));
            item["neighbours"] = self
                .project
                .pool
                .neighbours
                .rows
                .row(row)
                .iter()
                .map(|&other| self.brief(other as usize, given))
                .collect();
        }
        item
    }

    /// The live figures, and the item `wanted` or else the next one.
    pub fn state(&self, is_audit: bool, wanted: Option<usize>) -> Result<Value> {
        let answers = self.answers()?;
        let given = by_row(&answers.labels);
        let is_open = |row: &&usize| !given.contains_key(row) && !answers.barred.contains(row);
        let fit = self.refitter.latest(&answers, |fit| {
            is_audit || wanted.is_some() || fit.queue.iter().any(|row| is_open(&row))
        });
        let row = wanted.or_else(|| {
            if is_audit { &self.audit_order } else { &fit.queue }.iter().find(is_open).copied()
        });
        row.map_or(Ok(()), |row| self.check_row(row))?;

        let mut classes = BTreeMap::<&str, [usize; 2]>::new();
        given.values().for_each(|label| classes.entry(label).or_default()[0] += 1);
        let mut predicted = vec![0; fit.classes.len()];
        fit.guesses.iter().for_each(|guess| predicted[guess.class as usize] += 1);
        for (name, count) in fit.classes.iter().zip(predicted) {
            classes.entry(name).and_modify(|counts| counts[1] = count);
        }
        let audit = self.files.read(Book::Audit)?.labels();
        let unseen =
            audit.iter().filter(|(row, _)| !given.contains_key(row) && !fit.guesses.is_empty());
        let audited = by_row(&audit);
        let item =
            row.map(|row| self.item(row, if is_audit { &audited } else { &given }, &fit, is_audit));
        let items = self.project.pool.items();
        Ok(json!({
            "items": items,
            "has_images": self.project.choices.features.needs_images(),
            "labels": given.len(),
            "classes": Vec::from_iter(classes),
            "confident": fit.guesses.iter().filter(|guess| guess.confidence >= CONFIDENT).count() as f64 / items as f64,
            "estimate": estimate(unseen.map(|(row, truth)| fit.guess(*row).is_some_and(|guess| guess.0 == truth))),
            "is_current": fit.answers == answers,
            "error": fit.error,
            "item": item,
        }))
    }

    /// The first model's clusters, by name and then by size.
    pub fn clusters(&self) -> Result<Value> {
        let answers = self.answers()?;
        let (given, fit) = (by_row(&answers.labels), self.refitter.latest(&answers, |_| false));
        let mut clusters = Vec::new();
        for cluster in 0..self.project.choices.clusters {
            let members = self.refitter.chooser.members(cluster);
            let mut support = BTreeMap::<&str, f32>::new();
            for (name, confidence) in members.iter().filter_map(|&row| fit.guess(row as usize)) {
                *support.entry(name).or_default() += confidence / members.len() as f32;
            }
            clusters.push((
                support.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)),
                members,
                cluster,
            ));
        }
        clusters.retain(|cluster| !cluster.1.is_empty());
        clusters.sort_by_key(|(guess, members, _)| {
            (guess.map(|guess| guess.0), std::cmp::Reverse(members.len()))
        });
        let describe = |(guess, members, cluster): (_, &[u32], usize)| {
            let shown: Value = members
                .iter()
                .take(SHOWN_MEMBERS)
                .map(|&row| self.brief(row as usize, &given))
                .collect();
            json!({ "cluster": cluster, "size": members.len(), "guess": guess, "members": shown })
        };
        Ok(clusters.into_iter().map(describe).collect())
    }

    pub fn suspects(&self) -> Result<Value> {
        let answers = self.answers()?;
        let (given, fit) = (by_row(&answers.labels), self.refitter.latest(&answers, |_| false));
        let confirmed = self.files.read(Book::Confirmed)?.labels();
        let is_confirmed = |row: usize| {
            confirmed
                .iter()
                .any(|label| label.0 == row && given.get(&row) == Some(&label.1.as_str()))
        };
        let describe = |&row: &usize| {
            let (mut item, guess) = (self.item(row, &given, &fit, false), fit.guesses[row]);
            let mut names = [Some(guess.class), guess.runner_up]
                .into_iter()
                .flatten()
                .map(|class| fit.classes[class as usize].as_str());
            item["instead"] = json!(names.find(|name| given.get(&row) != Some(name)));
            item
        };
        Ok(fit.suspects.iter().filter(|&&row| !is_confirmed(row)).map(describe).collect())
    }

    /// Dark on light, as a PNG.
    pub fn image(&self, row: usize) -> Result<Vec<u8>> {
        self.check_row(row)?;
        let Values::Images(images) = &self.project.shown else {
            bail!("the project has no images")
        };
        let shades = images.row(row).iter().map(|ink| u8::MAX - ink).collect();
        let mut file = Cursor::new(Vec::new());
        image::GrayImage::from_raw(SIDE as u32, SIDE as u32, shades)
            .context("a damaged image")?
            .write_to(&mut file, image::ImageFormat::Png)?;
        Ok(file.into_inner())
    }

    pub fn predictions(&self) -> Result<Vec<u8>> {
        let predictor =
            self.project.predictor(&self.answers()?.labels, &PredictOptions::default())?;
        let (mut file, mut bytes) =
            (PredictionsFile::new(PredictionsFormat::Text(b','), &self.files.labels)?, Vec::new());
        file.add(&self.project.names, &predictor.predict())?;
        file.copy_to(&mut bytes)?;
        Ok(bytes)
    }
}

//! What the page can see, as JSON and as files.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use anyhow::{Context, Result};
use fewlabel_decoders::audit::estimate;
use fewlabel_items::{Cell, CellType, TableFormat, TableWriter};
use fewlabel_pipeline::{Book, CONFIDENT, PredictOptions, PredictionsFile, Preview};
use serde_json::{Value, json};

use crate::http::Reply;
use crate::refit::Fit;
use crate::session::Session;

const CSV: TableFormat = TableFormat::Delimited(b',');
/// Of a text that is shown beside others.
const BRIEF_LETTERS: usize = 200;
const SHOWN_MEMBERS: usize = 5;
/// More follow as these are settled.
const SHOWN_SUSPECTS: usize = 100;

type Given<'a> = HashMap<usize, &'a str>;

fn by_row(labels: &[(usize, String)]) -> Given<'_> {
    labels.iter().map(|(row, label)| (*row, label.as_str())).collect()
}

impl Session {
    /// Each of `rows` as it is shown among others.
    fn briefs(&self, rows: &[usize], given: &Given) -> Result<Vec<Value>> {
        let brief = |(&row, preview): (&usize, Preview)| {
            let text = preview.text.map(|(_, text)| match text.char_indices().nth(BRIEF_LETTERS) {
                Some((end, _)) => format!("{}…", &text[..end]),
                None => text,
            });
            json!({ "row": row, "name": self.corpus().register.names.of(row), "label": given.get(&row), "text": text })
        };
        Ok(rows.iter().zip(self.corpus().previews(rows)?).map(brief).collect())
    }

    /// In an audit, nothing hints at the answer.
    fn item(&self, row: usize, given: &Given, fit: &Fit, is_audit: bool) -> Result<Value> {
        let mut item = self.briefs(&[row], given)?.remove(0);
        let Preview { text, cells } = self.corpus().previews(&[row])?.remove(0);
        item["text"] = json!(text.map(|text| text.1));
        item["cells"] = cells.iter().map(|(name, cell)| json!([name, cell.to_string()])).collect();
        if !is_audit {
            item["guess"] = json!(fit.guess(row));
            item["neighbours"] =
                self.briefs(&Vec::from_iter(self.corpus().neighbours(row)), given)?.into();
        }
        Ok(item)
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
        let item = row
            .map(|row| self.item(row, if is_audit { &audited } else { &given }, &fit, is_audit))
            .transpose()?;
        let items = self.corpus().count();
        Ok(json!({
            "project": self.id,
            "items": items,
            "has_images": self.corpus().has_pictures(),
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
        for cluster in 0..self.files.project.choices.clusters {
            let members = self.corpus().members(cluster);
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
        let typical = clusters.iter().flat_map(|cluster| cluster.1.iter().take(SHOWN_MEMBERS));
        let mut briefs =
            self.briefs(&Vec::from_iter(typical.map(|&row| row as usize)), &given)?.into_iter();
        let describe = |(guess, members, cluster): (_, &[u32], usize)| {
            let shown: Value = briefs.by_ref().take(members.len().min(SHOWN_MEMBERS)).collect();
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
            let (mut item, guess) = (self.item(row, &given, &fit, false)?, fit.guesses[row]);
            let mut names = [Some(guess.class), guess.runner_up]
                .into_iter()
                .flatten()
                .map(|class| fit.classes[class as usize].as_str());
            item["instead"] = json!(names.find(|name| given.get(&row) != Some(name)));
            Ok(item)
        };
        fit.suspects
            .iter()
            .filter(|&&row| !is_confirmed(row))
            .take(SHOWN_SUSPECTS)
            .map(describe)
            .collect()
    }

    pub fn image(&self, row: usize) -> Result<Reply> {
        self.check_row(row)?;
        let (format, bytes) =
            self.corpus().picture(row)?.context("the item has no image")?.as_file()?;
        Ok((if format == "png" { "image/png" } else { "image/jpeg" }, bytes))
    }

    /// As CSV, whatever their file is.
    pub fn labels(&self) -> Result<Vec<u8>> {
        let (register, columns) = (
            &self.corpus().register,
            ["item", "label", "fingerprint"].map(|name| (name, CellType::Text)),
        );
        let cells = |(row, label): (usize, String)| {
            [register.names.of(row).into(), label, register.fingerprints[row].to_string()]
                .map(Cell::Text)
                .into()
        };
        let mut writer = TableWriter::new(CSV, &columns, Cursor::new(Vec::new()))?;
        writer.add(&Vec::from_iter(self.answers()?.labels.into_iter().map(cells)))?;
        writer.into_bytes()
    }

    pub fn predictions(&self) -> Result<Vec<u8>> {
        let predictor =
            self.files.project.predictor(&self.answers()?.labels, &PredictOptions::default())?;
        let mut file = PredictionsFile::new(CSV, Cursor::new(Vec::new()))?;
        file.add(&self.corpus().register.names, &predictor.predict())?;
        let (start, content) = file.finish()?;
        Ok([start, content.get_ref()].concat())
    }
}

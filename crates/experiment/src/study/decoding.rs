//! Where soft decoding beats hard decoding: for each class, and on one item.

use fewlabel_decoders::{Decoder, FittedDecoder, Labels, top_two};
use fewlabel_nn::vector::{row, rows};
use fewlabel_tables::{ClassScore, Vote};
use statrs::statistics::Statistics;

use super::Study;

const BARS: usize = 5;

impl Study<'_> {
    pub(super) fn class_scores(&self) -> Vec<ClassScore> {
        let (n_labels, dataset) = (self.headline_labels, self.split.dataset);
        let draws: Vec<Labels> =
            (0..self.entry.draws).map(|seed| self.draw(seed, n_labels)).collect();
        let [hard, soft] = [Decoder::Hard, Decoder::Soft].map(|decoder| {
            let by_class = |labels: &Labels| {
                let predictions = self.decode(decoder, labels);
                let hits = self
                    .split
                    .scored(&predictions, labels)
                    .map(|(class, predicted)| (class, f64::from(predicted == Some(class))));
                class_means(hits, dataset.classes.len())
            };
            draws.iter().map(by_class).collect::<Vec<_>>()
        });
        let over_items = |measure: fn(&[f32]) -> f32| {
            let values = rows(self.posterior).map(|posterior| f64::from(measure(posterior)));
            class_means(dataset.labels.iter().copied().zip(values), dataset.classes.len())
        };
        let (entropy, margin) = (over_items(entropy), over_items(top_two_margin));
        let score = |class: usize| {
            let gains: Vec<f64> =
                soft.iter().zip(&hard).map(|(soft, hard)| soft[class] - hard[class]).collect();
            ClassScore {
                variant: self.variant(),
                n_labels,
                class: self.class_name(class as u32),
                hard: hard.iter().map(|draw| draw[class]).mean(),
                soft: soft.iter().map(|draw| draw[class]).mean(),
                gain: (&gains).mean(),
                gain_deviation: gains.population_std_dev(),
                entropy: entropy[class],
                margin: margin[class],
            }
        };
        (0..dataset.classes.len()).map(score).collect()
    }

    /// Of the first draw's items that hard decoding names wrongly and soft decoding rightly, the
    /// one whose class has most of its posterior. There may be none.
    pub(super) fn example(&self) -> Vec<Vote> {
        let labels = self.draw(0, self.headline_labels);
        let [hard, soft] =
            [Decoder::Hard, Decoder::Soft].map(|decoder| decoder.fit(self.posterior, &labels));
        let (FittedDecoder::Hard(names), FittedDecoder::Soft { classes, profiles }) =
            (&hard, &soft)
        else {
            return Vec::new();
        };
        let (truth, by_soft) = (&self.split.dataset.labels, soft.predict(self.posterior));
        let name_of = |item: usize| names[self.membership[item] as usize];
        let support = |item: usize| -> f32 {
            row(self.posterior, item)
                .iter()
                .zip(names)
                .filter(|&(_, &name)| name == Some(truth[item]))
                .map(|(share, _)| share)
                .sum()
        };
        let cases = (0..truth.len()).filter(|&item| {
            by_soft[item] == Some(truth[item])
                && name_of(item).is_some_and(|name| name != truth[item])
                && !labels.rows.contains(&item)
        });
        let Some(item) = cases.max_by(|&a, &b| support(a).total_cmp(&support(b))) else {
            return Vec::new();
        };

        let vote = |kind: &str, cluster, label: Option<u32>, share: f32| Vote {
            variant: self.variant(),
            item,
            class: self.class_name(truth[item]),
            n_labels: labels.rows.len(),
            kind: kind.into(),
            cluster,
            label: label.map(|class| self.class_name(class)),
            share: share.into(),
        };
        let posterior = self.posterior.row(item);
        let scores = profiles.dot(&posterior);
        let clusters = largest(posterior.to_vec())
            .map(|(cluster, share)| vote("cluster", Some(cluster), names[cluster], share));
        let votes = largest((&scores / scores.sum()).to_vec())
            .map(|(place, share)| vote("soft", None, Some(classes[place]), share));
        clusters.chain([vote("hard", None, name_of(item), 1.0)]).chain(votes).collect()
    }
}

/// A class without a value gets 0.
fn class_means(values: impl Iterator<Item = (u32, f64)>, class_count: usize) -> Vec<f64> {
    let mut totals = vec![(0.0, 0.0_f64); class_count];
    for (class, value) in values {
        let (sum, count) = &mut totals[class as usize];
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    totals.into_iter().map(|(sum, count)| sum / count.max(1.0)).collect()
}

fn entropy(posterior: &[f32]) -> f32 {
    posterior.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum()
}

fn top_two_margin(posterior: &[f32]) -> f32 {
    let [first, second] = top_two(posterior);
    first.0 - second.0.max(0.0)
}

fn largest(values: Vec<f32>) -> impl Iterator<Item = (usize, f32)> {
    let mut ranked: Vec<_> = values.into_iter().enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().take(BARS)
}

//! Means and 95% Student intervals over seeds and draws.

use std::collections::BTreeMap;

use fewlabel_tables::{ConfidenceBin, Run, Summary};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// In the order of each group's first run.
pub(crate) fn summarise(runs: &[Run]) -> Vec<Summary> {
    let mut places = BTreeMap::new();
    let mut groups: Vec<Vec<&Run>> = Vec::new();
    for run in runs {
        let key = (
            &run.variant,
            &run.features,
            run.n_clusters,
            &run.decoder,
            &run.selection,
            &run.evaluated_on,
            run.n_labels,
        );
        let place = *places.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(run);
    }
    groups.iter().map(|group| summarise_group(group)).collect()
}

fn summarise_group(runs: &[&Run]) -> Summary {
    // Runs that share a model, or a draw, are not independent. So the draws' means and the models'
    // means each give an interval, and the two add as variances do.
    let margins =
        [margin_between(runs, |run| run.draw_seed), margin_between(runs, |run| run.model_seed)];
    let first = runs[0].clone();
    Summary {
        method: first.method,
        variant: first.variant,
        features: first.features,
        n_clusters: first.n_clusters,
        decoder: first.decoder,
        selection: first.selection,
        evaluated_on: first.evaluated_on,
        n_labels: first.n_labels,
        n_runs: runs.len(),
        accuracy: runs.iter().map(|run| run.accuracy).sum::<f64>() / runs.len() as f64,
        balanced_accuracy: runs
            .iter()
            .map(|run| Some(run.balanced_accuracy? / runs.len() as f64))
            .sum(),
        margin: margins.into_iter().flatten().reduce(f64::hypot),
    }
}

fn margin_between(runs: &[&Run], seed_of: impl Fn(&Run) -> u64) -> Option<f64> {
    let mut by_seed = BTreeMap::<u64, Vec<f64>>::new();
    runs.iter().for_each(|run| by_seed.entry(seed_of(run)).or_default().push(run.accuracy));
    let means: Vec<f64> = by_seed.into_values().map(Statistics::mean).collect();
    let count = means.len() as f64;
    let student = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
    Some(student.inverse_cdf(0.975) * means.std_dev() / count.sqrt())
}

/// One row for each bin, from those of every seed and draw.
pub(crate) fn pool_bins(bins: &[ConfidenceBin]) -> Vec<ConfidenceBin> {
    let mut sorted: Vec<_> = bins.iter().collect();
    sorted.sort_by(|a, b| a.variant.cmp(&b.variant).then(a.from.total_cmp(&b.from)));
    let total = |bins: &[&ConfidenceBin]| bins.iter().map(|bin| bin.share).sum::<f64>();
    let mean = |bins: &[&ConfidenceBin], value: fn(&ConfidenceBin) -> f64| {
        bins.iter().map(|bin| bin.share * value(bin)).sum::<f64>() / total(bins)
    };
    let mut pooled = Vec::new();
    for all in sorted.chunk_by(|a, b| a.variant == b.variant) {
        for own in all.chunk_by(|a, b| a.from == b.from) {
            let from_here = &all[all.partition_point(|bin| bin.from < own[0].from)..];
            pooled.push(ConfidenceBin {
                share: total(own) / total(all),
                confidence: mean(own, |bin| bin.confidence),
                accuracy: mean(own, |bin| bin.accuracy),
                share_from_here: total(from_here) / total(all),
                accuracy_from_here: mean(from_here, |bin| bin.accuracy),
                ..own[0].clone()
            });
        }
    }
    pooled
}

#[test]
fn five_draws_get_the_textbook_interval_and_one_gets_none() {
    let run = |(draw_seed, accuracy)| Run {
        draw_seed,
        accuracy,
        n_labels: usize::from(draw_seed == 5),
        ..Run::default()
    };
    let runs: Vec<Run> = (0..).zip([0.1, 0.2, 0.3, 0.4, 0.5, 0.9]).map(run).collect();
    let summary = summarise(&runs);
    assert!((summary[0].accuracy - 0.3).abs() < 1e-12);
    // t(4, 0.975) = 2.776445, and the standard error is √0.005.
    assert!((summary[0].margin.unwrap() - 2.776_445 * 0.005_f64.sqrt()).abs() < 1e-6);
    assert_eq!((summary[1].n_runs, summary[1].margin), (1, None));
}

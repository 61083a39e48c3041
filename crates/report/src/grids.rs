//! Summary tables as text, for the report and for the terminal.

use fewlabel_tables::{About, Quality, Summary, Tables};

use crate::answer::{self, FOLDS};
use crate::{distinct, thousands};

pub struct Grid {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Columns before the first of numbers.
    pub text_columns: usize,
}

/// Balanced accuracy is shown where it differs from the plain one by this much.
const UNEVEN: f64 = 0.005;

/// Accuracy under each protocol, then cluster quality and coverage, and last the labels needed.
pub fn grids(tables: &Tables, about: &About) -> Vec<Grid> {
    let summary = &tables.summary;
    let curves = || summary.iter().filter(|row| row.selection != FOLDS);
    let is_uneven = |row: &Summary| {
        row.selection == FOLDS
            || row
                .balanced_accuracy
                .is_some_and(|balanced| (balanced - row.accuracy).abs() > UNEVEN)
    };
    let mut grids = Vec::new();
    for is_balanced in [false, true]
        .into_iter()
        .filter(|&is_balanced| !is_balanced || summary.iter().any(is_uneven))
    {
        for name in distinct(curves().map(protocol)) {
            grids.push(accuracy(
                &Vec::from_iter(curves().filter(|row| protocol(row) == name)),
                summary,
                is_balanced,
            ));
        }
    }
    grids.extend([
        crate::trust::grid(&tables.trust),
        quality(&tables.quality),
        coverage(tables),
        unconverged(tables),
        answer::grid(summary, about),
    ]);
    grids.retain(|grid| !grid.rows.is_empty());
    grids
}

pub(crate) fn protocol(row: &Summary) -> String {
    let items = if row.evaluated_on == "held-out" {
        "the test part, which no method saw"
    } else {
        "all other items"
    };
    format!("Labels are {}, and scores are on {items}", row.selection)
}

/// The decoder, unless it is the only one that its kind of model has.
pub(crate) fn named_decoder(row: &Summary) -> Option<&String> {
    row.decoder.as_ref().filter(|&decoder| decoder != "spread")
}

/// The variant, with its number of clusters if it has several.
pub(crate) fn series_name(row: &Summary, all: &[Summary]) -> String {
    let is_swept = all.iter().any(|other| {
        other.variant == row.variant
            && other.features == row.features
            && other.n_clusters != row.n_clusters
    });
    row.n_clusters
        .filter(|_| is_swept)
        .map_or_else(|| row.variant.clone(), |count| format!("{}, K = {count}", row.variant))
}

fn strings<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(String::from).into()
}

fn accuracy(rows: &[&Summary], all: &[Summary], is_balanced: bool) -> Grid {
    let mut budgets = distinct(rows.iter().map(|row| row.n_labels));
    budgets.sort_unstable();
    let key = |row: &Summary| {
        let decoder = named_decoder(row).map(|decoder| format!(", {decoder}")).unwrap_or_default();
        [row.features.clone(), series_name(row, all) + &decoder]
    };
    let keys: Vec<_> = rows.iter().map(|row| key(row)).collect();
    let mut series = distinct(&keys);
    series.sort_by_key(|key| &key[0]);
    let cell = |key: &[String; 2], budget: usize| {
        let found = rows.iter().zip(&keys).find(|&(row, own)| own == key && row.n_labels == budget);
        found.map_or_else(String::new, |(row, _)| {
            if is_balanced {
                return row
                    .balanced_accuracy
                    .map(|share| format!("{:.1}", 100.0 * share))
                    .unwrap_or_default();
            }
            let margin =
                row.margin.map(|margin| format!(" ±{:.1}", 100.0 * margin)).unwrap_or_default();
            format!("{:.1}{margin}", 100.0 * row.accuracy)
        })
    };
    let measure = if is_balanced {
        "Balanced accuracy in %, which is the mean over the classes"
    } else {
        "Accuracy in % by number of labels, with 95% intervals where there are several runs"
    };
    Grid {
        title: format!("{measure}. {}", protocol(rows[0])),
        header: strings(["features", "method"])
            .into_iter()
            .chain(budgets.iter().map(|&budget| thousands(budget)))
            .collect(),
        rows: series
            .into_iter()
            .map(|key| {
                key.iter().cloned().chain(budgets.iter().map(|&budget| cell(key, budget))).collect()
            })
            .collect(),
        text_columns: 2,
    }
}

fn quality(rows: &[Quality]) -> Grid {
    let line = |row: &Quality| {
        let scores = [
            row.purity,
            row.nmi,
            row.ami,
            row.ari,
            row.homogeneity,
            row.completeness,
            row.v_measure,
        ];
        let names = [row.variant.clone(), row.partition.clone(), row.n_clusters.to_string()];
        names.into_iter().chain(scores.map(|score| format!("{score:.3}"))).collect()
    };
    Grid {
        title: "Agreement with the classes, of the clusters and of the softly decoded labels (first seed and draw)".into(),
        header: strings(["model", "partition", "K", "purity", "NMI", "AMI", "ARI", "homogeneity", "completeness", "V-measure"]),
        rows: rows.iter().filter(|row| row.model_seed == 0).map(line).collect(),
        text_columns: 2,
    }
}

fn coverage(tables: &Tables) -> Grid {
    let rows = tables.coverage_needed.iter().map(|row| {
        let counts = [Some(row.n_clusters as u64), row.exact, Some(row.bound), Some(row.simulated)];
        let counts =
            counts.map(|count| count.map(|count| thousands(count as usize)).unwrap_or_default());
        [row.variant.clone(), row.shares.clone()].into_iter().chain(counts).collect()
    });
    Grid {
        title: "Random labels that reach every cluster with a chance of 95%".into(),
        header: strings(["model", "shares", "clusters", "exact", "union bound", "simulated"]),
        rows: rows.collect(),
        text_columns: 2,
    }
}

fn unconverged(tables: &Tables) -> Grid {
    let failed: Vec<_> = tables
        .runs
        .iter()
        .filter(|run| run.converged == Some(false))
        .map(|run| (&run.features, &run.variant))
        .collect();
    let line = |key: &(&String, &String)| {
        vec![
            key.0.clone(),
            key.1.clone(),
            failed.iter().filter(|&other| other == key).count().to_string(),
        ]
    };
    Grid {
        title: "Fits that stopped before they converged".into(),
        header: strings(["features", "method", "fits"]),
        rows: distinct(&failed).into_iter().map(line).collect(),
        text_columns: 2,
    }
}

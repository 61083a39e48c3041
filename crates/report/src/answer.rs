//! The answer to the article's question: how many labels does each method need?

use fewlabel_tables::{About, Summary};

use crate::{Grid, distinct, thousands};

pub(crate) const FOLDS: &str = "folds";

/// It has rows only if the experiment cross-validates.
pub(crate) fn grid(summary: &[Summary], about: &About) -> Grid {
    let target = about.target.unwrap_or(1.0);
    let line = |full: &Summary| {
        let needed = |selection: &str| {
            let is_own = |row: &&Summary| {
                (&row.variant, &row.features, &row.evaluated_on)
                    == (&full.variant, &full.features, &full.evaluated_on)
            };
            let mut curve = Vec::from_iter(
                summary.iter().filter(is_own).filter(|row| row.selection == selection),
            );
            curve.sort_by_key(|row| row.n_labels);
            let Some(first) = curve.first().copied() else { return String::new() };
            // Random labels end in those of the folds.
            if selection == "random" && curve[curve.len() - 1].n_labels < full.n_labels {
                curve.push(full);
            }
            match Summary::labels_for(&curve, target) {
                _ if first.accuracy >= target => format!("{} or fewer", thousands(first.n_labels)),
                Some(labels) => thousands(labels.round() as usize),
                None => format!("over {}", thousands(curve[curve.len() - 1].n_labels)),
            }
        };
        let percent = |share: f64| format!("{:.1}", 100.0 * share);
        let has_twin = distinct(
            summary.iter().filter(|row| row.variant == full.variant).map(|row| &row.features),
        )
        .len()
            > 1;
        let name = if has_twin {
            format!("{} on {}", full.variant, full.features)
        } else {
            full.variant.clone()
        };
        vec![
            name,
            needed("random"),
            needed("chosen"),
            percent(full.accuracy),
            full.balanced_accuracy.map(percent).unwrap_or_default(),
        ]
    };
    Grid {
        title: format!(
            "Labels that each method needs for {:.1}%, and its accuracy in % with all labels, by 5-fold cross-validation",
            100.0 * target
        ),
        header: ["method", "random labels", "chosen labels", "with all labels", "balanced"]
            .map(String::from)
            .into(),
        rows: summary.iter().filter(|row| row.selection == FOLDS).map(line).collect(),
        text_columns: 1,
    }
}

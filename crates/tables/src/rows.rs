//! One type for each table. `docs/tables.md` describes them for users.

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::{Deserialize, Serialize};

use crate::fields::{Row, from_column, to_column};

macro_rules! rows {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $kind),*
        }

        impl Row for $name {
            fn to_frame(rows: &[Self]) -> Result<DataFrame> {
                let columns = vec![$(to_column(stringify!($field), rows.iter().map(|row| &row.$field))?),*];
                Ok(DataFrame::new(rows.len(), columns)?)
            }

            fn from_frame(frame: &DataFrame) -> Result<Vec<Self>> {
                let mut rows = vec![Self::default(); frame.height()];
                $(from_column(frame, stringify!($field), rows.iter_mut().map(|row| &mut row.$field))?;)*
                Ok(rows)
            }
        }
    )*};
}

rows! {
    /// One method, fitted to one draw of labels and scored.
    Run {
        dataset: String,
        method: String,
        variant: String,
        features: String,
        n_clusters: Option<usize>,
        epoch: Option<usize>,
        decoder: Option<String>,
        selection: String,
        n_labels: usize,
        model_seed: u64,
        draw_seed: u64,
        evaluated_on: String,
        n_evaluated: usize,
        accuracy: f64,
        /// The mean over the classes.
        balanced_accuracy: Option<f64>,
        /// The share of items without a prediction. They count as wrong.
        abstained: f64,
        converged: Option<bool>,
        /// The work without labels, which all draws share.
        prepare_seconds: f64,
        fit_seconds: f64,
        predict_seconds: f64,
    }

    /// The runs that differ only in their seeds.
    Summary {
        method: String,
        variant: String,
        features: String,
        n_clusters: Option<usize>,
        decoder: Option<String>,
        selection: String,
        evaluated_on: String,
        n_labels: usize,
        n_runs: usize,
        accuracy: f64,
        /// Half of the 95% interval. One run has none.
        margin: Option<f64>,
        balanced_accuracy: Option<f64>,
    }

    Epoch {
        variant: String,
        n_clusters: usize,
        model_seed: u64,
        epoch: usize,
        loss: f64,
        reconstruction: f64,
        latent_kl: f64,
        entropy: f64,
        /// The rest is measured only at monitored epochs.
        live_clusters: Option<usize>,
        /// The exponential of the entropy of the clusters' weights.
        effective_clusters: Option<f64>,
        accuracy: Option<f64>,
    }

    Cluster {
        variant: String,
        n_clusters: usize,
        model_seed: u64,
        cluster: usize,
        /// Its mean posterior.
        weight: f64,
        /// Items whose most probable cluster it is.
        n_items: usize,
        class: Option<String>,
        purity: Option<f64>,
    }

    /// Soft and hard decoding on the items of one class, over all draws.
    ClassScore {
        variant: String,
        n_labels: usize,
        class: String,
        hard: f64,
        soft: f64,
        gain: f64,
        gain_deviation: f64,
        /// The means, over the class, of the posterior's entropy and of its top two's difference.
        entropy: f64,
        margin: f64,
    }

    /// How well a partition of all items agrees with the classes.
    Quality {
        variant: String,
        n_clusters: usize,
        model_seed: u64,
        /// `clusters`, or `decoded` for soft decoding from the headline budget.
        partition: String,
        purity: f64,
        nmi: f64,
        ami: f64,
        ari: f64,
        homogeneity: f64,
        completeness: f64,
        v_measure: f64,
        /// For `clusters`: the accuracy on the rest when each is named by its most central item.
        one_label_each: Option<f64>,
    }

    /// The chance that random labels reach every cluster.
    Coverage {
        variant: String,
        /// `equal` or `learned`.
        shares: String,
        n_labels: u64,
        exact: Option<f64>,
        bound: f64,
        simulated: f64,
    }

    /// The random labels that reach every cluster with a chance of 95%.
    CoverageNeeded {
        variant: String,
        shares: String,
        n_clusters: usize,
        exact: Option<u64>,
        bound: u64,
        simulated: u64,
    }

    /// One bar of the item that hard decoding gets wrong and soft decoding right.
    Vote {
        variant: String,
        item: usize,
        class: String,
        n_labels: usize,
        /// `cluster` for a posterior, `hard` or `soft` for a decoder's vote.
        kind: String,
        cluster: Option<usize>,
        label: Option<String>,
        share: f64,
    }

    /// Checks on the `spread` decoder, from one draw of random labels.
    Trust {
        variant: String,
        model_seed: u64,
        draw_seed: u64,
        n_labels: usize,
        accuracy: f64,
        calibration_error: f64,
        audit_low: f64,
        audit_high: f64,
        /// With a tenth of the labels made wrong: the shares of those, and of the rest, that are flagged.
        wrong_flagged: f64,
        right_flagged: f64,
        /// With one class's labels taken away: the share of its items with a confidence over 0.8.
        unlabelled_confident: f64,
    }

    /// The items whose confidence is from `from` up to the next bin's.
    ConfidenceBin {
        variant: String,
        n_labels: usize,
        from: f64,
        share: f64,
        confidence: f64,
        accuracy: f64,
        /// For this bin and all above it.
        share_from_here: f64,
        accuracy_from_here: f64,
    }

    /// An example of two classes that are confused most.
    Confusion {
        variant: String,
        n_labels: usize,
        class: String,
        predicted: String,
        /// Of the class's items, as a mean over the draws.
        share: f64,
        item: String,
        /// Its text, or its row.
        text: String,
        /// A PNG or a JPEG, if it has one.
        image: Vec<u8>,
    }

    Claim {
        subject: String,
        number: usize,
        claim: String,
        finding: String,
        verdict: String,
    }

    /// A budget of n labels the first n items.
    Draw {
        selection: String,
        evaluated_on: String,
        draw_seed: u64,
        items: Vec<u32>,
    }

    Latent {
        variant: String,
        item: usize,
        class: String,
        cluster: usize,
        latent: Vec<f32>,
        pca_x: f32,
        pca_y: f32,
        tsne_x: f32,
        tsne_y: f32,
    }

    /// A captioned strip of images in a figure.
    Picture {
        variant: String,
        figure: String,
        caption: String,
        width: usize,
        /// Each is row after row of light ink on black.
        images: Vec<Vec<u8>>,
    }
}

impl Summary {
    /// Where `curve`, whose budgets ascend, first reaches `target`: between two budgets on a log axis.
    pub fn labels_for(curve: &[&Self], target: f64) -> Option<f64> {
        let place = curve.iter().position(|row| row.accuracy >= target)?;
        let (before, after) = (curve[place.saturating_sub(1)], curve[place]);
        let part = if place == 0 {
            0.0
        } else {
            (target - before.accuracy) / (after.accuracy - before.accuracy)
        };
        Some(before.n_labels as f64 * (after.n_labels as f64 / before.n_labels as f64).powf(part))
    }
}

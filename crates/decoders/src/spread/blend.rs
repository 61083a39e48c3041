//! How much each scorer counts. The weights start from a prior for the kind of data, and move to
//! those under which the labels are most probable, given their held-out scores.

use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{add_scaled, dot, row, softmax};
use fewlabel_nn::vectorised;
use ndarray::{Array1, Array2, Axis};

use crate::ScorerKind;
use crate::linear_algebra::Inverse;
use crate::scorers::Examples;

const SCORERS: usize = ScorerKind::ALL.len();
/// Among more classes the scores lie closer together, so the weights are times this, and times the
/// classes to `SCALE_POWER`.
const SCALE: f32 = 0.18;
const SCALE_POWER: f32 = 0.78;
/// The log odds that a label has nothing to do with the features.
const NOISE_ODDS: f32 = -3.4;
/// The prior's deviations: of all log weights together, of each, of the count's, and of the noise.
const COMMON_DEVIATION: f32 = 0.42;
const OWN_DEVIATION: f32 = 0.4;
const COUNT_DEVIATION: f32 = 0.2;
const NOISE_DEVIATION: f32 = 5.0;
const STEPS: usize = 6;
const STEP_LENGTH: f32 = 0.8;
/// Seven numbers need no more.
const ENOUGH_LABELS: usize = 4096;

/// What is expected of a kind of data before any label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prior {
    /// In the order of [`ScorerKind::ALL`]. A scorer without weight is not fitted.
    pub(crate) weights: [f32; SCORERS],
    /// That of a class's log count of labels. The scorers favour a class with more labels, even
    /// where it got them by luck.
    count_weight: f32,
    /// See [`Groundwork::overlap`](crate::scorers::Groundwork::overlap).
    pub(crate) overlap: f32,
    /// See [`Groundwork::start`](crate::scorers::Groundwork::start).
    pub(crate) start: f32,
}

impl Prior {
    /// Styles of a glyph fall into clusters, so the kernel starts from all that those say. The
    /// other scorers add nothing to that.
    pub const GLYPHS: Self = Self { weights: [0.0, 0.0, 1.2, 0.0], start: 1.0, ..Self::EMBEDDINGS };
    pub const EMBEDDINGS: Self =
        Self { weights: [0.45, 0.15, 0.9, 0.7], count_weight: -0.6, overlap: 1.0, start: 0.0 };
    /// A table's classes are often unequal, and its columns often leave the class open.
    pub const TABLES: Self =
        Self { weights: [0.55, 0.7, 1.3, 0.1], count_weight: -0.35, overlap: 3.75, start: 0.0 };

    pub fn without(mut self, scorer: ScorerKind) -> Self {
        self.weights[scorer as usize] = 0.0;
        Self { start: if scorer == ScorerKind::Clusters { 0.0 } else { self.start }, ..self }
    }

    /// For judging labels before the other scorers are fitted.
    pub(super) const CLUSTERS_ALONE: Self =
        Self { weights: [1.0, 0.0, 0.0, 0.0], ..Self::EMBEDDINGS };
}

/// For each scorer that has a weight: (items, padded classes).
pub(super) type Scores = [Option<Array2<f32>>; SCORERS];

#[derive(Clone, Copy, Debug)]
pub(super) struct Blend {
    pub weights: [f32; SCORERS],
    pub count_weight: f32,
    /// The factor that all weights share.
    scale: f32,
    /// The chance that an item's class has nothing to do with its features.
    pub noise: f32,
}

/// The distance from the prior: each scorer's, and then these.
type Shifts = Array1<f32>;
const COMMON: usize = SCORERS;
const COUNT: usize = SCORERS + 1;
const NOISE: usize = SCORERS + 2;

impl Blend {
    pub fn before_labels(prior: Prior, classes: usize) -> Self {
        Self::shifted(prior, classes, &Shifts::zeros(NOISE + 1))
    }

    fn shifted(prior: Prior, classes: usize, shifts: &Shifts) -> Self {
        let scale = SCALE * (classes as f32).powf(SCALE_POWER) * shifts[COMMON].exp();
        Self {
            weights: std::array::from_fn(|scorer| {
                scale * prior.weights[scorer] * shifts[scorer].exp()
            }),
            count_weight: scale * (prior.count_weight + shifts[COUNT]),
            scale,
            noise: (1.0 + (-NOISE_ODDS - shifts[NOISE]).exp()).recip(),
        }
    }

    /// Damped Gauss-Newton steps, with the gradients' outer products as the curvature.
    pub fn fit(prior: Prior, evidence: &Evidence) -> Self {
        let classes = evidence.examples.classes();
        let mut precision = Shifts::from_elem(NOISE + 1, OWN_DEVIATION);
        (precision[COMMON], precision[COUNT], precision[NOISE]) =
            (COMMON_DEVIATION, COUNT_DEVIATION, NOISE_DEVIATION);
        let (precision, mut shifts) = (precision.powi(-2), Shifts::zeros(NOISE + 1));
        for _ in 0..STEPS {
            let blend = Self::shifted(prior, classes, &shifts);
            let mut gradients = Array2::zeros((evidence.judged.len(), shifts.len()));
            for (mut out, &label) in gradients.rows_mut().into_iter().zip(&evidence.judged) {
                out.assign(&vectorised!(blend.gradient(evidence, label)));
            }
            let slope = gradients.sum_axis(Axis(0)) - &precision * &shifts;
            let curvature = gradients.t().dot(&gradients) + Array2::from_diag(&precision);
            let step = Inverse::of(curvature).times(slope.insert_axis(Axis(1)).view());
            shifts += &(&step.column(0) * STEP_LENGTH).clamp(-1.0, 1.0);
        }
        Self::shifted(prior, classes, &shifts)
    }

    /// Of one label's log probability, by the shifts.
    #[inline(always)]
    fn gradient(&self, evidence: &Evidence, label: usize) -> Shifts {
        let (chances, counts) =
            (self.held_out_chances(evidence, label), evidence.log_counts_without(label));
        let (class, even) = (evidence.examples.places[label], (chances.len() as f32).recip());
        let probability = (1.0 - self.noise) * chances[class] + self.noise * even;
        let explained = (1.0 - self.noise) * chances[class] / probability;
        let surplus = |scores: &[f32]| explained * (scores[class] - dot(&chances, scores));
        let mut gradient = Shifts::zeros(NOISE + 1);
        for (scorer, scores) in evidence.held_out.iter().enumerate() {
            gradient[scorer] = scores
                .as_ref()
                .map_or(0.0, |scores| self.weights[scorer] * surplus(row(scores.view(), label)));
        }
        gradient[COMMON] = gradient.sum() + self.count_weight * surplus(&counts);
        gradient[COUNT] = self.scale * surplus(&counts);
        gradient[NOISE] = self.noise * (1.0 - self.noise) * (even - chances[class]) / probability;
        gradient
    }

    /// The probabilities that the features give to an item of `scores`, without the noise.
    #[inline(always)]
    pub fn chances(&self, scores: &Scores, item: usize, log_counts: &[f32]) -> Vec<f32> {
        let mut logits = Vec::from_iter(log_counts.iter().map(|count| self.count_weight * count));
        for (scores, &weight) in scores.iter().zip(&self.weights) {
            if let Some(scores) = scores {
                add_scaled(&mut logits, weight, row(scores.view(), item));
            }
        }
        softmax(&mut logits);
        logits
    }

    #[inline(always)]
    pub fn held_out_chances(&self, evidence: &Evidence, label: usize) -> Vec<f32> {
        self.chances(&evidence.held_out, label, &evidence.log_counts_without(label))
    }
}

/// What the scorers say of the labelled items without seeing their labels.
pub(super) struct Evidence<'a> {
    pub examples: &'a Examples,
    pub held_out: Scores,
    /// The labels that the blend learns from.
    pub judged: Vec<usize>,
    pub log_counts: Vec<f32>,
}

impl<'a> Evidence<'a> {
    pub fn new(examples: &'a Examples, held_out: Scores) -> Self {
        let mut judged = sample(examples.rows.len(), ENOUGH_LABELS, &mut stream(&[0]));
        judged.retain(|&label| !examples.is_alone(label));
        let log_counts = examples.counts.iter().map(|&count| (count as f32).ln()).collect();
        Self { examples, held_out, judged, log_counts }
    }

    fn log_counts_without(&self, label: usize) -> Vec<f32> {
        let (mut counts, class) = (self.log_counts.clone(), self.examples.places[label]);
        counts[class] = (self.examples.counts[class] as f32 - 1.0).max(1.0).ln();
        counts
    }
}

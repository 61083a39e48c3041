//! How many random labels it takes to reach every cluster. Labels are taken as independent draws,
//! which is slightly pessimistic for a finite pool.

use fewlabel_nn::random::{Generator, Rng};

/// The union bound on the chance that `labels` draws miss a cluster: Σ (1 - share)ⁿ.
pub fn miss_bound(shares: &[f64], labels: u64) -> f64 {
    shares.iter().filter(|&&share| share > 0.0).map(|share| (1.0 - share).powf(labels as f64)).sum()
}

/// The fewest labels for which [`miss_bound`] is at most `risk`. Empty clusters do not count.
pub fn labels_by_bound(shares: &[f64], risk: f64) -> u64 {
    let enough = |labels| miss_bound(shares, labels) <= risk;
    let (mut low, mut high) = (0, 1);
    while !enough(high) {
        (low, high) = (high, 2 * high);
    }
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if enough(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

/// The exact chances that 0, 1, 2, ... labels reach all of `clusters` equal clusters.
///
/// It follows the number of clusters reached, since inclusion and exclusion cancels badly.
pub fn equal_share_chances(clusters: usize) -> impl Iterator<Item = f64> {
    let mut reached = vec![0.0; clusters + 1];
    reached[0] = 1.0;
    std::iter::repeat_with(move || {
        let all = reached[clusters];
        for count in (1..=clusters).rev() {
            let stays = reached[count] * count as f64;
            reached[count] =
                (stays + reached[count - 1] * (clusters + 1 - count) as f64) / clusters as f64;
        }
        reached[0] = 0.0;
        all
    })
}

/// The fewest labels that miss one of `clusters` equal clusters with a chance of at most `risk`.
pub fn labels_for_equal_shares(clusters: usize, risk: f64) -> u64 {
    equal_share_chances(clusters).take_while(|&chance| chance < 1.0 - risk).count() as u64
}

/// The number of labels that each of `trials` simulated labellers needed, ascending.
pub fn simulate(shares: &[f64], trials: usize, generator: &mut Generator) -> Vec<u64> {
    let trial = |_| {
        let mut unreached: Vec<f64> = shares.iter().copied().filter(|&share| share > 0.0).collect();
        let mut labels = 0;
        while !unreached.is_empty() {
            // The wait for a new cluster is geometric, so rare clusters cost no more than others.
            let chance = unreached.iter().sum::<f64>().min(1.0);
            labels += 1 + ((1.0 - generator.r#gen::<f64>()).ln() / (1.0 - chance).ln()) as u64;
            let mut left = chance * generator.r#gen::<f64>();
            let hit = unreached.iter().position(|share| {
                left -= share;
                left < 0.0
            });
            unreached.swap_remove(hit.unwrap_or(0));
        }
        labels
    };
    let mut needed: Vec<u64> = (0..trials).map(trial).collect();
    needed.sort_unstable();
    needed
}

//! The labels that it takes to reach every cluster: theory beside simulation.

use fewlabel_decoders::coverage::{
    equal_share_chances, labels_by_bound, labels_for_equal_shares, miss_bound, simulate,
};
use fewlabel_nn::random::stream;
use fewlabel_tables::{Coverage, CoverageNeeded};

use super::Study;

const RISK: f64 = 0.05;
const TRIALS: usize = 20_000;
const CURVE_POINTS: i32 = 60;

impl Study<'_> {
    pub(super) fn coverage(&self) -> (Vec<Coverage>, Vec<CoverageNeeded>) {
        let (clusters, items) = (self.members.len(), self.membership.len() as f64);
        let equal = vec![1.0 / clusters as f64; clusters];
        let learned: Vec<f64> = self
            .members
            .iter()
            .filter(|members| !members.is_empty())
            .map(|members| members.len() as f64 / items)
            .collect();
        let (mut curves, mut needed) = (Vec::new(), Vec::new());
        for (name, shares) in [("equal", equal), ("learned", learned)] {
            let is_equal = name == "equal";
            let trials = simulate(&shares, TRIALS, &mut stream(&[0]));
            needed.push(CoverageNeeded {
                variant: self.variant(),
                shares: name.into(),
                n_clusters: shares.len(),
                exact: is_equal.then(|| labels_for_equal_shares(clusters, RISK)),
                bound: labels_by_bound(&shares, RISK),
                simulated: trials[((1.0 - RISK) * TRIALS as f64) as usize - 1],
            });
            let (first, last) = (trials[0] as f64, labels_by_bound(&shares, RISK / 50.0) as f64);
            let budget = |point| {
                (first * (last / first).powf(f64::from(point) / f64::from(CURVE_POINTS))).round()
                    as u64
            };
            let mut budgets: Vec<u64> = (0..=CURVE_POINTS).map(budget).collect();
            budgets.dedup();
            let exact: Vec<f64> = equal_share_chances(clusters)
                .take(if is_equal { last as usize + 1 } else { 0 })
                .collect();
            curves.extend(budgets.into_iter().map(|n_labels| Coverage {
                variant: self.variant(),
                shares: name.into(),
                n_labels,
                exact: exact.get(n_labels as usize).copied(),
                bound: (1.0 - miss_bound(&shares, n_labels)).max(0.0),
                simulated: trials.partition_point(|&trial| trial <= n_labels) as f64
                    / TRIALS as f64,
            }));
        }
        (curves, needed)
    }
}

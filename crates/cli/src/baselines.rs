//! Every baseline that an experiment can name. `docs/baselines.md` tells how to add one.

pub const METHODS: &[fewlabel_baseline::Method] = &[
    fewlabel_baseline_boosting::METHOD,
    fewlabel_baseline_forest::METHOD,
    fewlabel_baseline_graph::METHOD,
    fewlabel_baseline_herding::METHOD,
    fewlabel_baseline_kmeans::METHOD,
    fewlabel_baseline_logistic::METHOD,
    fewlabel_baseline_mixture::METHOD,
    fewlabel_baseline_mlp::METHOD,
];

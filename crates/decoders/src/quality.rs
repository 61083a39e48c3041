//! How well a partition agrees with the classes, by scikit-learn's definitions.

use ndarray::{Array2, ArrayView1, Axis};
use statrs::function::factorial::ln_factorial;

/// The number of items of each (part, class).
pub fn contingency(parts: &[u32], classes: &[u32], shape: (usize, usize)) -> Array2<usize> {
    let mut counts = Array2::zeros(shape);
    parts
        .iter()
        .zip(classes)
        .for_each(|(&part, &class)| counts[[part as usize, class as usize]] += 1);
    counts
}

#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    pub purity: f64,
    /// Equal to the V-measure, the harmonic mean of homogeneity and completeness.
    pub nmi: f64,
    pub ami: f64,
    pub ari: f64,
    pub homogeneity: f64,
    pub completeness: f64,
}

pub fn agreement(counts: &Array2<usize>) -> Agreement {
    let (parts, classes, total) =
        (counts.sum_axis(Axis(1)), counts.sum_axis(Axis(0)), counts.sum());
    let n = total as f64;
    let entropy = |sizes: &mut dyn Iterator<Item = &usize>| {
        sizes
            .filter(|&&size| size > 0)
            .map(|&size| -(size as f64 / n) * (size as f64 / n).ln())
            .sum::<f64>()
    };
    let (part_entropy, class_entropy) = (entropy(&mut parts.iter()), entropy(&mut classes.iter()));
    let information = (part_entropy + class_entropy - entropy(&mut counts.iter())).max(0.0);
    let mean_entropy = part_entropy.midpoint(class_entropy);
    let by_chance = expected_information(parts.view(), classes.view(), total);

    let pairs = |size: &usize| (size * size.saturating_sub(1) / 2) as f64;
    let (part_pairs, class_pairs) = (parts.map(pairs).sum(), classes.map(pairs).sum());
    let chance_pairs = part_pairs * class_pairs / pairs(&total);
    // With nothing to tell apart, agreement is perfect.
    let ratio = |above: f64, below: f64| if below.abs() > 1e-12 { above / below } else { 1.0 };
    Agreement {
        purity: counts
            .rows()
            .into_iter()
            .map(|row| row.fold(0, |most, &count| count.max(most)))
            .sum::<usize>() as f64
            / n,
        nmi: ratio(information, mean_entropy),
        ami: ratio(information - by_chance, mean_entropy - by_chance),
        ari: ratio(
            counts.map(pairs).sum() - chance_pairs,
            part_pairs.midpoint(class_pairs) - chance_pairs,
        ),
        homogeneity: ratio(information, class_entropy),
        completeness: ratio(information, part_entropy),
    }
}

/// The mutual information of random partitions with these sizes (Vinh, Epps and Bailey 2010).
fn expected_information(parts: ArrayView1<usize>, classes: ArrayView1<usize>, total: usize) -> f64 {
    let ln_factorials: Vec<f64> = (0..=total as u64).map(ln_factorial).collect();
    let ln_choose = |from: usize, count: usize| {
        ln_factorials[from] - ln_factorials[count] - ln_factorials[from - count]
    };
    let mut expected = 0.0;
    for (&a, &b) in parts.iter().flat_map(|a| classes.iter().map(move |b| (a, b))) {
        for shared in (a + b).saturating_sub(total).max(1)..=a.min(b) {
            let chance = (ln_choose(a, shared) + ln_choose(total - a, b - shared)
                - ln_choose(total, b))
            .exp();
            expected += chance * shared as f64 / total as f64
                * ((total * shared) as f64 / (a * b) as f64).ln();
        }
    }
    expected
}

//! The article's six claims, each judged by a fixed rule on the tables. The rules are listed in
//! `docs/results.md`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use fewlabel_tables::{About, Claim, Summary, Tables, read_about};

use crate::settings::Subject;

const FEW: usize = 73;
const HEADLINE: usize = 291;
const TARGET: f64 = 0.8;
/// "About x" allows a figure this many times larger or smaller.
const ABOUT: f64 = 1.25;
/// A difference in accuracy that counts as small.
const SMALL: f64 = 0.03;

const CLAIMS: [&str; 6] = [
    "291 labels give 80%.",
    "With 73 labels soft decoding beats hard decoding by about 18 points, and with many labels by little.",
    "Boosted trees need about 35 times more labels for 80%.",
    "With pure clusters of equal size, one chosen label for each cluster is enough.",
    "Random labels on about 0.6% of the items reach all clusters with 95% confidence.",
    "Too few clusters merge classes, and too many are left without labels.",
];

/// One variant's rows in one experiment's tables.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    tables: &'a Tables,
    variant: &'a str,
}

/// What was measured, and whether the claim holds.
type Finding = Option<(String, bool)>;

/// Other experiments are looked for beside `out`, and count only if they had the same data.
pub(crate) fn judge(
    subjects: &[Subject],
    own: &Tables,
    about: &About,
    out: &Path,
) -> Result<Vec<Claim>> {
    let (mut others, mut claims) = (BTreeMap::new(), Vec::new());
    for subject in subjects {
        let parts = [&subject.model, &subject.boosting, &subject.cluster_counts]
            .map(|part| part.split_once('/').unwrap_or_default());
        for (experiment, _) in parts {
            let folder = out.with_file_name(experiment);
            if experiment != about.experiment && !others.contains_key(experiment) {
                let is_comparable =
                    read_about(&folder)?.is_some_and(|other| other.checksum == about.checksum);
                others.insert(
                    experiment,
                    if is_comparable { Tables::read(&folder)? } else { Tables::default() },
                );
            }
        }
        let [model, boosting, counts] = parts.map(|(experiment, variant)| Evidence {
            tables: others.get(experiment).unwrap_or(own),
            variant,
        });
        let findings = [
            (reaches_target(model), 0),
            (soft_beats_hard(model), 0),
            (boosting_needs_more(model, boosting), usize::from(!model.curve("soft").is_empty())),
            (one_label_each(model), 0),
            (random_labels_cover(model, about.n_items), 0),
            (cluster_count_matters(counts), 2),
        ];
        for (place, (finding, source)) in findings.into_iter().enumerate() {
            let (finding, verdict) = match finding {
                Some((finding, holds)) => (finding, if holds { "holds" } else { "does not hold" }),
                None => (
                    format!("It needs the results of the experiment {}.", parts[source].0),
                    "not measured",
                ),
            };
            claims.push(Claim {
                subject: subject.title.clone(),
                number: place + 1,
                claim: CLAIMS[place].into(),
                finding,
                verdict: verdict.into(),
            });
        }
    }
    Ok(claims)
}

impl<'a> Evidence<'a> {
    /// Under the article's protocol, by ascending budget. Baselines match any decoder.
    fn curve(self, decoder: &str) -> Vec<&'a Summary> {
        let rows = self.tables.summary.iter().filter(|row| {
            row.variant == self.variant
                && row.decoder.as_ref().is_none_or(|name| name == decoder)
                && (row.selection == "random" && row.evaluated_on == "unlabelled")
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| (row.n_labels, row.n_clusters));
        rows
    }

    fn at(self, decoder: &str, n_labels: usize) -> Option<&'a Summary> {
        self.curve(decoder).into_iter().find(|row| row.n_labels == n_labels)
    }
}

fn reaches_target(model: Evidence) -> Finding {
    let row = model.at("soft", HEADLINE)?;
    let finding = format!(
        "{:.1}% ± {:.1} over {} draws.",
        100.0 * row.accuracy,
        100.0 * row.margin?,
        row.n_runs
    );
    Some((finding, row.accuracy >= TARGET))
}

fn soft_beats_hard(model: Evidence) -> Finding {
    let gain = |over: &str, n_labels| {
        Some(model.at("soft", n_labels)?.accuracy - model.at(over, n_labels)?.accuracy)
    };
    let many = model.curve("soft").last()?.n_labels;
    let (early, late) = (gain("hard", FEW)?, gain("hard", many)?);
    let mut finding = format!(
        "{:+.1} points with {FEW} labels, and {:+.1} with {many}.",
        100.0 * early,
        100.0 * late
    );
    if let Some(fair) = gain("hard-nearest", FEW) {
        finding +=
            &format!(" Over hard decoding that never abstains, {:+.1} with {FEW}.", 100.0 * fair);
    }
    Some((finding, early >= 0.18 / ABOUT && late < SMALL))
}

fn boosting_needs_more(model: Evidence, boosting: Evidence) -> Finding {
    let (ours, mut theirs) = (model.curve("soft"), boosting.curve(""));
    let features = &ours.first()?.features;
    theirs.retain(|row| row.features == *features);
    let last = theirs.last()?;
    let Some(ours) = Summary::labels_for(&ours, TARGET) else {
        return Some(("The model does not reach 80%.".into(), false));
    };
    let (theirs, wording) = Summary::labels_for(&theirs, TARGET)
        .map_or((last.n_labels as f64, "over"), |labels| (labels, "about"));
    let ratio = theirs / ours;
    let finding = format!(
        "On {features}, trees need {wording} {theirs:.0} labels and the model about {ours:.0}: {wording} {ratio:.0} times more."
    );
    // A lower limit under the claim decides nothing.
    let holds = ratio >= 35.0 / ABOUT;
    (holds || wording == "about").then_some((finding, holds))
}

fn one_label_each(model: Evidence) -> Finding {
    let quality = model
        .tables
        .quality
        .iter()
        .find(|row| row.variant == model.variant && row.partition == "clusters")?;
    let accuracy = quality.one_label_each?;
    let finding = format!(
        "The label of each cluster's most central item gives {:.1}%, where all labels would give the purity, {:.1}%.",
        100.0 * accuracy,
        100.0 * quality.purity
    );
    Some((finding, quality.purity - accuracy < SMALL))
}

fn random_labels_cover(model: Evidence, items: usize) -> Finding {
    let needed = |shares| {
        model
            .tables
            .coverage_needed
            .iter()
            .find(|row| row.variant == model.variant && row.shares == shares)
    };
    let (equal, learned) = (needed("equal")?.exact?, needed("learned")?.simulated);
    let percent = |labels| 100.0 * labels as f64 / items as f64;
    let finding = format!(
        "Equal clusters would need {equal} labels ({:.2}%). The learned ones need {learned} ({:.2}%).",
        percent(equal),
        percent(learned)
    );
    Some((finding, percent(learned) <= 0.6 * ABOUT))
}

fn cluster_count_matters(counts: Evidence) -> Finding {
    let mut curve = counts.curve("hard");
    curve.retain(|row| row.n_labels == HEADLINE);
    let best = *curve.iter().max_by(|a, b| a.accuracy.total_cmp(&b.accuracy))?;
    let (fewest, most) = (curve[0], curve[curve.len() - 1]);
    let quality =
        counts.tables.quality.iter().find(|row| {
            row.variant == counts.variant && Some(row.n_clusters) == fewest.n_clusters
        })?;
    let runs = counts.tables.runs.iter().filter(|run| {
        run.variant == counts.variant
            && run.n_clusters == most.n_clusters
            && run.n_labels == HEADLINE
            && run.decoder.as_deref() == Some("hard")
            && run.selection == "random"
    });
    let unnamed = runs.map(|run| run.abstained).sum::<f64>() / most.n_runs as f64;
    let finding = format!(
        "From {HEADLINE} labels hard decoding is best at K = {}, with {:.1}%. K = {} gives {:.1}% (purity {:.1}%). \
         K = {} gives {:.1}%, with {:.0}% of the items in clusters without a label.",
        best.n_clusters?,
        100.0 * best.accuracy,
        fewest.n_clusters?,
        100.0 * fewest.accuracy,
        100.0 * quality.purity,
        most.n_clusters?,
        100.0 * most.accuracy,
        100.0 * unnamed
    );
    Some((finding, best.accuracy - fewest.accuracy.max(most.accuracy) >= SMALL))
}

#[test]
fn verdicts_follow_the_figures() {
    let row = |variant: &str, n_labels, accuracy| Summary {
        variant: variant.into(),
        selection: "random".into(),
        evaluated_on: "unlabelled".into(),
        n_labels,
        accuracy,
        margin: Some(0.01),
        ..Summary::default()
    };
    let summary = vec![
        row("good", 291, 0.8),
        row("poor", 291, 0.79),
        row("slow", 2910, 0.7),
        row("slow", 291_000, 0.9),
        row("quick", 2910, 0.8),
    ];
    let tables = Tables { summary, ..Tables::default() };
    let of = |variant| Evidence { tables: &tables, variant };
    assert_eq!(
        ["good", "poor", "absent"].map(|name| reaches_target(of(name)).map(|found| found.1)),
        [Some(true), Some(false), None]
    );
    let (finding, holds) = boosting_needs_more(of("good"), of("slow")).unwrap();
    assert!(
        holds && finding.contains("about 29100 labels") && finding.contains("about 100 times"),
        "{finding}"
    );
    assert!(!boosting_needs_more(of("good"), of("quick")).unwrap().1);
}

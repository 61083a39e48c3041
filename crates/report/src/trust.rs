//! How far confidences can be trusted: calibration, and what abstaining buys.

use fewlabel_tables::{ConfidenceBin, Tables, Trust};

use crate::axis::Axis;
use crate::chart::{Chart, Mark, Panel, Style};
use crate::{Figure, Grid, distinct};

pub(crate) fn figures(tables: &Tables) -> Vec<Figure> {
    let figure = |variant: &String| {
        let bins: Vec<_> = tables.confidence.iter().filter(|bin| bin.variant == *variant).collect();
        let caption = format!(
            "Confidences of {variant} from {} random labels, over all seeds and draws. They differ from the accuracy by {:.3} on average.",
            bins[0].n_labels,
            bins.iter().map(|bin| bin.share * (bin.confidence - bin.accuracy).abs()).sum::<f64>()
        );
        Figure {
            path: format!("figures/{variant}-confidence"),
            caption,
            drawing: Box::new(chart(&bins)),
        }
    };
    distinct(tables.confidence.iter().map(|bin| &bin.variant)).into_iter().map(figure).collect()
}

fn chart(bins: &[&ConfidenceBin]) -> Chart {
    let line = |point: fn(&ConfidenceBin) -> (f64, f64)| {
        Mark::Line(
            bins.iter()
                .map(|bin| point(bin))
                .map(|(x, y)| ((100.0 * x, 100.0 * y), None))
                .collect(),
        )
    };
    let percent = |title| Axis::linear(title, [0.0, 100.0]);
    let ideal = Style { dash: 1, ..Style::of(9) };
    let calibration = Panel {
        title: "Calibration".into(),
        x: percent("confidence (%)"),
        y: percent("accuracy (%)"),
        marks: vec![
            (Mark::Line(vec![((0.0, 0.0), None), ((100.0, 100.0), None)]), ideal),
            (line(|bin| (bin.confidence, bin.accuracy)), Style::marked(2)),
        ],
    };
    let abstention = Panel {
        title: "Abstaining under a threshold".into(),
        x: Axis::linear(
            "items that keep a label (%)",
            bins.iter().map(|bin| 100.0 * bin.share_from_here),
        ),
        y: Axis::linear(
            "accuracy on those (%)",
            bins.iter().map(|bin| 100.0 * bin.accuracy_from_here),
        ),
        marks: vec![(line(|bin| (bin.share_from_here, bin.accuracy_from_here)), Style::marked(2))],
    };
    let legend = vec![("measured".into(), Style::marked(2)), ("ideal".into(), ideal)];
    Chart { panels: vec![calibration, abstention], columns: 2, panel_size: (460.0, 400.0), legend }
}

pub(crate) fn grid(rows: &[Trust]) -> Grid {
    type Measure = (&'static str, fn(&Trust) -> f64);
    let measures: [Measure; 5] = [
        ("expected calibration error", |row| row.calibration_error),
        ("audits of 100 items whose 95% interval holds the accuracy", |row| {
            f64::from((row.audit_low..=row.audit_high).contains(&row.accuracy))
        }),
        ("wrong labels that are flagged, when 10% are wrong", |row| row.wrong_flagged),
        ("right labels that are flagged then", |row| row.right_flagged),
        ("items of a class without labels whose confidence is over 0.8", |row| {
            row.unlabelled_confident
        }),
    ];
    let of_variant = |variant: &String| {
        let own: Vec<_> = rows.iter().filter(|row| row.variant == *variant).collect();
        measures.map(|(name, measure)| {
            let mean = own.iter().map(|row| measure(row)).sum::<f64>() / own.len() as f64;
            vec![variant.clone(), name.into(), own[0].n_labels.to_string(), format!("{mean:.3}")]
        })
    };
    Grid {
        title: "Trust in the confidences, as means over seeds and draws".into(),
        header: ["model", "measure", "labels", "mean"].map(String::from).into(),
        rows: distinct(rows.iter().map(|row| &row.variant))
            .into_iter()
            .flat_map(of_variant)
            .collect(),
        text_columns: 2,
    }
}

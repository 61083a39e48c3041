//! Accuracy against the number of labels, and against the number of clusters.

use fewlabel_tables::{About, Summary, Tables};

use crate::answer::FOLDS;
use crate::axis::Axis;
use crate::chart::{Chart, Mark, Panel, Style};
use crate::grids::{named_decoder, protocol, series_name};
use crate::{Figure, distinct, thousands};

const CHOSEN: &str = "chosen";
const TARGET: Style = Style { kind: 9, dash: 3, has_markers: false };

pub(crate) fn figures(tables: &Tables, about: &About) -> Vec<Figure> {
    let summary = &tables.summary;
    let mut figures = Vec::new();
    let curves = || summary.iter().filter(|row| row.selection != FOLDS);
    // Chosen labels are drawn beside random ones.
    let chart_of =
        |row: &Summary| (row.selection.replace(CHOSEN, "random"), row.evaluated_on.clone());
    for chart in distinct(curves().map(chart_of)) {
        let (rows, (selection, evaluated_on)) =
            (Vec::from_iter(curves().filter(|row| chart_of(row) == chart)), &chart);
        let unusual = [selection, evaluated_on]
            .into_iter()
            .filter(|name| !["random", "unlabelled"].contains(&name.as_str()));
        let suffix: String = unusual.map(|name| format!("-{name}")).collect();
        let (sweeps, plain): (Vec<&Summary>, Vec<&Summary>) =
            rows.iter().partition(|row| series_name(row, summary) != row.variant);
        let caption = |by: &str| {
            format!(
                "Accuracy against the number of {by}. {}. Bars are 95% intervals.{}",
                protocol(rows.iter().find(|row| row.selection != CHOSEN).unwrap_or(&rows[0])),
                if rows.iter().any(|row| row.selection == CHOSEN) {
                    " Where the legend says so, a method chose its labels."
                } else {
                    ""
                }
            )
        };
        if !plain.is_empty() {
            let drawing = Box::new(by_labels(&plain, summary, about));
            figures.push(Figure {
                path: format!("accuracy{suffix}"),
                caption: caption("labels"),
                drawing,
            });
        }
        if !sweeps.is_empty() {
            let drawing = Box::new(by_clusters(&sweeps));
            figures.push(Figure {
                path: format!("accuracy-by-clusters{suffix}"),
                caption: caption("clusters"),
                drawing,
            });
        }
    }
    figures
}

fn line(rows: impl Iterator<Item = (usize, Summary)>) -> Mark {
    let mut points: Vec<_> = rows
        .map(|(x, row)| ((x as f64, 100.0 * row.accuracy), row.margin.map(|margin| 100.0 * margin)))
        .collect();
    points.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
    Mark::Line(points)
}

fn accuracy_axis(rows: &[&Summary]) -> Axis {
    let lowest = rows
        .iter()
        .map(|row| 100.0 * (row.accuracy - row.margin.unwrap_or(0.0)))
        .fold(90.0, f64::min);
    Axis::linear("accuracy (%)", [(lowest.max(0.0) / 10.0).floor() * 10.0, 100.0])
}

/// A panel for each kind of features, so that a panel compares like with like. A variant keeps its
/// colour in all charts of `all`.
fn by_labels(rows: &[&Summary], all: &[Summary], about: &About) -> Chart {
    let variants = distinct(all.iter().map(|row| &row.variant));
    // The decoder that is listed last is drawn solid.
    let decoders: Vec<_> =
        distinct(rows.iter().filter_map(|row| named_decoder(row))).into_iter().rev().collect();
    let style = |variant: &String, decoder: &Option<String>| {
        let dash = decoders.iter().position(|&name| Some(name) == decoder.as_ref()).unwrap_or(0);
        Style {
            kind: variants.iter().position(|&name| name == variant).unwrap_or(0),
            dash,
            has_markers: dash == 0,
        }
    };
    let as_chosen = |style: Style| Style { dash: 1, has_markers: true, ..style };
    let panel = |features: &String| {
        let own: Vec<_> = rows.iter().filter(|row| row.features == *features).collect();
        let mut marks =
            Vec::from_iter(about.target.map(|target| (Mark::Level(100.0 * target), TARGET)));
        // Earlier variants lie on top.
        for (variant, decoder, selection) in
            distinct(own.iter().map(|row| (&row.variant, &row.decoder, &row.selection)))
                .into_iter()
                .rev()
        {
            let points = own.iter().filter(|row| {
                (&row.variant, &row.decoder, &row.selection) == (variant, decoder, selection)
            });
            let style = style(variant, decoder);
            marks.push((
                line(points.map(|&&row| (row.n_labels, row.clone()))),
                if selection == CHOSEN { as_chosen(style) } else { style },
            ));
        }
        let x = Axis::log("labels", rows.iter().map(|row| row.n_labels as f64));
        Panel {
            title: format!("{}, on {features}", about.dataset),
            x,
            y: accuracy_axis(rows),
            marks,
        }
    };
    let mut kinds = distinct(rows.iter().map(|row| &row.features));
    kinds.sort();
    let mut legend = Vec::new();
    for row in rows {
        // Each line is named in its own colour, so that no two entries look alike.
        let has_several =
            rows.iter().any(|other| other.variant == row.variant && other.decoder != row.decoder);
        let (decoder, style) = (
            named_decoder(row).filter(|_| has_several).map(String::as_str),
            style(&row.variant, &row.decoder),
        );
        let how = decoder.or((row.selection == CHOSEN).then_some("chosen labels"));
        let name = how.map_or(row.variant.clone(), |how| format!("{}, {how}", row.variant));
        if !legend.iter().any(|entry: &(String, Style)| entry.0 == name) {
            legend.push((name, if row.selection == CHOSEN { as_chosen(style) } else { style }));
        }
    }
    legend.extend(about.target.map(|target| (format!("{:.0}%", 100.0 * target), TARGET)));
    let width = if kinds.len() == 1 { 760.0 } else { 540.0 };
    Chart {
        panels: kinds.into_iter().map(panel).collect(),
        columns: 3,
        panel_size: (width, 500.0),
        legend,
    }
}

fn by_clusters(rows: &[&Summary]) -> Chart {
    let budgets = distinct(rows.iter().map(|row| row.n_labels));
    let panel = |key: (&String, &String, &Option<String>)| {
        let own: Vec<_> =
            rows.iter().filter(|row| (&row.variant, &row.features, &row.decoder) == key).collect();
        let budget_line = |(kind, &budget): (usize, &usize)| {
            let points = own.iter().filter(|row| row.n_labels == budget);
            (
                line(points.filter_map(|&&row| Some((row.n_clusters?, row.clone())))),
                Style::marked(kind),
            )
        };
        Panel {
            title: format!("{} on {}, {}", key.0, key.1, key.2.as_deref().unwrap_or_default()),
            x: Axis::log("clusters", rows.iter().filter_map(|row| Some(row.n_clusters? as f64))),
            y: accuracy_axis(rows),
            marks: budgets.iter().enumerate().map(budget_line).collect(),
        }
    };
    Chart {
        panels: distinct(rows.iter().map(|row| (&row.variant, &row.features, &row.decoder)))
            .into_iter()
            .map(panel)
            .collect(),
        columns: 3,
        panel_size: (400.0, 360.0),
        legend: budgets
            .iter()
            .enumerate()
            .map(|(kind, &budget)| (format!("{} labels", thousands(budget)), Style::marked(kind)))
            .collect(),
    }
}

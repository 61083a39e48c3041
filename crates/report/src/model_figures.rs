//! The figures that look into one trained model.

use fewlabel_tables::{About, ClassScore, Cluster, Coverage, Epoch, Latent, Picture, Tables, Vote};

use crate::axis::Axis;
use crate::canvas::{Drawing, Point};
use crate::chart::{Chart, Mark, Panel, Style};
use crate::sheet::{Beside, Sheet};
use crate::{Figure, distinct, thousands};

const BLUE: usize = 2;

/// The figures of each variant that has pictures, or whose training was monitored.
pub(crate) fn figures(tables: &Tables, about: &About) -> Vec<(String, Vec<Figure>)> {
    let variants = distinct(tables.training.iter().map(|row| &row.variant));
    let all =
        variants.into_iter().map(|variant| (variant.clone(), of_variant(tables, variant, about)));
    all.filter(|(_, figures)| !figures.is_empty()).collect()
}

fn of_variant(tables: &Tables, variant: &str, about: &About) -> Vec<Figure> {
    macro_rules! own {
        ($table:ident) => {
            tables.$table.iter().filter(|row| row.variant == variant).collect::<Vec<_>>()
        };
    }
    let mut figures = Vec::new();
    let mut add = |name: &str, caption: &str, drawing: Option<Box<dyn Drawing>>| {
        let path = format!("figures/{variant}-{name}");
        figures.extend(drawing.map(|drawing| Figure { path, caption: caption.into(), drawing }));
    };
    let pictures = own!(pictures);
    let sheet = |figure: &str, columns, image_width| {
        let strips: Vec<Picture> =
            pictures.iter().filter(|row| row.figure == figure).map(|&row| row.clone()).collect();
        (!strips.is_empty()).then_some(Sheet { strips, columns, image_width })
    };
    let labels = thousands(about.headline_labels);
    let (mut clusters, mut epochs, votes) = (own!(clusters), own!(training), own!(example));
    clusters.retain(|row| row.model_seed == 0 && !pictures.is_empty());
    let first_count = epochs.first().map(|row| row.n_clusters);
    epochs.retain(|row| row.model_seed == 0 && Some(row.n_clusters) == first_count);
    let is_monitored =
        epochs.iter().filter(|row| row.accuracy.is_some()).count() > 1 || about.jobs_done == 0;

    add(
        "generated",
        "The article's Figure 1: images generated from two clusters of each of a few classes. A caption has the cluster, its leading class and its purity.",
        boxed(sheet("generated", 2, 42.0)),
    );
    add(
        "example",
        &format!(
            "The article's Figure 2: an item that hard decoding gets wrong and soft decoding right, from {labels} labels. A ? is a cluster without a label."
        ),
        boxed(sheet("example", 1, 168.0).map(|sheet| Beside(example(&votes), sheet))),
    );
    add("members", "The most central members of every cluster.", boxed(sheet("members", 7, 28.0)));
    add("samples", "Images generated from every cluster.", boxed(sheet("samples", 7, 28.0)));
    add(
        "reconstructions",
        "Images, and what their latents decode to.",
        boxed(sheet("reconstructions", 1, 42.0)),
    );
    add(
        "clusters",
        "Each cluster's purity and weight, the purest first.",
        chart(&clusters, purity_and_weight),
    );
    add(
        "latents",
        "A sample of the latents, coloured by class. A name stands in the middle of its class.",
        chart(&own!(latents), latent_maps),
    );
    let classes = own!(classes);
    add(
        "gain",
        &format!("Soft minus hard accuracy for each class, from {labels} labels."),
        chart(&classes, gain_by_class),
    );
    add(
        "gain-causes",
        "That gain against its spread over draws, and against the doubt in the class's posteriors.",
        chart(&classes, gain_causes),
    );
    add(
        "coverage",
        "The chance that random labels reach every cluster.",
        chart(&own!(coverage), coverage),
    );
    add(
        "training",
        &format!(
            "Training. Accuracy is that of soft decoding from {labels} labels, over 5 draws; it does not steer the training."
        ),
        chart(&epochs, training).filter(|_| is_monitored || !pictures.is_empty()),
    );
    figures
}

fn boxed(drawing: Option<impl Drawing + 'static>) -> Option<Box<dyn Drawing>> {
    Some(Box::new(drawing?))
}

fn chart<Row>(rows: &[Row], make: fn(&[Row]) -> Chart) -> Option<Box<dyn Drawing>> {
    boxed((!rows.is_empty()).then(|| make(rows)))
}

fn plain_line(points: impl Iterator<Item = Point>) -> Mark {
    Mark::Line(points.map(|point| (point, None)).collect())
}

fn bars(title: &str, x: Axis, y_title: &str, heights: Vec<f64>) -> Panel {
    let y = Axis::linear(y_title, heights.iter().copied().chain([0.0]));
    let marks = vec![(Mark::Bars((0..).map(f64::from).zip(heights).collect()), Style::of(BLUE))];
    Panel { title: title.into(), x, y, marks }
}

fn example(votes: &[&Vote]) -> Chart {
    let panel = |(kind, title, x_title): (&str, &str, &str)| {
        let own: Vec<_> = votes.iter().filter(|vote| vote.kind == kind).collect();
        let name = |vote: &&&Vote| vote.label.clone().unwrap_or_else(|| "?".into());
        let heights = own.iter().map(|vote| 100.0 * vote.share).collect();
        bars(title, Axis::named(x_title, own.iter().map(name)), "share (%)", heights)
    };
    let panels = [
        ("cluster", "Most probable clusters", "the cluster's label"),
        ("hard", "Hard vote", "class"),
        ("soft", "Soft vote", "class"),
    ];
    let longest = votes
        .iter()
        .filter_map(|vote| vote.label.as_deref())
        .map(crate::canvas::text_width)
        .fold(30.0, f64::max);
    Chart {
        panels: panels.map(panel).into(),
        columns: 3,
        panel_size: (130.0 + 5.2 * longest, 280.0),
        legend: Vec::new(),
    }
}

fn purity_and_weight(clusters: &[&Cluster]) -> Chart {
    let mut clusters = clusters.to_vec();
    clusters.sort_by(|a, b| b.purity.unwrap_or(0.0).total_cmp(&a.purity.unwrap_or(0.0)));
    let x = Axis::linear("cluster, by rank of purity", [-0.5, clusters.len() as f64 - 0.5]);
    let panel = |title, y_title, value: fn(&Cluster) -> f64| {
        bars(title, x.clone(), y_title, clusters.iter().map(|row| 100.0 * value(row)).collect())
    };
    let panels = vec![
        panel("Purity", "leading class (%)", |row| row.purity.unwrap_or(0.0)),
        panel("Weight", "mean posterior (%)", |row| row.weight),
    ];
    Chart { panels, columns: 1, panel_size: (900.0, 260.0), legend: Vec::new() }
}

fn latent_maps(latents: &[&Latent]) -> Chart {
    let mut classes = distinct(latents.iter().map(|row| &row.class));
    classes.sort();
    let panel = |method: &str, place: fn(&Latent) -> (f32, f32)| {
        let place = |row: &&Latent| (f64::from(place(row).0), f64::from(place(row).1));
        let (mut marks, mut names) = (Vec::new(), Vec::new());
        for (kind, &class) in classes.iter().enumerate() {
            let points: Vec<Point> =
                latents.iter().filter(|row| row.class == *class).map(place).collect();
            // The medoid lies inside a cloud even when a class has several.
            let spread =
                |a: &Point| points.iter().map(|b| (a.0 - b.0).hypot(a.1 - b.1).sqrt()).sum::<f64>();
            let middle = points
                .iter()
                .map(|point| (spread(point), *point))
                .min_by(|a, b| a.0.total_cmp(&b.0));
            names.extend(middle.map(|(_, point)| (point, class.clone())));
            marks.push((Mark::Dots(points), Style::of(kind)));
        }
        marks.push((Mark::Names(names, false), Style::of(0)));
        Panel {
            title: method.into(),
            x: Axis::linear(&format!("{method} 1"), latents.iter().map(|row| place(row).0)),
            y: Axis::linear(&format!("{method} 2"), latents.iter().map(|row| place(row).1)),
            marks,
        }
    };
    let panels = vec![
        panel("PCA", |row| (row.pca_x, row.pca_y)),
        panel("t-SNE", |row| (row.tsne_x, row.tsne_y)),
    ];
    Chart { panels, columns: 2, panel_size: (540.0, 520.0), legend: Vec::new() }
}

fn gain_by_class(classes: &[&ClassScore]) -> Chart {
    let x = Axis::named("class", classes.iter().map(|row| row.class.clone()));
    let panel = bars(
        "Gain of soft decoding",
        x,
        "soft - hard (points)",
        classes.iter().map(|row| 100.0 * row.gain).collect(),
    );
    Chart { panels: vec![panel], columns: 1, panel_size: (900.0, 340.0), legend: Vec::new() }
}

fn gain_causes(classes: &[&ClassScore]) -> Chart {
    let panel = |title: &str, x_title: &str, value: fn(&ClassScore) -> f64| {
        let points: Vec<_> =
            classes.iter().map(|row| ((value(row), 100.0 * row.gain), row.class.clone())).collect();
        Panel {
            title: title.into(),
            x: Axis::linear(x_title, points.iter().map(|point| point.0.0)),
            y: Axis::linear("soft - hard (points)", points.iter().map(|point| point.0.1)),
            marks: vec![(Mark::Names(points, true), Style::of(0))],
        }
    };
    let panels = vec![
        panel("Spread", "deviation over draws (points)", |row| 100.0 * row.gain_deviation),
        panel("Entropy", "mean entropy (nats)", |row| row.entropy),
        panel("Margin", "mean lead of the top cluster", |row| row.margin),
    ];
    Chart { panels, columns: 3, panel_size: (390.0, 390.0), legend: Vec::new() }
}

fn coverage(curves: &[&Coverage]) -> Chart {
    let styles = [
        Style::of(BLUE),
        Style { dash: 1, ..Style::of(1) },
        Style::of(0),
        Style { dash: 3, ..Style::of(9) },
    ];
    let panel = |shares: &String| {
        let own: Vec<_> = curves.iter().filter(|row| row.shares == *shares).collect();
        let points = |value: fn(&Coverage) -> Option<f64>| {
            own.iter().filter_map(move |row| Some((row.n_labels as f64, 100.0 * value(row)?)))
        };
        let marks = [
            plain_line(points(|row| row.exact)),
            plain_line(points(|row| Some(row.bound))),
            Mark::Dots(points(|row| Some(row.simulated)).collect()),
            Mark::Level(95.0),
        ];
        Panel {
            title: format!("Clusters of {shares} shares"),
            x: Axis::log("random labels", own.iter().map(|row| row.n_labels as f64)),
            y: Axis::linear("chance to reach all (%)", [0.0, 100.0]),
            marks: marks.into_iter().zip(styles).collect(),
        }
    };
    let mut legend: Vec<_> = ["exact", "union bound", "simulated", "95%"]
        .map(String::from)
        .into_iter()
        .zip(styles)
        .collect();
    legend[2].1 = Style { dash: 2, ..Style::marked(0) };
    Chart {
        panels: distinct(curves.iter().map(|row| &row.shares)).into_iter().map(panel).collect(),
        columns: 2,
        panel_size: (480.0, 380.0),
        legend,
    }
}

fn training(epochs: &[&Epoch]) -> Chart {
    let panel = |title: &str, y_title: &str, value: fn(&Epoch) -> Option<f64>| {
        let points: Vec<Point> =
            epochs.iter().filter_map(|row| Some((row.epoch as f64, value(row)?))).collect();
        Panel {
            title: title.into(),
            x: Axis::linear("epoch", [0.0, epochs.len() as f64]),
            y: Axis::linear(y_title, points.iter().map(|point| point.1)),
            marks: vec![(plain_line(points.into_iter()), Style::of(BLUE))],
        }
    };
    let panels = vec![
        panel("Reconstruction", "nats an item", |row| Some(row.reconstruction)),
        panel("KL of the latent", "nats an item", |row| Some(row.latent_kl)),
        panel("Entropy of the posterior", "nats an item", |row| Some(row.entropy)),
        panel("Live clusters", "most probable for some item", |row| {
            Some(row.live_clusters? as f64)
        }),
        panel("Cluster usage", "effective clusters", |row| row.effective_clusters),
        panel("Accuracy", "accuracy (%)", |row| Some(100.0 * row.accuracy?)),
    ];
    Chart { panels, columns: 3, panel_size: (370.0, 310.0), legend: Vec::new() }
}

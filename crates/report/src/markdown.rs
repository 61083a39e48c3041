//! The written report.

use fewlabel_tables::{About, Confusion, Tables};

use crate::page_file::SIGNATURE;
use crate::{Figure, Grid, distinct, grids, thousands};

pub(crate) fn report(
    tables: &Tables,
    about: &About,
    charts: &[Figure],
    models: &[(String, Vec<Figure>)],
) -> String {
    let mut blocks = vec![
        format!("# {}", plain(&about.experiment)),
        plain(&about.description),
        format!(
            "fewlabel {} {SIGNATURE}. Data: {}, {} items. Processor: {}.",
            about.version,
            plain(&about.dataset),
            thousands(about.n_items),
            plain(&about.processor)
        ),
    ];
    if about.jobs_done < about.jobs {
        blocks.push(format!(
            "**This run is not finished: {} of {} jobs are done.**",
            about.jobs_done, about.jobs
        ));
    }
    blocks.extend(charts.iter().map(figure));
    if !tables.claims.is_empty() {
        blocks.push("## The article's claims".into());
    }
    for subject in distinct(tables.claims.iter().map(|row| &row.subject)) {
        let claims = tables.claims.iter().filter(|row| row.subject == *subject);
        let rows = claims.map(|row| {
            vec![format!("{}. {}", row.number, row.claim), row.finding.clone(), row.verdict.clone()]
        });
        let header = ["claim", "measured", "verdict"].map(String::from).into();
        blocks.push(table(&Grid {
            title: subject.clone(),
            header,
            rows: rows.collect(),
            text_columns: 3,
        }));
    }
    if !tables.summary.is_empty() {
        blocks.push("## Tables".into());
    }
    blocks.extend(grids(tables, about).iter().map(table));
    blocks.extend(confusions(&tables.confusions));
    for (variant, figures) in models {
        blocks.push(format!("## Inside the model `{variant}`"));
        blocks.extend(figures.iter().map(figure));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// Where the image of the example at `place` is written.
pub(crate) fn example_path(place: usize, example: &Confusion) -> Option<String> {
    Some(format!(
        "figures/confused-{place}.{}",
        image::guess_format(&example.image).ok()?.extensions_str()[0]
    ))
}

fn confusions(rows: &[Confusion]) -> Vec<String> {
    let (mut blocks, numbered) = (Vec::new(), Vec::from_iter(rows.iter().enumerate()));
    for own in numbered.chunk_by(|a, b| a.1.variant == b.1.variant) {
        blocks.push(format!(
            "## What `{}` confuses most, from {} random labels",
            own[0].1.variant, own[0].1.n_labels
        ));
        for examples in
            own.chunk_by(|a, b| (&a.1.class, &a.1.predicted) == (&b.1.class, &b.1.predicted))
        {
            let Confusion { class, predicted, share, .. } = examples[0].1;
            blocks.push(format!(
                "**{} is taken for {}** in {:.0}% of its items:",
                plain(class),
                plain(predicted),
                100.0 * share
            ));
            let shown = |&(place, example): &(usize, &Confusion)| match example_path(place, example)
            {
                Some(path) => format!("![{}]({path})\n", plain(&example.item)),
                None => format!("- Item {}: {}\n", plain(&example.item), plain(&example.text)),
            };
            blocks.push(String::from_iter(examples.iter().map(shown)).trim_end().into());
        }
    }
    blocks
}

/// Keeps text from being read as markup.
fn plain(text: &str) -> String {
    let escape =
        |letter: char| "\\`*_[]<>|#&".contains(letter).then_some('\\').into_iter().chain([letter]);
    text.replace('\n', " ").chars().flat_map(escape).collect()
}

fn figure(figure: &Figure) -> String {
    format!("{}\n\n![{path}]({path}.png)", plain(&figure.caption), path = figure.path)
}

fn table(grid: &Grid) -> String {
    let line = |cells: &Vec<String>| {
        format!("| {} |", Vec::from_iter(cells.iter().map(|cell| plain(cell))).join(" | "))
    };
    let rule: String = (0..grid.header.len())
        .map(|column| if column < grid.text_columns { "---|" } else { "--:|" })
        .collect();
    let lines =
        [line(&grid.header), format!("|{rule}")].into_iter().chain(grid.rows.iter().map(line));
    format!("**{}.**\n\n{}", plain(&grid.title), Vec::from_iter(lines).join("\n"))
}

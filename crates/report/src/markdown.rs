//! The written report.

use fewlabel_tables::{About, Tables};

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
            "fewlabel {} {SIGNATURE}. Data: {}, {} images. Processor: {}.",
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
    blocks.extend(grids(tables).iter().map(table));
    for (variant, figures) in models {
        blocks.push(format!("## Inside the model `{variant}`"));
        blocks.extend(figures.iter().map(figure));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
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

//! `fewlabel show`: summary tables in the terminal.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use comfy_table::{CellAlignment, Table, presets};
use fewlabel_tables::{About, Tables, read_about};

pub fn run(folder: &Path) -> Result<String> {
    let named = Path::new("results").join(folder);
    let folder = if !folder.exists() && named.exists() { &named } else { folder };
    let read = read_about(folder).and_then(|about| Ok((Tables::read(folder)?, about)));
    let (tables, about) =
        read.map_err(|error| anyhow!("{error:#}\n`fewlabel reproduce` writes the tables anew"))?;
    let about = about.with_context(|| {
        format!("{} has no runs.parquet; `fewlabel reproduce` makes one", folder.display())
    })?;
    Ok(summary(&tables, &about))
}

pub fn summary(tables: &Tables, about: &About) -> String {
    let mut text = format!(
        "{}: {} of {} jobs done, on {}\n",
        about.experiment, about.jobs_done, about.jobs, about.dataset
    );
    for grid in fewlabel_report::grids(tables, about) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(grid.header).add_rows(grid.rows);
        for (place, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            column.set_cell_alignment(if place < grid.text_columns {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        text += &format!("\n{}:\n{}\n", grid.title, table.trim_fmt());
    }
    for claims in tables.claims.chunk_by(|a, b| a.subject == b.subject) {
        text += &format!("\nThe article's claims. {}:\n", claims[0].subject);
        text.extend(claims.iter().map(|row| {
            format!("{}. {}\n   {}: {}\n", row.number, row.claim, row.verdict, row.finding)
        }));
    }
    if let Some(last) = tables.training.last().filter(|_| tables.runs.is_empty()) {
        let figures = last
            .accuracy
            .zip(last.live_clusters)
            .map(|(accuracy, live)| format!(": {:.1}%, {live} live clusters", 100.0 * accuracy));
        text += &format!(
            "{} is at epoch {}{}\n",
            last.variant,
            last.epoch,
            figures.unwrap_or_default()
        );
    }
    text
}

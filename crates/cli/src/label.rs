//! `fewlabel label`: serves the labelling page until it is stopped.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fewlabel_labeller::Labeller;
use fewlabel_pipeline::{OnChange, Progress, Project, ProjectFolder, ReadOptions};

use crate::hints::quoted;
use crate::inputs::Inputs;
use crate::labelled::Labelled;
use crate::progress::Terminal;
use crate::sets::Sets;

#[derive(clap::Args)]
#[command(mut_arg("project", |project| project.value_name("PROJECT|INPUT").help("A folder that `fit` made, or an input, which is fitted into INPUT.fewlabel")))]
pub struct Arguments {
    /// The port on 127.0.0.1 [default: the last one of this project, or a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    labelled: Labelled,
    #[command(flatten)]
    sets: Sets,
}

/// The project beside `input`, with all that the input has now.
fn project_for(input: &Path, sets: &Sets) -> Result<PathBuf> {
    let (terminal, inputs) = (Terminal::default(), Inputs::parse(&[input.into()], &[])?);
    let named = if input.file_name().is_some() {
        input.components().collect()
    } else {
        fewlabel_files::behind_links(input)
    };
    let (folder, options) =
        (ProjectFolder(named.with_added_extension("fewlabel")), inputs.fit_options());
    let old = Project::file_in(&folder.0).exists().then(|| folder.open()).transpose()?;
    if old.is_some() && input.is_dir() {
        folder.add(&[input], &ReadOptions::default(), &options, &terminal)?;
    } else {
        let items = sets.items(&inputs, &terminal)?;
        if old
            .is_none_or(|old| !old.corpus().register.fingerprints.starts_with(&items.fingerprints))
        {
            let context = || {
                format!(
                    "`fewlabel fit {} -o {}` has the options for this",
                    quoted(input),
                    quoted(&folder.0)
                )
            };
            folder.fit(items, &options, OnChange::Refuse, &terminal).with_context(context)?;
        }
    }
    terminal.say(&format!("the project is {}", folder.0.display()));
    Ok(folder.0)
}

pub fn run(mut arguments: Arguments) -> Result<String> {
    anyhow::ensure!(
        arguments.labelled.encoding.encoding.is_none(),
        "the page needs its labels in UTF-8; `fewlabel suggest --encoding` rewrites them so"
    );
    if !Project::file_in(&arguments.labelled.project).exists() {
        arguments.labelled.project =
            rayon::scope(|_| project_for(&arguments.labelled.project, &arguments.sets))?;
    }
    let (folder, labels) = (&arguments.labelled.project, arguments.labelled.path());
    arguments.labelled.labels(&Project::open(folder)?, true)?;
    let labeller = Labeller::bind(folder, &labels, arguments.port)?;
    // A closed pipe, as after `| head -1`, must not stop the page.
    writeln!(
        std::io::stdout(),
        "{}\nEvery answer is saved in {}. Stop with Ctrl-C.",
        labeller.address(),
        labels.display()
    )
    .ok();
    if !arguments.no_open {
        // Without a browser, the printed address still serves.
        open::that_detached(labeller.address()).ok();
    }
    // If the thread that refits died, the others would wait for it forever.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !fewlabel_files::expects_panics() {
            report(panic);
            std::process::exit(1)
        }
    }));
    labeller.serve();
    Ok(String::new())
}

//! `fewlabel label`: serves the labelling page until it is stopped.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use fewlabel_labeller::Labeller;
use fewlabel_pipeline::Project;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `fit` made
    project: PathBuf,
    /// The labels file to read and add to [default: PROJECT/labels.csv]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let project = Project::open(&arguments.project)?;
    let labels =
        arguments.labels.clone().unwrap_or_else(|| arguments.project.join(Project::LABELS_FILE));
    let labeller = Labeller::bind(&project, &labels, arguments.port.unwrap_or(0))?;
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
    // If one of its two threads died, the other would wait for it forever.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(1)
    }));
    labeller.serve()
}

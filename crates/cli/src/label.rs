//! `fewlabel label`: serves the labelling page until it is stopped.

use std::io::Write;

use anyhow::Result;
use fewlabel_labeller::Labeller;
use fewlabel_pipeline::Project;

use crate::labelled::Labelled;

#[derive(clap::Args)]
pub struct Arguments {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    labelled: Labelled,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let (folder, labels) = (&arguments.labelled.project, arguments.labelled.path());
    anyhow::ensure!(
        arguments.labelled.encoding.encoding.is_none(),
        "the page needs its labels in UTF-8; `fewlabel suggest --encoding` rewrites them so"
    );
    arguments.labelled.labels(&Project::open(folder)?, true)?;
    let labeller = Labeller::bind(folder, &labels, arguments.port.unwrap_or(0))?;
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
    labeller.serve().map(|()| String::new())
}

//! The command line: arguments, threads and exit codes.

mod baselines;
mod fit;
mod label;
mod predict;
mod progress;
mod reproduce;
mod show;
mod slurm;
mod suggest;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// It takes memory in huge pages, which spares large arrays most of their page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Turns unlabelled data and a handful of labels into a classifier.
#[derive(Parser)]
#[command(name = "fewlabel", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, display_order = 100, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Find the clusters of your items, without labels, and save them as a project
    Fit(fit::Arguments),
    /// Write the items that are most worth a label, as a CSV file to fill in
    Suggest(suggest::Arguments),
    /// Label all items of a project, or new ones, from a few labels
    Predict(predict::Arguments),
    /// Label the items of a project in the browser
    Label(label::Arguments),
    /// Run an experiment, and write its tables, charts and report. A rerun skips what is done
    Reproduce(reproduce::Arguments),
    /// Print the summary tables of an experiment's results
    Show {
        /// A results folder, or the name of one in results/
        #[arg(default_value = "results/emnist-letters")]
        dir: PathBuf,
    },
}

fn run(Arguments { command, threads }: Arguments) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0).into()).build_global()?;
    // From inside the pool, handing out work costs no sleep and wake-up.
    let text = match command {
        Command::Fit(arguments) => rayon::scope(|_| fit::run(arguments)),
        Command::Reproduce(arguments) => rayon::scope(|_| reproduce::run(&arguments, threads)),
        Command::Suggest(arguments) => rayon::scope(|_| suggest::run(&arguments)),
        Command::Predict(arguments) => rayon::scope(|_| predict::run(&arguments)),
        // It waits most of the time, so it must not hold a thread of the pool.
        Command::Label(arguments) => label::run(&arguments),
        Command::Show { dir } => show::run(&dir),
    }?;
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // There is nowhere left to report a failure to write this.
            writeln!(std::io::stderr(), "error: {}", format!("{error:#}").trim_end()).ok();
            ExitCode::FAILURE
        }
    }
}

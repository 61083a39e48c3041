//! The command line: arguments, threads and exit codes. The Python package runs it too.

mod add;
mod baselines;
mod embed;
mod evaluate;
mod export;
mod fit;
mod hints;
mod inputs;
mod label;
mod labelled;
mod predict;
mod progress;
mod reproduce;
mod sets;
mod show;
mod slurm;
mod suggest;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use fewlabel_pipeline::Error;

pub use inputs::Inputs;
pub use sets::Sets;

/// Turns unlabelled data and a handful of labels into a labelled data set.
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
    /// Write the items that are most worth a label, as a file to fill in
    Suggest(suggest::Arguments),
    /// Label all items of a project, or new ones, from a few labels
    Predict(predict::Arguments),
    /// Label items in the browser: those of a project, or of an input that is fitted first
    Label(label::Arguments),
    /// Write the labelled data set: your own table with the predictions, or a folder for each class
    Export(export::Arguments),
    /// Take more items into a project. Its labels stay valid
    Add(add::Arguments),
    /// Write the vectors of photographs, texts or other items
    Embed(embed::Arguments),
    /// Find how many labels your labelled data would need, and whether a baseline does as well
    Evaluate(evaluate::Arguments),
    /// Run an experiment, and write its tables, charts and report. A rerun skips what is done
    Reproduce(reproduce::Arguments),
    /// Print the summary tables of an experiment's results
    Show {
        /// A results folder, or the name of one in results/
        #[arg(default_value = "results/emnist-letters")]
        dir: PathBuf,
    },
    /// Print a script that completes these commands in your shell
    #[command(
        after_help = "For bash, put this into ~/.bashrc:\n  source <(fewlabel completions bash)"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    EncodeTask(slurm::encoding::Arguments),
}

fn run(Arguments { command, threads }: Arguments, program: Vec<OsString>) -> Result<()> {
    let launch = &slurm::Launch { program, threads };
    rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0).into()).build_global()?;
    // From inside the pool, handing out work costs no sleep and wake-up.
    let text = match command {
        Command::Fit(arguments) => rayon::scope(|_| fit::run(arguments, launch)),
        Command::Reproduce(arguments) => rayon::scope(|_| reproduce::run(&arguments, launch)),
        Command::Suggest(arguments) => rayon::scope(|_| suggest::run(arguments)),
        Command::Export(arguments) => rayon::scope(|_| export::run(arguments)),
        Command::Add(arguments) => rayon::scope(|_| add::run(arguments, launch)),
        Command::Evaluate(arguments) => rayon::scope(|_| evaluate::run(arguments)),
        Command::Embed(arguments) => rayon::scope(|_| embed::run(arguments, launch)),
        Command::Predict(arguments) => rayon::scope(|_| predict::run(&arguments)),
        // It waits most of the time, so it must not hold a thread of the pool.
        Command::Label(arguments) => label::run(arguments),
        Command::Show { dir } => show::run(&dir),
        Command::Completions { shell } => completions(shell),
        Command::EncodeTask(arguments) => rayon::scope(|_| slurm::encoding::run(arguments)),
    }?;
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "fewlabel", &mut script);
    Ok(String::from_utf8(script)?)
}

fn parse(words: impl Iterator<Item = OsString>) -> Arguments {
    let mut command = Arguments::command();
    let matches = command
        .try_get_matches_from_mut(["fewlabel".into()].into_iter().chain(words))
        .unwrap_or_else(|error| error.exit());
    matches
        .subcommand_name()
        .and_then(|name| command.find_subcommand(name))
        .map(hints::learn_flags);
    let mut arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let (Command::Evaluate(evaluate), Some((_, matches))) =
        (&mut arguments.command, matches.subcommand())
    {
        evaluate.flags = inputs::Inputs::flags(matches);
    }
    arguments
}

/// Runs the command that `words` spell, once in a process, and gives its exit code. `program` starts
/// another such process.
pub fn run_command(program: Vec<OsString>, words: impl Iterator<Item = OsString>) -> u8 {
    fewlabel_files::silence_expected_panics();
    match run(parse(words), program) {
        Ok(()) => 0,
        Err(error) => {
            let (message, hint) = match Error::from(error) {
                Error::Unsettled { message, setting } => (message, hints::hint(setting)),
                other => (other.to_string(), None),
            };
            // There is nowhere left to report a failure to write this.
            writeln!(
                std::io::stderr(),
                "error: {message}{}",
                hint.map(|hint| format!("\n{hint}.")).unwrap_or_default()
            )
            .ok();
            1
        }
    }
}

//! The library names settings. Here they become flags, where the running command has them.

use std::path::Path;
use std::sync::OnceLock;

use fewlabel_pipeline::Setting;

static FLAGS: OnceLock<Vec<String>> = OnceLock::new();

pub fn learn_flags(command: &clap::Command) {
    FLAGS.get_or_init(|| {
        command.get_arguments().filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect()
    });
}

pub fn hint(setting: Setting) -> Option<&'static str> {
    let hint = match setting {
        Setting::Array => "--array NAME picks one",
        Setting::ChangedItems => {
            "--replace takes them for other items: labels follow their content, and are set aside where that is gone.\n\
             --same-items takes them for the same items, corrected: each label stays with its name"
        }
        Setting::ColumnKind => "--column NAME=KIND says what it holds",
        Setting::Decimal => "--decimal point|comma says how numbers are written",
        Setting::Embeddings => "--embeddings FILE gives vectors that were made elsewhere",
        Setting::Encoder => "--encoder NAME|DIR gives the model",
        Setting::Encoding => "--encoding NAME reads another encoding, such as windows-1252",
        Setting::Features => "--features KIND overrules that",
        Setting::IgnoreColumn => "--ignore-column NAME leaves it out",
        Setting::KeepColumn => "--keep-column NAME uses it",
        Setting::LabelColumn => "--label-column NAME takes labels from a column",
        Setting::Sheet => "--sheet NAME picks one",
        Setting::Source => "--from PATH says where the input lies now",
        Setting::TextColumn => "--text-column NAME uses it",
        Setting::Transpose => "--transpose or --transpose=no says how they are stored",
    };
    FLAGS.get()?.iter().any(|flag| hint.split(' ').next() == Some(flag)).then_some(hint)
}

/// As one word of a command that the user may paste.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    match text.chars().all(|letter| letter.is_alphanumeric() || "-_./".contains(letter)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

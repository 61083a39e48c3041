//! What the library tells its caller: errors, notes and progress. Nothing here names a flag. A
//! message points to a [`Setting`], which each interface spells in its own way.

mod error;
mod progress;

pub use error::{Error, Result};
pub use progress::{Progress, Silent, Task};

/// Something that the caller can set, and that would settle what a message is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Array,
    ChangedItems,
    ColumnKind,
    Decimal,
    Embeddings,
    Encoder,
    Encoding,
    Features,
    IgnoreColumn,
    KeepColumn,
    LabelColumn,
    Sheet,
    Source,
    TextColumn,
    Transpose,
}

/// What was left out or assumed.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub text: String,
    /// What overrules it.
    pub setting: Option<Setting>,
}

impl Setting {
    pub fn note(self, text: impl Into<String>) -> Note {
        Note { text: text.into(), setting: Some(self) }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::Unsettled { message: message.into(), setting: self }
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self { text, setting: None }
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// `1 item`, or `3 items`.
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun.ends_with('s')) {
        (1, _) => format!("1 {noun}"),
        (_, true) => format!("{count} {noun}es"),
        (_, false) => format!("{count} {noun}s"),
    }
}

/// The first dozen names in backticks, and the number of the others.
pub fn listed<Name: AsRef<str>>(names: impl IntoIterator<Item = Name>) -> String {
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(12).map(|name| format!("`{}`", name.as_ref())));
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

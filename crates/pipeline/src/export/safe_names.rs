//! Any text as the name of a file, on every system.

use std::collections::{HashMap, HashSet};

/// Of 255, leaving room for a number and an ending.
const MAX_BYTES: usize = 200;
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

/// The names in one folder. Windows and macOS take two that differ in case for one.
#[derive(Default)]
pub(super) struct SafeNames {
    taken: HashSet<String>,
    /// For each wish, the last number that it got.
    numbers: HashMap<String, usize>,
}

impl SafeNames {
    /// `ending` has its dot, or is empty.
    pub fn claim(&mut self, stem: &str, ending: &str) -> String {
        let (stem, key) = (escaped(stem), |name: &str| {
            fewlabel_items::composed(name).to_uppercase().to_lowercase()
        });
        let number = self.numbers.entry(key(&format!("{stem}{ending}"))).or_default();
        loop {
            *number += 1;
            let name = if *number == 1 {
                format!("{stem}{ending}")
            } else {
                format!("{stem} ({number}){ending}")
            };
            if self.taken.insert(key(&name)) {
                return name;
            }
        }
    }
}

/// What some system forbids or hides is written as in an address, such as `%2F`.
fn escaped(text: &str) -> String {
    let first = text.split('.').next().unwrap_or(text).trim_end().to_lowercase();
    let is_port = ["com", "lpt"].iter().any(|port| {
        first
            .strip_prefix(port)
            .is_some_and(|rest| rest.chars().count() == 1 && rest.starts_with(char::is_numeric))
    });
    let is_device = is_port || DEVICES.contains(&first.as_str());
    let mut name = String::new();
    for (place, letter) in text.char_indices() {
        let is_at_an_end =
            place == 0 || place + letter.len_utf8() == text.len() || name.len() + 4 >= MAX_BYTES;
        if letter.is_control()
            || "/\\:*?\"<>|".contains(letter)
            || is_at_an_end && ". ".contains(letter)
            || place == 0 && is_device
        {
            name.extend(letter.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            name.push(letter);
        }
        if name.len() >= MAX_BYTES {
            break;
        }
    }
    if name.is_empty() { "_".into() } else { name }
}

#[test]
fn no_name_leaves_its_folder_names_a_device_or_meets_another() {
    let mut names = SafeNames::default();
    let long = "é".repeat(300);
    let found = ["../x", "a/b", "CON", "com1.x", "Cat", "cat", "cat (2)", "end.", "50%", &long]
        .map(|label| names.claim(label, ""));
    assert_eq!(
        found[..9],
        [
            "%2E.%2Fx",
            "a%2Fb",
            "%43ON",
            "%63om1.x",
            "Cat",
            "cat (2)",
            "cat (2) (2)",
            "end%2E",
            "50%"
        ]
    );
    assert_eq!(found[9].len(), MAX_BYTES);
}

//! Which columns of a table are features, and which have the items' names and labels. An id, an
//! index or a label never becomes a feature without a note.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use fewlabel_messages::{Note, Setting, listed};
use rayon::prelude::*;

use super::plan::{Column, Feature, Kind, Plan, Role};
use super::profile::{Guess, Profile, words};
use super::{Notation, TableFile};
use crate::{EMBEDDING_WIDTH, Form, ReadOptions};

pub(crate) const ID_NAMES: [&str; 8] =
    ["item", "id", "uuid", "key", "path", "file", "filename", "name"];
const INDEX_NAMES: [&str; 6] = ["", "index", "idx", "row", "unnamed: 0", "__index_level_0__"];
const LABEL_WORDS: [&str; 8] =
    ["label", "labels", "class", "target", "category", "species", "diagnosis", "outcome"];
const NOTE_WORDS: [&str; 4] = ["note", "notes", "remark", "remarks"];
/// What `export` and `suggest` add to a table.
const OUR_NAMES: [&str; 4] = ["confidence", "given", "fingerprint", "predicted_label"];
/// In a wider table, columns of whole numbers are counts or pixels, not codes or labels.
const NARROW: usize = 64;

struct Chooser<'a> {
    file: &'a dyn TableFile,
    options: &'a ReadOptions,
    places: HashMap<&'a str, usize>,
    plan: Plan,
}

/// A column that may be a feature.
struct Candidate {
    place: usize,
    role: Role,
    /// The caller asked for it.
    is_told: bool,
    profile: Profile,
}

pub(super) fn choose(file: &dyn TableFile, options: &ReadOptions) -> Result<Plan> {
    let mut places = HashMap::new();
    for (place, Column { name, .. }) in file.columns().iter().enumerate().rev() {
        let twin = places.insert(name.as_str(), place);
        ensure!(twin.is_none() || name.is_empty(), "two columns are called `{name}`");
    }
    let mut chooser = Chooser { file, options, places, plan: Plan::default() };
    match options.like.as_ref().filter(|like| !like.columns.is_empty()) {
        Some(like) => {
            let feature = |feature: &Feature| {
                let place = chooser.find(&feature.name)?;
                // Older projects do not say which of their columns were lists.
                let role = if file.columns()[place].kind == Kind::List {
                    Role::List
                } else {
                    feature.role
                };
                Ok((place, Feature { role, ..feature.clone() }))
            };
            let optional = |name: &Option<String>| chooser.find(name.as_ref()?).ok();
            let label = optional(&options.columns.label).or(optional(&like.label_column));
            let features = like.columns.iter().map(feature).collect::<Result<_>>()?;
            Ok(Plan {
                form: like.form,
                features,
                id: optional(&options.columns.id).or(optional(&like.id_column)),
                label,
                notes: Vec::new(),
            })
        }
        None => chooser.choose_anew().map(|()| chooser.plan),
    }
}

impl Chooser<'_> {
    fn name(&self, place: usize) -> &str {
        &self.file.columns()[place].name
    }

    fn find(&self, name: &str) -> Result<usize> {
        let (columns, small) = (self.file.columns(), name.trim().to_lowercase());
        let loosely = || columns.iter().position(|column| column.name.to_lowercase() == small);
        self.places.get(name).copied().or_else(loosely).with_context(|| {
            format!(
                "it has no column `{name}`, only {}",
                listed(columns.iter().map(|column| &column.name))
            )
        })
    }

    fn choose_anew(&mut self) -> Result<()> {
        let told = &self.options.columns;
        let all = |names: &[String]| {
            names.iter().map(|name| self.find(name)).collect::<Result<HashSet<_>>>()
        };
        let (ignored, kept) = (all(&told.ignored)?, all(&told.kept)?);
        let roles = told.roles.iter().map(|(name, role)| Ok((self.find(name)?, *role)));
        let roles = roles.collect::<Result<HashMap<_, _>>>()?;
        let [id, label] = [&told.id, &told.label]
            .map(|name| name.as_ref().map(|name| self.find(name)).transpose());
        let (id, label) = (id?, label?);
        let is_told = |place: &usize| kept.contains(place) || roles.contains_key(place);
        if let Some(place) = label.filter(is_told) {
            bail!("the column `{}` cannot hold both the labels and a feature", self.name(place));
        }
        let by_name = |name: &str| {
            let is_free = |place: &usize| {
                !ignored.contains(place) && !is_told(place) && ![id, label].contains(&Some(*place))
            };
            self.find(name)
                .ok()
                .filter(|place| is_free(place) && self.file.columns()[*place].kind != Kind::List)
        };
        let named =
            || ID_NAMES.into_iter().filter_map(by_name).find(|&place| self.may_name_items(place));
        (self.plan.id, self.plan.label) = (id.or_else(named), label.or_else(|| by_name("label")));

        let is_open = |place: &usize| {
            !ignored.contains(place)
                && self.plan.label != Some(*place)
                && (self.plan.id != Some(*place) || is_told(place))
        };
        let open = Vec::from_iter((0..self.file.columns().len()).filter(is_open));
        let profile = |(index, &place): (usize, &usize)| {
            self.profile(place, open.len() <= NARROW || index == 0 || index + 1 == open.len())
        };
        let profiles: Vec<Profile> = open.par_iter().enumerate().map(profile).collect();
        let (mut candidates, mut spare) = (Vec::new(), Vec::new());
        for (place, profile) in open.into_iter().zip(profiles) {
            let role = roles.get(&place).copied().unwrap_or(match profile.guess {
                Guess::Role(role) => role,
                Guess::Identifiers => Role::Category,
                Guess::UnclearDates => Role::Date(None),
                Guess::FewWhole(_) | Guess::Counter | Guess::Empty => Role::Number,
            });
            let candidate = Candidate { place, role, is_told: is_told(&place), profile };
            match self.objection(&candidate).filter(|_| !candidate.is_told) {
                None => candidates.push(candidate),
                Some(objection) => spare.push((candidate, objection)),
            }
        }
        let wants_text = self.options.wanted_form() == Some(Form::Texts);
        if candidates.is_empty() && self.options.wanted_form().is_none()
            || wants_text && candidates.iter().all(|column| column.role != Role::Text)
        {
            let last_resort = self.short_texts(&mut candidates, &mut spare);
            candidates.extend(last_resort);
        }
        spare
            .into_iter()
            .for_each(|(column, (reason, setting))| self.leave_out(column.place, reason, setting));
        self.plan.form = self.options.wanted_form().unwrap_or_else(|| self.form_for(&candidates));
        self.take(candidates)
    }

    /// A repeating word is a category. A repeating number is a fault, which is named later.
    fn may_name_items(&self, place: usize) -> bool {
        let sample = self.file.sample(place);
        self.file.columns()[place].kind == Kind::Number
            || 10 * HashSet::<&String>::from_iter(&sample).len() > 9 * sample.len()
    }

    fn profile(&self, place: usize, looks_closely: bool) -> Profile {
        let plain = |guess| Profile { guess, gaps: 0.0, letters: 0, unit: String::new() };
        match self.file.columns()[place].kind {
            Kind::List => plain(Guess::Role(Role::List)),
            Kind::Opaque => plain(Guess::Empty),
            Kind::Number if !looks_closely => plain(Guess::Role(Role::Number)),
            _ => {
                let notation = self.file.notation().map_or(Notation::Point, |found| found.1);
                Profile::of(self.name(place), &self.file.sample(place), notation)
            }
        }
    }

    /// Why a column is no feature unless it is asked for.
    fn objection(
        &self,
        Candidate { place, role, profile, .. }: &Candidate,
    ) -> Option<(&'static str, Option<Setting>)> {
        let (name, words) = (self.name(*place).to_lowercase(), words(self.name(*place)));
        let ends_in =
            |ends: &[&str]| words.last().is_some_and(|word| ends.contains(&word.as_str()));
        let is_exported =
            ["predicted_label", "fingerprint"].iter().any(|name| self.places.contains_key(name));
        let reason = match profile.guess {
            _ if self.file.columns()[*place].kind == Kind::Opaque => {
                return Some(("holds neither numbers nor text", None));
            }
            _ if INDEX_NAMES.contains(&name.as_str()) => "looks like an index",
            _ if ends_in(&["id", "ids"]) => "looks like an id",
            _ if ends_in(&LABEL_WORDS)
                || words
                    .first()
                    .is_some_and(|word| ["label", "class"].contains(&word.as_str()))
                    && *role != Role::Number =>
            {
                "looks like a label"
            }
            _ if is_exported && OUR_NAMES.contains(&name.as_str()) => "fewlabel wrote",
            Guess::FewWhole(_) if name == "y" => "looks like a label",
            Guess::Empty => return Some(("is empty", None)),
            Guess::Counter => "counts the rows",
            Guess::UnclearDates => {
                return Some((
                    "has dates whose day or month may come first",
                    Some(Setting::ColumnKind),
                ));
            }
            Guess::Identifiers => {
                return Some(("has values that seldom repeat", Some(Setting::ColumnKind)));
            }
            _ if matches!(role, Role::Text | Role::Category) && ends_in(&NOTE_WORDS) => {
                "looks like a note"
            }
            _ if *role == Role::Text && profile.gaps > 0.5 => "looks like a note",
            _ => return None,
        };
        Some((reason, Some(Setting::KeepColumn)))
    }

    /// Where there is no other text, the longest notes, titles or names will do.
    fn short_texts<T>(
        &self,
        candidates: &mut Vec<Candidate>,
        spare: &mut Vec<(Candidate, T)>,
    ) -> Option<Candidate> {
        let is_text = |column: &Candidate| {
            let words = words(self.name(column.place));
            self.file.columns()[column.place].kind == Kind::Other
                && matches!(column.role, Role::Text | Role::Category)
                && !words.iter().any(|word| word == "id" || LABEL_WORDS.contains(&word.as_str()))
        };
        let names = self.plan.id.filter(|&place| {
            ["item", "name"].iter().any(|name| self.name(place).eq_ignore_ascii_case(name))
        });
        let names = names.map(|place| Candidate {
            place,
            role: Role::Text,
            is_told: false,
            profile: self.profile(place, true),
        });
        let all = candidates.iter().chain(spare.iter().map(|entry| &entry.0)).chain(&names);
        let place =
            all.filter(|column| is_text(column)).max_by_key(|column| column.profile.letters)?.place;
        candidates.retain(|column| column.place != place);
        spare.retain(|entry| entry.0.place != place);
        Some(Candidate {
            place,
            role: Role::Text,
            is_told: false,
            profile: self.profile(place, true),
        })
    }

    fn form_for(&self, candidates: &[Candidate]) -> Form {
        let of_role = |role: Role| candidates.iter().filter(move |column| column.role == role);
        let numbers = of_role(Role::Number).count();
        let is_numbered = |column: &&Candidate| {
            self.name(column.place).ends_with(|letter: char| letter.is_ascii_digit())
        };
        let has_gaps = |column: &Candidate| {
            self.file.sample(column.place).iter().any(|cell| super::plan::is_gap(cell))
        };
        let is_mixed = candidates.iter().any(|column| {
            column.is_told && !column.role.gives_numbers() && column.role != Role::Text
        });
        if of_role(Role::List).next().is_some() {
            Form::Vectors
        } else if is_mixed {
            Form::Table
        } else if numbers == 0 && of_role(Role::Text).next().is_some() {
            Form::Texts
        } else if of_role(Role::Number).filter(is_numbered).count() >= EMBEDDING_WIDTH
            || numbers >= EMBEDDING_WIDTH
                && numbers == candidates.len()
                && !candidates.iter().any(has_gaps)
        {
            Form::Vectors
        } else {
            Form::Table
        }
    }

    /// Those of `candidates` that suit the form become the features.
    fn take(&mut self, candidates: Vec<Candidate>) -> Result<()> {
        let has_list = candidates.iter().any(|column| column.role == Role::List);
        let texts = || candidates.iter().filter(|column| column.role == Role::Text);
        let longest = texts()
            .max_by_key(|column| (column.is_told, column.profile.letters))
            .map(|column| column.place);
        for Candidate { place, role, is_told, profile } in candidates {
            let objection = match (self.plan.form, role) {
                (Form::Photos, _) => {
                    bail!("a table cannot hold photographs; they come from a folder or an array")
                }
                (Form::Texts, Role::Text) if is_told || longest == Some(place) => None,
                (Form::Texts, Role::Text) => {
                    Some(("has less text than another", Setting::TextColumn))
                }
                (Form::Texts, _) => Some(("stands beside the text", Setting::Features)),
                (_, Role::List) => None,
                (_, Role::Number) if has_list && !is_told => {
                    Some(("stands beside a column of embeddings", Setting::KeepColumn))
                }
                (_, Role::Number) => None,
                (Form::Table, _) if !has_list || is_told => None,
                _ => Some(("stands beside the vectors", Setting::Features)),
            };
            if let Some((reason, setting)) = objection {
                self.leave_out(place, reason, Some(setting));
                continue;
            }
            let name = self.name(place).to_owned();
            if let (Guess::FewWhole(count), false) = (profile.guess, is_told) {
                let text = format!(
                    "`{name}` has {count} whole values and is used as a number, though it may be a label"
                );
                self.plan.notes.push(Setting::IgnoreColumn.note(text));
            }
            self.plan.features.push((place, Feature { name, role, unit: profile.unit }));
        }
        if self.plan.features.is_empty() {
            let reasons = String::from_iter(self.plan.notes.iter().map(|note| format!("\n{note}")));
            bail!(Setting::KeepColumn.error(format!("it has no column to use{reasons}")));
        }
        self.plan.notes.extend(summary(&self.plan.features));
        Ok(())
    }

    fn leave_out(&mut self, place: usize, reason: &str, setting: Option<Setting>) {
        let note = match self.name(place) {
            "" => format!("left out column {}, which has no name", place + 1).into(),
            name => Note { text: format!("left out the column `{name}`, which {reason}"), setting },
        };
        self.plan.notes.push(note);
    }
}

fn summary(features: &[(usize, Feature)]) -> impl Iterator<Item = Note> {
    let title = |role| match role {
        Role::Number => "numbers",
        Role::List => "embeddings",
        Role::Category => "categories",
        Role::Date(_) => "dates",
        Role::Text => "text",
    };
    let roles = [Role::Number, Role::List, Role::Category, Role::Date(None), Role::Text];
    roles.map(title).into_iter().filter_map(move |kind| {
        let mut names = features
            .iter()
            .filter(|feature| title(feature.1.role) == kind)
            .map(|feature| &feature.1.name)
            .peekable();
        names.peek()?;
        Some(format!("taken as {kind}: {}", listed(names)).into())
    })
}

//! What a second fit into a project does to its items' names. A label typed by hand has only a name,
//! so no name gets other content unless the caller says which way on it means.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use fewlabel_features::{NeighbourIndex, into_unit_rows};
use fewlabel_items::{Fingerprint, Items, Names, ReadOptions, Register};
use fewlabel_messages::{Progress, Setting, Silent, counted, require};
use fewlabel_nn::vector::{row, squared_distance};
use ndarray::Axis;

use crate::Project;
use crate::corpus::History;
use crate::encoder::Raw;
use crate::project::Inheritance;

/// The squared distance between unit points that rounding can explain.
const SAME_POINT: f32 = 1e-5;

/// What to do if names would get other content.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OnChange {
    #[default]
    Refuse,
    /// They are other items. Labels follow their content, and are set aside where that is gone.
    Replace,
    /// They are the same items, corrected. Labels stay with their names.
    SameItems,
}

#[derive(Default)]
pub(crate) struct Succession {
    /// The new items, with the fingerprints that they had in the old project.
    pub register: Option<Register>,
    retired: Vec<(String, Fingerprint)>,
    /// Whether any item has gone, moved or changed.
    pub has_changes: bool,
}

impl Succession {
    pub fn between(
        old: &Project,
        items: &Items,
        on_change: OnChange,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (before, history) = (&old.corpus.register, &old.corpus.history);
        let as_before =
            fingerprints_as_before(old, items).unwrap_or_else(|_| items.fingerprints.clone());
        let own_names = Vec::from_iter(before.names.iter());
        let names = Vec::from_iter(
            own_names
                .iter()
                .map(AsRef::as_ref)
                .chain(history.retired.iter().map(|entry| entry.0.as_str())),
        );
        let fingerprints = Vec::from_iter(
            before.fingerprints.iter().copied().chain(history.retired.iter().map(|entry| entry.1)),
        );
        let by_name = items.names.find(&names);
        let is_changed = |&place: &usize| {
            by_name[place].is_some_and(|new| {
                as_before[new] != fingerprints[place]
                    && !(place < before.count() && before.answers_to(place, as_before[new]))
            })
        };
        let changed = Vec::from_iter((0..names.len()).filter(is_changed));
        require!(
            changed.is_empty() || on_change != OnChange::Refuse,
            Setting::ChangedItems => "this would give {} other content, such as `{}`, and a label typed by hand would go to another item",
            counted(changed.len(), "name"), names[changed[0]]
        );

        let mut compared = Register {
            names: items.names.clone(),
            fingerprints: as_before,
            former: Vec::new(),
            id_column: items.reading.id_column.clone(),
        };
        let by_content =
            compared.find(&names, &Vec::from_iter(fingerprints.iter().copied().map(Some)));
        let keeps_names = on_change == OnChange::SameItems;
        let moved = changed.iter().filter(|&&place| by_content[place].is_ok()).count();
        if keeps_names && 2 * moved > changed.len() {
            progress.say(&format!("{moved} of the changed items are still there under other names; their labels stay with the names all the same"));
        }
        let heir = |place: usize| {
            by_name[place].filter(|_| keeps_names).or(by_content[place].ok().map(|found| found.row))
        };
        let known = HashSet::<&Fingerprint>::from_iter(&fingerprints);
        let read_otherwise = compared
            .fingerprints
            .iter()
            .copied()
            .enumerate()
            .filter(|entry| known.contains(&entry.1));
        let inherited =
            fingerprints.iter().copied().enumerate().chain(before.former.iter().copied());
        let all = inherited
            .filter_map(|(place, fingerprint)| Some((heir(place)?, fingerprint)))
            .chain(read_otherwise);
        compared.former =
            all.filter(|&(row, fingerprint)| items.fingerprints[row] != fingerprint).collect();
        compared.former.sort_unstable();
        compared.former.dedup();
        compared.fingerprints.clone_from(&items.fingerprints);

        let gone = (0..names.len()).filter(|&place| by_name[place].is_none());
        let has_changes = !changed.is_empty() || by_name[..before.count()].contains(&None);
        let retired = gone.map(|place| (names[place].to_owned(), fingerprints[place])).collect();
        Ok(Self { register: Some(compared), retired, has_changes })
    }

    /// For the items with `names`, which are those that were compared but for unreadable ones.
    pub fn into_inheritance(self, names: &Names) -> Inheritance {
        let former = self.register.map_or(Vec::new(), |compared| {
            let holders =
                Vec::from_iter(compared.former.iter().map(|entry| compared.names.of(entry.0)));
            let rows = names.find(&Vec::from_iter(holders.iter().map(AsRef::as_ref)));
            rows.into_iter()
                .zip(&compared.former)
                .filter_map(|(row, entry)| Some((row?, entry.1)))
                .collect()
        });
        Inheritance { former, history: History { retired: self.retired, ..History::default() } }
    }
}

/// The fingerprint that each of `items` would have in `old`. That may have taken other columns of a
/// table or read its numbers in another way, or may know its items only by their points.
fn fingerprints_as_before(old: &Project, items: &Items) -> Result<Vec<Fingerprint>> {
    let (before, has_stand_ins) = (&old.corpus.reading, old.corpus.history.has_stand_ins);
    let is_read_alike = (before.columns == items.reading.columns
        || before.columns.is_empty()
        || items.reading.columns.is_empty())
        && (before.is_partial || before.notation == items.reading.notation)
        && (!has_stand_ins || before.form == items.values.form());
    let found = |items: &Items| {
        if has_stand_ins { by_points(old, items) } else { Ok(items.fingerprints.clone()) }
    };
    if is_read_alike {
        return found(items);
    }
    let mut all = Vec::new();
    for input in &items.inputs {
        let options = ReadOptions { like: Some(before.clone()), ..input.options.clone() };
        let again = Items::read_all(&[&input.path], &options, &Silent)?;
        let fingerprints = found(&again)?;
        if again.count() == input.count {
            all.extend((0..input.taken_count()).map(|place| fingerprints[input.own_row(place)]));
        } else {
            // A damaged file is no glyph, and is left out as a photograph only later.
            let by_name = HashMap::<_, _>::from_iter(again.names.iter().zip(fingerprints));
            let rows = all.len()..all.len() + input.taken_count();
            all.extend(rows.map(|row| {
                by_name.get(&items.names.of(row)).copied().unwrap_or(items.fingerprints[row])
            }));
        }
    }
    ensure!(all.len() == items.count(), "the items have no files");
    Ok(all)
}

/// An item that lands on one of the old project's points has that one's fingerprint.
fn by_points(old: &Project, items: &Items) -> Result<Vec<Fingerprint>> {
    let (raw, register, own) = (
        Raw { values: &items.values, embeddings: None },
        &old.corpus.register,
        old.corpus.pool.points.view(),
    );
    old.encoder.check(raw)?;
    let points = into_unit_rows(old.model.projection.apply(&**old.encoder, raw).points);
    let is_at = |item: usize, other: &usize| {
        squared_distance(row(points.view(), item), row(own, *other)) < SAME_POINT
    };
    let names = Vec::from_iter(items.names.iter());
    let namesakes = register.names.find(&Vec::from_iter(names.iter().map(AsRef::as_ref)));
    let mut twins = Vec::from_iter(
        namesakes
            .into_iter()
            .enumerate()
            .map(|(item, other)| other.filter(|other| is_at(item, other))),
    );
    let open = Vec::from_iter((0..twins.len()).filter(|&item| twins[item].is_none()));
    if !open.is_empty() {
        let nearest = NeighbourIndex::new(own).search(points.select(Axis(0), &open).view(), 1).rows;
        open.iter().zip(nearest).for_each(|(&item, other)| {
            twins[item] = Some(other as usize).filter(|other| is_at(item, other))
        });
    }
    Ok(twins
        .into_iter()
        .zip(&items.fingerprints)
        .map(|(twin, &own)| twin.map_or(own, |twin| register.fingerprints[twin]))
        .collect())
}

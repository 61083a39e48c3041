//! The labels file, with the columns `item`, `label` and perhaps `fingerprint`. An edit keeps all
//! else that it holds.

use std::collections::{HashMap, HashSet};
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fewlabel_messages::counted;
use unicode_normalization::UnicodeNormalization;

use super::grid::{Grid, Storage, find_column};
use super::tidy_labels;
use crate::{Cell, Fingerprint, Lost, Register, TableFormat, TableWriter};

const FINGERPRINT: &str = "fingerprint";

/// A line of the file that has found its item.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub row: usize,
    /// Empty while the item waits for its label.
    pub label: String,
    pub line: usize,
}

#[derive(Clone)]
pub struct LabelsFile {
    storage: Storage,
    /// The rows down to the header, which is the last of them.
    top: Vec<Vec<Cell>>,
    /// The places of `item` and `label`.
    columns: [usize; 2],
    fingerprint_column: Option<usize>,
    lines: Vec<Line>,
    /// For each item, its places among the lines.
    places: HashMap<usize, Vec<usize>>,
}

#[derive(Clone)]
struct Line {
    cells: Vec<Cell>,
    item: String,
    fingerprint: Option<Fingerprint>,
    /// Its row counts only while `lost` is `None`.
    entry: Entry,
    lost: Option<Lost>,
    /// It found its item by the fingerprint alone.
    has_moved: bool,
}

impl LabelsFile {
    /// An empty one, in the format of `path`'s ending.
    pub fn for_path(path: &Path) -> Self {
        let format = TableFormat::of(path)
            .ok()
            .filter(|format| matches!(format, TableFormat::Workbook | TableFormat::Delimited(_)));
        Self {
            storage: Storage {
                format: format.unwrap_or(TableFormat::Delimited(b',')),
                sheet: None,
                can_be_rewritten: true,
            },
            top: vec![vec![Cell::Text("item".into()), Cell::Text("label".into())]],
            columns: [0, 1],
            fingerprint_column: None,
            lines: Vec::new(),
            places: HashMap::new(),
        }
    }

    /// Fails on a label without an item, and on an item with two labels.
    pub fn read(path: &Path, register: &Register, encoding: Option<&str>) -> Result<Self> {
        let file = Self::read_unchecked(path, register, encoding)?;
        file.check(register)
            .with_context(|| format!("cannot use the labels in {}", path.display()))?;
        Ok(file)
    }

    /// Lines without an item are kept, and are no [`entries`](Self::entries).
    ///
    /// The column of items may also have the name of the project's id column, or, where items are
    /// not numbers, none, as the index of a pandas Series has.
    pub fn read_unchecked(
        path: &Path,
        register: &Register,
        encoding: Option<&str>,
    ) -> Result<Self> {
        // A nameless column of numbers could be any index.
        let nameless = if register.names.of(0).parse::<f64>().is_ok() { "item" } else { "" };
        let items = ["item", register.id_column.as_deref().unwrap_or("item"), nameless];
        let file = Grid::read(path, [&items, &["label"]], encoding).and_then(Self::from_grid);
        let mut file =
            file.with_context(|| format!("cannot use the labels in {}", path.display()))?;
        file.find_items(register);
        Ok(file)
    }

    fn from_grid(Grid { storage, mut rows, header, columns }: Grid) -> Result<Self> {
        let (body, fingerprint_column) =
            (rows.split_off(header + 1), find_column(&rows[header], FINGERPRINT));
        let labels = tidy_labels(body.iter().map(|row| row.text(columns[1])));
        let whole = |row: crate::tables::Row| {
            let count = row.cells.len();
            row.into_cells(count)
        };
        let line = |(row, label): (crate::tables::Row, String)| {
            let written =
                fingerprint_column.map(|column| row.cell(column)).filter(|cell| !cell.is_empty());
            let fingerprint = written
                .map(str::parse)
                .transpose()
                .with_context(|| format!("line {}", row.line))?;
            let (item, entry) =
                (row.text(columns[0]).to_owned(), Entry { row: 0, label, line: row.line });
            Ok(Line { cells: whole(row), item, fingerprint, entry, lost: None, has_moved: false })
        };
        let lines = body.into_iter().zip(labels).map(line).collect::<Result<_>>()?;
        let top = rows.into_iter().map(whole).collect();
        Ok(Self { storage, top, columns, fingerprint_column, lines, places: HashMap::new() })
    }

    /// Finds every line's item anew.
    pub fn find_items(&mut self, register: &Register) {
        let (names, fingerprints): (Vec<&str>, Vec<_>) =
            self.lines.iter().map(|line| (line.item.as_str(), line.fingerprint)).unzip();
        let found = register.find(&names, &fingerprints);
        self.places.clear();
        for (place, (line, found)) in self.lines.iter_mut().zip(found).enumerate() {
            (line.lost, line.has_moved) = (found.err(), found.is_ok_and(|found| !found.has_name));
            if let Ok(found) = found {
                line.entry.row = found.row;
                self.places.entry(found.row).or_default().push(place);
            }
        }
    }

    fn labelled_lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| !line.entry.label.is_empty())
    }

    fn check(&self, register: &Register) -> Result<()> {
        let mut given = HashMap::new();
        for Line { item, entry: Entry { row, label, line }, lost, .. } in self.labelled_lines() {
            match lost {
                Some(Lost::NoSuchName) => bail!(
                    "line {line}: the project has no item `{item}`; its items have names such as `{}`",
                    register.names.of(register.count() - 1)
                ),
                Some(Lost::Gone) => bail!(
                    "line {line}: `{item}` was labelled with content that no item of this project has. \
                     Delete the line, or empty its fingerprint to give the label to today's `{item}`"
                ),
                Some(Lost::Ambiguous) => bail!(
                    "line {line}: `{item}` was labelled with content that several other items have now. \
                     Delete the line, or write the name of one of them"
                ),
                None => {}
            }
            let (earlier, earlier_line) = *given.entry(row).or_insert((label, line));
            ensure!(
                earlier == label,
                "line {line}: the item `{}` is `{label}` here, and `{earlier}` on line {earlier_line}",
                register.names.of(*row)
            );
        }
        Ok(())
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.lines.iter().filter(|line| line.lost.is_none()).map(|line| &line.entry)
    }

    /// (row, label) for each item that has a label, once.
    pub fn labels(&self) -> Vec<(usize, String)> {
        let mut seen = HashSet::new();
        let given =
            self.entries().filter(|entry| !entry.label.is_empty() && seen.insert(entry.row));
        given.map(|entry| (entry.row, entry.label.clone())).collect()
    }

    /// Empty if the item has none.
    pub fn label(&self, row: usize) -> &str {
        let mut labels = self
            .places
            .get(&row)
            .into_iter()
            .flatten()
            .map(|&place| self.lines[place].entry.label.as_str());
        labels.find(|label| !label.is_empty()).unwrap_or_default()
    }

    /// Whether the item has a line, with a label or not.
    pub fn lists(&self, row: usize) -> bool {
        self.places.contains_key(&row)
    }

    /// Whether nobody has typed anything: no label, and beside each item only what `shown` gives.
    pub fn is_unused(&self, shown: &HashMap<usize, Vec<(String, Cell)>>) -> bool {
        self.lines.iter().all(|line| {
            let ours = shown
                .get(&line.entry.row)
                .filter(|_| line.lost.is_none())
                .map_or(&[][..], Vec::as_slice);
            // Text loses its guard and its outer spaces on the way.
            let plain = |cell: &Cell| {
                cell.to_string().replace('\r', "").trim_matches(['\'', ' ', '\n']).to_owned()
            };
            let is_ours = |(column, cell): (usize, &Cell)| {
                [Some(self.columns[0]), self.fingerprint_column].contains(&Some(column))
                    || plain(cell).is_empty()
                    || ours.iter().any(|own| plain(&own.1) == plain(cell))
            };
            line.entry.label.is_empty() && line.cells.iter().enumerate().all(is_ours)
        })
    }

    /// A note on the labels that found their items under other names.
    pub fn moves(&self, register: &Register) -> Option<String> {
        let mut moved = self.labelled_lines().filter(|line| line.has_moved).peekable();
        let Line { item, entry, .. } = *moved.peek()?;
        Some(format!(
            "by their fingerprints, {} went to items with other names: `{item}` on line {} is now `{}`",
            counted(moved.count(), "label"),
            entry.line,
            register.names.of(entry.row)
        ))
    }

    /// Notes on labels that may be one class spelt in two ways. They may also be two, as Gamma and
    /// gamma are, so they are not merged.
    pub fn doubts(&self) -> Vec<String> {
        let (mut spellings, mut firsts, mut notes) = (HashSet::new(), HashMap::new(), Vec::new());
        for entry in self.entries().filter(|entry| spellings.insert(&entry.label)) {
            let key: String = entry
                .label
                .nfkc()
                .filter(|letter| !" ._".contains(*letter))
                .flat_map(char::to_lowercase)
                .collect();
            let is_word = key.chars().filter(|letter| letter.is_alphabetic()).count() > 1;
            let first: &Entry = firsts.entry(key).or_insert(entry);
            if is_word && first != entry {
                notes.push(format!("`{}` on line {} and `{}` on line {} count as two classes; if they are one, spell them alike", first.label, first.line, entry.label, entry.line));
            }
        }
        notes
    }

    /// The place of the column `name`, which is added if it is missing.
    fn column(&mut self, name: &str) -> usize {
        let header = self.top.last_mut().expect("a header");
        header
            .iter()
            .position(|cell| cell.to_string().trim().eq_ignore_ascii_case(name))
            .unwrap_or_else(|| {
                header.push(Cell::Text(name.into()));
                header.len() - 1
            })
    }

    fn put(&mut self, place: usize, column: usize, cell: Cell) {
        let cells = &mut self.lines[place].cells;
        cells.resize(cells.len().max(column + 1), Cell::Empty);
        cells[column] = cell;
    }

    /// Writes the name and the fingerprint that the line's item has now.
    fn stamp(&mut self, place: usize, register: &Register) {
        let column = self.fingerprint_column.unwrap_or_else(|| self.column(FINGERPRINT));
        self.fingerprint_column = Some(column);
        let line = &mut self.lines[place];
        let (name, fingerprint) =
            (register.names.of(line.entry.row), register.fingerprints[line.entry.row]);
        (line.fingerprint, line.has_moved) = (Some(fingerprint), false);
        if std::mem::replace(&mut line.item, name.to_string()) != name {
            self.put(place, self.columns[0], Cell::Text(name.into()));
        }
        self.put(place, column, Cell::Text(fingerprint.to_string()));
    }

    /// Gives every line the name and the fingerprint that its item has now.
    pub fn stamp_all(&mut self, register: &Register) {
        for place in 0..self.lines.len() {
            if self.lines[place].lost.is_none() {
                self.stamp(place, register);
            }
        }
    }

    /// Changes the lines of the item at `row`, or adds one.
    pub fn set(&mut self, row: usize, label: &str, register: &Register) {
        if !self.lists(row) {
            let entry =
                Entry { row, label: String::new(), line: self.top.len() + self.lines.len() + 1 };
            self.places.insert(row, vec![self.lines.len()]);
            self.lines.push(Line {
                cells: Vec::new(),
                item: String::new(),
                fingerprint: None,
                entry,
                lost: None,
                has_moved: false,
            });
        }
        for place in self.places[&row].clone() {
            self.lines[place].entry.label = label.to_owned();
            self.put(place, self.columns[1], Some(label).filter(|label| !label.is_empty()).into());
            self.stamp(place, register);
        }
    }

    /// Adds a line without a label, with `shown` in columns of those names, for whoever fills it in.
    pub fn ask(&mut self, row: usize, shown: &[(String, Cell)], register: &Register) {
        let taken = [self.columns[0], self.columns[1]]
            .map(|column| self.top[self.top.len() - 1][column].to_string());
        let mut place_of = |name: &String| {
            let is_taken = ["item", "label", FINGERPRINT, &taken[0], &taken[1]]
                .iter()
                .any(|own| own.trim().eq_ignore_ascii_case(name));
            self.column(&if is_taken { format!("{name} (input)") } else { name.clone() })
        };
        let columns = Vec::from_iter(shown.iter().map(|entry| place_of(&entry.0)));
        self.set(row, "", register);
        for (column, (_, cell)) in columns.into_iter().zip(shown) {
            // Here it is among our cells, and is guarded as they are.
            let cell =
                if let Cell::Typed(text) = cell { Cell::Text(text.clone()) } else { cell.clone() };
            self.put(self.places[&row][0], column, cell);
        }
    }

    /// Takes out the lines that have lost their item, or share it with another label, and returns
    /// those of them that have a label. A line that kept its name has the first right to an item.
    pub fn take_lost(&mut self, register: &Register) -> Self {
        let is_outranked = |line: &Line| {
            let mut rivals =
                self.places[&line.entry.row].iter().map(|&place| &self.lines[place].entry.label);
            line.has_moved && rivals.any(|label| !label.is_empty() && *label != line.entry.label)
        };
        let is_lost = |line: &Line| match line.lost {
            Some(_) => !line.item.is_empty() || line.fingerprint.is_some(),
            None => is_outranked(line),
        };
        let (lost, kept): (Vec<Line>, Vec<Line>) = self.lines.iter().cloned().partition(is_lost);
        self.lines = kept;
        self.find_items(register);
        let lines = lost.into_iter().filter(|line| !line.entry.label.is_empty()).collect();
        Self {
            lines,
            places: HashMap::new(),
            top: self.top.clone(),
            storage: self.storage.clone(),
            ..*self
        }
    }

    /// How many lines have a label.
    pub fn label_count(&self) -> usize {
        self.labelled_lines().count()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Storage { format, sheet, can_be_rewritten } = &self.storage;
        ensure!(
            can_be_rewritten,
            "the workbook has other sheets, formulas, comments or pictures, which writing to it would lose. Use a file with the labels alone"
        );
        let mut writer =
            TableWriter::without_header(*format, sheet.as_deref(), Cursor::new(Vec::new()))?;
        let width = self.top[self.top.len() - 1].len();
        let whole = |line: &Line| {
            let padding = std::iter::repeat_n(Cell::Empty, width.saturating_sub(line.cells.len()));
            line.cells.iter().cloned().chain(padding).collect()
        };
        writer.add(&self.top)?;
        writer.add(&Vec::from_iter(self.lines.iter().map(whole)))?;
        writer.into_bytes()
    }
}

//! A parquet table, in one file or in a folder of parts.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use polars::io::mmap::MmapBytesReader;
use polars::io::parquet::metadata::FileMetadataRef;
use polars::prelude::{DataFrame, NamedFrom, ParquetReader, SerReader, Series};
use rayon::prelude::*;

use super::frames::{as_singles, as_texts, flat_columns, kind_of, leaves};
use super::plan::{Column, Feature, Kind, Parsed, Plan, Role, category, join_text};
use super::{Content, Notation, NumberReader, TableFile};
use crate::source::Extent;
use crate::{ReadOptions, are_finite};

/// The runs of rows by which a column is judged, and their length.
const SAMPLE: (usize, usize) = (8, 250);
const LARGE_COLUMN_BYTES: usize = 1 << 19;
/// Each part must unpack the rows before its own, so more would gain little.
const MOST_PARTS: usize = 4;
/// How Hive, Spark and pyarrow write a null in a folder's name.
const NULL_KEY: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct ParquetTable {
    columns: Vec<Column>,
    /// What is left to read, by whole rows.
    slices: VecDeque<Slice>,
    /// Rows that have been read, in frames of one chunk.
    held: Vec<Vec<Series>>,
    /// The names of the columns to read, unless all are.
    roots: Option<Vec<String>>,
    next: usize,
    /// For each feature, the numbers of a row, once they are known.
    widths: Vec<Option<usize>>,
    reader: NumberReader,
}

#[derive(Clone)]
struct Slice {
    name: String,
    content: Content,
    metadata: FileMetadataRef,
    rows: Range<usize>,
}

impl Slice {
    fn of((name, content): (String, Content)) -> Result<Self> {
        let mut reader = ParquetReader::new(content.open()?);
        let metadata = reader.get_metadata().cloned();
        let title = if name.is_empty() { "it" } else { &name };
        let mut metadata =
            metadata.ok().with_context(|| format!("{title} is cut short, or no parquet file"))?;
        // polars lacks Arrow's list views and its extensions, such as UUIDs and tensors. Without the
        // Arrow schema in the file, parquet's own types serve.
        let schema = fewlabel_files::without_panic(|| Ok(format!("{:?}", reader.schema()?)));
        if schema.is_err() || schema?.contains("ExtensionType") {
            std::sync::Arc::make_mut(&mut metadata).key_value_metadata = None;
        }
        Ok(Self { name, content, rows: 0..metadata.num_rows, metadata })
    }

    fn reader(&self) -> Result<ParquetReader<Box<dyn MmapBytesReader>>> {
        let mut reader = ParquetReader::new(self.content.open()?)
            .with_slice(Some((self.rows.start, self.rows.len())));
        reader.set_metadata(self.metadata.clone());
        Ok(reader)
    }

    /// Parts to read side by side. polars shares out columns and row groups, which leaves one large
    /// column of lists to one thread.
    fn parts(&self) -> Vec<Self> {
        let is_lopsided = |group: usize| {
            let group = &self.metadata.row_groups[group];
            let largest =
                group.parquet_columns().iter().map(|column| column.uncompressed_size()).max();
            largest.is_some_and(|bytes| {
                bytes as usize > LARGE_COLUMN_BYTES.max(group.total_byte_size() / 2)
            })
        };
        let count = match self.metadata.row_groups.len() {
            1 if is_lopsided(0) => rayon::current_num_threads().min(MOST_PARTS),
            _ => 1,
        };
        let Range { start, end } = self.rows;
        let step = self.rows.len().div_ceil(count);
        let part = |first| Self { rows: first..end.min(first + step), ..self.clone() };
        (start..end).step_by(step).map(part).collect()
    }

    /// Folders such as `year=2024` on the way to a part are columns too.
    fn read(&self, roots: Option<&[String]>) -> Result<DataFrame> {
        let mut reader = self.reader()?;
        let schema = reader.schema()?;
        let own = roots.map(|roots| {
            Vec::from_iter(roots.iter().filter(|&root| schema.contains(root)).cloned())
        });
        let mut frame = reader.with_columns(own.filter(|own| !own.is_empty())).finish()?;
        ensure!(frame.height() == self.rows.len(), "it does not have as many rows as it says");
        for (key, value) in
            self.name.split('/').rev().skip(1).filter_map(|folder| folder.split_once('='))
        {
            if !schema.contains(key)
                && roots.is_none_or(|roots| roots.iter().any(|root| root == key))
            {
                let column =
                    Series::new(key.into(), [Some(value).filter(|&value| value != NULL_KEY)]);
                frame.with_column(column.new_from_index(0, frame.height()).into())?;
            }
        }
        Ok(frame)
    }
}

impl ParquetTable {
    pub fn open(
        contents: Vec<(String, Content)>,
        options: &ReadOptions,
        extent: Extent,
    ) -> Result<Self> {
        let mut slices = contents.into_iter().map(Slice::of).collect::<Result<VecDeque<_>>>()?;
        slices.retain(|slice| !slice.rows.is_empty());
        let first = Slice { rows: 0..1, ..slices.front().context("it has no items")?.clone() };
        let schema = first.reader()?.schema()?;
        extent.check(
            slices.iter().map(|slice| slice.rows.len()).sum(),
            schema.len().saturating_sub(crate::EMBEDDING_WIDTH),
        )?;
        let like = options.like.as_ref().filter(|like| !like.columns.is_empty());
        let roots = like.map(|like| {
            let names = like.columns.iter().map(|feature| &feature.name);
            let others =
                [&like.id_column, &like.label_column, &options.columns.label].into_iter().flatten();
            let wanted = std::collections::HashSet::<String>::from_iter(
                names.chain(others).flat_map(|name| {
                    [name.to_lowercase(), name.split('.').next().unwrap_or(name).to_lowercase()]
                }),
            );
            let keys = first.name.split('/').filter_map(|folder| Some(folder.split_once('=')?.0));
            let all = schema.iter_names().map(|name| name.as_str()).chain(keys);
            Vec::from_iter(
                all.filter(|name| wanted.contains(&name.to_lowercase())).map(String::from),
            )
        });
        let reader = options
            .notation
            .map_or(NumberReader::preferring(Some(Notation::Point)), NumberReader::strict);
        let mut table = Self {
            columns: Vec::new(),
            slices,
            held: Vec::new(),
            roots,
            next: 0,
            widths: Vec::new(),
            reader,
        };
        let width = match extent {
            Extent::Whole => 1,
            Extent::Batch => {
                flat_columns(&first.read(table.roots.as_deref())?).iter().map(row_width).sum()
            }
        };
        table.read_on(extent.rows(width))?;
        Ok(table)
    }

    pub fn whole_frame(contents: Vec<(String, Content)>) -> Result<DataFrame> {
        let mut frames = contents.into_iter().map(|part| Slice::of(part)?.read(None));
        let first = frames.next().context("it has no items")?;
        frames.try_fold(first?, |mut all, frame| {
            all.vstack_mut_owned(frame?.select(all.get_column_names_owned())?)?;
            Ok(all)
        })
    }

    /// Holds the next `count` rows, or all that are left.
    fn read_on(&mut self, mut count: usize) -> Result<()> {
        while count > 0
            && let Some(mut slice) = self.slices.pop_front()
        {
            if slice.rows.len() > count {
                self.slices.push_front(Slice {
                    rows: slice.rows.start + count..slice.rows.end,
                    ..slice.clone()
                });
                slice.rows.end = slice.rows.start + count;
            }
            count -= slice.rows.len();
            let frames = slice.parts().into_par_iter().map(|part| part.read(self.roots.as_deref()));
            let mut frames = frames.collect::<Result<Vec<_>>>()?;
            for chunk in frames.iter_mut().flat_map(DataFrame::split_chunks) {
                let mut found = flat_columns(&chunk);
                if self.columns.is_empty() {
                    let column = |column: &Series| Column {
                        name: column.name().to_string(),
                        kind: kind_of(column.dtype()),
                    };
                    self.columns = found.iter().map(column).collect();
                }
                for (place, Column { name, .. }) in self.columns.iter().enumerate() {
                    let own =
                        (place..found.len()).find(|&other| found[other].name() == name.as_str());
                    found.swap(
                        place,
                        own.with_context(|| {
                            format!("its part {} has no column `{name}`", slice.name)
                        })?,
                    );
                }
                self.held.push(found);
            }
        }
        Ok(())
    }

    /// One chunk's numbers of a feature, row after row, and how many each row has.
    fn numbers<'a>(
        &self,
        plan: &Plan,
        index: usize,
        column: &Series,
        leaf: &'a Leaf,
        first_row: usize,
    ) -> Result<Numbers<'a>> {
        let (feature, mut reader) = (&plan.features[index].1, self.reader.clone());
        let at = |row: usize| self.describe(first_row + row);
        let (mut values, starts): (Cow<[f32]>, Option<Vec<usize>>) = match leaf {
            Some((leaf, starts)) => (as_singles(leaf)?, starts.clone()),
            None => {
                let (mut values, mut starts) = (Vec::new(), vec![0]);
                for (row, cell) in as_texts(column)?.iter().enumerate() {
                    plan.push_numbers(feature, cell, (&mut reader, first_row + row), &mut values)
                        .with_context(|| at(row))?;
                    starts.push(values.len());
                }
                (values.into(), Some(starts))
            }
        };
        let Feature { name, role, .. } = feature;
        let width =
            self.widths[index].or(starts.as_ref().map(|starts| starts[1] - starts[0])).unwrap_or(1);
        if let Some(starts) = starts {
            let odd = starts
                .array_windows()
                .map(|[from, to]| to - from)
                .enumerate()
                .find(|&(_, length)| length != width || width == 0);
            if let Some((row, length)) = odd {
                bail!("{} has {length} numbers in `{name}`, and the first has {width}", at(row));
            }
            let used = starts[0]..starts[column.len()];
            values = match values {
                Cow::Borrowed(all) => Cow::Borrowed(&all[used]),
                Cow::Owned(all) if used.len() == all.len() => Cow::Owned(all),
                Cow::Owned(all) => Cow::Owned(all[used].to_vec()),
            };
        }
        if !are_finite(&values) {
            for (place, value) in
                values.to_mut().iter_mut().enumerate().filter(|(_, value)| !value.is_finite())
            {
                ensure!(
                    value.is_nan() && *role != Role::List,
                    "{}: `{name}` has a value that is not a finite number",
                    at(place / width)
                );
                *value = plan.gap(name).with_context(|| at(place))?;
            }
        }
        Ok(Numbers { values, width, reader })
    }

    fn parse_chunk(
        &mut self,
        plan: &Plan,
        chunk: &[Series],
        parsed: &mut Parsed,
        rows_in_all: usize,
    ) -> Result<()> {
        let (count, first_row) = (chunk[0].len(), self.next);
        let numeric = Vec::from_iter(
            (0..plan.features.len()).filter(|&index| plan.features[index].1.role.gives_numbers()),
        );
        let column = |index: usize| &chunk[plan.features[index].0];
        let leaf = |&index: &usize| {
            let is_native = matches!(kind_of(column(index).dtype()), Kind::Number | Kind::List);
            is_native.then(|| leaves(column(index))).transpose()
        };
        let leaves = numeric.iter().map(leaf).collect::<Result<Vec<Leaf>>>()?;
        let convert = |(&index, leaf)| self.numbers(plan, index, column(index), leaf, first_row);
        let parts: Vec<Result<Numbers>> = numeric.par_iter().zip(&leaves).map(convert).collect();
        let parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
        for (&index, part) in numeric.iter().zip(&parts) {
            self.widths[index] = Some(part.width);
            self.reader.join(part.reader.clone())?;
        }
        let width: usize = parts.iter().map(|part| part.width).sum();
        if parsed.places.is_empty() {
            Extent::Whole.check(rows_in_all, width)?;
            parsed.numbers = vec![0.0; rows_in_all * width];
        }
        interleave(&mut parsed.numbers[parsed.places.len() * width..][..count * width], &parts);

        let texts_of = |role: Role| {
            let columns = plan.features.iter().filter(|feature| feature.1.role == role);
            Vec::from_iter(columns.map(|feature| &chunk[feature.0]))
                .into_par_iter()
                .map(as_texts)
                .collect::<Result<Vec<_>>>()
        };
        let (categories, texts) = (texts_of(Role::Category)?, texts_of(Role::Text)?);
        for row in 0..count {
            parsed.categories.extend(categories.iter().map(|column| category(&column[row])));
            let mut text = None;
            texts.iter().for_each(|column| join_text(text.get_or_insert_default(), &column[row]));
            parsed.texts.extend(text);
        }
        for (place, out) in [(plan.id, &mut parsed.ids), (plan.label, &mut parsed.labels)] {
            out.extend(
                place.map(|place| as_texts(&chunk[place])).transpose()?.into_iter().flatten(),
            );
        }
        parsed.places.extend(first_row..first_row + count);
        self.next += count;
        Ok(())
    }
}

/// What [`leaves`] gives, for a column whose type is one of numbers.
type Leaf = Option<(Series, Option<Vec<usize>>)>;

struct Numbers<'a> {
    values: Cow<'a, [f32]>,
    /// Of a row.
    width: usize,
    reader: NumberReader,
}

/// Of the first row.
fn row_width(column: &Series) -> usize {
    leaves(column).ok().and_then(|(_, starts)| starts).map_or(1, |starts| starts[1] - starts[0])
}

/// Puts columns side by side, a few rows at a time so that those stay in cache.
fn interleave(rows: &mut [f32], parts: &[Numbers]) {
    const ROWS: usize = 32;
    let total: usize = parts.iter().map(|part| part.width).sum();
    rows.par_chunks_mut(ROWS * total.max(1)).enumerate().for_each(|(block, rows)| {
        let mut start = 0;
        for &Numbers { ref values, width, .. } in parts {
            let (numbers, rows) =
                (&values[block * ROWS * width..], rows[start..].chunks_mut(total));
            if width == 1 {
                rows.zip(numbers).for_each(|(row, &number)| row[0] = number);
            } else {
                rows.zip(numbers.chunks(width))
                    .for_each(|(row, numbers)| row[..width].copy_from_slice(numbers));
            }
            start += width;
        }
    });
}

impl TableFile for ParquetTable {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn sample(&self, place: usize) -> Vec<String> {
        let count: usize = self.held.iter().map(|chunk| chunk[place].len()).sum();
        let (step, mut first, mut cells) =
            (count.div_ceil(SAMPLE.0).max(SAMPLE.1), 0_usize, Vec::new());
        for column in self.held.iter().map(|chunk| &chunk[place]) {
            let runs = (first / step * step..first + column.len()).step_by(step);
            for run in
                runs.map(|start| start.max(first)..start + SAMPLE.1).filter(|run| !run.is_empty())
            {
                cells.extend(
                    as_texts(&column.slice((run.start - first) as i64, run.len()))
                        .unwrap_or_default(),
                );
            }
            first += column.len();
        }
        cells
    }

    fn notation(&self) -> Option<(u8, Notation)> {
        None
    }

    fn parse(&mut self, plan: &Plan, extent: Extent) -> Result<Parsed> {
        self.widths.resize(plan.features.len(), None);
        if self.held.is_empty() {
            self.read_on(extent.rows(self.widths.iter().flatten().sum()))?;
        }
        let (mut parsed, held) = (Parsed::default(), std::mem::take(&mut self.held));
        let count = held.iter().map(|chunk| chunk[0].len()).sum();
        for chunk in held.into_iter().filter(|chunk| !chunk[0].is_empty()) {
            self.parse_chunk(plan, &chunk, &mut parsed, count)?;
        }
        Ok(parsed)
    }

    fn describe(&self, place: usize) -> String {
        format!("row {place} (from 0)")
    }
}

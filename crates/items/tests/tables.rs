//! Tables and labels files as people save them, and as they go wrong.

mod common;

use common::{parquet, register};
use fewlabel_items::{DayOrder, Items, LabelsFile, Names, ReadOptions, Role, Values};
use fewlabel_messages::Setting;
use ndarray::{Array2, array};
use polars::prelude::{NamedFrom, Series};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn with_file<T>(
    name: &str,
    bytes: &[u8],
    read: impl FnOnce(&std::path::Path) -> anyhow::Result<T>,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read(&folder.path().join(name))
        .map_err(|error| format!("{error:#}"))
        .inspect_err(|message| assert!(message.contains(name), "{message}"))
}

fn table(name: &str, bytes: impl AsRef<[u8]>) -> Result<Items, String> {
    with_file(name, bytes.as_ref(), |path| Ok(Items::read(path, &ReadOptions::default())?))
}

fn labels(bytes: impl AsRef<[u8]>, names: &Names) -> Result<Vec<(usize, String)>, String> {
    with_file("labels.csv", bytes.as_ref(), |path| {
        Ok(LabelsFile::read(path, &register(names.clone()), None)?.labels())
    })
}

/// One way to save rows of cells.
#[derive(Clone, Debug)]
struct Dialect {
    separator: u8,
    ending: &'static str,
    has_title: bool,
    has_empty_rows: bool,
    has_index: bool,
    quotes_all: bool,
    is_utf16: bool,
}

fn dialects() -> impl Strategy<Value = Dialect> {
    (
        prop::sample::select(&b",;\t"[..]),
        prop::sample::select(&["\n", "\r\n", "\r"][..]),
        any::<[bool; 5]>(),
    )
        .prop_map(
            |(separator, ending, [has_title, has_empty_rows, has_index, quotes_all, is_utf16])| {
                Dialect {
                    separator,
                    ending,
                    has_title,
                    has_empty_rows,
                    has_index,
                    quotes_all,
                    is_utf16,
                }
            },
        )
}

impl Dialect {
    fn save(&self, mut rows: Vec<Vec<String>>) -> Vec<u8> {
        if self.has_index {
            rows.iter_mut().enumerate().for_each(|(line, row)| {
                row.insert(
                    0,
                    line.checked_sub(1).map_or_else(String::new, |index| index.to_string()),
                )
            });
        }
        let blank = vec![String::new(); rows[0].len()];
        if self.has_empty_rows {
            rows.insert(2, blank.clone());
            rows.push(blank.clone());
        }
        if self.has_title {
            rows.insert(0, [&["My data".to_owned()], &blank[1..]].concat());
        }
        let quotes =
            if self.quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(self.separator)
            .quote_style(quotes)
            .from_writer(Vec::new());
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let text =
            String::from_utf8(writer.into_inner().unwrap()).unwrap().replace('\n', self.ending);
        if self.is_utf16 {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else {
            text.into()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn every_dialect_gives_the_same_table(dialect in dialects(), width in 2..5_usize, numbers in prop::collection::vec(-1e4..1e4_f32, 32)) {
        let values = Array2::from_shape_fn((8, width), |(row, column)| numbers[4 * row + column]);
        let cell = |value: &f32| if dialect.separator == b';' { value.to_string().replace('.', ",") } else { value.to_string() };
        let header = (0..width).map(|column| format!("größe {column}")).collect();
        let rows = [header].into_iter().chain(values.rows().into_iter().map(|row| row.iter().map(cell).collect()));
        assert_eq!(table("t.csv", dialect.save(rows.collect())).unwrap().values.numbers().unwrap(), values);
    }

    #[test]
    fn every_dialect_gives_the_same_labels(dialect in dialects(), texts in prop::collection::vec("[a-zé猫,;\"|]([a-z ,;\"]{0,4}[a-z])?", 2..6)) {
        let body = texts.iter().enumerate().map(|(row, label)| vec![label.clone(), (9 - row).to_string()]);
        let bytes = dialect.save([vec!["Label ".into(), "ITEM".into()]].into_iter().chain(body).collect());
        assert_eq!(labels(bytes, &Names::Rows(10)).unwrap(), Vec::from_iter((0..10).rev().zip(texts)));
    }

    #[test]
    fn any_label_survives_a_write_and_is_no_formula(label in "[-=+@'a1\",]{1,5}") {
        let (names, mut file) = (Names::Texts(vec!["=cmd.png".into()]), LabelsFile::for_path("l.csv".as_ref()));
        file.set(0, &label, &register(names.clone()));
        let bytes = file.to_bytes().unwrap();
        for cell in csv::Reader::from_reader(&bytes[..]).records().next().unwrap().unwrap().iter() {
            assert!(!cell.starts_with(['=', '+', '-', '@']) || cell.parse::<f64>().is_ok(), "{cell}");
        }
        assert_eq!(labels(bytes, &names).unwrap(), [(0, label)]);
    }

    #[test]
    fn no_text_makes_a_reader_panic(text in "(item,label\n)?[-0-9a,;.\"\\[\\] \n\t]{0,60}") {
        if let Ok(items) = table("t.csv", &text) {
            assert!(items.values.dim().0 > 0 && items.names.count() == items.values.dim().0);
        }
        assert!(labels(&text, &Names::Rows(5)).unwrap_or_default().iter().all(|label| label.0 < 5));
    }
}

#[test]
fn headers_are_told_from_numbers() {
    let texts = [
        "1.5,2\n3,4\n",
        "0,1\n1.5,2\n3,4\n",
        "1.5 2\n3 4\n",
        "id,400,410\nx,1.5,2\ny,3,4\n",
        "Exported,today\n\na,b\n1.5,2\n3,4\n",
        "v\n\"[np.float64(1.5), np.float64(2)]\"\n\"[3, 4]\"\n",
        ",0,1\n0,1.5,2\n1,3,4\n",
        "a,b,\n1.5,2,\n3,4,\n",
        "\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3,4\n",
        "v\n\"[1.5, 2]\"\n\"[3, 4]\"\n",
        "sep=;\na;b\n1,5;2\n3;4\n",
    ];
    for text in texts {
        assert_eq!(
            table("t.csv", text).unwrap().values.numbers().unwrap(),
            array![[1.5, 2.0], [3.0, 4.0]],
            "{text}"
        );
    }
}

#[test]
fn a_header_of_rising_whole_numbers_is_no_item() {
    for text in ["1,2,3\n9,0,4\n7,7,1\n", "0,2,7\n9.5,0.1,4.5\n7.1,7.2,1.5\n"] {
        assert_eq!(table("t.csv", text).unwrap().names.count(), 2, "{text}");
    }
}

#[test]
fn ids_counters_and_labels_are_not_features() {
    let rows: String = (0..9)
        .map(|row| format!("p{row},{},{row}.5,{},{},{}\n", row + 1, 7 * row, row % 2, row % 3))
        .collect();
    let items =
        table("t.csv", format!("ID,number,length,customer_id,Target,grade\n{rows}")).unwrap();
    assert_eq!(
        (
            Vec::from_iter(items.reading.columns.into_iter().map(|column| column.name)),
            items.names.of(3)
        ),
        (vec!["length".to_owned(), "grade".to_owned()], "p3".into())
    );
    for name in ["`ID`", "`number`", "`customer_id`", "`Target`", "`grade` has 3 whole values"] {
        assert!(
            items.notes.iter().any(|note| note.text.contains(name)),
            "{name} in {:?}",
            items.notes
        );
    }
}

#[test]
fn bad_tables_are_named_with_their_place() {
    let cases = [
        ("v\n\"[1, 2]\"\n\n\"[3, NaN]\"\n", "line 4: `v` has `NaN`"),
        ("a,b\n1,2\n3,inf\n4,5\n", "line 3: `b` has `inf`"),
        ("a,b\n1,2\n4,5\n3\n", "line 4: it has 1 cells"),
        ("a,b\n1,2\n4,5\n3,4,5\n6,7\n", "line 4: it has 3 cells"),
        ("id,a\n1,2\n1,3\n", "line 3: the id `1`"),
        ("a,a\n1,2\n", "two columns"),
        ("", "no items"),
    ];
    for (text, cause) in cases {
        let message = table("t.csv", text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn labels_find_respelt_items_and_name_their_faults() {
    let names = Names::Texts(["007", "a/B.png", "x", "X"].map(String::from).into());
    assert_eq!(
        labels("item,label\n7.0,3.0\n.\\A\\b.png,4.0\nX,\n", &names).unwrap(),
        [(0, "3".to_owned()), (1, "4".to_owned())]
    );
    let cases: [(&[u8], &str); 7] = [
        (b",label\n7,a\n", "needs a header"),
        (b"item,label,note\nx,a,\"big\nX,b,\n", "line 2: a quote"),
        (b"item,label\nx,a\ny,b\n", "line 3: the project has no item `y`"),
        (b"item,label\nx,a\n\nx,b\n", "line 4: the item `x` is `b` here, and `a` on line 2"),
        (b"x,a\n", "needs a header"),
        (b"item,label\nx,a,b\n", "line 2 has more cells"),
        (b"item,label\nx,caf\xe9\n", "line 2 is not UTF-8"),
    ];
    for (bytes, cause) in cases {
        let message = labels(bytes, &names).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_total_is_no_item_and_two_spellings_are_pointed_out() {
    assert_eq!(table("t.csv", "id,a,b\nx,1,2\ny,3,4\nTotal,4,6\n").unwrap().names.count(), 2);
    let text = "item,label\n0,F\n1,f\n2,caf\u{e9}\n3,cafe\u{301}\n4,Caf\u{e9}\n";
    let doubts = with_file("l.csv", text.as_bytes(), |path| {
        Ok(LabelsFile::read(path, &register(Names::Rows(5)), None)?.doubts())
    })
    .unwrap();
    assert!(
        doubts.len() == 1 && doubts[0].contains("on line 4 and `Caf\u{e9}` on line 6"),
        "{doubts:?}"
    );
}

#[test]
fn parquet_takes_columns_or_a_list() {
    let list = |last: &[f64]| {
        Series::new("e".into(), [Series::from_iter([1.5, 2.0]), Series::from_iter(last)])
    };
    let (ids, whole) =
        (Series::new("id".into(), ["x", "y"]), Series::new("year".into(), [2_i64, 4]));
    let plain = parquet(vec![Series::new("a".into(), [1.5_f32, 3.0]), ids.clone(), whole.clone()]);
    for bytes in [&plain, &parquet(vec![whole, list(&[3.0, 4.0]), ids])] {
        let items = table("t.parquet", bytes).unwrap();
        assert_eq!(
            (items.values.numbers().unwrap(), items.names.of(1)),
            (array![[1.5, 2.0], [3.0, 4.0]].view(), "y".into())
        );
    }
    let fault = |bytes: &[u8]| table("t.parquet", bytes).unwrap_err();
    assert!(fault(&parquet(vec![list(&[3.0])])).contains("row 1 (from 0) has 1 numbers"));
    assert!(fault(&parquet(vec![list(&[3.0, f64::NAN])])).contains("row 1"));
    assert!(fault(&plain[..100]).contains("cut short"));
}

#[test]
fn each_column_is_taken_for_what_it_holds() {
    let row = |row: usize| {
        let (amount, zip) = (
            if row == 7 { String::new() } else { format!("{row}.25") },
            ["01067", "80331", "10115"][row % 3],
        );
        let (city, label) = (["Oslo", "oslo ", "Bern"][row % 3], ["", "a", "", "b"][row % 4]);
        format!(
            "{amount},{zip},{},{city},{}/03/2024,{label},paid for order number {row}\n",
            row.is_multiple_of(2),
            1 + row % 28
        )
    };
    let items = table(
        "t.csv",
        format!("amount,area,paid,city,due,Label,memo\n{}", String::from_iter((0..60).map(row))),
    )
    .unwrap();
    let roles = Vec::from_iter(items.reading.columns.iter().map(|column| column.role));
    assert_eq!(
        roles,
        [
            Role::Number,
            Role::Category,
            Role::Number,
            Role::Category,
            Role::Date(Some(DayOrder::DayFirst)),
            Role::Text
        ]
    );
    let Values::Table(table) = &items.values else { panic!("no table") };
    assert!(table.numbers[[7, 0]].is_nan() && table.categories[[0, 1]] == table.categories[[1, 1]]);
    assert_eq!((items.labels.len(), &items.labels[1]), (30, &(3, "b".to_owned())));
}

#[test]
fn a_label_that_may_mean_unknown_needs_its_column_named() {
    for doubtful in ["-1", "?", "NA"] {
        let text = format!("x,label\n1.5,1\n2.5,{doubtful}\n3.5,\n");
        let items = table("t.csv", &text).unwrap();
        assert!(items.labels.is_empty() && items.values.dim() == (3, 1));
        assert!(items.notes.iter().any(|note| note.setting == Some(Setting::LabelColumn)));
        let mut options = ReadOptions::default();
        options.columns.label = Some("label".into());
        let items =
            with_file("t.csv", text.as_bytes(), |path| Ok(Items::read(path, &options)?)).unwrap();
        assert_eq!(items.labels, [(0, "1".to_owned()), (1, doubtful.to_owned())]);
    }
}

#[test]
fn a_fingerprint_ignores_notes_labels_units_and_the_order_of_columns() {
    let fingerprints = |text: &str| table("t.csv", text).unwrap().fingerprints;
    let plain = fingerprints("a,b\n1.5,2\n3,4.5\n");
    assert_eq!(plain, fingerprints("note;B;label;A\nseen it;2,0;x;1,50\n;4,5;;3\n"));
    assert_eq!(plain, fingerprints("a,b\n1.5 kg,2°C\n3 kg,4.5°C\n"));
    assert!(plain[0] != plain[1] && plain[1] != fingerprints("a,b\n1.5,2\n3,4.51\n")[1]);
}

#[test]
fn texts_are_the_same_in_every_container() {
    let texts = ["Where is my new card?", "", "Die Gebühr ist zu hoch, sagt er"].map(String::from);
    let forms = [
        ("t.txt", texts.join("\r\n")),
        (
            "t.csv",
            format!("body\n{}\n", texts.each_ref().map(|text| format!("\"{text}\"")).join("\n")),
        ),
        ("t.jsonl", texts.each_ref().map(|text| format!("{{\"body\": \"{text}\"}}")).join("\n")),
    ];
    for (name, content) in forms {
        assert_eq!(table(name, &content).unwrap().values, Values::Texts(texts.to_vec()), "{name}");
        let latin = Vec::from_iter(content.chars().map(|letter| letter as u8));
        assert!(table(name, &latin).unwrap_err().contains("is not UTF-8"));
        let options =
            ReadOptions { encoding: Some("Windows-1252".into()), ..ReadOptions::default() };
        assert_eq!(
            with_file(name, &latin, |path| Ok(Items::read(path, &options)?))
                .unwrap()
                .values
                .texts(),
            texts
        );
    }
}

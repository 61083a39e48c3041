//! The library's three steps, on clouds of points whose classes are known.

use std::path::Path;
use std::sync::LazyLock;

use fewlabel_nn::random::{fill_normal, stream};
use fewlabel_pipeline::{
    FitOptions, Items, OnChange, PredictOptions, Predicted, Project, ProjectFolder, Silent, Values,
};
use ndarray::Array2;

const ITEMS: usize = 600;

/// Classes 0 to 3 have 60%, 20%, 10% and 10% of the items.
fn class(row: usize) -> usize {
    [0, 0, 0, 0, 0, 0, 1, 1, 2, 3][row % 10]
}

fn clouds(count: usize, width: usize, seed: u64) -> Array2<f32> {
    let mut items = Array2::zeros((count, width));
    fill_normal(items.as_slice_mut().unwrap(), &mut stream(&[seed]));
    items
        + Array2::from_shape_fn(
            (count, width),
            |(row, column)| if column % 4 == class(row) { 3.0 } else { 0.0 },
        )
}

fn fit(threads: usize) -> Project {
    let options = FitOptions { clusters: Some(16), epochs: Some(60), ..FitOptions::default() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| {
        Project::fit(Values::Vectors(clouds(ITEMS, 64, 0)).into(), &options, &Silent).unwrap()
    })
}

static PROJECT: LazyLock<Project> = LazyLock::new(|| fit(2));

fn labelled(rows: impl IntoIterator<Item = usize>) -> Vec<(usize, String)> {
    rows.into_iter().map(|row| (row, class(row).to_string())).collect()
}

fn accuracy(predicted: &[Predicted]) -> f64 {
    predicted
        .iter()
        .enumerate()
        .filter(|(row, found)| found.label == Some(&class(*row).to_string()))
        .count() as f64
        / predicted.len() as f64
}

#[test]
fn a_few_chosen_labels_name_classes_of_unequal_size() {
    let first = PROJECT.suggest(&[], &[], 6).unwrap();
    let predictor =
        PROJECT.predictor(&labelled(first.clone()), &PredictOptions::default()).unwrap();
    assert!(accuracy(&predictor.predict()) > 0.98);
    assert!(accuracy(&predictor.predict_new(Values::Vectors(clouds(200, 64, 1))).unwrap()) > 0.98);

    let mut all =
        [first.clone(), vec![ITEMS], PROJECT.suggest(&labelled(first), &[], 2 * ITEMS).unwrap()]
            .concat();
    all.sort_unstable();
    assert!(all.into_iter().eq(0..=ITEMS), "every item is asked for, and none twice");
}

#[test]
fn unlabelled_classes_and_foreign_and_blank_items_get_no_confidence() {
    let labels = labelled((0..40).filter(|&row| class(row) != 3));
    let predictor = PROJECT
        .predictor(&labels, &PredictOptions { min_confidence: 0.5, ..PredictOptions::default() })
        .unwrap();
    let predicted = predictor.predict();
    assert!(
        predicted.iter().enumerate().all(|(row, found)| class(row) != 3 || found.label.is_none())
    );
    assert!(accuracy(&predicted) > 0.88);

    let mut foreign = clouds(50, 64, 1) - clouds(50, 64, 2);
    foreign.row_mut(0).fill(0.0);
    let foreign = predictor.predict_new(Values::Vectors(foreign)).unwrap();
    assert_eq!(foreign[0].confidence, 0.0);
    assert!(foreign.iter().filter(|found| found.label.is_some()).count() <= 2);
    let error = predictor.predict_new(Values::Vectors(clouds(5, 63, 1))).unwrap_err();
    assert!(error.to_string().contains("63 numbers"));
}

#[test]
fn a_wrong_label_is_kept_flagged_and_outvoted() {
    let mut labels = labelled(0..100);
    labels[0].1 = "1".into();
    let predictor = PROJECT.predictor(&labels, &PredictOptions::default()).unwrap();
    let predicted = predictor.predict();
    assert_eq!(Vec::from_iter(predictor.suspects()), [0]);
    assert_eq!(
        (predicted[0].label, predicted[0].runner_up, predicted[0].given),
        (Some("1"), Some("0"), true)
    );
    assert!(accuracy(&predicted) > 0.99);
    // Given labels are no evidence of accuracy.
    assert_eq!(predictor.audit(&predicted, &labelled(90..130)).unwrap().items, 30);
}

#[test]
fn threads_and_saving_change_no_prediction() {
    let folder = tempfile::tempdir().unwrap();
    fit(1).save(folder.path()).unwrap();
    let reopened = Project::open(folder.path()).unwrap();
    let [one, other] = [&reopened, &*PROJECT]
        .map(|project| project.predictor(&labelled(0..20), &PredictOptions::default()).unwrap());
    assert!(one.predict() == other.predict());
}

#[test]
fn tiny_and_repetitive_inputs_work() {
    for (count, width) in [(2, 1), (3, 100), (40, 2)] {
        let items =
            Array2::from_shape_fn((count, width), |(row, column)| ((row + column) % 2) as f32);
        let project = Project::fit(
            Values::Vectors(items).into(),
            &FitOptions { epochs: Some(20), ..FitOptions::default() },
            &Silent,
        )
        .unwrap();
        let predictor = project
            .predictor(&[(0, "even".into()), (1, "odd".into())], &PredictOptions::default())
            .unwrap();
        for (row, found) in predictor.predict().iter().enumerate() {
            assert!(
                found.label == Some(["even", "odd"][row % 2])
                    && (0.0..=1.0).contains(&found.confidence),
                "{count} x {width}: {found:?}"
            );
        }
    }
}

/// The fixture was fitted on 24 glyphs of [`bars`].
#[test]
fn a_project_of_format_2_opens_with_its_metric() {
    let project = Project::open(Path::new("tests/fixtures/project-2")).unwrap();
    let labels = [(0, "upright".to_owned()), (1, "cross".to_owned())];
    let predictor = project.predictor(&labels, &PredictOptions::default()).unwrap();
    // An item that is mapped as in the fit finds itself, and so is familiar.
    for (row, found) in predictor.predict_new(Values::Images(bars(24))).unwrap().iter().enumerate()
    {
        assert!(
            found.label == Some(&labels[row % 2].1) && found.confidence > 0.5,
            "{row}: {found:?}"
        );
    }
}

/// Upright bars of many sizes, with a second bar across the odd ones.
fn bars(count: usize) -> Array2<u8> {
    Array2::from_shape_fn((count, 784), |(row, pixel)| {
        let is_bar = |along: usize, across: usize| {
            (3 + row / 6..25).contains(&along) && (12..14 + row / 2 % 3).contains(&across)
        };
        255 * u8::from(
            is_bar(pixel / 28, pixel % 28) || row % 2 == 1 && is_bar(pixel % 28, pixel / 28),
        )
    })
}

#[test]
fn a_project_of_format_1_opens_and_a_later_or_cut_one_is_refused() {
    let fixture = Path::new("tests/fixtures/project-1");
    let project = Project::open(fixture).unwrap();
    let predictor = project.predictor(&labelled(0..10), &PredictOptions::default()).unwrap();
    assert!(
        accuracy(&predictor.predict()) > 0.9
            && accuracy(&predictor.predict_new(Values::Vectors(clouds(40, 8, 1))).unwrap()) > 0.9
    );

    let (bytes, folder) =
        (std::fs::read(fixture.join("project.safetensors")).unwrap(), tempfile::tempdir().unwrap());
    let place = bytes.windows(10).position(|text| text == br#""format":""#).unwrap() + 10;
    for (changed, cause) in [
        (&[&bytes[..place], b"9", &bytes[place + 1..]].concat()[..], "format 9"),
        (&bytes[..3000], "cut short"),
    ] {
        std::fs::write(folder.path().join("project.safetensors"), changed).unwrap();
        assert!(format!("{:#}", Project::open(folder.path()).err().unwrap()).contains(cause));
    }
}

/// The fixture was fitted on `tests/fixtures/project-3/table.csv`, and its labels came from there.
#[test]
fn a_project_of_format_3_opens_with_its_rows_and_its_labels() {
    let fixture = Path::new("tests/fixtures/project-3");
    let project = Project::open(fixture).unwrap();
    let labels = project.read_labels(&fixture.join("labels.csv")).unwrap().labels();
    let predictor = project.predictor(&labels, &PredictOptions::default()).unwrap();
    let items = Items::read(&fixture.join("table.csv"), &project.read_options()).unwrap();
    assert_eq!(items.fingerprints, project.corpus().register.fingerprints);
    for predicted in [predictor.predict(), predictor.predict_items(items, None, &Silent).unwrap().1]
    {
        assert!(
            predicted
                .iter()
                .enumerate()
                .all(|(row, found)| found.label == Some(["small", "large"][row % 2]))
        );
    }
    assert_eq!(project.corpus().previews(&[1]).unwrap()[0].cells[1].1.to_string(), "01067");
}

#[test]
fn a_second_fit_knows_an_older_projects_items_by_their_points() {
    let (root, options) =
        (tempfile::tempdir().unwrap(), FitOptions { epochs: Some(1), ..FitOptions::default() });
    let folder = ProjectFolder(root.path().into());
    std::fs::copy("tests/fixtures/project-2/project.safetensors", Project::file_in(root.path()))
        .unwrap();
    std::fs::write(folder.labels_file(), "item,label\n1,cross\n").unwrap();
    let reversed = || Values::Images(bars(24).slice_move(ndarray::s![..;-1, ..])).into();
    assert!(folder.fit(reversed(), &options, OnChange::Refuse, &Silent).is_err());
    let project = folder.fit(reversed(), &options, OnChange::Replace, &Silent).unwrap();
    assert_eq!(
        project.read_labels(&folder.labels_file()).unwrap().labels(),
        [(22, "cross".to_owned())]
    );
}

#[test]
fn doubling_the_labels_never_costs_accuracy() {
    const COUNT: usize = 20_000;
    // The classes cut through one cloud, so the clusters alone cannot give them.
    let mut points = Array2::zeros((COUNT, 8));
    fill_normal(points.as_slice_mut().unwrap(), &mut stream(&[0]));
    let truth = Vec::from_iter(
        points
            .rows()
            .into_iter()
            .map(|x| ((x[0] * x[1] > 0.0) as u8 + 2 * (x[2] + x[3] > 0.0) as u8).to_string()),
    );
    let options = FitOptions { epochs: Some(2), clusters: Some(50), ..FitOptions::default() };
    let project = Project::fit(Values::Vectors(points).into(), &options, &Silent).unwrap();
    let scores = [1000, 2000, 4000, 8000, 16_000].map(|count| {
        let labels = Vec::from_iter(truth[..count].iter().cloned().enumerate());
        let predictor = project.predictor(&labels, &PredictOptions::default()).unwrap();
        let tested = predictor.predict().into_iter().zip(&truth).skip(16_000);
        tested.filter(|(found, class)| found.label == Some(class)).count() as f64 / 4000.0
    });
    assert!(
        scores.is_sorted_by(|a, b| b + 0.003 >= *a) && scores[4] > scores[0] + 0.02,
        "{scores:?}"
    );
}

#[test]
fn suggestions_go_first_to_added_items_of_a_new_class() {
    let root = tempfile::tempdir().unwrap();
    let save = |name: &str, rows: &[usize]| {
        let points = clouds(2 * ITEMS, 8, 0);
        let line = |&row: &usize| {
            Vec::from_iter(points.row(row).iter().map(f32::to_string)).join(",") + "\n"
        };
        std::fs::write(root.path().join(name), String::from_iter(rows.iter().map(line)))
            .map(|()| root.path().join(name))
            .unwrap()
    };
    let (old, new) = (
        Vec::from_iter((0..ITEMS).filter(|&row| class(row) != 3)),
        Vec::from_iter(ITEMS..ITEMS + 300),
    );
    let (folder, options) = (
        ProjectFolder(root.path().join("p")),
        FitOptions { epochs: Some(20), ..FitOptions::default() },
    );
    folder
        .fit(
            Items::read(&save("old.csv", &old), &Default::default()).unwrap(),
            &options,
            OnChange::Refuse,
            &Silent,
        )
        .unwrap();
    let added =
        folder.add(&[save("new.csv", &new)], &Default::default(), &options, &Silent).unwrap();
    let labels = Vec::from_iter((0..60).map(|row| (row, class(old[row]).to_string())));
    let first = added.project.suggest(&labels, &[], 3).unwrap()[0];
    assert!(added.rows.contains(&first) && class(new[first - old.len()]) == 3);
}

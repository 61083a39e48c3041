"""The package `fewlabel`, which must be installed."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import fewlabel as fl
import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import ITEMS, class_of
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

ROOT = Path(__file__).parent.parent
QUICK = {"epochs": 60, "clusters": 9, "verbose": False}
EXPECTED_FAILURES = {
    "check_classifiers_classes": "It names a class -1, which here means unknown. "
    "scikit-learn's own semi-supervised estimators are excused by name.",
    "check_methods_subset_invariance": "It wants 1e-7. A product of 32-bit numbers with one row "
    "rounds differently from one with many, by about 1e-6.",
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    chance, rows = np.random.default_rng(0), np.arange(ITEMS)
    return pd.DataFrame(
        {
            "size": np.where(rows % 20 == 7, np.nan, rows % 3 + chance.normal(0, 0.1, ITEMS)),
            "lamp": pd.Categorical([class_of(row) for row in rows]),
            "count": pd.array(
                [None if row == 5 else 100 * (row % 3) + row % 17 for row in rows], "Int64"
            ),
            "is_new": rows % 3 == 0,
            "day": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(rows % 3 * 400, "D"),
        }
    ).set_axis([f"k{row}" for row in rows])


def test_it_predicts_what_the_command_does(fewlabel, frame):
    digits, truth = load_digits(return_X_y=True)
    np.save("digits.npy", digits)
    frame = frame.reset_index(drop=True)
    frame.to_parquet("frame.parquet")
    for path, forms, classes in [
        ("digits.npy", [digits], truth),
        ("frame.parquet", [frame, pl.from_pandas(frame)], np.arange(ITEMS) % 3),
    ]:
        fewlabel(f"fit {path} -o {path}.fewlabel --epochs 20 --clusters 20 --seed 3")
        pd.DataFrame({"item": range(40), "label": classes[:40]}).to_csv("l.csv", index=False)
        fewlabel(f"predict {path}.fewlabel --labels l.csv -o out.parquet")
        theirs = pd.read_parquet("out.parquet")
        for data in [path, *forms]:
            project = fl.fit(data, epochs=20, clusters=20, seed=3, verbose=False)
            ours = project.predict(dict(enumerate(classes[:40])))
            assert list(ours["label"]) == list(theirs["label"].astype(int))
            assert np.array_equal(ours["confidence"], theirs["confidence"])


def test_results_keep_the_index_and_labels_their_type(frame, fewlabel):
    project = fl.fit(frame[:120], **QUICK)
    asked = project.suggest(9)
    for kinds in ([10, 2, -1], ["a", "b", "3"], [1.5, 2.0, 3.0], [(1, 2), "x", 3]):
        truth = pd.Series(kinds * (ITEMS // 3), frame.index)
        predicted = project.predict(truth[asked])
        assert predicted["label"].equals(truth[:120].astype(predicted["label"].dtype))
    assert list(project.predict(truth[asked], frame[130:]).index) == list(frame.index[130:])
    assert project.add(frame) == list(frame.index[120:])

    project.record({key: class_of(int(key[1:])) for key in asked})
    project.save("p")
    assert fl.load("p").labels == project.labels and list(fl.load("p").index) == list(frame.index)
    assert "read 9 labels" in fewlabel("predict p -o out.csv")
    assert project.export("out.parquet") == ITEMS and project.rough_accuracy()[0] > 0.7
    assert list(pd.read_parquet("out.parquet")["predicted_label"]) == list(frame["lamp"])
    with pytest.raises(FileExistsError):
        fl.fit(frame, **QUICK).save("p")


def test_a_label_column_and_an_array_that_grows(frame):
    known = [row % 3 if row < 12 else None for row in range(ITEMS)]
    project = fl.fit(frame.assign(label=pd.array(known, "Int64")), **QUICK)
    assert list(project.predict()["label"]) == [row % 3 for row in range(ITEMS)]
    numbers = np.random.default_rng(0).normal(size=(90, 4))
    project = fl.fit(numbers[:60], **QUICK)
    assert project.add(numbers[60:]) == list(range(60, 90)) and project.add(numbers[60:]) == []
    assert project.predict({0: True, 70: False})["label"].dtype == bool


def test_lists_of_images_and_texts(inputs):
    vectors, order = np.load(inputs / "vectors.npy"), range(ITEMS - 1, 29, -1)
    paths = [inputs / "photos" / f"{row:03}.jpg" for row in order]
    for items in paths, [f"message {row}" for row in order]:
        project = fl.fit(items, embeddings=vectors[order], **QUICK)
        labels = {place: class_of(order[place]) for place in project.suggest(9)}
        assert list(project.predict(labels)["label"]) == [class_of(row) for row in order]
    assert project.export("sorted", labels) == project.export("v1.2/", labels) == len(order)
    pixels = fl.embed(paths[:5], features="pixels", verbose=False)
    assert pixels.shape == (5, 784)
    assert np.array_equal(fl.embed(paths[4::-1], features="pixels", verbose=False), pixels[::-1])


def test_the_page_does_not_block_and_its_answers_are_there(frame):
    project = fl.fit(frame, **QUICK)
    address = project.label({"k0": 1}, open=False)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, **body):
        data, kind = json.dumps({"tab": "t", **body}).encode(), {"Content-Type": "application/json"}
        return json.load(opener.open(urllib.request.Request(f"{address}api/{path}", data, kind)))

    action = f"action?project={ask('state')['project']}"
    ask(action, id="1", action="name", book="labels", items=[{"row": 4, "label": "2"}])
    assert project.labels == {"k0": 1, "k4": 2} == fl.load("project-1.fewlabel").labels


@pytest.mark.parametrize(
    "call, kind, words",
    [
        (lambda _: fl.fit("missing.csv"), FileNotFoundError, "missing.csv"),
        (lambda _: fl.fit(["a.jpg", "b.jpg"]), FileNotFoundError, "a.jpg"),
        (lambda _: fl.fit([]), ValueError, "no items"),
        (lambda _: fl.fit(3), TypeError, "an array"),
        (lambda _: fl.fit(np.ones((9, 3))), ValueError, "all the same"),
        (lambda _: fl.fit(np.full((9, 60), np.nan)), ValueError, "NaN|not a"),
        (lambda _: fl.fit(np.eye(9), colour=1), TypeError, "colour"),
        (lambda _: fl.fit(np.eye(9), features="text"), ValueError, "text"),
        (lambda _: fl.fit(np.eye(9), seed=-1), ValueError, "seed"),
        (lambda project: project.predict(), ValueError, "no labels"),
        (lambda project: project.predict({99: "a"}), KeyError, "no item 99"),
        (lambda project: project.predict({0: 1, 1: "1"}), ValueError, "one class"),
        (lambda project: project.predict(["a"]), ValueError, "each of 9"),
        (lambda project: project.predict({0: "a"}, np.eye(4)), ValueError, "4"),
        (lambda project: project.predict({0: "a"}, class_shares={"a": -1}), ValueError, "above 0"),
    ],
)
def test_bad_input_raises_the_usual_exception(call, kind, words):
    with pytest.raises(kind, match=words):
        call(fl.fit(np.eye(9), epochs=2, verbose=False))


def test_other_threads_run_and_ctrl_c_stops_the_work():
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        fl.fit(np.random.default_rng(0).normal(size=(500, 8)), epochs=1_000_000, verbose=False)


def test_the_classifier_in_a_pipeline_and_a_pickle(frame):
    digits, truth = load_digits(return_X_y=True)
    known = np.where(np.arange(1500) < 100, truth[:1500], -1)
    model = clone(make_pipeline(StandardScaler(), fl.FewLabelClassifier(epochs=30))).fit(
        digits[:1500], known
    )
    assert np.mean(model[-1].transduction_ == truth[:1500]) > 0.8
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_proba(digits[1500:]), model.predict_proba(digits[1500:]))
    assert np.allclose(copy.predict_proba(digits[-1:]), model.predict_proba(digits)[-1], atol=1e-4)
    assert copy.score(digits[1500:], truth[1500:]) > 0.8

    names = np.array([class_of(row) if row < 9 else -1 for row in range(ITEMS)], object)
    model = fl.FewLabelClassifier(epochs=60).fit(frame, names)
    assert list(model.predict(frame[20:])) == list(frame["lamp"][20:])


def test_check_estimator():
    check_estimator(fl.FewLabelClassifier(epochs=10), expected_failed_checks=EXPECTED_FAILURES)


def test_numpy_is_enough_and_the_command_comes_with_it():
    script = """if True:
        import sys
        sys.modules.update(pandas=None, polars=None, sklearn=None)
        import fewlabel
        print(fewlabel.fit("digits", epochs=5).predict({0: "zero"})["label"][1])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "zero\n"
    assert fl.__version__ in subprocess.check_output(
        [sys.executable, "-m", "fewlabel", "--version"], text=True
    )


def test_the_readmes_lines_and_the_notebook_run():
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL):
        subprocess.run([sys.executable, "-c", block], check=True)
    notebook = ROOT / "docs" / "example.ipynb"
    command = [
        sys.executable,
        "-m",
        "nbconvert",
        "--to=notebook",
        "--execute",
        "--stdin",
        "--stdout",
    ]
    done = subprocess.run(command, input=notebook.read_bytes(), capture_output=True, check=False)
    assert done.returncode == 0 and b"finding clusters" in done.stdout, done.stderr

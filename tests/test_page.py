"""The labelling page in headless Chromium. Needs a release build, and chromium on PATH."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>"


def shape(row):
    return ["bar", "post", "cross"][row % 3]


@pytest.fixture
def labels(tmp_path):
    generator = np.random.default_rng(0)
    images = generator.uniform(0, 30, (300, 28, 28))
    for row, image in enumerate(images):
        y, x = generator.integers(10, 16, 2)
        image[y : y + 3, 4:24] += 200 * (shape(row) != "post")
        image[4:24, x : x + 3] += 200 * (shape(row) != "bar")
    np.save(tmp_path / "items.npy", images.clip(0, 230))
    fit = [BINARY, "fit", "items.npy", "-o", ".", "--clusters", "9", "--epochs", "100"]
    subprocess.run(fit, cwd=tmp_path, check=True)
    return tmp_path / "labels.csv"


@pytest.fixture
def page(labels):
    command = [BINARY, "label", labels.parent, "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium")
                ).new_page()
                errors = []
                page.on("pageerror", lambda error: errors.append(error))
                page.goto(server.stdout.readline().strip())
                yield page
                assert errors == []
        finally:
            server.kill()


def shown(page):
    expect(page.locator("#item img")).to_be_visible()
    return int(page.locator("#item").get_attribute("data-row"))


def press(page, key, text=None):
    """Types the shown item's shape, or `text`, and waits for the next item."""
    row = shown(page)
    page.keyboard.type(shape(row) if text is None else text)
    page.keyboard.press(key)
    expect(page.locator("#item")).not_to_have_attribute("data-row", str(row))
    return row


def saved(path):
    lines = (line.split(",") for line in path.read_text().splitlines()[1:])
    return {int(item): label for item, label, *_ in lines if label}


def test_label_skip_undo_reload_and_download(page, labels):
    rows = [press(page, "Enter") for _ in range(8)]
    assert saved(labels) == {row: shape(row) for row in rows}

    skipped = press(page, "ArrowDown", "")
    press(page, "ArrowUp", "")
    assert shown(page) == skipped
    page.reload()
    expect(page.locator("#label-count")).to_have_text("8")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#label-count")).to_have_text("7")
    assert shown(page) == rows[-1] and rows[-1] not in saved(labels)

    page.keyboard.type("cr")
    page.keyboard.press("Tab")
    expect(page.locator("#name")).to_have_value("cross")
    page.locator("#name").clear()
    guess = page.locator("#guess strong").inner_text()
    press(page, "Enter", "")
    assert saved(labels)[rows[-1]] == guess

    for name, lines in (("labels", 9), ("predictions", 301)):
        with page.expect_download() as download:
            page.get_by_role("link", name=name, exact=True).click()
        assert len(Path(download.value.path()).read_text().splitlines()) == lines


def test_audit_clusters_suspects_and_renaming(page, labels):
    shown(page)
    lines = [f"{row},{shape(row)}" for row in range(1, 120)]
    labels.write_text("\n".join(["item,label", "0,post", *lines]))

    page.keyboard.press("Alt+4")
    expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("button", name="Change").click()
    expect(page.locator(".card")).to_have_count(0)
    assert saved(labels)[0] == "bar"

    page.keyboard.press("Alt+2")
    expect(page.locator("#audit-note")).to_be_visible()
    expect(page.locator("#guess")).to_be_empty()
    audited = [press(page, "Enter") for _ in range(5)]
    expect(page.locator("#estimate")).to_have_text("100% (48–100%)")
    assert list(saved(labels.with_suffix(".audit.csv"))) == audited and len(saved(labels)) == 120

    page.once("dialog", lambda dialog: dialog.accept(MARKUP))
    page.get_by_role("button", name="cross").click()
    page.keyboard.press("Alt+3")
    expect(page.locator(".card strong").first).to_have_text(MARKUP)
    assert saved(labels)[2] == MARKUP and page.locator("img[src=x]").count() == 0

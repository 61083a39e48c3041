"""A server on a copy of a project, and a tab on it, for the tests of the page."""

import csv
import shutil
import subprocess

import pytest
from conftest import BINARY, class_of
from playwright.sync_api import expect

KINDS = ["photos", "texts", "table"]


class Sitting:
    def __init__(self, folder, kind, context):
        self.folder, self.kind, self.context = folder, kind, context
        self.labels = folder / "labels.csv"
        self.start()

    def start(self):
        command = [BINARY, "label", self.folder, "--no-open"]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.server.stdout.readline().strip()

    def stop(self):
        self.server.kill()
        self.server.communicate()

    def open(self, view="label", labels=0, wrong=()):
        """Gives the first rows their true labels, but for the `wrong` ones, and opens a tab."""
        if labels:
            lines = [f"{self.name(row)},{class_of(row + (row in wrong))}" for row in range(labels)]
            self.labels.write_text("\n".join(["item,label", *lines]))
        page = self.context.new_page()
        page.goto(f"{self.address}#{view}")
        expect(page.locator("#label-count")).not_to_be_empty()
        return page

    def name(self, row):
        return f"{row:03}.jpg" if self.kind == "photos" else str(row)

    def saved(self, book=""):
        path = self.labels.with_suffix(f"{book}.csv")
        lines = csv.DictReader(path.read_text().splitlines()) if path.exists() else []
        return {int(line["item"].split(".")[0]): line["label"] for line in lines if line["label"]}


@pytest.fixture(params=KINDS)
def sitting(request, inputs, browser, tmp_path):
    folder = shutil.copytree(inputs / f"{request.param}.fewlabel", tmp_path / "p")
    context, errors = browser.new_context(viewport={"width": 1300, "height": 800}), []
    context.set_default_timeout(10_000)
    context.on("weberror", lambda error: errors.append(error.error))
    sitting = Sitting(folder, request.param, context)
    yield sitting
    context.close()
    sitting.stop()
    assert errors == []


def at_rest(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def shown(page):
    expect(page.locator("#item figure")).to_be_visible()
    at_rest(page)
    return int(page.locator("#item").get_attribute("data-row"))


def press(page, key, text=None):
    """Types the shown item's class, or `text`, and waits for another item."""
    row = shown(page)
    page.keyboard.type(class_of(row) if text is None else text)
    page.keyboard.press(key)
    expect(page.locator("#item")).not_to_have_attribute("data-row", str(row))
    at_rest(page)
    return row


def click(page, name, within=None):
    at_rest(page)
    (within or page).get_by_role("button", name=name, exact=True).click()


def count_is(page, count):
    expect(page.locator("#label-count")).to_have_text(str(count))
    at_rest(page)


def rename(page, old, new):
    click(page, f"Rename {old}")
    page.get_by_label("New name").fill(new)
    page.keyboard.press("Enter")


def cards(page):
    expect(page.locator(".card").first).to_be_visible()
    return [int(card.get_attribute("data-row")) for card in page.locator(".card").all()]

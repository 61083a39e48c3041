"""The page while things go wrong: stale fits, a server that is gone, edits from outside."""

import collections
import csv
import re
import signal
from pathlib import Path

from playwright.sync_api import expect
from sitting import at_rest, cards, click, count_is, press, rename, shown


def test_a_guess_knows_of_a_rename_and_an_undo(sitting):
    page = sitting.open(labels=9)
    shown(page)
    old = page.locator("#offers strong").first.inner_text()
    rename(page, old, "pink")
    expect(page.locator("#offers strong").first).to_have_text("pink")
    row = press(page, "Enter", "")
    assert sitting.saved()[row] == "pink"
    press(page, "Enter", "typo")
    press(page, "ArrowUp", "")
    expect(page.locator("#offers")).not_to_contain_text("typo")
    press(page, "Enter", "")
    assert not {old, "typo"} & set(sitting.saved().values())


def test_answers_that_a_spreadsheet_overwrote_are_restored(sitting):
    page = sitting.open(labels=9)
    spreadsheet = sitting.labels.read_text()
    rows = [press(page, "Enter") for _ in range(5)]
    sitting.labels.write_text(spreadsheet + f"\n{sitting.name(rows[0])},typed there")
    expect(page.locator("#lost")).to_contain_text("4 answers from this page went missing")
    click(page, "Restore")
    count_is(page, 14)
    expect(page.locator("#lost")).to_be_hidden()
    assert sitting.saved()[rows[0]] == "typed there"


def test_a_double_click_is_one_action(sitting):
    page = sitting.open(labels=45, wrong=[0, 1, 2])
    shown(page)
    page.get_by_role("button", name="Save").dblclick(delay=150)
    count_is(page, 46)
    page.goto(f"{sitting.address}#history?order=suspect")
    for left, name in [(2, "Keep"), (1, "Change to")]:
        page.get_by_role("button", name=name).first.dblclick(delay=150)
        at_rest(page)
        expect(page.locator(".suspect")).to_have_count(left)
    assert len(sitting.saved()) == 46 and len(sitting.saved(".confirmed")) == 1


def test_nothing_changes_while_the_server_is_stopped(sitting):
    page = sitting.open(labels=9)

    def while_stopped(*keys):
        sitting.stop()
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#error")).to_contain_text("does not answer")
        sitting.start()
        expect(page.locator("#error")).to_be_hidden()

    first = press(page, "Enter")
    row = shown(page)
    while_stopped("q", "Enter")
    assert press(page, "Enter", "") == row and sitting.saved()[row] == "q"
    while_stopped("ArrowUp")
    press(page, "ArrowUp", "")
    assert row not in sitting.saved() and first in sitting.saved()
    while_stopped("Alt+3", "Enter")
    expect(page.locator("main")).to_contain_text("Random items")
    shown(page)
    page.keyboard.press("Enter")
    assert [press(page, "Enter")] == list(sitting.saved(".audit")) and len(sitting.saved()) == 10


def test_a_moved_or_broken_file_and_a_suspended_server_are_told_of(sitting):
    page = sitting.open("review", labels=9)
    cards(page)
    page.mouse.wheel(0, 2000)
    away = sitting.labels.rename(sitting.labels.with_name("away.csv"))
    expect(page.locator("#lost")).to_contain_text("is gone")
    sitting.labels.write_text("item,label\nnobody,red")
    expect(page.locator("#error")).to_contain_text("line 2")
    expect(page.locator("#error")).to_be_in_viewport()
    away.replace(sitting.labels)
    expect(page.get_by_role("alert")).to_have_count(0)
    count_is(page, 9)
    sitting.server.send_signal(signal.SIGSTOP)
    expect(page.locator("#error")).to_contain_text("does not answer", timeout=10_000)
    sitting.server.send_signal(signal.SIGCONT)
    expect(page.locator("#error")).to_be_hidden()


def test_two_tabs_ask_for_different_items_and_see_each_other(sitting):
    one = sitting.open(labels=30, wrong=[0])
    row = shown(one)
    other = sitting.open()
    assert shown(other) != row
    other.goto(f"{sitting.address}#label?row={row}")
    expect(other.locator("#item")).to_have_attribute("data-row", str(row))
    press(other, "Enter")
    expect(one.locator("#item")).not_to_have_attribute("data-row", str(row))
    for page in one, other:
        page.goto(f"{sitting.address}#history?order=suspect")
        expect(page.locator(".suspect")).to_have_count(1)
    click(other, "Keep")
    expect(one.locator(".suspect")).to_have_count(0)


def test_a_kept_suspect_is_kept_everywhere_and_drafts_stay(sitting, fewlabel):
    page = sitting.open("history?order=suspect", labels=45, wrong=[0, 1])
    first, second = (page.locator(f".card[data-row='{row}']") for row in (0, 1))
    second.get_by_label("Another label").fill("half")
    click(page, "Keep", first)
    expect(page.locator(".suspect")).to_have_count(1)
    expect(second.get_by_label("Another label")).to_have_value("half")
    assert fewlabel("predict p -o out.csv").count("Check line") == 1
    second.get_by_label("Another label").fill(" ")
    click(page, "Save", second)
    click(page, "Undo")
    expect(page.locator(".suspect")).to_have_count(2)
    assert fewlabel("predict p -o out.csv").count("Check line") == 2


def test_back_returns_to_the_same_place(sitting):
    page = sitting.open("clusters", labels=9)
    page.set_viewport_size({"width": 500, "height": 400})
    member = page.locator(".strip a").last
    member.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    member.click()
    expect(page).to_have_url(re.compile(f"row={shown(page)}$"))
    page.go_back()
    expect(page.locator(".strip a").last).to_be_in_viewport()
    assert top > 0


def test_the_panel_agrees_with_the_download_and_rows_are_as_typed(sitting):
    page = sitting.open(labels=30, wrong=[0])
    shown(page)
    expect(page.locator("#item")).to_contain_text("123456789" if sitting.kind == "table" else "")
    click(page, "Export")
    with page.expect_download() as download:
        click(page, "Predictions only")
    lines = csv.DictReader(Path(download.value.path()).read_text().splitlines())
    counts = collections.Counter(line["label"] for line in lines)
    expect(page.locator("#classes td:nth-child(3)")).to_have_text(
        [str(counts[name]) for name in sorted(counts)]
    )


def test_a_skip_clears_the_name_and_audited_items_are_not_suggested(sitting, fewlabel):
    page = sitting.open("audit", labels=9)
    press(page, "ArrowDown", "gre")
    expect(page.get_by_label("Type a label")).to_be_empty()
    press(page, "Enter")
    assert "140 more items" in fewlabel("suggest p -n 150 -o next.csv")

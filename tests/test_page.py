"""Each view of the labelling page, in headless Chromium. Needs chromium on PATH."""

import re
from pathlib import Path

from conftest import ITEMS, class_of
from playwright.sync_api import expect
from sitting import at_rest, cards, click, count_is, press, rename, shown

MARKUP = "<img src=x onerror=alert(1)>"


def test_label_view(sitting):
    page = sitting.open()
    rows = [press(page, "Enter") for _ in range(6)]
    assert sitting.saved() == {row: class_of(row) for row in rows}
    expect(page.locator("#rough")).to_contain_text("%")

    skipped = press(page, "ArrowDown", "")
    press(page, "ArrowUp", "")
    assert shown(page) == skipped
    page.reload()
    shown(page)
    page.keyboard.press("ArrowUp")
    count_is(page, 5)
    assert shown(page) == rows[-1]

    second = page.locator("#offers strong").nth(1).inner_text()
    row = press(page, "2", "")
    assert sitting.saved()[row] == second
    page.keyboard.type("gr")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Type a label")).to_have_value("green")
    page.get_by_label("Type a label").fill("Green")
    row = shown(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("There is a class “green”")
    page.keyboard.press("Enter")
    count_is(page, 7)
    assert sitting.saved()[row] == "green"


def test_cannot_tell_lasts_and_stays_out_of_class_folders(sitting, fewlabel):
    page = sitting.open(labels=9)
    row = press(page, "?", "")
    assert sitting.saved(".unclear") == {row: "cannot tell"} and len(sitting.saved()) == 9
    assert f"{ITEMS - 10} more items" in fewlabel(f"suggest p -n {ITEMS} -o next.csv")
    click(page, "Export")
    if sitting.kind == "table":
        with page.expect_download() as download:
            click(page, "Export", page.get_by_role("dialog"))
        assert Path(download.value.path()).read_text().startswith("r,g,b,account,note,predicted")
    else:
        page.get_by_label("Export to").select_option("folders")
        click(page, "Export", page.get_by_role("dialog"))
        expect(page.get_by_role("status")).to_contain_text(f"{ITEMS - 1} items; 1 left out")
        files = (sitting.folder / "export").glob("*/*")
        assert {int(file.stem) for file in files} == set(range(ITEMS)) - {row}


def test_review_labels_only_what_was_shown_and_undoes_in_bulk(sitting):
    page = sitting.open("review", labels=9)
    page.set_viewport_size({"width": 900, "height": 500})
    page.reload()
    rows = cards(page)
    for key in ["Space", "ArrowRight", "Space", *"pink", "Enter"]:
        page.keyboard.press(key)
    count_is(page, 11)
    assert [sitting.saved()[row] for row in rows[:2]] == ["pink"] * 2

    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).not_to_contain_text("as pink")
    assert 11 < len(sitting.saved()) < 40
    while not set(rows) <= sitting.saved().keys():
        at_rest(page)
        expect(page.get_by_role("button", name="Confirm")).not_to_contain_text("the 0 seen")
        before = sitting.saved()
        page.keyboard.press("Control+Enter")
        expect(page.locator("#label-count")).not_to_have_text(str(len(before)))
    count_is(page, 49)
    assert all(sitting.saved()[row] == class_of(row) for row in rows[2:])
    assert not set(cards(page)) & set(rows)
    click(page, "Undo")
    count_is(page, len(before))
    assert sitting.saved() == before
    click(page, "Redo")
    count_is(page, 49)


def test_review_by_class_search_likeness_and_at_full_size(sitting):
    page = sitting.open("review?class=blue", labels=9)
    assert {class_of(row) for row in cards(page)} == {"blue"}
    page.keyboard.press("Enter")
    expect(page.locator("dialog figure")).to_be_visible()
    if sitting.kind == "photos":
        expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 640)
    page.keyboard.press("Escape")
    page.get_by_label("Search").fill(
        {"photos": "02 JPG", "texts": "message 12", "table": "LAMP 14"}[sitting.kind]
    )
    page.keyboard.press("Enter")
    expect(page.locator(".card")).not_to_have_count(40)
    found = cards(page)
    assert {class_of(row) for row in found} == {"blue"}
    assert {"photos": 20, "texts": 122, "table": 14}[sitting.kind] in found
    page.goto(f"{sitting.address}#review?like=10")
    expect(page.locator(".card")).to_have_count(40)
    assert cards(page)[0] == 10 and {class_of(row) for row in cards(page)} == {"green"}


def test_audit_and_history(sitting):
    page = sitting.open("audit", labels=30, wrong=[0])
    expect(page.locator("#offers button")).to_have_count(0)
    audited = [press(page, "Enter") for _ in range(5)]
    expect(page.locator("#estimate")).to_have_text("100% (48–100%)")
    assert list(sitting.saved(".audit")) == audited and len(sitting.saved()) == 30

    page.keyboard.press("Alt+4")
    assert cards(page)[:5] == audited[::-1]
    page.get_by_label("Another label").first.fill("pink")
    page.keyboard.press("Enter")
    expect(page.locator("#estimate")).to_contain_text("80%")
    page.get_by_label("Order").select_option("suspect")
    expect(page.locator(".card").first).to_have_attribute("data-row", "0")
    click(page, "Change to red")
    expect(page.locator(".suspect")).to_have_count(0)
    assert sitting.saved()[0] == "red"


def test_clusters_keep_text_as_text_and_a_merge_is_undone(sitting):
    page = sitting.open("clusters", labels=9)
    rename(page, "red", MARKUP)
    expect(page.locator(".card strong").first).to_have_text(MARKUP)
    assert sitting.saved()[0] == MARKUP and page.locator("img[src=x], main b").count() == 0
    before = sitting.saved()
    rename(page, "blue", "green")
    click(page, "Merge")
    expect(page.locator("#classes tr")).to_have_count(2)
    click(page, "Undo")
    expect(page.locator("#classes tr")).to_have_count(3)
    assert sitting.saved() == before


def test_map_previews_and_lasso(sitting):
    page = sitting.open("map", labels=9)
    expect(page.locator("main")).to_contain_text("Draw around")
    points = page.request.post(f"{sitting.address}api/map", data={}).json()
    box = page.locator("canvas").bounding_box()

    def move(x, y):
        page.mouse.move(
            box["x"] + 13 + x * (box["width"] - 26), box["y"] + 13 + y * (box["height"] - 26)
        )

    move(points[20]["x"], points[20]["y"])
    expect(page.locator(".preview strong")).to_have_text(class_of(20))
    own = [point for point in points if class_of(point["row"]) == "red"]
    xs, ys = (
        [end(point[axis] for point in own) + more for end, more in [(min, -0.01), (max, 0.01)]]
        for axis in "xy"
    )
    move(xs[0], ys[0])
    page.mouse.down()
    for corner in [(xs[1], ys[0]), (xs[1], ys[1]), (xs[0], ys[1])]:
        move(*corner)
    page.mouse.up()
    expect(page).to_have_url(re.compile("#review"))
    inside = [
        point for point in points[9:] if xs[0] < point["x"] < xs[1] and ys[0] < point["y"] < ys[1]
    ]
    expect(page.locator(".spread")).to_contain_text(f"of {len(inside)}")

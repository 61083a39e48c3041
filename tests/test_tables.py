"""Tables that other programs wrote go in, and come back as those programs read them."""

import csv
import datetime
import decimal
import json
import uuid

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

COUNT = 60
VECTORS = np.random.default_rng(0).integers(1, 100, (COUNT, 64))
NAMES = [f"n{row}" for row in range(COUNT)]
ADDED = ["predicted_label", "confidence", "given"]
LISTS = pa.array(VECTORS.astype("f4").tolist(), pa.list_(pa.float32()))
NUMBERS = ["float16", "float64", *(f"{u}int{bits}" for bits in (8, 16, 32, 64) for u in ("", "u"))]
EMBEDDINGS = {
    **{f"list of {kind}": pa.array(list(VECTORS.astype(kind))) for kind in NUMBERS},
    "large list": LISTS.cast(pa.large_list(pa.float32())),
    "fixed list": LISTS.cast(pa.list_(pa.float32(), 64)),
    "list view": pa.array(LISTS.to_pylist(), pa.list_view(pa.float32())),
    "large list view": pa.array(LISTS.to_pylist(), pa.large_list_view(pa.float32())),
    "nested list": pa.array(VECTORS[:, None].tolist()),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS.reshape(-1, 8, 8).astype("f4")),
    "decimals": pa.array(VECTORS.tolist(), pa.list_(pa.decimal128(5, 1))),
    "struct": pa.StructArray.from_arrays([LISTS], ["values"]),
}
UUIDS = [uuid.UUID(int=(7919 * row + 1) ** 9 % 2**128) for row in range(COUNT)]
IDS = {
    "large string": (pa.array(NAMES, pa.large_string()), NAMES),
    "string view": (pa.array(NAMES, pa.string_view()), NAMES),
    "dictionary": (pa.array(NAMES).dictionary_encode(), NAMES),
    "bytes": (pa.array([name.encode() for name in NAMES]), NAMES),
    "uuid": (pa.array([each.bytes for each in UUIDS], pa.uuid()), list(map(str, UUIDS))),
    "uint64": (pa.array(range(2**63, 2**63 + COUNT), pa.uint64()), range(2**63, 2**63 + COUNT)),
    "decimal": (pa.array(range(7, 7 + COUNT), pa.decimal128(20, 0)), range(7, 7 + COUNT)),
}


def check_embed(fewlabel, tmp_path, names=NAMES):
    fewlabel("embed in.parquet -o out.parquet")
    found = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert found["item"] == list(map(str, names))
    unit = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    np.testing.assert_allclose(found["embedding"], unit, atol=1e-6)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_every_codec(fewlabel, tmp_path, codec):
    pq.write_table(pa.table({"id": NAMES, "e": LISTS}), tmp_path / "in.parquet", compression=codec)
    check_embed(fewlabel, tmp_path)


@pytest.mark.parametrize("kind", EMBEDDINGS)
def test_every_type_of_embeddings_wins_over_a_stray_number(fewlabel, tmp_path, kind):
    table = pa.table({"id": NAMES, "words": VECTORS[:, 0], "e": EMBEDDINGS[kind]})
    pq.write_table(table, tmp_path / "in.parquet")
    check_embed(fewlabel, tmp_path)


@pytest.mark.parametrize("kind", IDS)
def test_every_type_of_id(fewlabel, tmp_path, kind):
    pq.write_table(pa.table({"id": IDS[kind][0], "e": LISTS}), tmp_path / "in.parquet")
    check_embed(fewlabel, tmp_path, IDS[kind][1])


def test_a_folder_of_parts_is_one_table(fewlabel, tmp_path):
    table = pa.table({"id": NAMES, "e": LISTS, "year": [2023] * 25 + [2024] * 35})
    pq.write_to_dataset(table, tmp_path / "in.parquet", ["year"])
    check_embed(fewlabel, tmp_path)


def invoice(row):
    return {
        "id": str(10**18 + 7 * row),
        "amount": None if row == 9 else 10.25 + 100 * (row % 2) + row,
        "count": row * row % 11,
        "postcode": ["01067", "80331"][row % 2],
        "paid": row % 3 == 0,
        "due": datetime.datetime(2024, 1, 1) + datetime.timedelta(row),
        "seller": ["=SUM(A1)", 'Müller; "Söhne", KG', "north\nside"][row % 3],
        "label": ["small", "large"][row % 2] if row < 6 else None,
    }


INVOICES = [invoice(row) for row in range(COUNT)]
CLASSES = ["small", "large"] * (COUNT // 2)


def cells(path):
    return list(openpyxl.load_workbook(path).active.values)


def test_a_workbook_comes_back_cell_for_cell_and_takes_labels(fewlabel, tmp_path):
    book = openpyxl.Workbook()
    for row in [INVOICES[0].keys(), *(row.values() for row in INVOICES)]:
        book.active.append(list(row))
    for cell in book.active["G"]:
        cell.data_type = "s"
    book.create_sheet("Notes").append(["Ask the seller"])
    book.save(tmp_path / "in.xlsx")
    assert "--sheet" in fewlabel("fit in.xlsx -o p", 1)
    fewlabel("fit in.xlsx --sheet sheet -o p --epochs 50")
    fewlabel("export p -o out.xlsx")
    out = cells(tmp_path / "out.xlsx")
    assert [row[:-3] for row in out] == cells(tmp_path / "in.xlsx")
    assert list(out[0][-3:]) == ADDED and [row[-3] for row in out[1:]] == CLASSES
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["G2"].data_type == "s"

    fewlabel("suggest p -n 2 -o more.xlsx")
    book = openpyxl.load_workbook(tmp_path / "more.xlsx")
    book.active["B2"] = "typed"
    book.save(tmp_path / "more.xlsx")
    assert "read 1 label from more.xlsx" in fewlabel("suggest p -n 2 --labels more.xlsx")
    assert [row[1] for row in cells(tmp_path / "more.xlsx")] == ["label", "typed", None, None, None]


def test_a_csv_file_comes_back_as_it_was_typed(fewlabel, tmp_path):
    def rows(name):
        with open(tmp_path / name, encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))

    with open(tmp_path / "in.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([INVOICES[0].keys(), *(row.values() for row in INVOICES)])
    fewlabel("fit in.csv -o p --epochs 50")
    for ending in ("csv", "parquet", "jsonl"):
        fewlabel(f"export p -o out.{ending}")
    assert [row[:-3] for row in rows("out.csv")] == rows("in.csv")
    assert pq.read_table(tmp_path / "out.parquet").drop(ADDED).to_pylist() == INVOICES
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["id"], first["postcode"], first["amount"]) == (str(10**18), "01067", 10.25)


def test_a_parquet_file_comes_back_with_its_types(fewlabel, tmp_path):
    table = pa.Table.from_pylist(INVOICES)
    for name, column in {
        "long_id": pa.array(range(2**62, 2**62 + COUNT)),
        "small": pa.array(VECTORS[:, 0], pa.int8()),
        "single": pa.array(VECTORS[:, 1] / 8, pa.float32()),
        "price": pa.array([decimal.Decimal(row) / 4 for row in range(COUNT)], pa.decimal128(9, 2)),
        "day": table["due"].cast(pa.date32()),
        "zoned": table["due"].cast(pa.timestamp("ms", "Europe/Berlin")),
        "wait": pa.array(VECTORS[:, 2], pa.duration("ms")),
        "tags": pa.array([["a", "b"][: row % 3] for row in range(COUNT)]),
        "place": pa.array([{"x": row % 4, "city": "Oslo"} for row in range(COUNT)]),
        "blob": pa.array([bytes([255, row]) for row in range(COUNT)]),
    }.items():
        table = table.append_column(name, column)
    pq.write_table(table, tmp_path / "in.parquet")
    fewlabel("fit in.parquet -o p --epochs 50")
    for command in ("suggest p", "export p -o out.parquet", "export p -o out.xlsx"):
        fewlabel(command)
    out = pq.read_table(tmp_path / "out.parquet").drop(ADDED)
    assert out.to_pylist() == table.to_pylist()
    # Arrow has several layouts in memory for texts and lists, which are one type in the file.
    stored = [pq.read_metadata(tmp_path / name).schema for name in ("in.parquet", "out.parquet")]
    for own, found in zip(*stored, strict=False):
        assert (found.name, found.logical_type.type) == (own.name, own.logical_type.type)

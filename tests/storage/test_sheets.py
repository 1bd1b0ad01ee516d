import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind.datasets.readers.label_files import read_label_file
from newkind.errors import NewkindError
from newkind.storage.manifests import read_manifest, write_manifest
from newkind.storage.sheets import write_sheet

CLEAN = "path,label\na/café.jpg,crème\nb.jpg,\nc.jpg,007\n"

SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r").encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("é", "e\u0301").replace("è", "e\u0300").encode(),
    "title": f"Survey, spring\n,\n{CLEAN}".encode(),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "header spelling": CLEAN.replace("path,label", " File Name , CLASS").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,\n").encode(),
    "trailing separators": CLEAN.replace("\n", ",,\n").encode(),
    "spaces and quotes": CLEAN.replace(",crème", ', "crème" ').encode(),
    "invisible characters": CLEAN.replace("crème", "\xa0cr\u200bème").encode(),
    "short row": CLEAN.replace("b.jpg,", "b.jpg").encode(),
    "minus one": CLEAN.replace("b.jpg,", "b.jpg,-1").encode(),
    "repeated header": CLEAN.replace("b.jpg", "path,label\nb.jpg").encode(),
    "other columns": "note,label,path\nx,crème,a/café.jpg\n,,b.jpg\n,007,c.jpg".encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_label_file_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "labels.csv").write_bytes(SAVED_AS[form])
    rows = [(row.name, row.label) for row in read_label_file(tmp_path / "labels.csv")]
    assert rows == [("a/café.jpg", "crème"), ("b.jpg", ""), ("c.jpg", "007")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.jpg,cat\n", "no header row"),
        ("", "no header row"),
        ("path,label\na.jpg,cat, tabby\n", "line 2 has more cells"),
        ('path,label\na.jpg,"cat\nb.jpg,dog\n', "spans several lines"),
        ("path,label,Label\na.jpg,cat,dog\n", "two columns"),
        ("path,label\n,cat\n", "line 2 names no sample"),
        ("path,label,split\na.jpg,cat,tset\n", "line 2: the split 'tset'"),
    ],
)
def test_ambiguous_label_file_names_the_cause(tmp_path, content, message):
    (tmp_path / "labels.csv").write_text(content)
    with pytest.raises(NewkindError, match=message):
        read_label_file(tmp_path / "labels.csv")


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_sheet(tmp_path / "out.csv", ["a"], [["=1+1"], ["@x"], ["-2+3"], ["+1"], [-1], [-0.5]])
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == ["a", "'=1+1", "'@x", "'-2+3", "'+1", "-1", "-0.5"]


@given(st.lists(st.text("'=+-@\t\n\r,;\" aé1NA#", max_size=6), max_size=6))
def test_manifests_keep_any_text(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("manifest") / "table.csv"
    write_manifest(path, pd.DataFrame({"id": "x", "label": cells}, dtype=object))
    assert read_manifest(path).label.tolist() == cells

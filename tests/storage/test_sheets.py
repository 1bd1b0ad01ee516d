import csv

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind.datasets.readers.label_files import read_label_file
from newkind.datasets.vocabulary import check_class_name
from newkind.errors import NewkindError
from newkind.storage.manifests import read_manifest, write_manifest
from newkind.storage.sheets import write_sheet

CLEAN = "path,label\na/café.jpg,crème\nb.jpg,\nc.jpg,007\n"
NOTED = "path,label,note\na/café.jpg,crème,{}\nb.jpg,,{}\nc.jpg,007,{}\n"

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
    "code fence": f"```csv\n{CLEAN}```\n".encode(),
    "species": CLEAN.replace("label", "Species").encode(),
    "the word unlabelled": CLEAN.replace("b.jpg,", "b.jpg,Unlabelled").encode(),
    "None as text": CLEAN.replace("b.jpg,", "b.jpg,None").encode(),
    "folder column": "File,RelativePath,label\ncafé.jpg,a,crème\nb.jpg,,\nc.jpg,,007".encode(),
    "path and file": "path,file,label\na/café.jpg,x.jpg,crème\nb.jpg,b.jpg,\nc.jpg,,007".encode(),
    "open quote": NOTED.format('"big one', "", "").encode(),
    "open quote, closed by another": NOTED.format('"big one', "", '"a, b"').encode(),
    "open quote, closed by inches": NOTED.format('"big one', "", '12"').encode(),
    "ditto marks": NOTED.format('"', '"', '"').encode(),
    "note of several lines": NOTED.format('"dusk\nleft, then right"', "", "").encode(),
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
        ('path,label\na.jpg,"cat\nb.jpg,dog\n', "line 2.* opens a double quote"),
        ('path,label\na.jpg,"cat\ntabby"\n', "spans several lines"),
        ('path,label\na.jpg,cat\nb.jpg,""""\n', "line 3.* ditto mark"),
        ('path,label\na.jpg,cat\nb.jpg,"\nc.jpg,"\n', "line 3.* ditto mark"),
        ('path,n,m,label\na.jpg,",",cat\n', "line 2 has ditto marks"),
        ('id,label,note\nann,cat,"big\nbob,dog,12"\n', "line 2: a double quote is not closed"),
        ("path,label\na.jpg,#REF!\n", "spreadsheet's error"),
        ("path,class,species\na.jpg,Mammalia,fox\n", "either could hold the labels"),
        ("path,x,y\na.jpg,3,4\n", "no column of labels"),
        ("path,label,Label\na.jpg,cat,dog\n", "two columns"),
        ("path,label\n,cat\n", "line 2 names no sample"),
        ("path,label,split\na.jpg,cat,tset\n", "line 2: the split 'tset'"),
    ],
)
def test_ambiguous_label_file_names_the_cause(tmp_path, content, message):
    (tmp_path / "labels.csv").write_text(content)
    with pytest.raises(NewkindError, match=message):
        read_label_file(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp949", "여우 오소리 고라니 멧돼지"),
        ("cp932", "キツネ タヌキ 鹿 イノシシ"),
        ("gbk", "狐狸 野猪 合格 划痕 苹果"),
        ("cp950", "狐狸 野豬 山羌 臺灣獼猴"),
        ("cp1251", "лиса барсук кабан косуля"),
        ("cp1250", "liška jezevec zajíc tchoř"),
        ("cp1250", "żubr łoś jeleń zając"),
        ("cp1252", "piña arañazo jabalí"),
    ],
)
def test_excels_plain_csv_in_other_locales(tmp_path, encoding, names):
    labels = names.split() * 5
    rows = "".join(f"IMG_{i:04}.JPG,{label}\r\n" for i, label in enumerate(labels))
    (tmp_path / "labels.csv").write_bytes(f"path,label\r\n{rows}".encode(encoding))
    assert [row.label for row in read_label_file(tmp_path / "labels.csv")] == labels


@given(st.lists(st.sampled_from(['"', '"big', '12"', "", '"a, b"', '"a\nb"', 'a "b"']), max_size=8))
def test_no_note_swallows_a_row(tmp_path_factory, notes):
    path = tmp_path_factory.mktemp("notes") / "labels.csv"
    rows = "".join(f"{i}.jpg,c{i},{note}\n" for i, note in enumerate(notes))
    path.write_text(f"path,label,note\n{rows}")
    assert [row.label for row in read_label_file(path)] == [f"c{i}" for i in range(len(notes))]


@pytest.mark.parametrize("column", ["group", "Site", "camera", "Camera ID"])
def test_columns_that_name_a_group(tmp_path, column):
    (tmp_path / "labels.csv").write_text(f"path,label,{column}\na,x,7.0\nb,x,NA\n")
    assert [row.group for row in read_label_file(tmp_path / "labels.csv")] == ["7", ""]


def test_a_workbook_reads_like_its_csv(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "labels.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Survey")
    for row in (["Spring"], [], ["ID", "Species"], [1, "여우"], [2], [3, 7], [4]):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    book.save(path)
    rows = [row[:3] for row in read_label_file(path)]
    assert rows == [(4, "1", "여우"), (5, "2", "여우"), (6, "3", "7"), (7, "4", "")]
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(NewkindError, match="on the sheets 'Survey' and 'Survey Copy'"):
        read_label_file(path)
    path.write_text(CLEAN)
    with pytest.raises(NewkindError, match="cannot be read as a workbook"):
        read_label_file(path)


@pytest.mark.parametrize("name", ["NA", "None", "unlabelled", "-1"])
def test_no_class_takes_the_name_of_a_missing_label(name):
    check_class_name("none")
    with pytest.raises(NewkindError, match="stands for a missing label"):
        check_class_name(name)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_sheet(tmp_path / "out.csv", ["a"], [["=1+1"], ["@x"], ["-2+3"], ["+1"], [-1], [-0.5]])
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == ["a", "'=1+1", "'@x", "'-2+3", "'+1", "-1", "-0.5"]


@given(st.lists(st.text("'=+-@\t\n\r,;\" aé1NA#", max_size=6), max_size=6))
def test_manifests_keep_any_text(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("manifest") / "table.csv"
    write_manifest(path, pd.DataFrame({"id": "x", "label": cells}, dtype=object))
    assert read_manifest(path).label.tolist() == cells

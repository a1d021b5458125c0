import csv
import json
from pathlib import Path

import openpyxl
import pytest

from treadbase.errors import UsageError
from treadbase.library.catalogue import pair_up, read_catalogue
from treadbase.tables import write_table

CLEAN = "file,brand,model,colour\na.jpg,Müller,574,red\nb.jpg,Alder,Low Pro,blue\n"
FILES = [Path("photos/a.jpg"), Path("photos/b.jpg")]
EXPECTED = [("Müller", "574", {"colour": "red"}), ("Alder", "Low Pro", {"colour": "blue"})]
FORMS = {
    "clean": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "title": ("Soles, spring\n\n" + CLEAN).encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "case": CLEAN.replace("file,brand", "File Name,BRAND").replace("a.jpg", "A.JPG").encode(),
    "paths": CLEAN.replace("a.jpg", r"C:\photos\a.jpg").replace("b.jpg", "b").encode(),
    "json lines": "\n".join(map(json.dumps, csv.DictReader(CLEAN.splitlines()))).encode(),
}


def paired(tmp_path, content, files=FILES):
    (path := tmp_path / "table.csv").write_bytes(content)
    return pair_up(read_catalogue(path), files)


def told(pairing):
    return [(d.brand, d.model, d.fields) for d in pairing.details.values()]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_one(form, tmp_path):
    assert told(paired(tmp_path, FORMS[form])) == EXPECTED


def test_a_workbook_with_a_cover_sheet_and_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in csv.reader(CLEAN.splitlines()):
        sheet.append([574.0 if cell == "574" else cell for cell in row])
    book.save(tmp_path / "book.xlsx")
    assert told(paired(tmp_path, (tmp_path / "book.xlsx").read_bytes())) == EXPECTED


@pytest.mark.parametrize(
    "feed",
    [
        "Handle,Title,Vendor,Image Src\nx,Low,Alder,https://s.example/a.jpg?v=1\nx,,,https://s.example/b.jpg\n",
        'id\ttitle\tbrand\timage_link\tadditional_image_link\n1\tLow\tAlder\thttps://s.example/w_1,h_2/a.jpg\t"https://s.example/b.jpg,https://s.example/c.jpg"\n',
    ],
)
def test_a_feed_gives_one_product_to_its_pictures(feed, tmp_path):
    first, second = paired(tmp_path, feed.encode()).details.values()
    assert first == second
    assert (first.brand, first.model) == ("Alder", "Low")


def test_one_name_in_two_folders_needs_its_folder(tmp_path):
    files = [Path("x/a.jpg"), Path("y/a.jpg")]
    assert "add its folder" in paired(tmp_path, b"file,brand\na.jpg,A\n", files).problems[0]
    assert paired(tmp_path, b"file,brand\ny/a.jpg,A\n", files).details.keys() == {files[1]}


def test_rows_that_disagree_are_not_guessed_between(tmp_path):
    pairing = paired(tmp_path, b"file,brand\na.jpg,A\na.jpg,B\n")
    assert not pairing.details
    assert "rows 2 and 3" in pairing.problems[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"brand,model\nA,B\n", "no header"),
        (b"file,brand\na.jpg,Smith, Inc\n", "row 2 has more cells"),
        (b"file,brand,Brand\n", "two columns"),
        (b'file,brand\na.jpg,"A\nb.jpg,B\nc.jpg,C\nd.jpg,D\n', "never closed"),
        (b'{"file": "a.jpg"}\nnope\n', "line 2"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(content, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        paired(tmp_path, content)


def test_written_text_cannot_run_in_a_spreadsheet(tmp_path):
    write_table(tmp_path / "t.csv", ["=a"], [["=1+1"], [" @x"], [-3]])
    rows = csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert [row[0] for row in rows] == ["'=a", "'=1+1", "' @x", "-3"]

import os

import pytest

from edge.errors import EdgeError
from edge.rows.tables import is_blank, read_table

E_PRIME = "faces.edat3\r\nSubject\tStim.OnsetTime\tStim.Duration\tStim.RESP\r\n1\t15032\t2000\tNULL\r\n"
PSYCHOPY = (
    '\ufeffword,pos,image.started,key.keys,\n"two\nlines","[0.5, 1]",1.25,None,\nb,"[0, 1]",3.5,left,\n'
)


@pytest.fixture
def table(tmp_path):
    def read(text, *columns, **options):
        (tmp_path / "log.csv").write_bytes(text.encode())
        return read_table(tmp_path / "log.csv", *columns, **options)

    return read


def test_an_e_prime_export(table):
    log = table(E_PRIME, ["stim.onsettime"])
    assert log.columns == ("Subject", "stim.onsettime", "Stim.Duration", "Stim.RESP")
    (record,) = log
    assert (record.line, log.number(record.cells["stim.onsettime"])) == (3, 15032)
    assert is_blank(record.cells["Stim.RESP"])
    with pytest.raises(EdgeError, match=r"Line 2 has 'Subject', 'Stim.OnsetTime'.* Use --onset\.$"):
        table(E_PRIME, ["onset"], advice="Use --onset.")


def test_a_psychopy_log(table):
    first, second = table(PSYCHOPY, ["image.started"])
    assert first.cells == {
        "word": "two\nlines",
        "pos": "[0.5, 1]",
        "image.started": "1.25",
        "key.keys": "None",
    }
    assert (first.line, second.line, first.problem) == (2, 4, None)


@pytest.mark.parametrize("column", ["stop", "ned", "Ends", "end_time", "End (s)", "EndTime", "stop_time"])
def test_a_near_miss_is_named(table, column):
    with pytest.raises(EdgeError) as raised:
        table(f"path,{column}\na,1\n", ["path"], ["end"], {"end": ["stop"]})
    assert f"no column 'end', but has {column!r}" in str(raised.value)


def test_other_columns_are_no_near_misses(table):
    header = "path,gender,state,task,start_date,emotion,end,end_time,note,note"
    log = table(header, ["path"], ["start", "end", "take", "motion"], {"expression": ["emotion"]})
    assert log.columns == (*header.split(",")[:-1], "note.2")


@pytest.mark.parametrize(
    ("rows", "value"),
    [
        ("a;b\n1,250;x", 1.25),
        ("a\tb\n1,250\t0,5", 1.25),
        ("a\tb\n1,250\t0.5", 1250),
        ("a;b\n1.250;x", 1.25),
        ("a;b\n1.250,5;x", 1250.5),
        ('a,b\n"1,250.5",x', 1250.5),
        ("a;b\n1\u202f250;x", 1250),
        ("a;b\n−0,250;x", -0.25),
        ("a;b\n1,5E+03;x", 1500),
        ("a\tb\n1,250\tx", "two ways"),
        ("a;b\n1.250;0,5", "two ways"),
        *((f"a;b\n{text};x", "not a number") for text in ("inf", "1e999", "1_0", "1:30", "1,2,3")),
    ],
)
def test_numbers(table, rows, value):
    log = table(rows, ["a"])
    (record,) = log
    if isinstance(value, str):
        with pytest.raises(ValueError, match=value):
            log.number(record.cells["a"])
    else:
        assert log.number(record.cells["a"]) == value


def test_a_quote_cannot_swallow_rows(table):
    assert len(list(table('"A title\na,b\n1,x\n# a remark\n2,"y"', ["a"]))) == 2
    with pytest.raises(EdgeError, match="line 2: A quote"):
        list(table('a,b\n1,"x\n2,y\n', ["a"]))


def test_a_pipe_and_a_huge_file_are_refused(table, tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(EdgeError, match="not a file"):
        read_table(tmp_path / "pipe.csv", ["a"])
    with pytest.raises(EdgeError, match="larger"):
        table("a,b\n1,2\n", ["a"], max_bytes=4)

import pytest

from edge.errors import EdgeError, UsageError
from edge.rows.tables import read_headerless
from edge.study.datasets.labels import read_labels
from edge.study.datasets.names import expression_named, own_classes

CLEAN = "path,subject,expression,start,end\nclips/a b.png,ann,happiness,0.5,1\nclips/é.png,ann,neutral,,\n"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "a b.png").touch()
    (tmp_path / "clips" / "é.png").touch()

    def write(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("path,subject", "PATH,Subject").replace("happiness", "Happy").replace("ann,n", "ANN,N"),
        "Study 3; by subject, expression and day\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("é", "e\u0301").replace("ann,n", "an\u200bn\u00a0,n"),
        CLEAN.replace("clips/", "clips\\"),
        CLEAN.replace(",,", ",NA,n/a"),
        CLEAN.replace(",,", "") + CLEAN.splitlines()[0],
    ],
)
def test_every_way_of_saving_reads_the_same(write, tmp_path, text):
    assert [(x.path, x.subject, x.expression, x.start, x.end) for x in read_labels(write(text))] == [
        (tmp_path / "clips" / "a b.png", "ann", "happiness", 0.5, 1.0),
        (tmp_path / "clips" / "é.png", "ann", "neutral", None, None),
    ]


def test_optional_and_foreign_columns(write, tmp_path):
    text = "View,path,subject,expression,camera,motion,neutral\n"
    (label,) = read_labels(write(text + f"left,{tmp_path / 'clips'},007,angry,Helmet,Tx,clips/é.png\n"))
    assert (label.path, label.subject, label.expression) == (tmp_path / "clips", "007", "anger")
    assert (label.camera, label.motion, label.neutral.name) == ("helmet", "tx", "é.png")
    assert label.other == {"view": "left"}


def test_every_fault_is_reported_with_its_line(write):
    rows = "\ngone.png,bo,hapy,,\nclips,,sad,,\nclips,bo,sad,2,1\nclips,bo,sad,inf,\nclips,bo,sad,0,5,1,5\n"
    with pytest.raises(EdgeError) as raised:
        read_labels(write(CLEAN + rows))
    faults = str(raised.value).splitlines()[1:-1]
    wanted = [(5, "gone.png is missing"), (5, "'hapy'"), (6, "subject is empty"), (7, "before the start")]
    wanted += [(8, "not a time"), (9, "7 values under 5 columns")]
    for fault, (line, words) in zip(faults, wanted, strict=True):
        assert f"line {line}: " in fault and words in fault


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no header"),
        ("clips,ann,sad\n", "no header"),
        ("path,subject\nclips,ann\n", "no column 'expression'"),
        ("path,subject,expression,Subject\n", "'subject' twice"),
        ("path,subject,expression\n", "no rows"),
        (CLEAN.replace("end", "stop"), "no column 'end', but has 'stop'"),
        (CLEAN.replace("start", "Start (s)"), r"no column 'start', but has 'Start \(s\)'"),
        (CLEAN.replace("expression", "emotion"), "no column 'expression', but has 'emotion'[^\n]*$"),
        (CLEAN.replace("end", "length"), "line 2: It has a start but no end"),
        (CLEAN.replace("0.5", ""), "line 2: It has an end but no start"),
    ],
)
def test_a_bad_header_is_named(write, text, words):
    with pytest.raises(EdgeError, match=words):
        read_labels(write(text))


def test_another_encoding_is_refused_with_the_fix(write):
    with pytest.raises(EdgeError, match="CSV UTF-8"):
        read_labels(write(CLEAN, "utf-16"))


def test_a_headerless_list(write):
    table = read_headerless(write("\ufeffAnn;take 1, yaw;Happy\r\n\r\nBo;take 2, tx;sad\r\n"))
    assert table == [(1, ["Ann", "take 1, yaw", "Happy"]), (3, ["Bo", "take 2, tx", "sad"])]
    assert [expression_named(cells[2]) for _, cells in table] == ["happiness", "sadness"]


OWN = "path,subject,expression\n" + "clips,a,Bored\nclips,b,bored\nclips,a,in pain\nclips,a,rest\n" * 30


def test_unknown_labels_are_listed_once_with_the_flag_that_takes_them(write):
    with pytest.raises(EdgeError) as raised:
        read_labels(write(OWN))
    assert len(str(raised.value).splitlines()) == 5
    assert "line 4: Unknown expression 'in pain', here and on 29 more lines" in str(raised.value)
    assert str(raised.value).endswith("--classes 'neutral,bored,in pain'")
    labels = read_labels(write(OWN), own_classes("neutral, bored,In pain"))
    assert [label.expression for label in labels[:4]] == ["bored", "bored", "In pain", "neutral"]


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        ("pain", "2 to 32"),
        ("pain,PAIN", "twice"),
        ("pain,Smile", "already use the name 'smile'"),
        ("pain,=1+1", "Start it with a letter"),
        ("0,1", "Start it with a letter"),
    ],
)
def test_a_class_must_be_fit_to_head_a_column(listed, words):
    with pytest.raises(UsageError, match=words):
        own_classes(listed)

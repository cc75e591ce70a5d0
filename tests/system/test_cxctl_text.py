"""Text and CSV files, as programs print them and as people save them."""

import io
import itertools
import subprocess

import numpy as np
import pandas as pd
import pytest

from harness import BIN_DIR

TABLE = np.array([[1.5, -2.0, 3.0], [4.0, 0.25, -6e-7], [7.0, 8.0, 1234.5]])
ROWS = [["1.5", "-2", "3"], ["4", "0.25", "-6e-7"], ["7", "8", "1234.5"]]


def spelt(separator, cell="{}", mark=".", ending="\n"):
    rows = (separator.join(cell.format(c.replace(".", mark)) for c in row) for row in ROWS)
    return "".join(row + ending for row in rows)


@pytest.fixture
def load(cxctl, client, tmp_path):
    def load_text(text, *options):
        (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        warning = cxctl.run("put", "a", "a.csv", *options).stderr
        assert not warning or "was taken for a title" in warning
        return client.fetch("a")

    return load_text


DIALECTS = [
    *(spelt(separator) for separator in (",", ", ", ";", "\t", " ", "   ", " | ", ",\t")),
    *(spelt(separator, mark=",") for separator in (";", "\t", " ")),
    *(spelt(separator, '"{}"', mark) for separator in ",;\t" for mark in ".,"),
    spelt("", "{:>12}"),
    spelt(",", ending=",\n"),
    spelt("\t", ending="\t\n"),
    spelt(" ", ending=" # a remark, 5\n"),
]
WAYS_TO_SAVE = [
    lambda text: text.rstrip("\n"),
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "\n \n" + text.replace("\n", "\n\n"),
    lambda text: "\ufeff" + text,
    lambda text: ("\ufeffµV\n" + text).replace("\n", "\r\n").encode("utf-16-le"),
    lambda text: ("\ufeff" + text).encode("utf-16-be"),
    lambda text: "Größe\n".encode("latin-1") + text.encode() + b"\x1a",
    lambda text: "# 1 2 3\n% 4 5 6\nScan 3 of 5\n\nch1,ch2,ch3\n" + text,
]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_however_it_is_saved(load, dialect):
    for save in WAYS_TO_SAVE:
        np.testing.assert_array_equal(load(save(dialect)), TABLE, strict=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\n2\n3\n", [1, 2, 3]),
        ("1 2 3", [1, 2, 3]),
        ("7\n", 7),
        ("9007199254740993 -1", [9007199254740993, -1]),
        ("True,FALSE", [True, False]),
        ("true 2 2.5 1j", [1, 2, 2.5, 1j]),
        ("-0 1", [-0.0, 1]),
        ("99999999999999999999 0.5", [1e20, 0.5]),
        (".5 5. +1E3 1.0D+01 1.0f-2", [0.5, 5, 1000, 10, 0.01]),
        ("nan -Inf Infinity NaN32", [np.nan, -np.inf, np.inf, np.nan]),
        (" (1.0e+00+2.0e+00j)  (3.0e+00+-4.0e+00j) (5j)", [1 + 2j, 3 - 4j, 5j]),
        ("1+2j -3j 4", [1 + 2j, complex(0, -3), 4]),
        ("1.+2.j,  3. -4.j", [1 + 2j, 3 - 4j]),
        (
            "   1.0000 + 2.0000i  -3.0000 - 4.0000i   Inf + NaNi",
            [1 + 2j, -3 - 4j, complex("inf+nanj")],
        ),
        ("2-element Vector{ComplexF64}:\n 1.0 + 2.0im\n 3.0 - 4.0im", [1 + 2j, 3 - 4j]),
        ("1.0f0 + 2.0f0im\tNaN32 - Inf32*im", [1 + 2j, complex("nan-infj")]),
        ("(1,2) (3,-4)", [1 + 2j, 3 - 4j]),
        ('(1,2),"(3, -4)"', [1 + 2j, 3 - 4j]),
        ("(1,2)\n(3,-4)", [1 + 2j, 3 - 4j]),
        ("1,5+2,5i;3-i", [1.5 + 2.5j, 3 - 1j]),
        ("i,j\n1,2\n3,4", [[1, 2], [3, 4]]),
        ("sep=,\n1,2\n3,4", [[1, 2], [3, 4]]),
        ("1,2\n3,-4", [[1, 2], [3, -4]]),
        ("1,234;5,678", [1.234, 5.678]),
        ("1,234\t5,6", [1.234, 5.6]),
        ('"1,5"\n2', [1.5, 2]),
        ("Report;;\n;;\nx;y\n[m];[s]\n1;2\n", [1, 2]),
        ("Run 3\n1 2 3", [1, 2, 3]),
        ("Run 3\n2024-01-05\n1.5,2", [1.5, 2]),
        ("1.5\n\u22122", [1.5, -2]),
        ("\ufeff1.5\n\u22122".encode("utf-16-le"), [1.5, -2]),
        ("-i\ni\n3+i", [complex(0, -1), 1j, 3 + 1j]),
        ("\uff11\uff0e5\n2", [1.5, 2]),
        ("Report,,\n,,\n1,2,3", [1, 2, 3]),
        ('Report\n""\nx\n""\n""\n1', [np.nan, np.nan, 1]),
        ("i,2i", [1j, 2j]),
        ("-1.5+100 .5-300 1.5+100j", [-1.5e100, 0.5e-300, 1.5 + 100j]),
        ("1.#INF00 -1.#INF00e+000 1.#QNAN0", [np.inf, -np.inf, np.nan]),
        ("NA\n1", [np.nan, 1]),
        ("a,b,c\n,1,\n,2,3", [[np.nan, 1, np.nan], [np.nan, 2, 3]]),
        ("a\tb\n1\t\n2\t3", [[1, np.nan], [2, 3]]),
        (",a\n0,\n1,2", [np.nan, 2]),
        ("1 1.200\n2 3.400", [[1, 1.2], [2, 3.4]]),
        ("0,1\n0.5,2\n1,3".replace(",", " "), [[0, 1], [0.5, 2], [1, 3]]),
        ("# name: a\n# type: complex matrix\n# rows: 1\n (1,2) (3,0)\n\n\n", [1 + 2j, 3]),
        (",1,2\n,3,4", [[1, 2], [3, 4]]),
        (",0,1\n0,5,6\n1,7,8", [[5, 6], [7, 8]]),
        ('"","x"\n"1",0.5\n"2",1.5', [0.5, 1.5]),
    ],
)
def test_numbers_and_layouts(load, text, expected):
    actual, expected = load(text), np.array(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no numbers"),
        ("x,y\n", "no numbers"),
        ("1 2 3\n4 5", "line 2: its cells do not line up with line 1"),
        ("1,2,3\r\n\r\n4,,6", "line 3: a cell is empty"),
        ("1\t\t3\n4\t5\t", "line 1: a cell is empty"),
        ("\t2\t3\n4\t5\t", "line 2: a cell is empty"),
        (",1,2\n3,4,5", "--empty nan"),
        (",0,1\n3,4,5", "line 2: the first column has no name"),
        (",0,1\n,4,5", "--skip 0"),
        ("1,2,3\nTotal,5,6", "line 2: 'Total' is not"),
        ("x,y\nabout 1.5,2\n3.5,4", "line 2: 'about 1.5' is not"),
        ("1 error error\n2 3 4", "line 1: 'error' is not"),
        ("1\t2\tok\n3\t4\tok", "line 1: 'ok' is not"),
        ("a,1,2\nb,3,4", "line 1: 'a' is not"),
        ("n/a\n1\n2", "line 1: 'n/a' is not"),
        ("1O\n1\n2", "line 1: '1O' is not"),
        ("$1.5\n2.5", "line 1: '$1.5' is not"),
        ("about 1;2,5\n3;4", "line 1: 'about 1' is not"),
        ("#DIV/0!,1\n2.5,3", "line 1: '#DIV/0!' is not"),
        ("1 2\n#N/A 3", "line 2: '#N/A' is not"),
        ("1 2 3\n(4) 5 6", "line 2: '(4)' is not"),
        ("1.0e+03 *\n1 2 3 4", "common factor"),
        ("[[1 2]\n [3 4]]", "savetxt"),
        ("1 -2i\n3 -4i", "line 1: '1 -2i' may be one number or two"),
        ("1,5\n2,05", "may be two numbers"),
        ("volts\n1,5\n2,5", "line 2: it may be two numbers"),
        ("1\n2,5", "--decimal comma"),
        ('"1,234",5', "line 1: a comma may group thousands"),
        ("1,5;2\n1.234;3", "line 2: it has a point"),
        ("1;2\n1.234,5;3", "line 2: '1.234,5' is not"),
        ("1 234\t5", "is not a number"),
        ("1\n1e999", "line 2: '1e999' does not fit float64"),
        ("1\n9223372036854775808", "line 2: an integer does not fit"),
        ("1\n2\n".encode("utf-16-le"), "line 1: a NUL byte"),
        ("\ufeff1\n22".encode("utf-16-le")[:-1], "UTF-16 is damaged"),
        (b"\x93NUMPY\1\0", "this is a .npy file"),
        (b"PK\3\4\0", ".xlsx"),
        ("1\n" + "1" * 20000, "line 2: '111"),
        (" a b\n0  1.5\n1 2.5 ", "may number the rows"),
        (",a\nunit,V\n0,1.5\n1,2.5", "may number the rows"),
        ("x,y,z\nabout 1,2,3\n4,5,6", "'about 1' is not a number\n"),
        ("i\n3+4i", "may be a name"),
        ("0\n1.5\n2.5", "pandas's names"),
        ("0,1\n5,1.5\n6,2.5", "pandas's names"),
        ('"re" "im"\n"1" 1.5 2\n"2" 3 4', "may number the rows"),
        ("n\n2\n1.200", "line 3: a point may group thousands"),
        ("a,b\n,\n1,2", "line 2: the row is empty"),
        ("a,b\n1,2\n,", "line 3: the row is empty"),
        ("# name: a\n# type: matrix\n# ndims: 3\n 1 1 1\n 5", "ndims"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5", "Matrix Market"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refuses_what_could_be_misread(cxctl, client, tmp_path, text, cause):
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert cause in cxctl.fails(1, "put", "a", "a.csv")
    assert client.call("list") == []


@pytest.mark.parametrize(
    ("text", "printed", "warning"),
    [
        (b"0,1,2\n3,4,5\n", b"0 1 2\n3 4 5\n", "line 1 may be pandas's names"),
        (b"Run 3\n1 2 3\n", b"1\n2\n3\n", "line 1 was taken for a title"),
        ("\u221e\n1\n2\n".encode(), b"1\n2\n", "line 1 was taken for a title"),
    ],
)
def test_warns_where_it_takes_the_usual_reading(cxctl, text, printed, warning):
    done = cxctl.run("fetch", "x", "x=@-", input=text)
    assert done.stdout == printed
    assert warning in done.stderr


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1,5\n2\n", "--decimal comma", np.array([1.5, 2])),
        ('"1,234","2,000"', "--decimal comma", np.array([1.234, 2])),
        ("volts\n1,05\n", "--decimal point", np.array([1, 5])),
        ("1;2\n;\n3;4\n;\n", "--empty skip", np.array([[1, 2], [3, 4]])),
        (",\n,4\n", "--empty nan", np.array([[np.nan, np.nan], [np.nan, 4]])),
        ("x\n1\n\n3\n\n", "--empty nan", np.array([1, np.nan, 3])),
        ("0\n1.5\n", "--skip 0", np.array([0, 1.5])),
        ("2;1.200", "--decimal point", np.array([2, 1.2])),
        ("Run 3\n1 2\n", "--skip 1", np.array([1, 2])),
        ("1 2\n3 4\n", "--shape 2,1,2", np.array([[[1, 2]], [[3, 4]]])),
        ("", "--shape 0,3", np.zeros((0, 3))),
        ("1.0e+00 2.0e+00", "--dtype int32", np.array([1, 2], "i4")),
        ("0 1", "--dtype bool", np.array([False, True])),
        ("0.1 2", "--dtype complex64", np.array([0.1, 2], "c8")),
    ],
)
def test_options(load, text, options, expected):
    np.testing.assert_array_equal(load(text, *options.split()), expected, strict=True)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (b"1.5", "--dtype int64", "'1.5' does not fit int64"),
        (b"2147483648", "--dtype int32", "does not fit int32"),
        (b"2", "--dtype bool", "does not fit bool"),
        (b"1e39", "--dtype float32", "does not fit float32"),
        (b"1j", "--dtype float64", "does not fit float64"),
        (b"1.234;5", "--decimal comma", "has a point"),
        (b"1 2 3", "--shape 2,2", "it has 3 numbers"),
    ],
)
def test_options_that_the_file_contradicts(cxctl, text, options, cause):
    assert cause in cxctl.fails(1, "put", "a", "-", *options.split(), input=text)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_long_lines_of_savetxt(load, delimiter):
    array = np.random.default_rng(0).normal(size=(3, 4000)).view(complex)
    file = io.StringIO()
    np.savetxt(file, array, delimiter=delimiter, header="x " * 20000)
    np.testing.assert_array_equal(load(file.getvalue()), array, strict=True)


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.TSV", "\t"), ("a.txt", " ")])
def test_what_is_written_reads_back(cxctl, client, tmp_path, name, delimiter):
    array = np.array([[0.1 - 2j, complex("-inf+nanj")], [complex(-0.0, -0.0), 1e300j]])
    client.put("a", array)
    cxctl("fetch", "a", name)
    cxctl("put", "b", name)
    assert client.fetch("b").tobytes() == array.tobytes()
    assert np.loadtxt(tmp_path / name, complex, delimiter=delimiter).tobytes() == array.tobytes()


def test_pandas_reads_what_is_written(cxctl, client, tmp_path):
    client.put("a", TABLE)
    cxctl("fetch", "a", "a.csv")
    frame = pd.read_csv(tmp_path / "a.csv", header=None)
    np.testing.assert_array_equal(frame.to_numpy(), TABLE, strict=True)


@pytest.mark.parametrize("separator", ",;\t ")
def test_a_frame_of_pandas_is_read_right_or_refused(cxctl, client, tmp_path, separator):
    nan, read = np.nan, 0
    tables = [
        TABLE,
        TABLE[:, :1],
        TABLE * (1 + 1j),
        [[nan], [1.5], [nan]],
        [[nan, 1.5], [2.5, nan], [3.5, 4.5]],
        [[nan, 1.5], [2.5, nan]],
        [[1.5, nan, 2.5], [3.5, 4.5, nan]],
    ]
    tables += [[[nan, nan], [1.5, 2.5], [3.5, 4.5]], [[1.5, 2.5], [3.5, 4.5], [nan, nan]]]
    for table, index, named in itertools.product(tables, [True, False], [True, False]):
        frame = pd.DataFrame(table, columns=list("abc")[: len(table[0])] if named else None)
        frame.to_csv(tmp_path / "a.csv", sep=separator, index=index)
        words = [BIN_DIR / "cxctl", "--socket", cxctl.socket, "put", "a", tmp_path / "a.csv"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        text = (tmp_path / "a.csv").read_text()
        if done.returncode == 0:
            read += 1
            np.testing.assert_array_equal(client.fetch("a"), np.squeeze(table), text, strict=True)
        else:
            assert "a.csv: line " in done.stderr, text
    assert read >= (3 if separator == " " else 19)

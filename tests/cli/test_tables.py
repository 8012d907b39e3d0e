import numpy as np
import pandas as pd
import pytest

from mne_sparse.cli.tables import Table, read_confounds, read_series

SERIES = pd.DataFrame(
    np.random.default_rng(0).normal(size=(12, 3)).round(6), columns=["Précuneus L", "a, b", "NA"]
)
FORMS = {
    "bids.tsv": {"sep": "\t"},
    "plain.csv": {},
    "with row numbers.csv": {"index": True},
    "excel.csv": {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
    "excel in europe.csv": {"sep": ";", "decimal": ",", "encoding": "cp1252"},
    "excel unicode.txt": {"sep": "\t", "decimal": ",", "encoding": "utf-16"},
    "quoted.csv": {"quoting": 1, "decimal": ","},
    "old mac.csv": {"lineterminator": "\r"},
    "from r.txt": {"sep": " ", "quoting": 2},
}


def written(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_series(name, tmp_path):
    SERIES.to_csv(tmp_path / name, **{"index": False} | FORMS[name])
    pd.testing.assert_frame_equal(read_series(tmp_path / name), SERIES, check_exact=True)


def test_headers_are_told_from_data(tmp_path):
    np.savetxt(tmp_path / "motion.txt", SERIES, delimiter="  ")
    np.testing.assert_array_equal(read_series(tmp_path / "motion.txt"), SERIES)
    numbered = written(tmp_path, SERIES.set_axis([2, 11, 7], axis=1).to_csv(index=False))
    assert read_series(numbered).columns.tolist() == ["2", "11", "7"]
    labels = Table.read(written(tmp_path, "rest 0\nface 0\nrest 1\n", "labels.txt"))
    assert labels.column("1").tolist() == ["rest", "face", "rest"]
    one = Table.read(written(tmp_path, "kind\nNone\n\nleft hand\n\n\n"))
    assert one.check_length(4, "").column("kind", True, True).tolist() == [
        "None",
        "",
        "left hand",
        "",
    ]
    assert read_series(written(tmp_path, "1,2,3\n990,1001,1010\n995,1000,1003\n")).shape == (2, 3)
    for name, options in ("a.txt", {}), ("b.csv", {}), ("c.csv", {"delimiter": ","}):
        np.savetxt(
            tmp_path / name, SERIES, header=options.get("delimiter", " ").join("abc"), **options
        )
        assert read_series(tmp_path / name).columns.tolist() == list("abc")
    assert read_series(written(tmp_path, "a,b,,\n1,2,,\n3,4,,\n,,,\n")).shape == (2, 2)


def test_confounds_are_chosen_by_pattern_and_a_derivative_is_filled(tmp_path):
    path = written(tmp_path, "trans_x\ttrans_x_derivative1\tcsf\n1\tn/a\t7\n3\t2\t8\n", "c.tsv")
    assert read_confounds(path, ["trans_*"], 2, path).tolist() == [[1, 2], [3, 2]]
    with pytest.raises(ValueError, match="matches 'rot_x'"):
        read_confounds(path, ["rot_x"], 2, path)
    with pytest.raises(ValueError, match="2 rows under its header, for the 5 volumes"):
        read_confounds(path, None, 5, path)
    wide = written(tmp_path, pd.DataFrame(np.ones((2, 50))).add_prefix("c").to_csv(index=False))
    with pytest.raises(ValueError, match="--confound-columns"):
        read_confounds(wide, None, 2, wide)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,#DIV/0!\n", "'#DIV/0!' in row 3 of column 'b' is not a number"),
        ("a,b\n1,2\n,4\n", "row 3 of column 'a'"),
        ("a\tb\n1,234\t5\n987\t6\n", "decimals or thousands"),
        ("a;b\n1,5;2.5\n1;2\n", "has a comma"),
        ("a,b\n1,5,2,5\n1,2\n", "differ in their number of cells"),
        ("a,a\n1,2\n3,4\n", "two columns named 'a'"),
        ("a,b\n1,2\nNA,4\n", "'NA' in row 3"),
        ("t,a\n" + "".join(f"{k / 2},{k % 3}\n" for k in range(9)), "'t' counts the rows"),
        ("", "empty"),
        ("PK\3\4\0\0", "not a text table"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_series(written(tmp_path, text))

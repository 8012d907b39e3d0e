import pytest

from benchmarks.__main__ import list_parts, rerun
from benchmarks.measure import RESULTS, read_table
from benchmarks.sample import ROOT

MODULE = """
import sys
from pathlib import Path

def run_parts(*parts):
    with open("log", "a") as log:
        print(sys.argv[1], file=log)
    sys.exit(Path(f"{sys.argv[1]}.broken").exists())

first = second = third = None
run_parts(
    first, second, third
)
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "benchmarks").mkdir()
    for name, text in {"__init__": "", "speed_toy": MODULE, "helper": MODULE}.items():
        (tmp_path / "benchmarks" / f"{name}.py").write_text(text)
    return tmp_path


def test_a_run_goes_past_a_failure_and_resumes_with_it(root):
    parts = list_parts(root)
    assert rerun(root, parts, resume=False) == []
    (root / "second.broken").touch()
    assert rerun(root, parts, resume=False) == ["speed_toy.second"]
    (root / "second.broken").unlink()
    assert rerun(root, parts, resume=True) == []
    assert (root / "log").read_text().split() == ["first", "second", "third"] * 2 + ["second"]


def test_the_manual_names_the_machine_of_every_timed_part():
    noted = "; ".join(read_table("machines").Parts).replace("`", "").split("; ")
    pairs = [entry.split(": ") for entry in noted]
    named = {f"{module}.{part}" for module, parts in pairs for part in parts.split(", ")}
    assert named == {name for name in list_parts(ROOT) if not name.startswith("accuracy")}


def test_the_manual_includes_every_table():
    pages = "".join(page.read_text() for page in RESULTS.parent.glob("*.md"))
    assert [path.name for path in RESULTS.glob("*.md") if f"results/{path.name}" not in pages] == []

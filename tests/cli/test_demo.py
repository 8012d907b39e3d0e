import subprocess
import sys

import matplotlib.pyplot as plt
import mne
import pytest

from mne_sparse.cli.main import main
from tests.checks import support


def test_the_demo_finds_both_sources_and_overwrites_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MNE_USE_NUMBA", "true")
    (tmp_path / "mne-sparse-demo").mkdir()
    main(["demo"])
    out = tmp_path / "mne-sparse-demo-2"
    rows = [line for line in capsys.readouterr().out.splitlines() if line.count("(") == 2]
    assert len(rows) == 2 and all(float(row.split()[-1]) < 15 for row in rows)
    assert len(support(mne.read_source_estimate(out / "auditory"))) == 2
    assert plt.imread(out / "auditory.png").std() > 0.05
    with pytest.raises(SystemExit, match="1"):
        main(["demo", "--out", str(out)])
    assert "--overwrite" in capsys.readouterr().err


def test_help_and_import_load_no_host():
    code = (
        "import sys, mne_sparse.cli.main; sys.exit('mne' in sys.modules or 'numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

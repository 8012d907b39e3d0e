from types import SimpleNamespace

import psutil
import pytest

from mne_sparse.solvers import memory

V2 = {"job/memory.max": "2000000000", "job/step/memory.max": "max"}


@pytest.mark.parametrize(
    ("memberships", "files", "gigabytes"),
    [
        ("0::/job/step", V2, 3),
        ("0::/", {"memory.max": "2000000000"}, 3),
        ("5:cpu:/a\n4:memory:/b\n0::/", {"memory/b/memory.limit_in_bytes": "4000000000"}, 5),
        ("4:memory:/", {"memory/memory.limit_in_bytes": str(2**63 - 4096)}, 9),
        ("0::/other", V2, 9),
        (None, {}, 9),
    ],
)
def test_a_job_may_have_the_least_limit_above_it_and_the_swap(
    monkeypatch, tmp_path, memberships, files, gigabytes
):
    for name, text in (files | ({"own": memberships} if memberships else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=8e9))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(total=1e9))
    memory.require_memory(gigabytes * 1e9, "A job", "Shrink it.")
    with pytest.raises(MemoryError, match=rf"can have {gigabytes}\.0 GB\. Shrink it"):
        memory.require_memory(gigabytes * 1e9 + 1, "A job", "Shrink it.")

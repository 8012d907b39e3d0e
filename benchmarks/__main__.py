"""Rerun every benchmark, each in a new process, and write the overview.

Run as ``python -m benchmarks [speed | accuracy | survey]``. A word keeps the modules that start so.
"""

import subprocess
import sys
from pathlib import Path

from .overview import write_overview
from .sample import ROOT

_KINDS = "speed", "survey", "accuracy"

words = tuple(sys.argv[1:]) or _KINDS
names = sorted(path.stem for path in Path(__file__).parent.glob("*.py"))
chosen = [name for name in names if name.startswith(_KINDS) and name.startswith(words)]
if not chosen:
    sys.exit(f"No benchmark starts with {' or '.join(words)}. Try {', '.join(_KINDS)}.")
failed = [
    name
    for name in chosen
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT).returncode
]
write_overview()
sys.exit(f"These failed, and keep their old tables: {', '.join(failed)}." if failed else 0)

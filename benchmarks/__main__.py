"""Rerun the benchmarks, each part in a new process, and write the overview."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from .overview import write_overview
from .sample import ROOT

_KINDS = "speed", "survey", "accuracy"


def list_parts(root):
    """Return the names, as ``module.part``, that each module gives to ``run_parts``."""
    return [
        f"{path.stem}.{part}"
        for kind in _KINDS
        for path in sorted(Path(root, "benchmarks").glob(f"{kind}*.py"))
        for part in re.findall(r"\w+", path.read_text().rpartition("run_parts(")[2])
    ]


def rerun(root, parts, *, resume):
    """Return the parts that failed. The others are noted as they end, for a later ``resume``."""
    ledger = Path(root, ".cache", "benchmarks-done.txt")
    ledger.parent.mkdir(exist_ok=True)
    ledger.touch()
    done, failed = ledger.read_text().split(), []
    if not resume:
        done = [name for name in done if name not in parts]
        ledger.write_text("\n".join(done))
    for name in [name for name in parts if name not in done]:
        print(f"\n{name} ({parts.index(name) + 1} of {len(parts)})", flush=True)
        module, part = name.split(".")
        if subprocess.run(
            [sys.executable, "-m", f"benchmarks.{module}", part], cwd=root
        ).returncode:
            failed.append(name)
        else:
            done.append(name)
            ledger.write_text("\n".join(done))
    return failed


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="keep the parts whose names start so")
    parser.add_argument("--resume", action="store_true", help="skip the parts that have ended")
    parser.add_argument("--list", action="store_true", help="name the parts, and run none")
    options, parts = parser.parse_args(), list_parts(ROOT)
    for word in options.words:
        if not any(name.startswith(word) for name in parts):
            parser.error(f"No part starts with {word}. --list names them.")
    parts = [name for name in parts if name.startswith(tuple(options.words) or "")]
    if options.list:
        print(*parts, sep="\n")
        return
    failed = rerun(ROOT, parts, resume=options.resume)
    write_overview()
    if failed:
        sys.exit(f"These failed, and keep their old tables: {', '.join(failed)}.")


if __name__ == "__main__":
    main()

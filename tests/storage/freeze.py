"""Write the current format's file of every result: ``python -m tests.storage.freeze``."""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

from mne_sparse import save
from mne_sparse.storage.files import VERSION
from tests.results import MAKERS, Inputs, Results
from tests.storage.test_files import uses

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        results, path = Results(Inputs(Path(folder))), Path(folder) / "all.h5"
        pairs = {
            name: (results[name], uses(name, results[name], results.inputs)) for name in MAKERS
        }
        save(pairs, path)
        with Path(__file__).with_name(f"format-{VERSION}.h5.gz").open("xb") as file:
            file.write(gzip.compress(path.read_bytes(), mtime=0))

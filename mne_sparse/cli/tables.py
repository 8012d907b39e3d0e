"""Tables of labels, confounds and series, as people save them."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from io import StringIO
from pathlib import Path
from typing import Self

import charset_normalizer
import numpy as np
import pandas as pd

from ..hosts.messages import name_list
from .inputs import read

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MISSING = "", "n/a", "NA", "NaN", "nan"
_NUMBER = r"(?i)[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)"
_SPACED_NUMBERS = r"[-+.\deE]+( +[-+.\deE]+)+"
_SPREADSHEETS = ".xlsx", ".xls", ".ods", ".numbers"
# More columns than this are a menu, as fMRIPrep writes, and not a model.
_MOST_CONFOUNDS = 40
# Fewer rows than this may rise evenly by chance.
_MIN_COUNT = 8


@dataclass(frozen=True)
class Table:
    """The cells of a file as text. Without a header, the columns are named 1, 2 and so on."""

    path: Path
    cells: pd.DataFrame
    has_header: bool
    delimiter: str
    n_empty_last: int

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read cells parted by tabs, semicolons, commas or spaces."""
        decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
        text = str(decoded or "").lstrip("\ufeff")
        if path.suffix.lower() in _SPREADSHEETS or not text.strip() or "\0" in text:
            raise ValueError(f"{path} is empty or not a text table. Export it as CSV or TSV.")
        text = re.sub(r"\A\s*# *", "", text).lstrip("\r\n")
        first = re.sub('"[^"]*"', "", text.splitlines()[0])
        # A label may hold spaces, but a row of numbers in one cell is several.
        is_spaced = path.suffix.lower() not in (".csv", ".tsv") or re.fullmatch(
            _SPACED_NUMBERS, text.strip().splitlines()[-1]
        )
        delimiter = next((mark for mark in "\t;," if mark in first), r"\s+" if is_spaced else ";")
        # In a single column, an empty line is an empty cell.
        is_one = len(re.split(delimiter, first.strip())) == 1
        options = {"header": None, "dtype": str, "na_filter": False, "skip_blank_lines": not is_one}
        try:
            cells = pd.read_csv(StringIO(text), sep=delimiter, **options).fillna("")
        except pd.errors.ParserError as error:
            raise ValueError(
                f"The rows of {path} differ in their number of cells, as with row names that have "
                f"no header, or decimal commas between commas: {str(error).rpartition(': ')[2]}"
            ) from error
        cells = cells.map(str.strip)
        # Spreadsheets pad with empty rows and columns.
        is_filled = cells != ""
        cells = cells.loc[is_filled.any(axis=1)[::-1].cummax()[::-1], is_filled.any(axis=0)]
        n_empty_last = len(is_filled) - len(cells)
        if len(cells) < 2:
            raise ValueError(f"{path} has fewer than two rows. Each volume needs a row.")
        if has_header := _starts_with_header(cells):
            cells = cells.iloc[1:].set_axis(cells.iloc[0].tolist(), axis=1)
            # That is how pandas and R write the numbers of the rows.
            cells = cells.iloc[:, 1:] if cells.columns[0] in ("", "Unnamed: 0") else cells
        else:
            cells = cells.set_axis([str(k + 1) for k in range(cells.shape[1])], axis=1)
        if cells.columns.has_duplicates:
            twice = cells.columns[cells.columns.duplicated()][0]
            raise ValueError(f"{path} has two columns named {twice!r}. Rename one.")
        return cls(path, cells.reset_index(drop=True), has_header, delimiter, n_empty_last)

    def column(self, name: str, as_text: bool = False, with_gaps: bool = False) -> pd.Series:
        """Return a column: as numbers if most cells are such, else as text."""
        if name not in self.cells:
            raise ValueError(f"{self.path} has no column {name!r}. It has {self.names}.")
        cells = self.cells[name]
        if not as_text and cells.str.fullmatch(_NUMBER).mean() > 0.5:
            values = self.numbers([name])[name]
            return values.astype(int) if cells.str.fullmatch(r"-?\d{1,9}").all() else values
        self._refuse(
            cells.isin(() if with_gaps else _MISSING).to_frame(),
            "is missing. Fill it, or drop that volume",
        )
        return cells

    def numbers(self, names: list[str] | None = None, fill_first: bool = False) -> pd.DataFrame:
        """Return columns of finite numbers. ``fill_first`` gives a first gap the next value."""
        cells = self.cells if names is None else self.cells[names]
        if fill_first:
            cells = cells.copy()
            cells.iloc[0] = cells.iloc[0].mask(cells.iloc[0].isin(_MISSING), cells.iloc[1])
        flat = pd.Series(cells.to_numpy().ravel(), dtype=str)
        commas = flat[flat.str.contains(",")]
        if (
            len(commas)
            and self.delimiter != ";"
            and commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all()
        ):
            raise ValueError(
                f"In {self.path}, the comma of {commas.iloc[0]!r} may mark decimals or thousands. "
                "Export the numbers with a decimal point, and no other mark."
            )
        if len(commas) and flat.str.contains(".", regex=False).any():
            self._refuse(
                cells.map(lambda cell: "," in cell), "has a comma, where others have points"
            )
        text = flat.str.replace(",", ".").where(flat.str.fullmatch(_NUMBER), "nan")
        values = pd.DataFrame(text.to_numpy(float).reshape(cells.shape), columns=cells.columns)
        self._refuse(~np.isfinite(values), "is not a number. Fill it, or leave that column out")
        return values

    def check_length(self, n_volumes: int, of: str) -> Self:
        """Return the table, if it has a row for each volume."""
        if len(self.cells) < n_volumes <= len(self.cells) + self.n_empty_last:
            return replace(self, cells=self.cells.reindex(range(n_volumes), fill_value=""))
        if len(self.cells) != n_volumes:
            header = "under its header" if self.has_header else "and no header"
            advice = "Add a header." if len(self.cells) + self.has_header == n_volumes else ""
            raise ValueError(
                f"{self.path} has {len(self.cells)} rows {header}, for the {n_volumes} volumes of "
                f"{of}. {advice or 'It needs a row for each volume, not for each event.'}"
            )
        return self

    @property
    def names(self) -> str:
        """The columns, for a message."""
        return name_list(list(map(repr, self.cells.columns)))

    def _refuse(self, faulty: pd.DataFrame, fault: str) -> None:
        for row, column in np.argwhere(faulty.to_numpy())[:1]:
            name = faulty.columns[column]
            raise ValueError(
                f"In {self.path}, {self.cells[name][row]!r} in row {row + 1 + self.has_header} of "
                f"column {name!r} {fault}."
            )


def read_series(path: Path) -> pd.DataFrame | np.ndarray:
    """Return volumes by regions, with the regions' names if the file has them."""
    if path.suffix == ".npy":
        return read(np.load, path, "an array", allow_pickle=False)
    table = Table.read(path)
    values = table.numbers()
    steps = values.diff()[1:]
    is_count = (steps.min() > 0) & (steps.max() - steps.min() < 0.01 * steps.min())
    if len(values) >= _MIN_COUNT and is_count.any():
        raise ValueError(
            f"In {path}, column {is_count.idxmax()!r} counts the rows or the time. Remove it."
        )
    return values if table.has_header else values.to_numpy()


def read_confounds(path: Path, patterns: list[str] | None, n_volumes: int, of: Path) -> np.ndarray:
    """Return the columns that match. A derivative's missing first value is its second."""
    table = Table.read(path).check_length(n_volumes, str(of))
    names = table.cells.columns.tolist()
    if patterns is None and len(names) > _MOST_CONFOUNDS:
        raise ValueError(
            f"{path} has {len(names)} columns, which are not all meant to be removed. Choose some, "
            "as with --confound-columns 'trans_?' 'rot_?' csf white_matter."
        )
    matches = {
        own: [name for name in names if own == name or fnmatchcase(name, own)]
        for own in patterns or "*"
    }
    for pattern in (pattern for pattern, found in matches.items() if not found):
        raise ValueError(f"No column of {path} matches {pattern!r}. It has {table.names}.")
    chosen = [name for name in names if any(name in found for found in matches.values())]
    return table.numbers(chosen, fill_first=True).to_numpy()


def _starts_with_header(cells: pd.DataFrame) -> bool:
    first, rest = cells.iloc[0], cells.iloc[1:]
    is_number = first.str.fullmatch(_NUMBER) | (first == "n/a")
    if not is_number.all():
        # A name does not come back in its own column, as a class does.
        return not (rest == first).any()[~is_number & (first != "")].any()
    # Regions may be named by their numbers.
    if len(first) > 2 and first.tolist() in (
        [str(k + start) for k in range(len(first))] for start in (0, 1)
    ):
        return True
    are_labels = len(first) > 1 and first.str.fullmatch(r"\d+").all() and first.is_unique
    return bool(are_labels and not rest.iloc[:10].stack().str.fullmatch(r"-?\d+").mean() > 0.5)

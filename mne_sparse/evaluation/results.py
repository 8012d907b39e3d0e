"""What the results of an evaluation share."""

from html import escape

import pandas as pd


class Tabled:
    """A result that shows as a line, and in a notebook with its table."""

    def to_data_frame(self) -> pd.DataFrame:
        """Return the result as a table."""
        raise NotImplementedError

    def _summary(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} | {self._summary()}>"

    def _repr_html_(self) -> str:
        table = self.to_data_frame().to_html(max_rows=20, float_format="{:.4g}".format)
        return f"<p>{escape(repr(self))}</p>{table}"

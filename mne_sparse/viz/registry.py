"""Finds the viewer of a result among the installed entry points."""

from importlib.metadata import entry_points
from typing import Any

_GROUP = "mne_sparse.viewers"


def plot(result: object, **options: Any) -> Any:
    """Draw a result with the viewer registered for its kind.

    Viewers are the entry points of the group ``mne_sparse.viewers``. Each is named after
    the class that it draws, and also serves that class's subclasses.

    Parameters
    ----------
    result : SourceFit | source estimate | StabilitySelection | list
        Any result of this package. A list, such as the fits of several conditions,
        gives a list.
    **options
        Passed to the viewer, such as ``subjects_dir`` and ``show``.

    Returns
    -------
    figure : matplotlib.figure.Figure | object
        Whatever the viewer returns.
    """
    if isinstance(result, list | tuple):
        return [plot(item, **options) for item in result]
    viewers = entry_points(group=_GROUP)
    for kind in type(result).__mro__:
        if kind.__name__ in viewers.names:
            return viewers[kind.__name__].load()(result, **options)
    known = ", ".join(sorted(viewers.names)) or "none, as mne_sparse is not installed"
    raise TypeError(f"There is no viewer for {type(result).__name__}. The viewers are: {known}.")

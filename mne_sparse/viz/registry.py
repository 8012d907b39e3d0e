"""Finds the viewers of a result among the installed entry points."""

from collections.abc import Callable, Iterator
from importlib.metadata import EntryPoint, entry_points
from typing import Any

_GROUP = "mne_sparse.viewers"


def plot(result: object, viewer: str | None = None, **options: Any) -> Any:
    """Draw a result, as a summary or in one of the hosts' viewers.

    Viewers are the entry points of the group ``mne_sparse.viewers``. Each is named after
    the class that it draws, and also serves that class's subclasses.

    Parameters
    ----------
    result : object
        Any result of this package, a source estimate or an image. A list, such as the fits of
        several conditions, gives a list.
    viewer : str | None
        One of :func:`viewers`, such as ``"brain"`` or ``"surface"``. By default a summary, which
        needs no 3D stack.
    **options
        Passed to the viewer, such as ``subjects_dir`` and ``show``. For a named viewer,
        ``component`` chooses among several maps.

    Returns
    -------
    figure : matplotlib.figure.Figure | object
        Whatever the viewer returns.
    """
    if isinstance(result, list | tuple):
        return [plot(item, viewer, **options) for item in result]
    draw, content = find_viewer(result, viewer, options.get("component", 0))
    if content is not result:
        options.pop("component", None)
    return draw(content, **options)


def find_viewer(
    result: object, viewer: str | None = None, component: int = 0
) -> tuple[Callable[..., Any], Any]:
    """Return the function that :func:`plot` calls, and what it passes to it."""
    if point := _entries(result).get(viewer or ""):
        return point.load(), result
    for name, point, content in _of_contents(result, component):
        if name == (viewer or ""):
            return point.load(), content
    kind = type(result).__name__
    if names := viewers(result):
        raise ValueError(f"This {kind} has no viewer {viewer!r}. It has {', '.join(names)}.")
    if viewer is not None and "" in _entries(result):
        raise ValueError(f"This {kind} has only its summary. Leave out the viewer.")
    kinds = {name.partition(".")[0] for name in entry_points(group=_GROUP).names}
    known = ", ".join(sorted(kinds)) or "none, as mne_sparse is not installed"
    raise TypeError(f"There is no viewer for {kind}. The viewers are: {known}.")


def viewers(result: object) -> list[str]:
    """List the named viewers that fit a result.

    Parameters
    ----------
    result : object
        Any result of this package, a source estimate or an image.

    Returns
    -------
    names : list of str
        What :func:`plot` takes as ``viewer``.
    """
    names = {*_entries(result), *(name for name, _, _ in _of_contents(result, 0))}
    return sorted(names - {""})


def _entries(value: object) -> dict[str, EntryPoint]:
    """Return the viewers of a value's classes by name; the summary has none."""
    points = [(point.name.partition("."), point) for point in entry_points(group=_GROUP)]
    return {
        name: point
        for kind in type(value).__mro__[::-1]
        for (owner, _, name), point in points
        if owner == kind.__name__
    }


def _of_contents(result: object, component: int) -> Iterator[tuple[str, EntryPoint, Any]]:
    from .contents import contents

    for content in contents(result, component):
        for name, point in _entries(content).items():
            yield name, point, content

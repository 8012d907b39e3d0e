"""``mne-sparse view``: a file in a window, a picture or a page."""

from argparse import Namespace
from inspect import signature
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import mne
import nibabel as nib
from matplotlib.figure import Figure

from ..storage import load
from ..storage.staging import staged
from ..viz import plot, viewers
from ..viz.registry import find_viewer
from .inputs import given, is_image, read
from .outputs import guard

_ESTIMATES = ".stc", ".w", "-stc.h5"


def run(arguments: Namespace) -> None:
    """Draw the file with one viewer."""
    check, out = guard(arguments), arguments.out
    if out is not None:
        check(out)
        matplotlib.use("agg")
    result = _read(arguments.data)
    if arguments.list:
        print("\n".join(viewers(result)) or "There is only the summary.")
        return
    options = _options(arguments, result)
    drawn = plot(
        result, arguments.viewer, show=arguments.viewer in ("brain", "cones") and not out, **options
    )
    if out is None:
        _show(drawn)
        return
    with staged(out.parent, check) as scratch:
        _write(drawn, scratch / out.name)
    print(f"Wrote {out}")


def _read(path: Path) -> Any:
    if is_image(path):
        return read(nib.load, path, "an image")
    if path.name.endswith(_ESTIMATES):
        return read(mne.read_source_estimate, path, "a source estimate")
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise ValueError(f"{path} is not a saved result (.h5), a source estimate or an image.")
    if isinstance(result := load(path), list | tuple | dict):
        raise ValueError(f"{path} holds {len(result)} results. Save each to a file of its own.")
    return result


def _options(arguments: Namespace, result: Any) -> dict[str, Any]:
    options = given(arguments, "component", "time", "subject", "subjects_dir", "forward", "atlas")
    if "forward" in options:
        options["forward"] = read(mne.read_forward_solution, options["forward"], "a forward model")
    draw, content = find_viewer(result, arguments.viewer, options.get("component", 0))
    known = {*signature(draw).parameters, *["component"] * (content is not result)}
    if "component" in options and "components" in known:
        options["components"] = options.pop("component")
    for name in options.keys() - known:
        if name in ("component", "time"):
            raise ValueError(f"This viewer takes no --{name}. See --list for the others.")
        del options[name]
    return options


def _write(drawn: Any, path: Path) -> None:
    is_page = hasattr(drawn, "save_as_html")
    if not path.suffix or is_page != (path.suffix == ".html"):
        raise ValueError(f"With this viewer, --out must end in {'.html' if is_page else '.png'}.")
    if is_page:
        drawn.save_as_html(path)
    elif isinstance(drawn, Figure):
        drawn.savefig(path, dpi=150)
    else:
        plt.imsave(path, screenshot(drawn))


def screenshot(drawn: Any) -> Any:
    """Return the pixels of one of MNE's 3D views, and close it."""
    view = getattr(drawn, "plotter", drawn) if isinstance(drawn, mne.viz.Figure3D) else drawn
    if hasattr(view, "render"):
        view.app.processEvents()
        view.render()
    pixels = view.screenshot()
    view.close()
    return pixels


def _show(drawn: Any) -> None:
    if hasattr(drawn, "open_in_browser"):
        drawn.open_in_browser()
    elif not isinstance(drawn, Figure):
        from qtpy.QtWidgets import QApplication

        QApplication.exec()
    elif drawn.canvas.required_interactive_framework:
        plt.show()
    else:
        raise ValueError("There is no screen to show it on. Pass --out picture.png.")

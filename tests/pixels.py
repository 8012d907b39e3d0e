"""What a viewer or a browser shows."""

import os
import shutil
import subprocess
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np

_QUIET = (
    "--headless --disable-quic --no-first-run --disable-background-networking --disable-sync "
    "--disable-component-update --no-proxy-server --hide-scrollbars --use-angle=swiftshader "
    "--enable-unsafe-swiftshader --virtual-time-budget=5000"
).split()


def browse(page, size=(1000, 600)):
    """Return a file's document after its scripts have run, and its pixels. No name resolves."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "This test needs Chromium on the PATH."
    picture, is_root = page.with_suffix(".png"), hasattr(os, "geteuid") and os.geteuid() == 0
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [f"--user-data-dir={profile}", f"--screenshot={picture}", "--dump-dom"]
        options += ["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size={},{}".format(*size)]
        command = [browser, *_QUIET, *options, *["--no-sandbox"] * is_root, page.as_uri()]
        run = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    return run.stdout, plt.imread(picture)[..., :3]


def of_figure(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())[..., :3] / 255


def coloured(pixels):
    """Tell where a picture is neither grey anatomy nor background."""
    return np.ptp(pixels, axis=-1) > 0.3

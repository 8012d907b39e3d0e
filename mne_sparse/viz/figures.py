"""What all Matplotlib viewers share."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray


def distinct_colours(count: int) -> NDArray[np.float64]:
    """Return colours for this many labels, none of them grey. They repeat after 38."""
    paired = plt.get_cmap("tab20")(np.r_[0:14:2, 16:20:2, 1:14:2, 17:20:2])
    return np.resize(np.vstack([paired, plt.get_cmap("tab20b")(range(20))]), (count, 4))[:, :3]


def finish(figure: Figure, show: bool) -> Figure:
    """Show the figure if asked to and if there is a screen, and return it."""
    if show and (figure.canvas.required_interactive_framework or plt.isinteractive()):
        plt.show()
    return figure

"""What all Matplotlib viewers share."""

import matplotlib.pyplot as plt
from matplotlib.figure import Figure


def finish(figure: Figure, show: bool) -> Figure:
    """Show the figure if asked to and if there is a screen, and return it."""
    if show and (figure.canvas.required_interactive_framework or plt.isinteractive()):
        plt.show()
    return figure

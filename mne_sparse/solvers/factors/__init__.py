"""Principal axes, and how they generalise. N counts samples and D features."""

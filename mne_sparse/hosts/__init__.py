"""MNE and Nilearn objects to arrays and back, with every check on those objects."""

"""Multi-subject dictionary learning: group maps, and each subject's maps and time series."""

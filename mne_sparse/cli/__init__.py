"""The ``mne-sparse`` command."""

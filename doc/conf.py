"""Sphinx settings. The build uses no network."""

from importlib.metadata import version as installed_version

project = "mne_sparse"
copyright = "the mne_sparse developers"
release = installed_version("mne-sparse")

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "results"]
html_theme = "pydata_sphinx_theme"
html_title = project
myst_heading_anchors = 2
autodoc_typehints = "none"
# scikit-learn adds these to estimators, with docstrings that link into its own manual.
_ROUTED = (
    "fit",
    "predict",
    "decision_function",
    "score",
    "transform",
    "predict_proba",
    "predict_log_proba",
)
_ROUTING = [f"set_{name}_request" for name in _ROUTED]
autodoc_default_options = {"members": True, "exclude-members": ", ".join(_ROUTING)}
numpydoc_show_class_members = False
templates_path = ["templates"]
sphinx_gallery_conf = {
    "examples_dirs": "../tutorials",
    "gallery_dirs": "tutorials",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "ignore_repr_types": r"matplotlib\.",
}

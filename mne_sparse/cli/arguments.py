"""The commands and their options."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any, NoReturn

_INVERSES = "mixed-norm", "tf-mixed-norm", "minimum-current", "gamma-map", "total-variation"
#: The class of each method of ``decompose``.
FACTOR_MODELS = {
    "pca": "GeneralizablePCA",
    "ica": "InfomaxICA",
    "decorrelation": "MolgedeySchusterICA",
    "mean-field": "MeanFieldICA",
    "ifa": "IndependentFactorAnalysis",
    "convolutive": "ConvolutiveICA",
}
MULTIWAY_MODELS = {"parafac": "Parafac", "tucker": "Tucker", "shifted": "ShiftedParafac"}
_MEASURES = "itpc", "itlc", "ersp", "evoked", "amplitude", "induced", "signal"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See --help.\n")


def make_parser() -> ArgumentParser:
    """Return the parser of all commands."""
    parser = _Parser(
        prog="mne-sparse",
        description="Fast, certified sparse methods for brain imaging.",
        epilog="Each command has its own --help.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (add_options, summary, example) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"Example: mne-sparse {name} {example}",
        )
        add_options(command.add_argument)
        add = command.add_argument_group("output").add_argument
        if name == "view":
            add("--out", type=Path, metavar="FILE", help="write a picture or a page; no window")
        else:
            where = f"where to write (default: a new folder, mne-sparse-{name}, then -2, ...)"
            add("--out", type=Path, metavar="FOLDER", help=where)
        add("--overwrite", action="store_true", help="replace the files of an earlier run")
        add("--quiet", action="store_true", help="no log and no progress bars")
        add("--debug", action="store_true", help="the hosts' log too, and tracebacks")
    return parser


def _file(add: Any, name: str, text: str, **options: Any) -> None:
    add(name, type=Path, help=text, **{"metavar": "FILE"} | options)


def _auto(add: Any, name: str, kind: type, text: str) -> None:
    add(*name.split(), type=kind, default=None, metavar="N", help=f"{text} (default: automatic)")


def _jobs(add: Any) -> None:
    add(
        "-j",
        "--n-jobs",
        type=int,
        metavar="N",
        help="threads; -1 is one for each core (default: 1)",
    )


def _anatomy(add: Any) -> None:
    text = "FreeSurfer's subjects folder, for MNI positions and labels (default: $SUBJECTS_DIR)"
    _file(add, "--subjects-dir", text, metavar="FOLDER")


def _images(add: Any) -> None:
    _file(add, "--mask", "the voxels to use (default: from the images)")
    add("--smoothing", type=float, metavar="MM", help="the FWHM of a Gaussian filter")


def _confounds(add: Any) -> None:
    _file(add, "--confounds", "a table to regress out of each input, in their order", nargs="+")
    text = "the columns of those tables to use, such as 'trans_?' 'rot_?' csf (default: all)"
    add("--confound-columns", nargs="+", metavar="PATTERN", help=text)


def _localize(add: Any) -> None:
    _file(add, "data", "averages (-ave.fif) or trials (-epo.fif)")
    _file(add, "--forward", "the forward model (-fwd.fif)", required=True)
    _file(add, "--cov", "the noise covariance (-cov.fif)", required=True)
    add("--method", choices=_INVERSES, default=_INVERSES[0], help="default: %(default)s")
    add("--condition", nargs="+", metavar="NAME", help="default: all, each fitted on its own")
    add("--tmin", type=float, metavar="S", help="the start of the response, in s")
    add("--tmax", type=float, metavar="S", help="its end; a long window can hide a source")
    text = "subtract the mean before 0 s, unless the file has a baseline (default: yes)"
    add("--baseline", action=BooleanOptionalAction, default=True, help=text)
    _auto(add, "--alpha", float, "the penalty in percent; for gamma-map the noise variance")
    _auto(add, "--loose", float, "from 0 for fixed orientations to 1 for free ones")
    add("--depth", type=float, metavar="N", help="the exponent of depth weighting (default: 0.8)")
    _anatomy(add)


def _recover(add: Any) -> None:
    _file(add, "data", "3D or 4D images, in the order of the labels", nargs="+")
    _file(add, "--labels", "a table with a row for each volume", required=True)
    add("--target", metavar="COLUMN", help="the column to predict (default: the only one)")
    add("--groups", metavar="COLUMN", help="the column of runs or subjects (default: each 4D file)")
    add("--classes", nargs="+", metavar="NAME", help="use only the volumes of these classes")
    add("--task", choices=("regression", "classification"), help="default: from the target")
    text = "also test by permutation, at this family-wise error, such as 0.05"
    add("--level", type=float, metavar="P", help=text)
    text = "remove each run's mean and drift (default: if the target varies within several runs)"
    add("--detrend", action=BooleanOptionalAction, help=text)
    _images(add)
    _confounds(add)
    _jobs(add)


def _connectome(add: Any) -> None:
    _file(add, "data", "for each subject a 4D image, or a table of volumes by regions", nargs="+")
    _file(
        add, "--atlas", "labels or maps of the regions; images need it, and tables are drawn on it"
    )
    _auto(add, "--alpha", float, "the penalty")
    add("--density", type=float, metavar="SHARE", help="the share of edges, in place of --alpha")
    _confounds(add)
    _jobs(add)


def _atlas(add: Any) -> None:
    _file(add, "data", "a 4D image for each subject", nargs="+")
    add("-n", "--n-components", type=int, metavar="N", help="the number of maps (default: 20)")
    _images(add)
    _confounds(add)
    _jobs(add)


def _decompose(add: Any) -> None:
    text = "recordings, Epochs, 4D images or tables: runs, or for a multiway method subjects"
    _file(add, "data", text, nargs="+")
    add("--method", choices=[*FACTOR_MODELS, *MULTIWAY_MODELS], default="ica", help="default: ica")
    _auto(add, "-n --n-components", int, "the number of components")
    text = "what a multiway method decomposes (default: itpc, and for shifted the signal)"
    add("--measure", choices=_MEASURES, help=text)
    add("--high-pass", type=float, metavar="HZ", help="filter M/EEG first; ICA wants about 1 Hz")
    _images(add)


def _view(add: Any) -> None:
    _file(add, "data", "a saved result (.h5), a source estimate, or an image")
    add(
        "--viewer",
        metavar="NAME",
        help="such as brain, surface or interactive (default: a summary)",
    )
    add("--list", action="store_true", help="name the viewers that fit the file")
    add("--component", type=int, metavar="K", help="which of several maps, from 0")
    add("--time", type=float, metavar="S", help="the time to show (default: the peak)")
    add("--subject", metavar="NAME", help="the FreeSurfer subject of an estimate")
    _anatomy(add)
    _file(add, "--forward", "the forward model, for cones and for volume sources")
    _file(add, "--atlas", "where a graph's regions are")


_COMMANDS = {
    "demo": (
        lambda add: None,
        "simulate an auditory MEG+EEG response, localise it, and compare with the truth",
        "",
    ),
    "localize": (
        _localize,
        "find the few sources of M/EEG responses",
        "s-ave.fif --forward s-fwd.fif --cov s-cov.fif --tmin 0.05 --tmax 0.15",
    ),
    "recover": (
        _recover,
        "find the voxels that carry a target",
        "run-*.nii.gz --mask mask.nii.gz --labels labels.tsv --target stimulus --classes face "
        "house",
    ),
    "connectome": (
        _connectome,
        "estimate the graph of a subject or a group, and its communities",
        "sub-*_bold.nii.gz --atlas atlas.nii.gz",
    ),
    "atlas": (
        _atlas,
        "learn a group's networks, and each subject's version",
        "sub-*_bold.nii.gz --mask mask.nii.gz -n 20",
    ),
    "decompose": (
        _decompose,
        "find components by PCA, ICA or a multiway model",
        "sub-*-epo.fif --method parafac",
    ),
    "view": (_view, "draw a result", "result.h5 --viewer surface --out cortex.png"),
}

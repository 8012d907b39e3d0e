"""The classes that a file may name. Nothing else is imported or built when one is read."""

from importlib import import_module
from typing import Any

# A file holds only the name of one of ours, so a class is free to move.
_MODULES = {
    "connectome.communities": "Communities",
    "connectome.graph": "Graph",
    "connectome.graph_lasso": "GraphLasso",
    "connectome.group_graph_lasso": "GroupGraphLasso",
    "connectome.lasso": "Lasso",
    "decoding.ensemble": "Ensemble",
    "decoding.predictor": "Predictor",
    "decoding.significance": "PermutationTest",
    "decoding.stability_selection": "StabilitySelection",
    "decoding.targets": "Target",
    "decomposition.asymmetry": "Asymmetry",
    "decomposition.causal": "CausalICA",
    "decomposition.convolutive": "ConvolutiveICA",
    "decomposition.generalizable_pca": "GeneralizablePCA",
    "decomposition.multi_subject_dictionary": "MultiSubjectDictionary",
    "decomposition.noiseless": "InfomaxICA MolgedeySchusterICA",
    "decomposition.noisy": "IndependentFactorAnalysis MeanFieldICA",
    "decomposition.wrapper": "Decomposition",
    "evaluation.adapted": "Adapted",
    "evaluation.canonical_variates": "CanonicalVariates",
    "evaluation.learning": "LearningCurves",
    "evaluation.maps": "RocCurves",
    "evaluation.order": "OrderSelection",
    "evaluation.reproducibility": "Npairs",
    "evaluation.restarts": "ComponentConsensus",
    "hosts.cleaning": "Cleaning",
    "hosts.features": "ArraySpace ImageSpace",
    "hosts.layouts": "ImageLayout Layout",
    "hosts.reader": "Reader",
    "hosts.recordings": "SensorLayout SourceLayout",
    "hosts.regions": "RegionSpace",
    "hosts.source_space": "SourcePoints",
    "hosts.training_runs": "TrainingRuns",
    "hosts.whitening": "Whitening",
    "inverse.results": "ActiveSources SourceFit SourcePath",
    "inverse.special_fits": "PatchFit TimeFrequencyFit",
    "inverse.stability": "SourceStability",
    "inverse.support": "Support TrialMaker",
    "inverse.trials": "LazySequence TrialFits _Courses",
    "multiway.artifacts": "Artifacts",
    "multiway.clustering": "ComponentClusters",
    "multiway.coherence": "CoherenceTrack",
    "multiway.f_arrays": "Anova",
    "multiway.parafac": "Parafac",
    "multiway.shifted": "ShiftedParafac",
    "multiway.tucker": "Tucker",
    "solvers.clustered_lasso": "ClusteredLasso Draw",
    "solvers.dictionary.learning": "Group",
    "solvers.dictionary.likelihood": "MapModel",
    "solvers.factors.likelihood": "PrincipalLaw PrincipalModel",
    "solvers.frame": "GaborFrame",
    "solvers.gabor": "Gabor Lattice",
    "solvers.independent.convolutive": "Convolutive",
    "solvers.independent.decorrelation": "Decorrelation",
    "solvers.independent.infomax": "Unmixing",
    "solvers.independent.linear": "Infomax",
    "solvers.independent.noisy": "Noisy Options",
    "solvers.tensor.fit": "Fit",
}
_OURS = {name: module for module, names in _MODULES.items() for name in names.split()}
_HOSTS = "sklearn.", "nilearn.", "mne.decoding."
# The only functions are the scores that scikit-learn's selectors take as a parameter.
_SCORES = "sklearn.feature_selection."


def name_of(kind: Any) -> str | None:
    """Return what a file calls a class or a score function, if it can be read back."""
    module, name = getattr(kind, "__module__", None) or "", getattr(kind, "__name__", "")
    if not module.startswith("mne_sparse."):
        name = ".".join([*module.split(".")[:2], name])
    return name if _find(name) is kind else None


def named(name: str) -> Any:
    """Return the class or the score function of this name."""
    if (found := _find(name)) is None:
        raise ValueError(
            f"The file holds a {name!r}, which this installation does not have or does not load. "
            "Use the versions of mne_sparse and its hosts that wrote it, or later ones."
        )
    return found


def _find(name: str) -> Any:
    if name in _OURS:
        return getattr(import_module(f"mne_sparse.{_OURS[name]}"), name)
    if not name.startswith(_HOSTS) or name.count(".") != 2 or "._" in name or ".conftest" in name:
        return None
    from sklearn.base import BaseEstimator

    module, _, own = name.rpartition(".")
    try:
        found = getattr(import_module(module), own, None)
    except ImportError:
        return None
    if isinstance(found, type):
        return found if issubclass(found, BaseEstimator) else None
    return found if name.startswith(_SCORES) and callable(found) else None

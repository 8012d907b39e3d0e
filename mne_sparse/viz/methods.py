"""A methods paragraph for each kind of result, with what was used and whom to cite."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

Paragraph = tuple[str, list[str]]

_MXNE = (
    "Gramfort et al. (2012). Mixed-norm estimates for the M/EEG inverse problem using accelerated "
    "gradient methods. Physics in Medicine and Biology."
)
_TF = "Gramfort et al. (2011). Information Processing in Medical Imaging."
_ARD = "Wipf et al. (2007); Wipf and Nagarajan (2009)."
_CLUSTERED = (
    "Varoquaux et al. (2012). Small-sample brain mapping: sparse recovery on spatially correlated "
    "designs with randomization and clustering. ICML."
)
_STABILITY = "Meinshausen and Bühlmann (2010). Stability selection."
_SPICE = (
    "Rothman et al. (2008). Sparse permutation invariant covariance estimation. Electronic Journal "
    "of Statistics 2, 494."
)
_NPAIRS = "Strother et al. (2002). NeuroImage."
_GENERALISATION = "Hansen et al. (1999). NeuroImage."
_MEAN_FIELD = "Højen-Sørensen, Winther and Hansen (2002). Neural Computation."
_MULTIWAY = "Mørup et al. (2005, 2008). NeuroImage."
_ERPWAVELAB = "Mørup et al. (2007). Journal of Neuroscience Methods."
_INFOMAX = "Bell and Sejnowski (1995)."

_PRIORS = {
    "MxNE": ("the mixed-norm estimate (MxNE), an l21 penalty over sources and time", _MXNE),
    "MCE": ("the minimum-current estimate, an l1 penalty at each time", "Matsuura et al. (1995)."),
    "TF-MxNE": ("TF-MxNE, an l21 and l1 penalty on Gabor coefficients", _TF),
    "gamma-MAP": ("sparse Bayesian learning of each source's variance (gamma-MAP)", _ARD),
    "TV": ("a penalty on the sources and on their total variation", _MXNE),
}


def methods_of(result: Any) -> Paragraph | None:
    """Return the paragraph and its sources, if the result is this package's."""
    for kind in type(result).__mro__:
        if kind.__name__ in _WRITERS and kind.__module__.startswith("mne_sparse."):
            text, sources = _WRITERS[kind.__name__](result)
            ours, mne, nilearn = map(version, ("mne-sparse", "mne", "nilearn"))
            software = f"This report was made by mne_sparse {ours}, with MNE-Python {mne}"
            return f"{text} {software} and Nilearn {nilearn}.", sources
    return None


def _certificate(gap: float, converged: bool, of: str = "") -> str:
    ending = "." if converged else "; the fit did NOT converge."
    return f"The relative duality gap{of} was {gap:.0e}{ending}"


def _ending(model: Any) -> str:
    return "" if getattr(model, "converged_", True) else " The fit did NOT converge."


def _chosen(value: Any, how: str) -> str:
    return f", chosen by {how}" if isinstance(value, str) else ""


def _source_fit(fit: Any) -> Paragraph:
    own = fit.settings
    prior, source = _PRIORS[fit.method.removeprefix("ir").replace("FOCUSS", "MCE")]
    unit = " times the noise covariance" if fit.method == "gamma-MAP" else "% of its maximum"
    is_convex = not fit.reweight and fit.method != "gamma-MAP"
    return (
        f"Sources were estimated from {own['n_channels']} channels, whitened to rank "
        f"{sum(own['rank'].values())}, on a {own['source_space']} source space of "
        f"{own['n_points']} points, with a loose orientation of {own['loose']} and a depth "
        f"exponent of {own['depth']}{', and prior weights' * own['weighted']}. The method was "
        f"{prior}{', iteratively reweighted' * bool(fit.reweight)}. Alpha was {fit.alpha:.3g}{unit}"
        f"{', set from the noise in the data' * own['automatic_alpha']}."
        f"{' Amplitudes were debiased.' * own['debias']} "
        + _certificate(fit.gap, fit.converged, "" if is_convex else " of the last convex step"),
        [source, *["Strohmeier et al. (2016)."] * fit.method.startswith("ir")],
    )


def _extended(fit: Any, more: str) -> Paragraph:
    text, sources = _source_fit(fit)
    return f"{text} {more}", sources


def _selection(model: Any) -> Paragraph:
    how, source = {
        "clustered": (
            f"randomised stability selection on Ward clusters ({_listed(model.n_clusters_)})",
            _CLUSTERED,
        ),
        "plain": ("randomised stability selection", _STABILITY),
        "bolasso": ("the bootstrapped lasso", "Bach (2008). Bootstrap lasso."),
    }[model.method_]
    return (
        f"The {model.n_features_in_} features were scored for {model.task_} by {how}, over "
        f"{model.n_resamples_} resamples, with lasso penalties of {_listed(model.alpha_)} of the "
        f"largest useful one. The largest relative duality gap was {model.gap_:.0e}. Any p-values "
        "are family-wise, from the highest score under permutations of the target.",
        list(dict.fromkeys([source, _STABILITY])),
    )


def _graph(model: Any) -> Paragraph:
    who, sources = "by the graphical lasso", [_SPICE]
    if hasattr(model, "subjects_"):
        who = (
            f"for {len(model.subjects_)} subjects on a shared graph, by an l21 penalty with a "
            f"shrinkage of {model.shrinkage_:g} to the group"
        )
        sources = ["Varoquaux, Gramfort et al. (2010). NIPS."]
    how = "" if model.path_ is None else ", chosen by held-out likelihood"
    return (
        f"The sparse precision of {model.n_features_in_} standardised regions was estimated {who}. "
        f"Alpha was {model.alpha_:.3g}{how}, and left {model.density_:.1%} of the edges. "
        + _certificate(model.gap_, model.converged_),
        sources,
    )


def _atlas(model: Any) -> Paragraph:
    return (
        f"An atlas of {len(model.components_)} maps was learnt from {len(model.subjects_)} "
        f"subjects by multi-subject dictionary learning, with the prior {model.prior_}, alpha "
        f"{model.alpha:g} and mu {model.mu_:.3g}. The problem is not convex. "
        + _certificate(model.gap_, model.converged_, " of the last step in the group's maps"),
        [
            "Varoquaux, Gramfort, Poline and Thirion (2011). Information Processing in Medical "
            "Imaging."
        ],
    )


def _factors(method: str, rule: str, *sources: str) -> Callable[[Any], Paragraph]:
    def write(model: Any) -> Paragraph:
        how = _chosen(getattr(model, "n_components", None), rule)
        name = method.format(model)
        text = f"The data were decomposed by {name}. The number of components was"
        return f"{text} {model.n_components_}{how}.{_ending(model)}", list(sources)

    return write


def _multiway(model: Any) -> Paragraph:
    name = {"Parafac": "PARAFAC", "ShiftedParafac": "shift-invariant PARAFAC"}.get(
        type(model).__name__, "Tucker's model"
    )
    loss = (
        "the Kullback-Leibler divergence" if getattr(model, "loss", "") == "kl" else "least squares"
    )
    return (
        f"An array of {' by '.join(map(str, model.modes_))} was decomposed by "
        f"{'non-negative ' * model._is_positive}{name} under {loss}, from {model.n_init} starts. "
        f"The number of components was {model.n_components_}"
        f"{_chosen(model.n_components, 'held-out entries')}, and they explain "
        f"{model.explained_variance_:.1%} of the sum of squares.{_ending(model)}"
        f"{' The fit is degenerate.' * getattr(model, 'degenerate_', False)}",
        [_MULTIWAY],
    )


def _plain(text: str, *sources: str) -> Callable[[Any], Paragraph]:
    """Return the writer of a paragraph in which ``{0}`` is the result."""
    return lambda result: (text.format(result), list(sources))


def _listed(values: Any) -> str:
    return ", ".join(f"{value:g}" for value in values)


_WRITERS: dict[str, Callable[[Any], Paragraph]] = {
    "SourceFit": _source_fit,
    "TrialFits": lambda fits: _extended(
        fits.average, f"Each of {len(fits)} trials was then filtered onto those sources."
    ),
    "SourceStability": lambda one: _extended(
        one.fit, f"The fit was repeated on {one.n_resamples} bootstraps of the {one.resampled}."
    ),
    "SourcePath": lambda path: _extended(
        min(path, key=lambda fit: fit.alpha),
        f"That is the lowest of {len(path)} alphas, up to {path.alphas.max():.3g}%.",
    ),
    "StabilitySelection": _selection,
    "GraphModel": _graph,
    "Communities": _plain(
        "The graph was cut into {0.n_communities} communities by spectral clustering, at the "
        "highest modularity ({0.modularity:.3f}).",
        "White and Smyth (2005). A spectral clustering approach to finding communities in graphs. "
        "SIAM International Conference on Data Mining, 274.",
        "Newman (2006). Modularity and community structure in networks. PNAS.",
    ),
    "MultiSubjectDictionary": _atlas,
    "GeneralizablePCA": _factors(
        "PCA, with variances estimated for new samples (rescale: {0.rescale_})",
        "held-out likelihood",
        "Kjems, Hansen and Strother (2001). Generalizable SVD for ill-posed data sets. NIPS.",
        "Hoyle and Rattray (2007). Physical Review E 75, 016101.",
    ),
    "Decomposition": _factors(
        "scikit-learn's {0.estimator!r}",
        "",
        "Pedregosa et al. (2011). Journal of Machine Learning Research.",
    ),
    "InfomaxICA": _factors("{0.mode_} Infomax ICA", "BIC", _INFOMAX),
    "MolgedeySchusterICA": _factors(
        "decorrelation at lags {0.lags_}", "BIC", "Molgedey and Schuster (1994)."
    ),
    "MeanFieldICA": _factors("mean-field ICA, with the prior {0.prior}", "BIC", _MEAN_FIELD),
    "IndependentFactorAnalysis": _factors(
        "independent factor analysis, with {0.n_gaussians} Gaussians a source", "BIC", _MEAN_FIELD
    ),
    "ConvolutiveICA": _factors(
        "convolutive ICA with {0.n_lags_} lags", "BIC", "Dyrholm and Hansen (2004). Proc. ICA."
    ),
    "CausalICA": _factors("Infomax ICA, read as a linear acyclic causal model", "", _INFOMAX),
    "Asymmetry": _plain(
        "Instantaneous mixing was tested by the asymmetry of the cross-correlations, against "
        "random signs of the imaginary cross-spectrum."
    ),
    "CanonicalVariates": _plain(
        "Classes were told apart by Fisher's discriminant of the first {0.n_components_} principal "
        "components.",
        _NPAIRS,
    ),
    "OrderSelection": _plain(
        "The order {0.best} was chosen by the criterion {0.criterion}, with splits of {0.units}.",
        _GENERALISATION,
    ),
    "Npairs": _plain(
        "Prediction and reproducibility were measured between halves of the {0.units} (NPAIRS).",
        _NPAIRS,
    ),
    "LearningCurves": _plain(
        "The measure {0.measure} was taken on held-out samples, as the training set grew.",
        "Mørch et al. (1997). Information Processing in Medical Imaging.",
    ),
    "RocCurves": _plain(
        "Maps were compared by their ROC curves against known activity.",
        "Lange et al. (1999). NeuroImage.",
    ),
    "ComponentConsensus": lambda one: (
        f"{_WRITERS[type(one.model).__name__](one.model)[0]} Its components were matched to those "
        f"of {len(one.similarity)} further fits.",
        _WRITERS[type(one.model).__name__](one.model)[1],
    ),
    "MultiwayModel": _multiway,
    "Anova": _plain(
        "Each point was tested by ANOVA, with conditions as repeated measures. The family-wise "
        "error of each effect was held at {0.level:g} by permutations of the maximum F.",
        _ERPWAVELAB,
    ),
    "CoherenceTrack": _plain(
        "Phase coherence with {0.reference} was tested, less what the stimulus locks. The "
        "family-wise error was held at {0.level:g} by shuffles of the trials.",
        _ERPWAVELAB,
    ),
    "Artifacts": _plain(
        "Trials were rejected if their log power in any channel and octave had a robust z-score "
        "above {0.threshold:g}.",
        _ERPWAVELAB,
    ),
    "ComponentClusters": _plain(
        "The subjects' components were clustered by average linkage of their correlations.",
        _ERPWAVELAB,
    ),
}

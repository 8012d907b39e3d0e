"""Every method on inputs that no other benchmark uses, at a usual size and at ten times it.

Run as ``python -m benchmarks.survey [sources voxels grids regions graphs factors arrays]``.
"""

import warnings
from copy import deepcopy
from functools import partial

import mne
import numpy as np
import pandas as pd
from nilearn.decomposition import CanICA
from nilearn.image import index_img, math_img
from sklearn.covariance import GraphicalLassoCV
from sklearn.decomposition import NMF, PCA, FactorAnalysis
from sklearn.linear_model import RidgeClassifier
from tensorly.decomposition import non_negative_parafac_hals, tucker

import mne_sparse
from mne_sparse import connectome, decoding, decomposition, evaluation, multiway

from .growth import draw, outputs_of, survey
from .measure import run_parts
from .untuned import make_cortex, make_raw, make_recording, make_study, make_tables, make_volumes


def _source_calls(scale):
    epochs, forward, cov = make_recording(scale)
    inputs = (evoked := epochs.average()), forward, cov
    names = "mixed_norm", "minimum_current", "tf_mixed_norm", "gamma_map", "total_variation"
    calls = {name: partial(getattr(mne_sparse, name), *inputs) for name in names}
    problem = mne_sparse.InverseProblem(evoked.info, forward, cov)
    calls["mixed_norm_path"] = partial(problem.mixed_norm_path, evoked)
    calls["mixed_norm(epochs)"] = lambda: problem.mixed_norm(epochs).time_courses
    calls["TrialFits.stcs"] = partial(list, problem.mixed_norm(epochs).stcs)
    calls["source_stability, 20"] = partial(problem.source_stability, epochs, n_resamples=20)
    fit = problem.mixed_norm(evoked)
    calls["SourceFit.to_data_frame"] = fit.to_data_frame
    peer = partial(mne.inverse_sparse.mixed_norm, *inputs, fit.alpha)
    return forward["sol"]["data"], calls | outputs_of(fit), {"mixed_norm": ("MNE", peer)}


def _image_calls(image, y):
    groups = np.arange(len(y)) * 5 // len(y)
    model = decoding.StabilitySelection(n_resamples=20)
    model.fit(image, y, groups=groups)
    variates = evaluation.CanonicalVariates()
    atlas, ica = decomposition.MultiSubjectDictionary(6), decomposition.InfomaxICA(6)
    maps = [index_img(image, k) for k in range(0, len(y), 6)]
    calls = {
        "StabilitySelection.fit, 20": partial(model.fit, image, y, groups=groups),
        "StabilitySelection.predict": partial(model.predict, image),
        "StabilitySelection.to_data_frame": model.to_data_frame,
        'plot(..., "surface")': partial(draw, model, "surface"),
        "CanonicalVariates.fit": partial(variates.fit, image, y, groups=groups),
        "CanonicalVariates.predict": partial(variates.predict, image),
        "CanonicalVariates.predict_proba": partial(variates.predict_proba, image),
        "consensus": partial(evaluation.consensus, maps),
        "roc_curves": partial(evaluation.roc_curves, maps, math_img("map > 2", map=maps[0])),
        "npairs(RidgeClassifier)": partial(
            evaluation.npairs, RidgeClassifier(), image, y, groups=groups
        ),
        "learning_curves": partial(
            evaluation.learning_curves, RidgeClassifier(), image, y, n_splits=5
        ),
        "MultiSubjectDictionary(6).fit": partial(atlas.fit, [image] * 3),
        "InfomaxICA(6).fit": partial(ica.fit, image),
    }
    for measure in "predictive_log_loss", "squared_error", "mutual_information":
        calls[measure] = partial(getattr(evaluation, measure), variates, image, y)
    for name in "transform", "score", "subject_maps":
        calls[f"MultiSubjectDictionary.{name}"] = partial(getattr(atlas, name), [image])
    calls["subject_components_img"] = partial(atlas.subject_components_img, 0)
    peers = {"InfomaxICA(6).fit": ("Nilearn", partial(CanICA(n_components=6).fit, [image]))}
    return model.masker_.transform(image), calls | outputs_of(model), peers


def _grid_calls(scale):
    values, calls, peers = _image_calls(*(made := make_volumes(scale)))
    model = decoding.StabilitySelection(n_resamples=2).fit(*made, groups=range(len(made[1])))
    # A model keeps its permutations, so each call needs a copy.
    calls["StabilitySelection.get_support, 2"] = lambda: deepcopy(model).get_support()
    return values, calls, peers


def _table_calls(tables):
    model = connectome.GroupGraphLasso().fit(tables)
    calls = {
        "GroupGraphLasso.fit": partial(connectome.GroupGraphLasso().fit, tables),
        "GroupGraphLasso.transfer": partial(model.transfer, tables),
        "GroupGraphLasso.score": partial(model.score, tables),
        "GraphLasso.fit, as sessions": partial(connectome.GraphLasso().fit, tables),
        "compare_estimators": partial(connectome.compare_estimators, tables),
        "find_communities": partial(connectome.find_communities, model),
        "Communities.mutual_information": connectome.find_communities(model).mutual_information,
    }
    calls |= {
        f"GroupGraphLasso.{name}": getattr(model, name) for name in ("to_data_frame", "to_networkx")
    }
    peer = partial(GraphicalLassoCV().fit, pd.concat(tables).astype(float))
    peers = {"GraphLasso.fit, as sessions": ("scikit-learn", peer)}
    return np.array(tables), calls | outputs_of(model), peers


def _factor_calls(scale):
    raw, d = make_raw(15_000 * scale), decomposition
    models = d.GeneralizablePCA(), d.InfomaxICA(), d.MolgedeySchusterICA(), d.MeanFieldICA(8)
    models += d.IndependentFactorAnalysis(3), d.ConvolutiveICA(4, n_lags=3, n_source_lags=2)
    calls = {f"{model!r}.fit": partial(model.fit, raw) for model in models}
    for model in models[3:]:
        calls[f"{type(model).__name__}.remove"] = partial(model.remove, raw, [0])
    ica, few = d.InfomaxICA(8).fit(raw), raw.get_data(range(8)).T
    calls |= {
        name: partial(getattr(ica, name), raw) for name in ("transform", "score", "get_sources")
    }
    calls |= {name: partial(getattr(ica, name), raw, [0]) for name in ("remove", "back_project")}
    calls |= {
        "CausalICA.fit, 8 channels": partial(d.CausalICA().fit, few),
        "ConvolutiveICA.movie": partial(models[-1].movie, 0),
        "generative_log_loss": partial(evaluation.generative_log_loss, ica, raw),
        "inverse_transform": partial(ica.inverse_transform, ica.transform(raw)),
        "time_course_table": ica.time_course_table,
        "asymmetry_test": partial(d.asymmetry_test, raw),
        "consensus_components, 6": partial(evaluation.consensus_components, ica, raw, n_runs=6),
        "select_order(FactorAnalysis), 3": partial(
            evaluation.select_order, FactorAnalysis(), raw, orders=[4, 8, 12]
        ),
        "select_order(NMF), 8 channels": partial(
            evaluation.select_order, NMF(), abs(few), orders=[1, 2, 3]
        ),
    }
    theirs = mne.preprocessing.ICA(
        8, method="picard", fit_params={"ortho": False, "extended": True}
    )
    peers = {
        "GeneralizablePCA().fit": (
            "scikit-learn",
            lambda: PCA("mle").fit_transform(raw.get_data().T),
        ),
        "InfomaxICA().fit": ("MNE", partial(theirs.fit, raw)),
        "get_sources": ("MNE", partial(theirs.get_sources, raw)),
        "remove": ("MNE", lambda: theirs.apply(raw.copy(), exclude=[0])),
    }
    return raw.get_data(), calls | outputs_of(ica), peers


def _array_calls(scale):
    subjects = make_study(4 * scale)
    array, joined = (
        multiway.wavelet_measure(subjects).astype(np.float32),
        mne.concatenate_epochs(subjects[:scale]),
    )
    model, fits = (
        multiway.Parafac(2).fit(array),
        [multiway.Parafac(2, n_init=1).fit(array.isel(subject=k)) for k in range(4 * scale)],
    )
    calls = {
        "wavelet_measure": partial(multiway.wavelet_measure, subjects, "induced"),
        "apply_baseline": partial(multiway.apply_baseline, array, (None, 0.1)),
        "as_array": partial(multiway.as_array, subjects),
        "Parafac(2).fit": partial(model.fit, array),
        "Parafac.split_half": partial(model.split_half, array),
        "Tucker(2).fit": partial(multiway.Tucker(2).fit, array),
        "Tucker(2, n_init=1).fit": partial(multiway.Tucker(2, n_init=1).fit, array),
        "anova": partial(multiway.anova, array),
        "cluster_components": partial(multiway.cluster_components, fits),
        "ShiftedParafac().fit": partial(multiway.ShiftedParafac().fit, joined),
        "find_artifacts": partial(multiway.find_artifacts, joined),
        "track_coherence": partial(multiway.track_coherence, joined, joined.ch_names[0]),
    }
    calls["Artifacts.apply"] = partial(multiway.find_artifacts(joined).apply, joined)
    calls["Parafac.reconstruct"] = model.reconstruct
    calls["Parafac.to_evoked"] = partial(multiway.Parafac(2).fit(joined).to_evoked, 0)
    peers = {
        "Parafac(2).fit": (
            "TensorLy",
            partial(non_negative_parafac_hals, array.values, 2, init="random", random_state=0),
        ),
        "Tucker(2).fit": (
            "TensorLy",
            partial(tucker, array.values, [2] * 5, init="random", random_state=0),
        ),
    }
    peers["Tucker(2, n_init=1).fit"] = peers["Tucker(2).fit"]
    return np.array([epochs.get_data() for epochs in subjects]), calls | outputs_of(model), peers


def sources():
    survey("sources", _source_calls)


def voxels():
    survey("voxels", lambda scale: _image_calls(*make_cortex(60 * scale)))


def grids():
    survey("grids", _grid_calls)


def regions():
    survey("regions", lambda scale: _table_calls(make_tables(8 * scale)))


def graphs():
    survey("graphs", lambda scale: _table_calls(make_tables(8, round(80 * scale**0.5))))


def factors():
    survey("factors", _factor_calls)


def arrays():
    survey("arrays", _array_calls)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(sources, voxels, grids, regions, graphs, factors, arrays)

"""What a second core gives wherever work is spread: ``python -m benchmarks.survey_cores``."""

import warnings
from functools import partial

import joblib
from sklearn.decomposition import FactorAnalysis
from sklearn.linear_model import RidgeClassifier

import mne_sparse
from mne_sparse import connectome, decoding, decomposition, evaluation, multiway
from mne_sparse.solvers.threads import one_blas_thread

from .growth import quickest
from .measure import run_parts, seconds, times, write_table
from .untuned import make_cortex, make_raw, make_recording, make_study, make_tables


def cores():
    (epochs, forward, cov), (image, y), tables = (
        make_recording(3),
        make_cortex(120),
        make_tables(24),
    )
    raw, subjects = make_raw(60_000), make_study(12)
    array, graph = multiway.wavelet_measure(subjects), connectome.GroupGraphLasso().fit(tables)
    calls = {
        "source_stability": partial(
            mne_sparse.source_stability, epochs, forward, cov, n_resamples=40
        ),
        "StabilitySelection": lambda **jobs: decoding.StabilitySelection(
            n_resamples=20, **jobs
        ).fit(image, y),
        "GroupGraphLasso": lambda **jobs: connectome.GroupGraphLasso(**jobs).fit(tables),
        "transfer": lambda **jobs: graph.set_params(**jobs).transfer(tables),
        "MultiSubjectDictionary": lambda **jobs: decomposition.MultiSubjectDictionary(
            6, **jobs
        ).fit([image] * 6),
        "npairs": partial(evaluation.npairs, RidgeClassifier(), image, y),
        "learning_curves": partial(
            evaluation.learning_curves, RidgeClassifier(), image, y, n_splits=6
        ),
        "compare_estimators": partial(connectome.compare_estimators, tables[:8]),
        "GraphLasso": lambda **jobs: connectome.GraphLasso(**jobs).fit(tables),
        "select_order": partial(evaluation.select_order, FactorAnalysis(), raw, orders=[4, 8]),
        "consensus_components": partial(
            evaluation.consensus_components, decomposition.InfomaxICA(8), raw
        ),
        "wavelet_measure": partial(multiway.wavelet_measure, subjects),
        "Parafac": lambda **jobs: multiway.Parafac(3, n_init=6, **jobs).fit(array),
        "Tucker": lambda **jobs: multiway.Tucker(4, n_init=6, **jobs).fit(array),
        "ShiftedParafac": lambda **jobs: multiway.ShiftedParafac(**jobs).fit(subjects[0]),
        "track_coherence": partial(multiway.track_coherence, subjects[0], subjects[0].ch_names[0]),
        "anova": partial(multiway.anova, array),
    }
    rows = []
    for name, call in calls.items():
        with one_blas_thread():
            one = quickest(partial(call, n_jobs=1))
        two = quickest(partial(call, n_jobs=2))
        with joblib.parallel_config("loky"):
            apart = quickest(partial(call, n_jobs=2))
        gains = {"Gain of two": times(one / two), "Of two processes": times(one / apart)}
        rows.append({"Call": f"`{name}`", "One core": seconds(one)} | gains)
    write_table("survey_cores", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(cores)

"""What a second core gives wherever work is spread: ``python -m benchmarks.survey_cores``."""

import warnings
from collections import defaultdict
from copy import deepcopy
from functools import partial

import joblib
import mne
from sklearn.decomposition import FactorAnalysis
from sklearn.linear_model import RidgeClassifier

import mne_sparse
from mne_sparse import connectome, decoding, decomposition, evaluation, multiway
from mne_sparse.solvers.threads import one_blas_thread

from .growth import quickest, timed
from .measure import run_parts, seconds, times, write_table
from .untuned import make_cortex, make_raw, make_recording, make_study, make_tables


def _calls(scale):
    (epochs, forward, cov), (image, y) = make_recording(scale), make_cortex(120 * scale)
    tables = make_tables(24, round(80 * scale**0.5))
    raw, subjects = make_raw(60_000 * scale), make_study(12 * scale)
    array, graph = multiway.wavelet_measure(subjects), connectome.GroupGraphLasso().fit(tables)
    trials, parts = mne.concatenate_epochs(subjects[:scale]), multiway.Parafac(2).fit(array)
    scores = decoding.StabilitySelection(n_resamples=2).fit(image, y, groups=range(len(y)))
    return {
        "source_stability": partial(
            mne_sparse.source_stability, epochs, forward, cov, n_resamples=20
        ),
        "StabilitySelection": lambda **jobs: decoding.StabilitySelection(
            n_resamples=20, **jobs
        ).fit(image, y),
        "get_support": lambda **jobs: deepcopy(scores).set_params(**jobs).get_support(),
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
        "split_half": lambda **jobs: parts.set_params(**jobs).split_half(array),
        "Tucker": lambda **jobs: multiway.Tucker(4, n_init=6, **jobs).fit(array),
        "ShiftedParafac": lambda **jobs: multiway.ShiftedParafac(**jobs).fit(trials),
        "track_coherence": partial(multiway.track_coherence, trials, trials.ch_names[0]),
        "anova": partial(multiway.anova, array),
    }


def cores():
    rows = defaultdict(dict)
    for scale, size, time_of in (1, "Usual", quickest), (5, "Five times", timed):
        for name, call in _calls(scale).items():
            with one_blas_thread():
                one = time_of(partial(call, n_jobs=1))
            two = time_of(partial(call, n_jobs=2))
            with joblib.parallel_config("loky"):
                apart = time_of(partial(call, n_jobs=2))
            gains = f"{times(one / two)}, {times(one / apart)}"
            rows[name] |= {"Call": f"`{name}`", size: seconds(one), f"Gains, {size.lower()}": gains}
    write_table("survey_cores", list(rows.values()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(cores)

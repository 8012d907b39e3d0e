"""One small result of every kind, for the tests of viewers, reports and files."""

import warnings
from functools import cached_property

import mne
import nibabel as nib
import numpy as np
import pandas as pd
from nilearn import datasets, maskers
from nilearn.surface import SurfaceImage
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from mne_sparse import (
    InverseProblem,
    connectome,
    decoding,
    decomposition,
    evaluation,
    multiway,
    simulation,
)

PLACE = (-48, -22, 8)


class Inputs:
    """Each has one clear source: near PLACE, if it has places."""

    spacing, grid_mm, n_trials = "oct4", 16.0, 12

    def __init__(self, subjects_dir):
        self.subjects_dir = subjects_dir

    @cached_property
    def info(self):
        info = simulation.make_info(100.0)
        return mne.pick_info(info, mne.pick_types(info, meg=False, eeg=True)[::3])

    @cached_property
    def forwards(self):
        root, subject = self.subjects_dir, simulation.make_subject(self.subjects_dir)
        skull = root / subject / "bem" / "inner_skull.surf"
        cortex = mne.setup_source_space(subject, self.spacing, subjects_dir=root, add_dist=False)
        volume, deep = (
            mne.setup_volume_source_space(
                subject, self.grid_mm, "T1.mgz", subjects_dir=root, **where
            )
            for where in ({"surface": skull}, {"sphere": (0, -0.02, 0, 0.03)})
        )
        spaces = {"surface": cortex, "volume": volume, "mixed": cortex + deep}
        return {k: simulation.make_forward(self.info, root, src=src) for k, src in spaces.items()}

    @cached_property
    def trials(self):
        source = simulation.Source(PLACE, peak=0.1, amplitude=400e-9)
        return simulation.simulate_epochs(
            self.info,
            self.forwards["surface"],
            [source],
            n_trials=self.n_trials,
            tmin=-0.2,
            tmax=0.4,
        )

    @cached_property
    def evoked(self):
        return self.trials.epochs.average().crop(0.04, 0.16)

    def problem(self, kind="surface"):
        return InverseProblem(self.info, self.forwards[kind], self.trials.noise_cov)

    @cached_property
    def subjects(self):
        epochs = self.trials.epochs.copy().pick(range(8))
        events = epochs.events.copy()
        events[:, 2] = np.arange(12) % 2 + 1
        noise = epochs.get_data().std() * np.random.default_rng(0).normal(size=(6, 12, 8, 61))
        return {
            f"s{k}": mne.EpochsArray(
                epochs.get_data() + one, epochs.info, events, -0.2, {"a": 1, "b": 2}
            )
            for k, one in enumerate(noise)
        }

    @cached_property
    def array(self):
        return multiway.wavelet_measure(self.subjects, freqs=[6.0, 10, 20], decim=5)

    @cached_property
    def mask(self):
        affine = np.diag([5.0, 5, 5, 1])
        affine[:3, 3] = np.subtract(PLACE, 10)
        return nib.Nifti1Image(np.ones((6, 6, 5), np.uint8), affine)

    @cached_property
    def y(self):
        return np.tile(["face", "house"], 20)

    def image(self, seed=0):
        rng = np.random.default_rng(seed)
        values = rng.standard_normal((6, 6, 5, 40))
        values[1:3, 1:3, 1:3] += 3 * (self.y == "face") + rng.laplace(size=40)
        values[4:, 4:, 2:] += 2 * rng.laplace(size=40)
        return nib.Nifti1Image(values.astype(np.float32), self.mask.affine)

    @cached_property
    def on_surface(self):
        mesh = datasets.load_fsaverage()["pial"].parts["left"]
        distances = np.linalg.norm(mesh.coordinates - (-60, -30, 5), axis=1)
        values = np.random.default_rng(0).standard_normal((len(distances), 40))
        values[distances < 10] += 4 * (self.y == "face")
        inside = SurfaceImage({"left": mesh}, {"left": distances < 18})
        return SurfaceImage({"left": mesh}, {"left": values}), inside

    @cached_property
    def population(self):
        return simulation.simulate_population(n_subjects=2, n_regions=12, n_communities=2)

    @cached_property
    def table(self):
        return pd.DataFrame(simulation.simulate_mixture(300, 4).X, columns=list("abcd"))

    @cached_property
    def X(self):
        return self.image().get_fdata().reshape(-1, 40).T[:, 30:60]


def _graph(i):
    masker = maskers.NiftiLabelsMasker(i.population.atlas, standardize=None, reports=False)
    return connectome.GroupGraphLasso(mask=masker).fit(i.population.imgs)


def _selection(**options):
    return decoding.StabilitySelection(n_resamples=4, **options)


def _pipeline():
    return make_pipeline(SelectKBest(k=8), PCA(), LogisticRegression())


MAKERS = {
    "fit": lambda i: i.problem().mixed_norm(i.evoked),
    "vector fit": lambda i: i.problem().gamma_map(i.evoked, pick_ori="vector"),
    "volume fit": lambda i: i.problem("volume").mixed_norm(i.evoked, alpha=70),
    "mixed fit": lambda i: i.problem("mixed").mixed_norm(i.evoked, alpha=70),
    "time-frequency fit": lambda i: i.problem().tf_mixed_norm(i.evoked, alpha=60),
    "patch fit": lambda i: i.problem().total_variation(i.evoked, alpha=60),
    "trials": lambda i: i.problem().mixed_norm(i.trials.epochs.copy().crop(0.04, 0.16)),
    "stability": lambda i: i.problem().source_stability(i.evoked, n_resamples=3),
    "path": lambda i: i.problem().mixed_norm_path(i.evoked, alphas=[80, 50]),
    "estimate": lambda i: i.problem().mixed_norm(i.evoked).active_stc,
    "selection": lambda i: _selection(mask=i.mask).fit(i.image(), i.y, groups=range(len(i.y))),
    "surface selection": lambda i: _selection(mask=i.on_surface[1]).fit(i.on_surface[0], i.y),
    "graph": lambda i: connectome.GraphLasso().fit(i.table),
    "group graph": _graph,
    "communities": lambda i: connectome.find_communities(_graph(i)),
    "atlas": lambda i: decomposition.MultiSubjectDictionary(2, mask=i.mask).fit(
        {"a": i.image(), "b": i.image(1)}
    ),
    "PCA": lambda i: decomposition.GeneralizablePCA(2).fit(i.trials.epochs),
    "PCA of sources": lambda i: decomposition.GeneralizablePCA(1).fit(MAKERS["fit"](i).stc),
    "NMF": lambda i: decomposition.Decomposition(NMF(2, max_iter=5000)).fit(abs(i.table)),
    "k-means": lambda i: decomposition.Decomposition(KMeans(2)).fit(i.table),
    "Infomax": lambda i: decomposition.InfomaxICA(2, mask=i.mask).fit(i.image()),
    "decorrelation": lambda i: decomposition.MolgedeySchusterICA(2).fit(i.trials.epochs),
    "PCA of runs": lambda i: decomposition.GeneralizablePCA(2).fit([i.X[:20], i.X[20:]]),
    "mean field": lambda i: decomposition.MeanFieldICA(2).fit(i.table),
    "IFA": lambda i: decomposition.IndependentFactorAnalysis(2).fit(i.table),
    "convolutive": lambda i: decomposition.ConvolutiveICA(2, n_lags=1, n_source_lags=1).fit(
        i.table
    ),
    "causal": lambda i: decomposition.CausalICA().fit(i.table),
    "asymmetry": lambda i: decomposition.asymmetry_test(i.table),
    "variates": lambda i: evaluation.CanonicalVariates(3, mask=i.mask).fit(i.image(), i.y),
    "NPAIRS": lambda i: evaluation.npairs(
        evaluation.CanonicalVariates(mask=i.mask), i.image(), i.y, n_splits=3
    ),
    "order": lambda i: evaluation.select_order(
        _pipeline(), i.X, i.y, orders=[1, 2], parameter="pca__n_components"
    ),
    "learning": lambda i: evaluation.learning_curves(LogisticRegression(), i.X, i.y, n_splits=2),
    "ROC": lambda i: evaluation.roc_curves(
        {"mean": i.X.mean(axis=0)}, np.arange(i.X.shape[1]) % 3 == 0
    ),
    "consensus": lambda i: evaluation.consensus_components(
        decomposition.InfomaxICA(2), i.trials.epochs, n_runs=2
    ),
    "array": lambda i: i.array,
    "PARAFAC": lambda i: multiway.Parafac(n_init=1).fit(i.array),
    "Tucker": lambda i: multiway.Tucker(2).fit(i.array),
    "shifted": lambda i: multiway.ShiftedParafac(n_init=2).fit(i.trials.epochs),
    "ANOVA": lambda i: multiway.anova(i.array, n_permutations=40),
    "coherence": lambda i: multiway.track_coherence(
        i.subjects["s0"], i.info.ch_names[0], n_permutations=40, freqs=[8.0, 12], decim=5
    ),
    "artifacts": lambda i: multiway.find_artifacts(i.subjects["s0"]),
    "clusters": lambda i: multiway.cluster_components(
        [multiway.Parafac(1, n_init=1).fit(i.array.isel(subject=k)) for k in range(3)]
    ),
}
CORTICAL = "brain cones interactive surface"
VOLUME = "glass_brain interactive stat_map surface"
FITTING = dict.fromkeys(MAKERS, "") | {
    **dict.fromkeys(
        ("fit", "vector fit", "mixed fit", "time-frequency fit", "patch fit", "trials"),
        f"{CORTICAL} dipoles topomap",
    ),
    "volume fit": "brain dipoles interactive topomap volume",
    **dict.fromkeys(("stability", "estimate", "PCA of sources"), CORTICAL),
    **dict.fromkeys(("selection", "variates", "NPAIRS"), VOLUME),
    **dict.fromkeys(("atlas", "Infomax"), f"{VOLUME} atlas"),
    "surface selection": "interactive surface",
    **dict.fromkeys(("graph", "group graph", "communities"), "connectome interactive"),
    **dict.fromkeys(
        ("PCA", "decorrelation", "consensus", "PARAFAC", "Tucker", "shifted"), "topomap"
    ),
}


def options_for(name, viewer, inputs):
    if name == "graph":
        return {"coords": 30 * np.random.default_rng(0).normal(size=(inputs.table.shape[1], 3))}
    if "brain" not in FITTING[name].split():
        return {}
    kind = name.split()[0] if name in ("volume fit", "mixed fit") else "surface"
    return {"subjects_dir": inputs.subjects_dir, "forward": inputs.forwards[kind]}


class Results(dict):
    """Each is made when it is first read."""

    def __init__(self, inputs):
        self.inputs = inputs

    def __missing__(self, name):
        with warnings.catch_warnings(), mne.use_log_level("error"):
            warnings.simplefilter("ignore")
            return self.setdefault(name, MAKERS[name](self.inputs))

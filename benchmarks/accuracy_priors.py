"""Score the other priors, trials and stability: ``python -m benchmarks.accuracy_priors [PART]``."""

from functools import cache, partial

import mne
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from mne_sparse import InverseProblem, simulation
from mne_sparse.resampling import parallel_map

from . import sample
from .measure import mean_and_error, run_parts, write_table
from .scenes import Stage, scenes

METHODS = {
    "MCE": "minimum_current",
    "MxNE": "mixed_norm",
    "gamma-MAP": "gamma_map",
    "TF-MxNE": "tf_mixed_norm",
    "TV": "total_variation",
}
FOUND_MM = 20
THRESHOLDS = np.arange(1, 20) / 20
XYZ = ["x", "y", "z"]


@cache
def stage():
    info, subjects_dir = simulation.make_info(), sample.ROOT / ".cache" / "subjects"
    grids = "all", "ico4"
    return Stage(info, *(simulation.make_forward(info, subjects_dir, src=grid) for grid in grids))


def collect(score, cases):
    results = parallel_map(partial(score, stage()), cases, n_jobs=-1, description="Simulations")
    return pd.DataFrame([row for rows in results for row in rows])


def dspm(evoked, forward, noise_cov, pick_ori=None):
    inverse = mne.minimum_norm.make_inverse_operator(evoked.info, forward, noise_cov)
    return mne.minimum_norm.apply_inverse(evoked, inverse, pick_ori=pick_ori)


def before_onset(fit, truth, source):
    """Return the estimate's root mean square before the source starts, over its peak."""
    near = (
        cdist([truth], 1e3 * fit.sources.points.mri_positions[fit.sources.indices])[0] <= FOUND_MM
    )
    course = np.linalg.norm(fit.sources.moments[near].sum(axis=0), axis=0)
    early = course[fit.times < source.onset]
    return np.sqrt(np.mean(early**2)) / course.max() if near.any() else np.nan


def score_sequence(stage, scene):
    sources, truth = stage.sequence(scene)
    problem = InverseProblem(truth.evoked.info, stage.coarse, truth.noise_cov)
    places, grid, rows = truth.truth[XYZ].to_numpy(), {"forward": stage.coarse}, []
    for name in ("MCE", "MxNE", "gamma-MAP", "TF-MxNE"):
        fit = getattr(problem, METHODS[name])(truth.evoked, pick_ori="vector")
        stc = fit.active_stc
        scores = pd.DataFrame(
            {
                "source": [(scene.seed, j) for j in range(len(sources))],
                "distance": simulation.localisation_error(stc, truth, **grid),
                "spread": simulation.spatial_spread(stc, truth, **grid),
                "shape": simulation.time_course_error(stc, truth, **grid),
                "whole": simulation.time_course_error(stc, truth, rescale=False, **grid),
                "early": [before_onset(fit, *pair) for pair in zip(places, sources, strict=True)],
            }
        )
        f1 = simulation.detection_f1(fit.to_data_frame()[XYZ], places)
        rows += scores.assign(method=name, f1=f1, **vars(scene)).to_dict("records")
    return rows


def sequences():
    table = collect(score_sequence, scenes((2, 3, 4), 6, first_seed=2000))
    table["found"] = table.distance <= FOUND_MM
    rows = [
        {
            "Method": name,
            "F1": mean_and_error(part.groupby("seed").f1.first()),
            "Sources found": f"{part.found.sum()} of {len(part)}",
            "Localisation error (mm)": mean_and_error(part[part.found].distance, 1),
            "Spread (mm)": mean_and_error(part[part.found].spread, 1),
            "Time-course error": mean_and_error(part[part.found]["shape"]),
            "Before the onset: median, 90th percentile": ", ".join(
                f"{level:.1%}" for level in part[part.found].early.quantile([0.5, 0.9])
            ),
        }
        for name, part in table.groupby("method", sort=False)
    ]
    write_table("sequences", rows)

    pair = table[table.method.isin(["MxNE", "TF-MxNE"])]
    both = pair[pair.groupby("source").found.transform("all")]
    groups = {"found by both": both}
    groups |= {"white noise": both[~both.coloured], "coloured noise": both[both.coloured]}
    groups |= {f"{nave} trials": part for nave, part in both.groupby("nave")}
    groups["all, a lost one scoring about 1"] = pair
    rows = []
    for name, part in groups.items():
        means = part.groupby("method")[["shape", "whole"]].mean()
        row = {"Sources": name, "Count": len(part) // 2}
        for title, column in (("Shape", "shape"), ("With amplitude", "whole")):
            ours, plain = means[column]["TF-MxNE"], means[column]["MxNE"]
            row[f"{title}: TF-MxNE / MxNE"] = f"{ours:.3f} / {plain:.3f} = {ours / plain:.2f}"
        rows.append(row)
    write_table("time_courses", rows)


def score_patches(stage, scene):
    truth = stage.patches(scene)
    evoked = truth.evoked.copy().crop(0, None)
    problem = InverseProblem(evoked.info, stage.coarse, truth.noise_cov)
    estimates = {name: getattr(problem, METHODS[name])(evoked).stc for name in ("TV", "MxNE")}
    estimates["dSPM"] = dspm(evoked, stage.coarse, truth.noise_cov)
    overlap = partial(simulation.patch_overlap, simulation=truth, forward=stage.coarse)
    return [
        {"method": name} | {level: overlap(stc, threshold=level) for level in THRESHOLDS}
        for name, stc in estimates.items()
    ]


def patches():
    table = collect(score_patches, scenes((1, 2), 5, first_seed=3000))
    rows = [
        {
            "Method": name,
            "Runs": len(part),
            "Overlap at 25%": mean_and_error(part[0.25]),
            "At 50%": mean_and_error(part[0.5]),
            "At each run's best threshold": mean_and_error(part[THRESHOLDS].max(axis=1)),
        }
        for name, part in table.groupby("method", sort=False)
    ]
    write_table("patches", rows)


def score_noise(stage, scene):
    options = {"n_trials": scene.nave, "coloured": scene.coloured, "rng": scene.seed}
    noise = simulation.simulate_epochs(stage.info, stage.coarse, [], **options)
    problem = InverseProblem(noise.evoked.info, stage.coarse, noise.noise_cov)
    calls = {name: getattr(problem, method) for name, method in METHODS.items()}
    return [
        {
            "method": name,
            "average": call(noise.evoked).n_sources == 0,
            "trials": call(noise.epochs).average.n_sources == 0,
        }
        for name, call in calls.items()
    ]


def noise():
    table = collect(score_noise, scenes((0,), 10, first_seed=4000))
    rows = [
        {
            "Method": name,
            "Empty, from the average": f"{part['average'].sum()} of {len(part)}",
            "Empty, from Epochs": f"{part.trials.sum()} of {len(part)}",
        }
        for name, part in table.groupby("method", sort=False)
    ]
    write_table("noise", rows)


def score_stability(stage, scene):
    rng = np.random.default_rng(scene.seed)
    places = stage.places(scene.n_sources, rng)
    sources = [
        simulation.Source(tuple(place), rng.uniform(0.06, 0.15), rng.uniform(25e-9, 60e-9))
        for place in places
    ]
    options = {"n_trials": scene.nave, "tmax": 0.2, "coloured": scene.coloured, "rng": rng}
    truth = simulation.simulate_epochs(stage.info, stage.dense, sources, **options)
    problem = InverseProblem(truth.evoked.info, stage.coarse, truth.noise_cov)
    rows = []
    for data in (truth.epochs.crop(0, None), truth.evoked.crop(0, None)):
        stability = problem.source_stability(data, n_resamples=40)
        table = stability.to_data_frame().assign(resampled=stability.resampled)
        rows += table.assign(error=cdist(table[XYZ], places).min(axis=1)).to_dict("records")
    return rows


def stability():
    table = collect(score_stability, scenes((2, 3, 4), 3, first_seed=5000))
    rows = []
    for resampled, dipoles in table.groupby("resampled", sort=False):
        steady, tight = dipoles.found >= 0.9, dipoles.spread_mm <= 7
        groups = {
            "`found` from 0.9, spread up to 7 mm": steady & tight,
            "`found` from 0.9, spread above 7 mm": steady & ~tight,
            "`found` under 0.9": ~steady,
        }
        rows += [
            {
                "Resampled": resampled,
                "Dipoles with": name,
                "Count": chosen.sum(),
                "Median spread": f"{dipoles[chosen].spread_mm.median():.1f} mm",
                "Median true error": f"{dipoles[chosen].error.median():.1f} mm",
                "Within 15 mm of a source": f"{np.mean(dipoles[chosen].error <= 15):.0%}",
            }
            for name, chosen in groups.items()
        ]
    write_table("stability", rows)


def recording():
    conditions, forward, cov = sample.read_conditions(), sample.read_forward(), sample.read_cov()
    problem, rows = InverseProblem(conditions["Left Auditory"].info, forward, cov), []
    for name, first_response in sample.WINDOWS.items():
        cases = [(method, first_response) for method in ("TF-MxNE", "gamma-MAP", "TV")]
        for method, window in [("TF-MxNE", (-0.1, 0.4)), *cases]:
            call, evoked = getattr(problem, METHODS[method]), conditions[name]
            table = call(evoked.copy().crop(*window)).to_data_frame(sample.SUBJECTS_DIR)
            rows.append(
                {
                    "Condition": name.lower(),
                    "Window (ms)": f"{1e3 * window[0]:.0f} to {1e3 * window[1]:.0f}",
                    "Method": method,
                    "Sources": len(table),
                    "Strongest of each hemisphere (nAm)": ", ".join(
                        f"{source.label} ({source.amplitude_nAm:.0f})"
                        for source in table.groupby("space").head(1).itertuples()
                    ),
                    "Sources in the baseline": call(evoked.copy().crop(None, 0)).n_sources,
                }
            )
    write_table("recording_priors", rows)


if __name__ == "__main__":
    run_parts(recording, sequences, patches, noise, stability)

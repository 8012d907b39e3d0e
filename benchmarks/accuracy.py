"""Score the defaults on simulations and the sample recording: ``python -m benchmarks.accuracy``."""

from dataclasses import asdict
from functools import partial

import mne
import numpy as np
import pandas as pd

from mne_sparse import InverseProblem, simulation
from mne_sparse.resampling import parallel_map

from . import sample
from .measure import mean_and_error, run_parts, write_table
from .scenes import Stage, scenes
from .sure import sure_sources

REPEATS = 5
NOISE_REPEATS = 40
TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"
SENSORS = {
    "MEG + EEG": ["meg", "eeg"],
    "MEG": "meg",
    "EEG, 64": "eeg",
    "EEG, 32": mne.channels.make_standard_montage("biosemi32").ch_names,
    "EEG, 19": TEN_TWENTY.split(),
}


def score(stage, scene):
    evoked, cov, truth = stage.simulate(scene)
    found = {}
    for name, picks in SENSORS.items():
        part = evoked.copy().pick(picks)
        fit = InverseProblem(part.info, stage.coarse, cov).mixed_norm(part)
        found[name] = fit.to_data_frame()[["x", "y", "z"]]
    if scene.n_sources:
        found["SURE"] = sure_sources(evoked, stage.coarse, cov)
    return [
        asdict(scene) | {"fit": name, "f1": simulation.detection_f1(xyz, truth), "count": len(xyz)}
        for name, xyz in found.items()
    ]


def simulations():
    info, subjects_dir = simulation.make_info(), sample.ROOT / ".cache" / "subjects"
    forwards = (simulation.make_forward(info, subjects_dir, src=grid) for grid in ("ico4", "ico3"))
    stage = Stage(info, *forwards)
    cases = scenes((1, 2, 3, 4), REPEATS) + scenes((0,), NOISE_REPEATS, first_seed=1000)
    scores = parallel_map(partial(score, stage), cases, n_jobs=-1, description="Simulations")
    table = pd.DataFrame([row for rows in scores for row in rows])
    signal, noise = table[table.n_sources > 0], table[table.n_sources == 0]

    groups = {"all": signal}
    groups |= {f"true sources: {count}": part for count, part in signal.groupby("n_sources")}
    groups |= {f"{nave} trials": part for nave, part in signal.groupby("nave")}
    groups |= {"white noise": signal[~signal.coloured], "coloured noise": signal[signal.coloured]}
    rows = []
    for name, part in groups.items():
        ours, theirs = (part[part.fit == fit] for fit in ("MEG + EEG", "SURE"))
        rows.append(
            {
                "Simulations": name,
                "Runs": len(ours),
                "Our F1": mean_and_error(ours.f1),
                "MNE's F1": mean_and_error(theirs.f1),
                "Our sources": f"{ours['count'].mean():.1f}",
                "MNE's sources": f"{theirs['count'].mean():.1f}",
            }
        )
    write_table("f1", rows)
    rows = []
    for name in SENSORS:
        empty = noise[noise.fit == name]["count"] == 0
        rows.append(
            {
                "Sensors": name,
                "F1": mean_and_error(signal[signal.fit == name].f1),
                "Empty, with sources": f"{np.mean(signal[signal.fit == name]['count'] == 0):.0%}",
                "Empty, pure noise": f"{empty.sum()} of {len(empty)}",
            }
        )
    write_table("sensors", rows)


def recording():
    conditions, forward, cov = sample.read_conditions(), sample.read_forward(), sample.read_cov()
    rows = []
    for name, window in sample.WINDOWS.items():
        for sensors in ("MEG", "MEG + EEG"):
            evoked = conditions[name].copy().pick(SENSORS[sensors])
            problem = InverseProblem(evoked.info, forward, cov)
            fit = problem.mixed_norm(evoked.copy().crop(*window))
            table = fit.to_data_frame(sample.SUBJECTS_DIR)
            rows.append(
                {
                    "Condition": f"{name.lower()}, {1e3 * window[0]:.0f}-{1e3 * window[1]:.0f} ms",
                    "Sensors": sensors,
                    "alpha": f"{fit.alpha:.0f}",
                    "Sources (nAm)": ", ".join(
                        f"{source.label} ({source.amplitude_nAm:.0f})"
                        for source in table.itertuples()
                    ),
                    "Sources in the baseline": problem.mixed_norm(evoked.crop(None, 0)).n_sources,
                }
            )
    write_table("recording", rows)


if __name__ == "__main__":
    run_parts(recording, simulations)

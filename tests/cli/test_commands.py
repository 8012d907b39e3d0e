import matplotlib.pyplot as plt
import mne
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.image import clean_img, index_img

from mne_sparse import connectome, decoding, decomposition, load, multiway, save
from mne_sparse.cli.main import main
from tests import pixels
from tests.checks import assert_same_estimate
from tests.results import PLACE


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def inputs(results):
    return results.inputs


@pytest.fixture
def refused(capsys):
    def call(line):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            run(line)
        lines = capsys.readouterr().err.splitlines()
        assert ending.value.code and len(lines) == 1
        return lines[0]

    return call


@pytest.fixture
def localize(inputs):
    averages = [inputs.trials.epochs.average() for _ in range(2)]
    averages[0].comment, averages[1].comment = "left/tone", "../Left tone"
    mne.write_evokeds("s-ave.fif", averages)
    inputs.forwards["surface"].save("s-fwd.fif")
    inputs.trials.noise_cov.save("s-cov.fif")
    return "localize s-ave.fif --forward s-fwd.fif --cov s-cov.fif --tmin 0.04 --tmax 0.16"


@pytest.fixture
def runs(inputs):
    for k in range(2):
        inputs.image(k).to_filename(f"run{k}.nii.gz")
    inputs.mask.to_filename("mask.nii")
    return "run0.nii.gz run1.nii.gz --mask mask.nii"


def run(line):
    main(line.split())


def table(path):
    return pd.read_csv(path, sep="\t")


def test_localize_writes_what_the_library_finds(localize, results, tmp_path, refused):
    run(f"{localize} --out out")
    assert_same_estimate(mne.read_source_estimate("out/2_Left_tone"), results["fit"].stc, 1e-3)
    assert table("out/sources.tsv").condition.unique().tolist() == ["left/tone", "../Left tone"]
    assert load("out/1_left_tone.h5").converged and (tmp_path / "out/report.html").exists()
    assert "--overwrite" in refused(f"{localize} --out out")


def test_bad_input_gives_one_line_and_leaves_nothing(localize, runs, refused, tmp_path):
    (tmp_path / "cut-ave.fif").write_bytes((tmp_path / "s-ave.fif").read_bytes()[:9])
    (tmp_path / "labels.csv").write_text("y\n1\n2\n")
    before = set(tmp_path.iterdir())
    for line, message in [
        (f"{localize} --condition right", "no condition 'right'. It has 'left/tone'"),
        (f"{localize} --tmax 160", "Times are in s"),
        (f"{localize} --alpha -1", "alpha must be"),
        (f"{localize} --forward s-cov.fif", "Cannot read s-cov.fif as a forward model"),
        (localize.replace("s-ave", "none"), "There is no none.fif"),
        (localize.replace("s-ave", "cut-ave"), "cut-ave.fif"),
        ("localize s-ave.fif", "required: --forward, --cov"),
        (f"recover {runs} --labels labels.csv", "2 rows under its header, for the 80 volumes"),
        ("connectome run0.nii.gz", "need --atlas"),
        ("atlas labels.csv", "Cannot read labels.csv as an image"),
        ("decompose run0.nii.gz --method parafac", "Epochs"),
        ("view labels.csv", "not a saved result"),
        ("view mask.nii --out mask.nii --overwrite", "is an input"),
    ]:
        assert message in refused(line)
    assert set(tmp_path.iterdir()) == before


def test_recover_cleans_whole_runs_and_then_chooses_classes(runs, inputs):
    y = np.where(np.arange(80) % 10 == 0, "n/a", np.tile(inputs.y, 2))
    pd.DataFrame({"kind": y, "other": 1}).to_csv("labels.csv", sep=";", index=False)
    run(f"recover {runs} --labels labels.csv --target kind --classes face house --out out")
    kept, imgs, numbers = y != "n/a", [inputs.image(0), inputs.image(1)], np.arange(80) // 40
    cleaned = [index_img(clean_img(one, standardize=None), kept[:40]) for one in imgs]
    model = decoding.StabilitySelection(mask=inputs.mask).fit(
        cleaned, y[kept], groups=numbers[kept]
    )
    np.testing.assert_allclose(
        nib.load("out/scores.nii.gz").dataobj, model.scores_img_.dataobj, atol=0.02
    )
    raised = [nib.Nifti1Image(one.get_fdata() + 50 * k, one.affine) for k, one in enumerate(imgs)]
    decisions = load("out/recovery.h5").decision_function(raised, groups=numbers)
    np.testing.assert_allclose(decisions[kept], model.decision_function(cleaned), atol=0.02)
    assert np.linalg.norm(table("out/clusters.tsv").loc[0, ["x", "y", "z"]] - np.array(PLACE)) < 10


def test_overwriting_keeps_and_names_the_files_of_an_earlier_run(inputs, tmp_path, capsys):
    for name, series in zip("ab", inputs.population.series, strict=True):
        np.savetxt(f"{name}.txt", series)
    run("connectome a.txt b.txt --out out")
    assert "Not from this run" not in capsys.readouterr().out
    run("connectome a.txt --alpha 10 --out out --overwrite")
    stale = "communities.h5", "communities.tsv", "partial_correlations/b.tsv"
    assert capsys.readouterr().out.endswith(f"left as they were: {', '.join(stale)}\n")
    assert all((tmp_path / "out" / name).exists() for name in stale)


def test_connectome_is_the_same_from_any_table_and_from_images(inputs):
    made, names = inputs.population, [f"r {k}" for k in range(12)]
    confound = np.random.default_rng(0).normal(size=(150, 2))
    np.savetxt("motion.txt", confound)
    pd.DataFrame(made.series[0], columns=names).to_csv("a.tsv", sep="\t", index=False)
    second = pd.DataFrame(made.series[1], columns=names)[names[::-1]]
    second.to_csv("b.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    made.atlas.to_filename("atlas.nii")
    made.imgs[0].to_filename("a.nii")
    run("connectome a.tsv b.csv --confounds motion.txt motion.txt --out group")
    model = connectome.GroupGraphLasso().fit(made.series, confounds=[confound] * 2)
    found = table("group/partial_correlations/b.tsv")
    np.testing.assert_allclose(found[names], model.partial_correlations_[1], atol=1e-6)
    run("connectome a.nii --atlas atlas.nii --alpha 0.1 --out one")
    np.testing.assert_array_equal(
        load("one/graph.h5").adjacency_, connectome.GraphLasso(0.1).fit(made.series[0]).adjacency_
    )
    assert (
        nib.load("one/communities.nii.gz").get_fdata().max()
        == table("one/communities.tsv").community.max()
    )


def test_atlas_writes_the_group_and_each_subject(runs, results):
    run(f"atlas {runs} -n 2")
    maps = nib.load("mne-sparse-atlas/maps.nii.gz").get_fdata()
    np.testing.assert_allclose(maps, results["atlas"].components_img_.get_fdata(), atol=1e-4)
    assert table("mne-sparse-atlas/subjects/run1_timeseries.tsv").shape == (40, 2)


def test_decompose_takes_images_recordings_and_subjects(runs, inputs):
    run(f"decompose {runs} --method pca -n 2 --out pca")
    model = decomposition.GeneralizablePCA(2, mask=inputs.mask).fit(
        [inputs.image(0), inputs.image(1)]
    )
    np.testing.assert_allclose(
        table("pca/time_courses.tsv").iloc[:, 1:], model.time_courses_, atol=1e-4
    )
    for name in "s0", "s1":
        inputs.subjects[name].save(f"{name}-epo.fif", fmt="double")
    run("decompose s0-epo.fif -n 2 --out ica")
    assert mne.read_evokeds("ica/maps-ave.fif")[0].data.shape == (8, 2)
    run("decompose s0-epo.fif s1-epo.fif --method parafac -n 1 --out cp")
    model = multiway.Parafac(1).fit(
        multiway.wavelet_measure([inputs.subjects[n] for n in ("s0", "s1")])
    )
    np.testing.assert_allclose(table("cp/channel.tsv")["0"], model.factors_[0][:, 0], atol=1e-5)


@pytest.mark.filterwarnings("always:Leaving out")
def test_smoothing_makes_no_component_of_missing_voxels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    values = 100 + rng.standard_normal((10, 10, 8, 40), np.float32)
    values[1:3, 1:3, 1:3] += 5 * (np.arange(40) % 2)
    values[7:, 7:, :, rng.random(40) < 0.3] = np.nan
    nib.Nifti1Image(values, np.eye(4)).to_filename("run.nii")
    nib.Nifti1Image(np.ones((10, 10, 8), np.uint8), np.eye(4)).to_filename("mask.nii")
    run("decompose run.nii --mask mask.nii --method pca -n 1 --smoothing 1.5 --out smooth")
    found = abs(nib.load("smooth/maps.nii.gz").get_fdata())
    assert found[1:3, 1:3, 1:3].max() == found.max()


def test_view_draws_results_estimates_and_images(results, capsys, refused, tmp_path):
    save(results["fit"], "fit.h5")
    results["fit"].stc.save("fit")
    results["selection"].scores_img_.to_filename("scores.nii")
    run("view fit.h5 --list")
    assert "dipoles" in capsys.readouterr().out.split()
    anatomy = f"--subject fsaverage5 --subjects-dir {results.inputs.subjects_dir}"
    for line in "fit.h5", f"fit-lh.stc {anatomy}", "scores.nii --viewer glass_brain":
        run(f"view {line} --out shown.png --overwrite")
        assert pixels.coloured(plt.imread("shown.png")[..., :3]).sum() > 100
    assert "--overwrite" in refused("view fit.h5 --out shown.png")
    assert "Pass --subject" in refused("view fit-lh.stc --out new.png")
    assert ".html" in refused("view fit.h5 --viewer interactive --out new.png")


@pytest.mark.screen
@pytest.mark.parametrize("viewer", ["brain", "cones"])
def test_view_writes_a_3d_picture(viewer, localize, results):
    save(results["fit"], "fit.h5")
    anatomy = f"--forward s-fwd.fif --subjects-dir {results.inputs.subjects_dir}"
    run(f"view fit.h5 --viewer {viewer} {anatomy} --out shown.png")
    assert pixels.coloured(plt.imread("shown.png")[..., :3]).sum() > 15


@pytest.mark.filterwarnings("ignore:Taking the 3 integers")
def test_recover_cleans_each_file_of_a_subject_and_takes_codes_for_classes(runs, inputs, capsys):
    pd.DataFrame({"code": np.arange(80) % 3, "subject": "a"}).to_csv("labels.csv", index=False)
    run(f"recover {runs} --labels labels.csv --groups subject --out out")
    assert "each of 2 runs" in capsys.readouterr().out
    assert table("out/classes.tsv")["class"].tolist() == [0, 1, 2]


def test_nested_event_names_stay_apart(localize, inputs):
    epochs = inputs.trials.epochs.copy()
    epochs.events[:, 2], epochs.event_id = np.arange(12) % 2 + 1, {"stim": 1, "stim/catch": 2}
    epochs.save("s-epo.fif")
    run(f"{localize.replace('s-ave', 's-epo')} --out out")
    assert len(load("out/stim.h5")) == len(load("out/stim_catch.h5")) == 6


def test_a_cut_image_is_named(runs, refused, tmp_path):
    (cut := tmp_path / "run1.nii.gz").write_bytes(cut.read_bytes()[:-5000])
    assert "run1.nii.gz is whole" in refused(f"atlas {runs} -n 2")

import gzip
import json
from pathlib import Path

import h5py
import mne
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from nilearn import maskers
from nilearn.surface import SurfaceImage
from scipy import sparse
from sklearn.base import BaseEstimator

from mne_sparse import connectome, load, save
from mne_sparse.storage import files
from tests.results import MAKERS

FROZEN = sorted(Path(__file__).parent.glob("format-*.h5.gz"))


def own_parts(value):
    kind = type(value)
    parts = value._asdict() if hasattr(value, "_asdict") else vars(value)
    return {
        name: part for name, part in parts.items() if not hasattr(getattr(kind, name, 0), "func")
    }


def assert_equal(a, b, path="result"):
    if isinstance(a, nib.spatialimages.SpatialImage):
        a, b = ([np.asarray(one.dataobj), one.affine] for one in (a, b))
    assert type(a) is type(b), path
    if isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, path, strict=True)
    elif isinstance(a, pd.DataFrame):
        pd.testing.assert_frame_equal(a, b, check_exact=True)
    elif isinstance(a, pd.Series):
        pd.testing.assert_series_equal(a, b, check_exact=True)
    elif isinstance(a, xr.DataArray):
        xr.testing.assert_equal(a, b)
        assert_equal([a.attrs, a.name], [b.attrs, b.name], path)
    elif isinstance(a, mne.Info):
        assert a.to_json_dict().keys() == b.to_json_dict().keys()
        assert_equal(*(json.dumps(one.to_json_dict(), sort_keys=True) for one in (a, b)), path)
    elif isinstance(a, mne.Evoked):
        np.testing.assert_allclose(a.times, b.times, atol=1e-15)
        assert_equal(*([one.data, one.info, one.nave, one.baseline] for one in (a, b)), path)
    elif isinstance(a, SurfaceImage):
        assert_equal(a.data.parts, b.data.parts, path)
    elif sparse.issparse(a):
        assert (a != b).nnz == 0
    elif isinstance(a, dict):
        assert list(a) == list(b), path
        for key in a:
            assert_equal(a[key], b[key], f"{path}.{key}")
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_equal(*pair, path)
    elif hasattr(a, "vertices") and hasattr(a, "tstep"):
        assert_equal(*([one.data, one.vertices, one.times, one.subject] for one in (a, b)), path)
    elif isinstance(a, BaseEstimator) or type(a).__module__.startswith("mne_sparse"):
        assert_equal(*(dict(sorted(own_parts(one).items())) for one in (a, b)), path)
    elif hasattr(a, "edges"):
        assert list(a.edges(data=True)) == list(b.edges(data=True))
    elif type(a).__name__ != "Memory":
        assert a == b or (a != a and b != b), path


def uses(name, result, inputs):
    """What a user would go on to ask of a result."""
    data = {"PCA": inputs.trials.epochs, "decorrelation": inputs.trials.epochs}
    data |= dict.fromkeys(("Infomax", "variates"), inputs.image(3)) | {"atlas": [inputs.image(3)]}
    data |= dict.fromkeys(
        ("NMF", "k-means", "mean field", "IFA", "convolutive", "causal"), abs(inputs.table)
    )
    answers = [result.transform(data[name])] if name in data else []
    if name == "selection":
        answers += [result.predict(inputs.image(3)), result.get_support(0.25, n_permutations=9)]
    elif name == "surface selection":
        answers += [result.predict(inputs.on_surface[0])]
    elif name == "group graph":
        answers += [result.transfer(inputs.population.imgs[:1]).precisions_]
    elif name == "communities":
        answers += [result.to_image().get_fdata()]
    elif name == "trials":
        answers += [result.time_courses, result[3].residual.data]
    elif name == "shifted":
        answers += [result.to_evoked(0).data]
    elif name in ("PARAFAC", "Tucker"):
        answers += [result.reconstruct().values]
    return answers + ([result.to_data_frame()] if hasattr(result, "to_data_frame") else [])


def layout(value):
    """The names of the parts of each of our objects."""
    if type(value).__module__.startswith("mne_sparse"):
        parts = own_parts(value)
        return {(type(value).__name__, name) for name in parts} | layout(list(parts.values()))
    items = value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
    return set().union(*map(layout, items))


@pytest.mark.parametrize("name", MAKERS)
def test_every_result_loads_back_equal(name, results, tmp_path):
    save(results[name], tmp_path / "result.h5")
    loaded = load(tmp_path / "result.h5")
    assert_equal(results[name], loaded)
    assert_equal(*(uses(name, one, results.inputs) for one in (results[name], loaded)))


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda path: path.name)
def test_files_of_every_format_open_whole(frozen, results, tmp_path):
    (tmp_path / "old.h5").write_bytes(gzip.decompress(frozen.read_bytes()))
    for name, (result, answers) in load(tmp_path / "old.h5").items():
        assert layout(result) == layout(results[name]), "A changed layout needs a migration."
        for now, then in zip(uses(name, result, results.inputs), answers, strict=True):
            pair = (
                x if isinstance(x, pd.DataFrame) else pd.DataFrame(np.ravel(x)) for x in (now, then)
            )
            pd.testing.assert_frame_equal(*pair, rtol=1e-3, check_dtype=False)


def test_the_current_format_is_frozen():
    assert FROZEN[-1].name == f"format-{files.VERSION}.h5.gz"


@pytest.mark.parametrize("kind", ["maps", "spheres", "named labels"])
def test_region_maskers_read_as_before(kind, results, tmp_path):
    made, options = results.inputs.population, {"standardize": None, "detrend": True}
    labels = made.atlas.get_fdata()
    maps = nib.Nifti1Image(1.0 * (labels[..., None] == np.arange(1, 13)), made.atlas.affine)
    seeds = [np.argwhere(labels == k).mean(axis=0) for k in range(1, 13)]
    masker = {
        "maps": maskers.NiftiMapsMasker(maps, **options),
        "spheres": maskers.NiftiSpheresMasker(
            nib.affines.apply_affine(maps.affine, seeds), 6, **options
        ),
        "named labels": maskers.NiftiLabelsMasker(
            made.atlas, ["Background", *"abcdefghijkl"], **options
        ),
    }[kind]
    model = connectome.GraphLasso(0.1, mask=masker).fit(made.imgs[0])
    save(model, tmp_path / "model.h5")
    assert load(tmp_path / "model.h5").score(made.imgs[1]) == model.score(made.imgs[1])


def test_odd_values_keep_their_kinds(tmp_path):
    stacked = xr.DataArray(np.ones((2, 3)), {"a": ["x", "y"], "b": [1, 2, 3]}).stack(c=("a", "b"))
    table = pd.DataFrame({"é/\0": pd.Categorical(["u", "v"]), 1: [np.nan, np.inf]}, ["p", "q"])
    values = [{(1, "a"): np.float32(0.1), None: {2}}, np.array(3), np.empty((0, 2)), stacked, table]
    values += [np.array([None, "a"]), np.arange(24.0).reshape(2, 3, 4).transpose(1, 2, 0)[::2]]
    save(values, tmp_path / "values.h5")
    assert_equal(values, load(tmp_path / "values.h5"))


def test_nothing_is_overwritten_unasked_or_by_a_failure(results, tmp_path, monkeypatch):
    save(results["graph"], path := tmp_path / "model.h5")
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save(results["fit"], path)
    with pytest.raises(TypeError, match=r"result\.own is a function.*pickle"):
        save({"own": lambda: 0}, path, overwrite=True)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(h5py.File, "create_dataset", interrupt)
        save(results["fit"], path, overwrite=True)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
    save(results["fit"], path, overwrite=True)
    assert load(path).alpha == results["fit"].alpha


def test_later_cut_damaged_and_foreign_files_are_refused(results, tmp_path):
    save(results["graph"], path := tmp_path / "model.h5")
    whole = path.read_bytes()
    at = whole.index(results["graph"].precision_.tobytes())
    for content in b"", whole[:100], whole[:-1], whole[:at] + bytes(8) + whole[at + 8 :]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short, damaged"):
            load(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = files.VERSION + 1
    with pytest.raises(ValueError, match="Upgrade mne_sparse"):
        load(path)
    h5py.File(path, "w").close()
    with pytest.raises(ValueError, match="not written by"):
        load(path)


@pytest.mark.parametrize("name", ["pathlib.Path", "sklearn.datasets.load_iris", "InverseProblem"])
def test_a_file_cannot_name_other_code(name, tmp_path):
    save([], path := tmp_path / "odd.h5")
    with h5py.File(path, "r+") as file:
        del file["structure"]
        text = json.dumps({"root": [0], "nodes": [["name", name]]})
        file["structure"] = np.frombuffer(text.encode(), np.uint8)
    with pytest.raises(ValueError, match="does not load"):
        load(path)

"""Other libraries' objects as plain parts, through their public interfaces."""

from collections.abc import Callable
from datetime import date, datetime
from importlib import import_module
from pathlib import Path
from sys import modules
from typing import Any, NamedTuple

import mne
import numpy as np

from ..hosts.recordings import SOURCES


class Codec(NamedTuple):
    """A library's module and class, the parts of an instance, and the instance of such parts.

    ``build`` gets the module first, so that a library is imported only for a file that needs it.
    """

    module: str
    kind: str
    parts: Callable[[Any], Any]
    build: Callable[..., Any]

    def matches(self, value: Any) -> bool:
        """Tell whether this is such an instance."""
        return self.module in modules and isinstance(
            value, getattr(modules[self.module], self.kind)
        )

    def built(self, parts: Any) -> Any:
        """Return the instance."""
        return self.build(import_module(self.module), *parts)


def _evoked(_: Any, data: Any, info: Any, tmin: float, about: dict[str, Any]) -> mne.Evoked:
    evoked = mne.EvokedArray(data, info, tmin, verbose="error")
    # MNE rounds the first time to a whole number of steps.
    evoked = evoked if evoked.times[0] == tmin else evoked.shift_time(tmin, relative=False)
    evoked.data = data
    evoked.nave, evoked.comment = about["nave"], about["comment"]
    evoked.kind, evoked.baseline = about["kind"], about["baseline"]
    return evoked


def _evoked_parts(evoked: mne.Evoked) -> Any:
    about = {name: getattr(evoked, name) for name in ("nave", "comment", "kind", "baseline")}
    return evoked.data, evoked.info, evoked.times[0], about


def _volume_parts(image: Any) -> Any:
    from nibabel import Nifti1Header

    header = Nifti1Header.from_header(image.header).binaryblock
    return np.asarray(image.dataobj), image.affine, np.frombuffer(header, np.uint8)


def _column(values: Any) -> Any:
    """Return a pandas column or index as an array and the name of its type."""
    is_plain = isinstance(values.dtype, np.dtype)
    return values.to_numpy() if is_plain else values.to_numpy(object, na_value=None), str(
        values.dtype
    )


def _table(pd: Any, columns: list[Any], names: Any, index: Any) -> Any:
    series = {k: pd.Series(values, dtype=dtype) for k, (values, dtype) in enumerate(columns)}
    return pd.DataFrame(series, range(len(index))).set_axis(index).set_axis(names, axis=1)


def _labelled_parts(array: Any) -> Any:
    # A stacked mode is rebuilt from its levels.
    stacked = {
        name: list(index.names) for name, index in array.indexes.items() if index.nlevels > 1
    }
    stacked = {name: levels for name, levels in stacked.items() if name in array.dims}
    flat = array.reset_index(list(stacked))
    coords = {name: (own.dims, own.values, own.attrs) for name, own in flat.coords.items()}
    return array.values, coords, array.dims, array.name, array.attrs, stacked


def _legacy_generator(random: Any, state: Any) -> Any:
    generator = random.RandomState()
    generator.set_state(state)
    return generator


def _generator(random: Any, state: dict[str, Any]) -> Any:
    kinds = random.PCG64, random.PCG64DXSM, random.MT19937, random.Philox, random.SFC64
    bits = {kind.__name__: kind for kind in kinds}[state["bit_generator"]]()
    bits.state = state
    return random.Generator(bits)


def _graph(nx: Any, nodes: Any, edges: Any) -> Any:
    graph = nx.DiGraph()
    graph.update(edges, nodes)
    return graph


def _sparse_parts(matrix: Any) -> Any:
    entries = matrix.tocoo()
    return entries.data, entries.coords, matrix.shape, matrix.format


def _estimate(kind: str) -> Codec:
    return Codec(
        "mne",
        kind,
        lambda stc: (stc.data, stc.vertices, stc.tmin, stc.tstep, stc.subject),
        lambda mne, *parts: getattr(mne, kind)(*parts),
    )


#: By the name that a file has for each. A subclass comes before its base.
CODECS = {
    "Path": Codec("pathlib", "PurePath", lambda p: [str(p)], lambda _, text: Path(text)),
    "datetime": Codec(
        "datetime", "datetime", lambda t: [t.isoformat()], lambda _, t: datetime.fromisoformat(t)
    ),
    "date": Codec(
        "datetime", "date", lambda t: [t.isoformat()], lambda _, t: date.fromisoformat(t)
    ),
    "range": Codec(
        "builtins", "range", lambda r: (r.start, r.stop, r.step), lambda _, *r: range(*r)
    ),
    "slice": Codec(
        "builtins", "slice", lambda s: (s.start, s.stop, s.step), lambda _, *s: slice(*s)
    ),
    "bytes": Codec("builtins", "bytes", lambda b: [b.hex()], lambda _, text: bytes.fromhex(text)),
    "complex": Codec("builtins", "complex", lambda z: (z.real, z.imag), lambda _, *z: complex(*z)),
    "RandomState": Codec(
        "numpy.random", "RandomState", lambda r: [r.get_state()], _legacy_generator
    ),
    "Generator": Codec("numpy.random", "Generator", lambda r: [r.bit_generator.state], _generator),
    "SparseArray": Codec(
        "scipy.sparse",
        "sparray",
        _sparse_parts,
        lambda sp, data, at, shape, form: sp.coo_array((data, at), shape).asformat(form),
    ),
    "SparseMatrix": Codec(
        "scipy.sparse",
        "spmatrix",
        _sparse_parts,
        lambda sp, data, at, shape, form: sp.coo_matrix((data, at), shape).asformat(form),
    ),
    "RangeIndex": Codec(
        "pandas",
        "RangeIndex",
        lambda i: (range(i.start, i.stop, i.step), i.name),
        lambda pd, span, name: pd.RangeIndex.from_range(span, name),
    ),
    "MultiIndex": Codec(
        "pandas",
        "MultiIndex",
        lambda i: ([i.get_level_values(k) for k in range(i.nlevels)], list(i.names)),
        lambda pd, levels, names: pd.MultiIndex.from_arrays(levels, names=names),
    ),
    "Index": Codec(
        "pandas",
        "Index",
        lambda i: (*_column(i), i.name),
        lambda pd, values, dtype, name: pd.Index(values, dtype, name=name, tupleize_cols=False),
    ),
    "Series": Codec(
        "pandas",
        "Series",
        lambda s: (*_column(s), s.index, s.name),
        lambda pd, values, dtype, index, name: pd.Series(values, index, dtype, name),
    ),
    "DataFrame": Codec(
        "pandas",
        "DataFrame",
        lambda t: ([_column(column) for _, column in t.items()], t.columns, t.index),
        _table,
    ),
    "DataArray": Codec(
        "xarray",
        "DataArray",
        _labelled_parts,
        lambda xr, *parts: xr.DataArray(*parts[:-1]).set_index(parts[-1]),
    ),
    "DiGraph": Codec(
        "networkx", "DiGraph", lambda g: (list(g.nodes(True)), list(g.edges(data=True))), _graph
    ),
    "Info": Codec(
        "mne", "Info", lambda i: [i.to_json_dict()], lambda mne, i: mne.Info.from_json_dict(i)
    ),
    "Transform": Codec(
        "mne",
        "Transform",
        lambda t: (int(t["from"]), int(t["to"]), t["trans"]),
        lambda mne, *parts: mne.Transform(*parts),
    ),
    "Dipole": Codec(
        "mne",
        "Dipole",
        lambda d: (d.times, d.pos, d.amplitude, d.ori, d.gof, d.name, d.conf, d.khi2, d.nfree),
        lambda mne, *parts: mne.Dipole(*parts),
    ),
    "Evoked": Codec("mne", "Evoked", _evoked_parts, _evoked),
    **{kind.__name__: _estimate(kind.__name__) for kind in SOURCES},
    "Volume": Codec(
        "nibabel.spatialimages",
        "SpatialImage",
        _volume_parts,
        lambda _, data, affine, header: (nib := import_module("nibabel")).Nifti1Image(
            data, affine, nib.Nifti1Header(header.tobytes())
        ),
    ),
    "SurfaceImage": Codec(
        "nilearn.surface",
        "SurfaceImage",
        lambda image: (image.mesh.parts, image.data.parts),
        lambda surface, meshes, data: surface.SurfaceImage(meshes, data),
    ),
    "Mesh": Codec(
        "nilearn.surface",
        "SurfaceMesh",
        lambda mesh: (mesh.coordinates, mesh.faces),
        lambda surface, *parts: surface.InMemoryMesh(*parts),
    ),
    # A cache belongs to one machine.
    "Memory": Codec(
        "joblib", "Memory", lambda _: [], lambda joblib: joblib.Memory(None, verbose=0)
    ),
}

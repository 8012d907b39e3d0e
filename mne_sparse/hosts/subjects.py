"""How a group is given: subjects, their sessions, and options with an entry for each."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from nilearn.image import index_img
from numpy.typing import NDArray
from scipy import sparse

from .cleaning import confounds_table
from .images import Images, holds_images, whole_image
from .messages import name_list


class Session(NamedTuple):
    """One recording as it was given, with what is to be removed from it."""

    data: Any
    confounds: Any = None
    sample_mask: Any = None

    def kept(self, n_volumes: int) -> NDArray[np.bool_]:
        """Tell which volumes ``sample_mask`` keeps."""
        given = np.asarray(range(n_volumes) if self.sample_mask is None else self.sample_mask)
        if given.dtype == bool and given.shape == (n_volumes,):
            return given
        kept = np.isin(np.arange(n_volumes), given)
        if given.dtype == bool or given.shape != (kept.sum(),):
            raise ValueError(
                f"sample_mask must be {n_volumes} booleans, or numbers of volumes from 0 with none "
                "repeated. Convert ones and zeros with astype(bool)."
            )
        return kept


def named_subjects(subjects: Any) -> dict[Any, Any]:
    """Return the subjects by their keys, or by their places in a sequence."""
    is_collection = isinstance(subjects, Mapping | list | tuple | pd.Series | Iterator)
    if not (is_collection or (isinstance(subjects, np.ndarray) and subjects.ndim != 2)):
        raise TypeError(
            f"Need a list or a dict with the data of each subject, got {type(subjects).__name__}. "
            "For one subject, pass [data]."
        )
    named = dict(subjects.items() if hasattr(subjects, "items") else enumerate(subjects))
    if isinstance(subjects, pd.Series) and subjects.index.has_duplicates:
        raise ValueError("The subjects' index repeats a key. Group each one's sessions in a list.")
    if not named:
        raise ValueError("There are no subjects. Pass the data of at least one.")
    return named


def for_each(keys: list[Any], option: str, value: Any, unit: str) -> list[Any]:
    """Return an option's value for each subject or session, by key if it has their keys."""
    if value is None:
        return [None] * len(keys)
    if isinstance(value, Mapping | pd.Series) and set(value.keys()) == set(keys):
        return [value[key] for key in keys]
    has_keys = isinstance(value, pd.Series) and not pd.api.types.is_integer_dtype(value.index)
    is_sequence = not (has_keys or isinstance(value, str | PathLike | pd.DataFrame | Mapping))
    if is_sequence and len(value) == len(keys):
        return list(value)
    raise ValueError(f"{option} needs an entry for each {unit}, and there are {len(keys)}.")


def column_order(names: list[str], wanted: list[str], who: str) -> NDArray[np.intp]:
    """Return where each wanted name is, or raise unless both lists have the same names once."""
    index = pd.Index(names)
    for fault, which in (
        ("is missing", pd.Index(wanted).difference(index)),
        ("is not in the first data", index.difference(wanted)),
        ("is named twice", index[index.duplicated()]),
        ("is named twice in the first data", pd.Index(wanted)[pd.Index(wanted).duplicated()]),
    ):
        if len(which):
            raise ValueError(
                f"In {who}, region {name_list([repr(name) for name in which])} {fault}. Keep the "
                "regions that all subjects have, each with one name."
            )
    return index.get_indexer(wanted)


def refuse_confounds_as(y: Any) -> None:
    """Raise if the unused second argument of a fit holds tables, which are meant as confounds."""
    first = next(iter(y.values() if isinstance(y, Mapping) else y), 0) if np.iterable(y) else 0
    if np.ndim(first) == 2 or str(first).endswith((".tsv", ".csv", ".txt")):
        raise TypeError("The second argument is y, which is ignored. Pass confounds by keyword.")


def lists_sessions(data: Any) -> bool:
    """Tell a collection of recordings from one recording, which may be a list of volumes."""
    if holds_images(data):
        is_several = isinstance(data, list | tuple | pd.Series | np.ndarray)
        return is_several and max(Images(data).lengths) > 1
    is_listed = isinstance(data, list | tuple) and bool(data) and np.ndim(data[0]) == 2
    return is_listed or (isinstance(data, Mapping) and not sparse.issparse(data))


def split_sessions(data: Any, sessions: Any, confounds: Any, sample_mask: Any) -> list[Session]:
    """Return the sessions of a collection, or of a recording whose volumes ``sessions`` labels."""
    if lists_sessions(data):
        if sessions is not None:
            raise ValueError("Each item of a list is a session already. Leave out sessions.")
        named = named_subjects(data)
        own_confounds = for_each(list(named), "confounds", confounds, "session")
        own_masks = for_each(list(named), "sample_mask", sample_mask, "session")
        return list(map(Session, named.values(), own_confounds, own_masks, strict=True))
    session = Session(data, confounds, sample_mask)
    if sessions is None:
        return [session]
    count = sum(Images(data).lengths) if holds_images(data) else len(data)
    if np.shape(sessions) != (count,) or pd.isna(np.asarray(sessions)).any():
        raise ValueError(f"sessions needs a label for each of the {count} volumes.")
    numbers, kept = pd.factorize(np.asarray(sessions))[0], session.kept(count)
    table = None if confounds is None else confounds_table(confounds, count, kept)
    whole = whole_image(data, kept, "the data") if holds_images(data) else data
    return [
        Session(_volumes(whole, own), None if table is None else table[own], kept[own])
        for own in (np.flatnonzero(numbers == k) for k in np.unique(numbers))
    ]


def _volumes(data: Any, numbers: NDArray[np.intp]) -> Any:
    if holds_images(data):
        return index_img(data, numbers)
    return data.iloc[numbers] if isinstance(data, pd.DataFrame) else np.asarray(data)[numbers]

"""What the estimators that take a Nilearn ``mask`` share."""

from copy import deepcopy
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted


class MaskedEstimator(BaseEstimator):
    """An estimator that keeps the adapter of its input in ``_space``."""

    mask: Any
    _space: Any

    def __sklearn_clone__(self) -> Self:
        # A clone of a masker would lose its fitted mask, which a copy keeps.
        copy = super().__sklearn_clone__()
        copy.mask = deepcopy(self.mask)
        return copy

    def _forget(self, *private: str) -> None:
        """Drop the last fit, and these private parts of it, so that a failed one leaves no mix."""
        for name in [name for name in vars(self) if name.endswith("_") or name in private]:
            delattr(self, name)

    def _image(self, name: str, maps: Any = None) -> Any:
        """Return an attribute as an image, or these maps that stand for it."""
        check_is_fitted(self)
        if self._space.masker is None:
            raise AttributeError(f"The model was fitted on an array, so it has only {name}.")
        return self._space.wrap(getattr(self, name) if maps is None else maps)

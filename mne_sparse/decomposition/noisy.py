"""ICA with sensor noise, whose sources are posterior means."""

from typing import Any

from ..solvers.checks import as_count
from ..solvers.independent.noisy import Noisy, Options
from ..solvers.independent.noisy_start import fit_noisy
from ..solvers.independent.problem import Mixture
from .independent import IndependentComponents

_PRIORS, _NOISES = ("laplace", "gaussian", "exponential", "binary"), ("isotropic", "diagonal")


class NoisySources(IndependentComponents):
    """Sources under normal noise, which may be more than the channels."""

    noise: str
    tol: float
    max_iter: int
    _most_tried = 12

    def _highest(self, mixture: Mixture) -> int:
        most = mixture.spectrum.most_components
        # Only with no direction left for the noise alone is there any need for more.
        return 2 * most + 2 if most == mixture.spectrum.dimension else most

    def _highest_tried(self, mixture: Mixture) -> int:
        # Past the channels, only the likelihood of binary sources tells their number.
        is_binary = getattr(self, "prior", None) == "binary"
        most = self._highest(mixture) if is_binary else mixture.spectrum.most_components
        return min(most, self._most_tried)

    def _options(self, prior: str, positive: bool, responds: bool) -> Options:
        if self.noise not in _NOISES:
            raise ValueError(f"noise must be one of {', '.join(_NOISES)}, got {self.noise!r}.")
        return Options(prior, positive, self.noise == "diagonal", responds, self.tol, self.max_iter)

    def _describe(self) -> None:
        noise = self._fit.noise
        self.noise_variance_ = noise if self.mode_ == "spatial" else self._reader.full(noise)


class MeanFieldICA(NoisySources):
    """Noisy ICA by mean-field inference with linear response.

    ``score`` is the mean field's lower bound on the log-likelihood. Linear response corrects it for
    the sources' posterior correlations. Up to eight binary sources are summed exactly instead.

    Parameters
    ----------
    n_components : int | "auto"
        The number of sources, up to two more than twice the channels. ``"auto"`` has the best BIC,
        up to 12, and passes the channels only for binary sources.
    prior : "laplace" | "exponential" | "binary" | "gaussian"
        Sparse sources; positive ones; ones that are 0 or 1, each with its own rate, so that a
        score is a probability; or normal ones, which is factor analysis and finds no rotation.
    positive : bool
        Whether the mixing is non-negative.
    noise : "isotropic" | "diagonal"
        One variance for all channels, or one for each.
    linear_response : bool
        Whether the sources' posterior correlations are estimated. Without them the mixing is biased
        towards orthogonal.
    mode, mask, random_state, verbose
        As in :class:`InfomaxICA`.
    tol, max_iter
        The largest change of a parameter in one step of EM at which to stop, for data of unit
        variance, and the most steps.

    Attributes
    ----------
    noise_variance_ : ndarray
        That of each feature, or in spatial mode of each sample. See
        :class:`IndependentComponents` for the rest.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        prior: str = "laplace",
        positive: bool = False,
        noise: str = "isotropic",
        linear_response: bool = True,
        mode: str = "auto",
        mask: Any = None,
        tol: float = 2e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.prior, self.positive, self.noise = (
            n_components,
            prior,
            positive,
            noise,
        )
        self.linear_response, self.mode, self.mask = linear_response, mode, mask
        self.tol, self.max_iter, self.random_state, self.verbose = (
            tol,
            max_iter,
            random_state,
            verbose,
        )

    def _separate(self, mixture: Mixture, count: int, near: Any) -> Noisy:
        if self.prior not in _PRIORS:
            raise ValueError(f"prior must be one of {', '.join(_PRIORS)}, got {self.prior!r}.")
        self._is_signed = bool(self.positive) or self.prior in ("exponential", "binary")
        options = self._options(self.prior, bool(self.positive), bool(self.linear_response))
        return fit_noisy(mixture, count, 1, options, self._rng())


class IndependentFactorAnalysis(NoisySources):
    """Noisy ICA in which each source is a mixture of Gaussians that is learnt.

    Up to 2,500 joint states, such as seven sources of three Gaussians, the posterior and ``score``
    are exact. Beyond, they are those of the mean field.

    Parameters
    ----------
    n_components : int | "auto"
        As in :class:`MeanFieldICA`, but ``"auto"`` tries up to 6.
    n_gaussians : int
        The number in each source.
    noise, mode, mask, tol, max_iter, random_state, verbose
        As in :class:`MeanFieldICA`.

    Attributes
    ----------
    weights_, means_, variances_ : ndarray, shape (n_components, n_gaussians)
        The Gaussians of each source. See :class:`IndependentComponents` for the rest.
    noise_variance_ : ndarray
        That of each feature, or in spatial mode of each sample.
    exact_ : bool
        Whether all joint states were summed.
    """

    _most_tried = 6

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_gaussians: int = 3,
        noise: str = "isotropic",
        mode: str = "auto",
        mask: Any = None,
        tol: float = 5e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
        verbose: bool | str | int | None = None,
    ) -> None:
        self.n_components, self.n_gaussians, self.noise = n_components, n_gaussians, noise
        self.mode, self.mask = mode, mask
        self.tol, self.max_iter, self.random_state, self.verbose = (
            tol,
            max_iter,
            random_state,
            verbose,
        )

    def _separate(self, mixture: Mixture, count: int, near: Any) -> Noisy:
        if not 2 <= as_count(self.n_gaussians) <= len(mixture.stretches):
            raise ValueError(
                f"n_gaussians must be from 2 to the number of samples, got {self.n_gaussians!r}."
            )
        options = self._options("mixture", False, True)
        return fit_noisy(mixture, count, self.n_gaussians, options, self._rng())

    def _describe(self) -> None:
        super()._describe()
        self.weights_, means, self.variances_ = self._fit.shape[:, self._order]
        self.means_, self.exact_ = means * self._signs[:, None], self._fit.is_exact

"""What are the components? Factor models and ICA of any recording, and atlases of a population."""

from .asymmetry import Asymmetry, asymmetry_test
from .base import FactorModel
from .causal import CausalICA
from .convolutive import ConvolutiveICA
from .generalizable_pca import GeneralizablePCA
from .independent import IndependentComponents
from .multi_subject_dictionary import MultiSubjectDictionary
from .noiseless import InfomaxICA, MolgedeySchusterICA
from .noisy import IndependentFactorAnalysis, MeanFieldICA
from .wrapper import Decomposition

__all__ = [
    "Asymmetry",
    "CausalICA",
    "ConvolutiveICA",
    "Decomposition",
    "FactorModel",
    "GeneralizablePCA",
    "IndependentComponents",
    "IndependentFactorAnalysis",
    "InfomaxICA",
    "MeanFieldICA",
    "MolgedeySchusterICA",
    "MultiSubjectDictionary",
    "asymmetry_test",
]

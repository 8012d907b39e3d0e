"""What are the components? Factor models of any recording, and atlases of a population."""

from .base import FactorModel
from .generalizable_pca import GeneralizablePCA
from .multi_subject_dictionary import MultiSubjectDictionary
from .wrapper import Decomposition

__all__ = ["Decomposition", "FactorModel", "GeneralizablePCA", "MultiSubjectDictionary"]

"""What are the components? From the images of a population to its atlas."""

from .multi_subject_dictionary import MultiSubjectDictionary

__all__ = ["MultiSubjectDictionary"]

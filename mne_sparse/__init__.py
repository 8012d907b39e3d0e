"""Fast, certified sparse methods for brain imaging, for MNE-Python and Nilearn."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Emulators of a simulator, with intervals: Albà et al., on fast uncertainty quantification."""

import lazy_loader

# The names stand in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

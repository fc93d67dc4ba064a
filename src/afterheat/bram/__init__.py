"""Does a sample of reprocessing waste agree with a declared reactor history?

The Bayesian Reprocessing Waste Analysis Method of Jung, Bosse and Göttsche.
"""

import lazy_loader

# The names stand in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

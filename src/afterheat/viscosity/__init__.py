"""Will this glass pour? Melt viscosity from composition and temperature."""

import lazy_loader

# The names stand in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Fuel depletion: from a cell and its history to inventory and decay heat.

In reading order: `cells` and `histories` state the problem; `collision`, `surroundings`,
`slowing_down` and `spectrum` find the flux; `chain` and `cram` solve Bateman's equations;
`irradiation` alternates the two; `inventory` cools the result. `draws`, `sampling` and `fleet`
propagate uncertainty; `schemas`, `assemblies` and `table` serve users' tables.
"""

import lazy_loader

# The names stand in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

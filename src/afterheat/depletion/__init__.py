"""Fuel depletion: from a plant's records, or a cell and its history, to inventory and decay heat.

One rod, in reading order: `cells` and `histories` state the problem; `collision`, `surroundings`,
`slowing_down` and `spectrum` find the flux; `chain`, `bateman` and `cram` transmute the fuel;
`irradiation` alternates the two; `inventory`, `short_lived` and `sources` cool the result.

A table: `schemas` and `records` read it, and `assemblies` finds its distinct irradiations;
`discharge` depletes each, with the cross sections of `tabulated` and the corrections of `anchors`;
`heat` and `uncertainty` give the heat and its interval; `table` and `pool` hand them to the user.

Sampling: `covariances` and `draws` perturb the inputs, `sampling` runs a cell, and `fleet` a table.
"""

import lazy_loader

# The names stand in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""A whole assembly's fuel at discharge: the uniform rod's, and what a real assembly adds."""

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.depletion.anchors import at_anchors
from afterheat.depletion.assemblies import Assembly, Fuel
from afterheat.depletion.bateman import transmutation
from afterheat.depletion.chain import evaluation_named
from afterheat.depletion.designs import TYPICAL
from afterheat.depletion.histories import steps_of
from afterheat.depletion.inventory import Inventory, at_shutdown
from afterheat.depletion.irradiation import follow, fresh_fuel
from afterheat.depletion.spectrum import Lattice
from afterheat.depletion.tabulated import cross_sections, tables


def discharged(assembly: Assembly, evaluation: str = "ENDF/B", direct: bool = False) -> Inventory:
    """With tabulated cross sections where there are any, unless `direct`."""
    cell, history = assembly.cell, assembly.history
    steps, constants = steps_of(history), evaluation_named(evaluation).constants
    tabulated = None if direct else cross_sections(assembly.fuel, history, steps)
    if tabulated is None:
        run = follow(Lattice(cell), steps, evaluation, constants)
        moles, barns = run.discharge.amounts, run.cross_sections
    else:
        barns, feedback = tabulated
        system = transmutation(evaluation)
        moles = system.replay(fresh_fuel(cell), constants, steps, barns, feedback)[-1]
    return at_shutdown(moles * _unevenness(assembly.fuel), evaluation, constants, steps, barns[-1])


def _unevenness(fuel: Fuel) -> FloatArray:
    """Each nuclide's amount over the uniform rod's, from axial profile, gadolinia and blankets.

    A profile matters because amounts are not linear in burnup: curium grows about as its fourth
    power. To second order, the effect goes as the profile's variance.
    """
    variance = (fuel.burnup_spread / TYPICAL[fuel.reactor_type].burnup_spread) ** 2
    changes = at_anchors(tables("anchors")["unevenness"], fuel).reshape(3, -1)
    return np.maximum(1 + np.array([variance, fuel.gadolinia, fuel.blanket]) @ changes, 0)

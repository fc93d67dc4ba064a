"""A second opinion on borosilicates: the temperature of one viscosity, an isokom.

It moves a whole curve and not its points, so that the curve still falls with temperature.
"""

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.viscosity.curves import kelvin_at, passing_through
from afterheat.viscosity.networks import Networks
from afterheat.viscosity.oxides import ELEMENTS

ISOKOM_LOG10 = 2.5
BORON = ELEMENTS.index("B")
# The second opinion's share of the answer. It fades out with the boron, so that nothing jumps.
SHARE, _FULL_BORON = 0.3, 0.05
# Isokoms are learnt as this times their log over a usual one: a unit is then about a decade.
_DECADES_PER_LOG_KELVIN, _USUAL_KELVIN = 20.0, 1275.0


def scaled_isokom(parameters: FloatArray) -> FloatArray:
    """Each curve's isokom, as the second opinion gives it; NaN where the curve has none."""
    return _DECADES_PER_LOG_KELVIN * np.log(kelvin_at(parameters, ISOKOM_LOG10) / _USUAL_KELVIN)


def blended(
    network: Networks, fractions: FloatArray, inputs: FloatArray, parameters: FloatArray
) -> FloatArray:
    """The curves, moved towards the network's isokom. `inputs` are the glasses' `features`."""
    share, own = SHARE * np.minimum(fractions[:, BORON] / _FULL_BORON, 1), scaled_isokom(parameters)
    rows, moved = (share > 0) & np.isfinite(own), parameters.copy()
    isokom = own[rows] + share[rows] * (network(inputs[rows])[0, :, 0] - own[rows])
    kelvin = _USUAL_KELVIN * np.exp(isokom / _DECADES_PER_LOG_KELVIN)
    moved[rows] = passing_through(parameters[rows], kelvin, ISOKOM_LOG10)
    return moved

"""The default method once it is fitted: from composition to a curve with a calibrated error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray, blocks
from afterheat.core.statistics.intervals import LEVEL
from afterheat.viscosity.curves import Curves, bounded
from afterheat.viscosity.domain import Domain
from afterheat.viscosity.isokom import blended
from afterheat.viscosity.networks import Networks, error_root, features
from afterheat.viscosity.schemas import answer_table

# The shares of held-out errors for which `Ensemble.quantiles` holds a bound.
LEVELS = np.concatenate([np.arange(0, 100) / 100, [0.995, 0.999]])
_BLOCK_GLASSES = 4096


@dataclass(frozen=True)
class Ensemble:
    """Curve networks, any second opinion, error networks, their calibration and their domain.

    `quantiles` (2, 3, levels) bounds the size of an error over its scale: by whether the glass
    lies in `own_domain`, that of the user's glasses, and by its number of anchors.
    """

    curve_networks: Networks
    error_networks: Networks
    quantiles: FloatArray
    domain: Domain
    own_domain: Domain | None
    isokom_network: Networks | None

    def curves(self, fractions: FloatArray) -> Curves:
        """A curve for each row of atom fractions."""
        parts = [
            vars(self._curves(fractions[rows])).values()
            for rows in blocks(len(fractions), _BLOCK_GLASSES)
        ]
        return Curves(*map(np.concatenate, zip(*parts, strict=True)))

    def _curves(self, fractions: FloatArray) -> Curves:
        inputs, novelty = features(fractions), self.domain.novelty(fractions)
        parameters = bounded(self.curve_networks(inputs).mean(axis=0))
        outputs = self.error_networks(error_inputs(inputs, parameters, novelty)).mean(axis=0)
        root = error_root(outputs)
        if self.isokom_network:
            parameters = blended(self.isokom_network, fractions, inputs, parameters)
        own = np.zeros(len(fractions), dtype=bool)
        if self.own_domain:
            own = self.own_domain.holds_glass(fractions, self.own_domain.novelty(fractions))
        # Beyond the data the error networks know nothing either, so the distance speaks for them.
        root *= np.maximum(novelty, 1)[:, None, None]
        familiar = own | self.domain.holds_glass(fractions, novelty)
        return Curves(parameters, root, np.zeros(len(own), dtype=np.int64), familiar, own)

    def predict(self, curves: Curves, kelvin: FloatArray) -> pd.DataFrame:
        """log10 Pa·s with its 95% interval and `in_domain`, at each curve's temperature."""
        centre, scale = curves.at(kelvin)
        bound = self.quantiles[..., np.searchsorted(LEVELS, LEVEL)]
        half = scale * bound[curves.own.astype(int), curves.anchors]
        in_domain = curves.familiar & self.domain.holds_point(kelvin, centre)
        return answer_table(centre, half, in_domain)

    def probability(
        self, curves: Curves, kelvin: FloatArray, low: float, high: float
    ) -> FloatArray:
        """The chance that a measurement lies between two values of log10 Pa·s."""
        centre, scale = curves.at(kelvin)
        scores = (np.array([[low], [high]]) - centre) / scale
        within = np.empty_like(scores)
        for own, anchors in np.ndindex(self.quantiles.shape[:2]):
            rows = (curves.own == own) & (curves.anchors == anchors)
            bounds = self.quantiles[own, anchors]
            within[:, rows] = np.interp(np.abs(scores[:, rows]), bounds, LEVELS)
        return np.diff(np.sign(scores) * within, axis=0)[0] / 2


def error_inputs(inputs: FloatArray, parameters: FloatArray, novelty: FloatArray) -> FloatArray:
    """What the error networks see: the glass, its curve, and its distance from the data."""
    return np.column_stack([inputs / 2, parameters, 3 * np.sqrt(np.minimum(novelty, 1.5))])

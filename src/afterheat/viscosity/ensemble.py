"""The default method once it is fitted: from composition to a curve with a calibrated error."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray, blocks
from afterheat.viscosity.adaptation import Adaptation, fit_adaptation
from afterheat.viscosity.blending import PnnlBlend, blended, boron_share
from afterheat.viscosity.calibration import (
    AT_95,
    LEVELS,
    OWN,
    Calibration,
    families,
    student_bounds,
)
from afterheat.viscosity.data import Measurements, deal_bags, point_grid
from afterheat.viscosity.domain import Domain, fit_domain
from afterheat.viscosity.myega import USUAL_ROOT, Curves, bounded
from afterheat.viscosity.networks import Networks, error_root, features
from afterheat.viscosity.schemas import answer_table

# How many inputs the error networks have beside a glass's features.
ERROR_EXTRAS = 8
_BLOCK_GLASSES = 4096
# An adaptation reaches at least this far from the user's glasses: some 5 atom% of a minor element.
_LEAST_REACH = 0.2
# A laboratory's errors keep heavy tails, however many glasses it has measured.
_MOST_DOF = 6


@dataclass(frozen=True)
class Ensemble:
    """Curve networks, what is blended into them, error networks, calibration and domain.

    `own_domain` is that of the user's glasses, where the model knows others too. A few such glasses
    are held in `adaptation`; many were trained on.
    """

    curve_networks: Networks
    error_networks: Networks
    calibration: Calibration
    domain: Domain
    own_domain: Domain | None = None
    isokom_network: Networks | None = None
    pnnl_blend: PnnlBlend | None = None
    adaptation: Adaptation | None = None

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
        isokom = np.full(len(inputs), np.nan)
        if self.isokom_network:
            borosilicate = boron_share(fractions) > 0
            isokom[borosilicate] = self.isokom_network(inputs[borosilicate])[0, :, 0]
        seen = error_inputs(fractions, inputs, parameters, novelty)
        parameters, near_pnnl, gaps = blended(fractions, parameters, isokom, self.pnnl_blend)
        outputs = self.error_networks(with_disagreement(seen, near_pnnl, gaps)).mean(axis=0)
        # Beyond the data the error networks know nothing either, so the distance speaks for them.
        root = error_root(outputs) * np.maximum(novelty, 1)[:, None, None]
        if self.pnnl_blend:
            root = self.pnnl_blend.levelled(parameters, root, near_pnnl)

        familiar = self.domain.holds_glass(fractions, novelty) | (near_pnnl > 0.9)
        near_own = np.full(len(fractions), float(self.adaptation is not None))
        if self.own_domain:
            own_novelty = self.own_domain.novelty(fractions)
            among_own = self.own_domain.holds_glass(fractions, own_novelty)
            familiar, near_own = familiar | among_own, 1.0 * among_own
            if self.adaptation:
                near_own = self.adaptation.nearness(own_novelty * self.own_domain.reach)
        curves = Curves.of(parameters, root, families(fractions, near_pnnl, near_own))
        if self.adaptation:
            curves = self.adaptation.corrected(curves, fractions, near_own)
        return replace(curves, familiar=familiar)

    def unadapted(self) -> "Ensemble":
        return replace(self, adaptation=None)

    def interval(self, curves: Curves, kelvin: FloatArray) -> tuple[FloatArray, FloatArray]:
        """log10 Pa·s at each curve's temperature, and half the width of its 95% interval."""
        centre, scale = curves.at(kelvin)
        return centre, scale * self.calibration.factor(curves, centre)

    def predict(self, curves: Curves, kelvin: FloatArray) -> pd.DataFrame:
        """The viscosity with its 95% interval and `in_domain`, at each curve's temperature."""
        centre, half = self.interval(curves, kelvin)
        return answer_table(centre, half, curves.familiar & self.domain.holds_point(kelvin, centre))

    def probability(
        self, curves: Curves, kelvin: FloatArray, low: float, high: float
    ) -> FloatArray:
        """The chance that a measurement lies between two values of log10 Pa·s."""
        centre, half = self.interval(curves, kelvin)
        scores = (np.array([[low], [high]]) - centre) / half
        within, (shapes, kind) = np.empty_like(scores), self.calibration.shapes(curves)
        for number, bounds in enumerate(shapes):
            rows = kind == number
            within[:, rows] = np.interp(np.abs(scores[:, rows]), bounds, LEVELS)
        return np.diff(np.sign(scores) * within, axis=0)[0] / 2


def error_inputs(
    fractions: FloatArray, inputs: FloatArray, parameters: FloatArray, novelty: FloatArray
) -> FloatArray:
    """What the error networks see of a glass: its features, the networks' curve, its distance from
    the data, and about how many elements it has."""
    elements = (fractions / (fractions + 1e-3)).sum(axis=1)
    distance = 3 * np.sqrt(np.minimum(novelty, 1.5))
    return np.column_stack([inputs / 2, parameters, distance, 3 * np.log(elements)])


def with_disagreement(seen: FloatArray, near_pnnl: FloatArray, gaps: FloatArray) -> FloatArray:
    """`error_inputs`, and what `blended` says of the other estimates."""
    return np.column_stack([seen, 4 * near_pnnl, 4 * np.tanh(np.hypot(gaps, 0.05))])


def adapted(base: Ensemble | None, data: Measurements, seed: int) -> Ensemble:
    """The ensemble corrected by a user's glasses. With no `base`, their mean curve stands in."""
    groups = data.glasses["group"].nunique()
    domain, _ = fit_domain(data, deal_bags(data, groups, seed), seed)
    start = base or _mean_curve(data, domain)
    reach = max(1.5 * domain.reach, _LEAST_REACH)
    adaptation = fit_adaptation(start.curves(data.fractions), data, reach, seed)
    factors, quantiles = start.calibration.factors.copy(), start.calibration.quantiles.copy()
    quantiles[1] = student_bounds(min(groups - 1, _MOST_DOF))
    factors[:, OWN] = quantiles[1, 0, AT_95]
    return replace(
        start,
        calibration=Calibration(factors, quantiles),
        domain=start.domain.spanning(domain),
        own_domain=domain if base else None,
        adaptation=adaptation,
    )


def _mean_curve(data: Measurements, domain: Domain) -> Ensemble:
    """One curve for every glass: the mean of the curves through each glass's own points."""
    ordinary = Curves.of(np.zeros((len(data.glasses), 3)), 10 * USUAL_ROOT, data.fractions[:, :0])
    mean = ordinary.anchored(*point_grid(data).points, 0.0).parameters.mean(axis=0)
    inputs = features(data.fractions[:1]).shape[1]
    return Ensemble(
        Networks.constant(inputs, mean),
        Networks.constant(inputs + ERROR_EXTRAS, np.zeros(6)),
        Calibration.from_quantiles(np.tile(student_bounds(1), (2, 3, 1))),
        domain,
    )

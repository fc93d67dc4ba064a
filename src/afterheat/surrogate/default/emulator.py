"""The emulator of a whole table: which outputs share a model, and the predictions of all."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray, IntArray, blocks
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.gaussian_process import GaussianProcess
from afterheat.surrogate.default.blend import Blend, fit_blend
from afterheat.surrogate.default.kriging import Kriging
from afterheat.surrogate.default.spread import fit_spread
from afterheat.surrogate.default.transforms import Transform
from afterheat.surrogate.domain import Domain, fit_domain
from afterheat.surrogate.settings import EmulatorSettings

_BLOCK_ROWS = 4096
# An output's own model replaces the shared one if it errs less by this share.
_WORTH_ITS_OWN = 0.1


@dataclass(frozen=True)
class Emulator:
    """`sources[j]` is the blend, and its column, that serves output j; None for a constant.

    `rows` are the standardised inputs that the Gaussian processes know, and `spans` each output's
    range in training.
    """

    domain: Domain
    blends: list[Blend]
    sources: list[list[int] | None]
    constants: FloatArray
    rows: FloatArray
    spans: FloatArray

    def predict(self, x: FloatArray) -> FloatArray:
        """The best estimates, (rows, outputs)."""
        return self._evaluate(x, intervals=False)[0]

    def predict_interval(self, x: FloatArray) -> FloatArray:
        """Estimates, then lower and upper 95% bounds on the emulation error: (3, rows, outputs)."""
        return self._evaluate(x, intervals=True)

    def choices(self) -> pd.DataFrame:
        """Each output's transform, models and cross-validated relative error."""
        rows = []
        for source in self.sources:
            if source is None:
                rows.append(("none", "constant", 0.0))
                continue
            blend, column = self.blends[source[0]], source[1]
            shares = zip(blend.weights, blend.members, strict=True)
            models = " + ".join(f"{weight:.2f} {member.name}" for weight, member in shares)
            rows.append((blend.transforms[column].kind, models, blend.error[column]))
        return pd.DataFrame(rows, columns=["transform", "models", "cross_validated_error"])

    def _evaluate(self, x: FloatArray, intervals: bool) -> FloatArray:
        # Each output's rows lie together, as the transforms and a data frame both want them.
        values = np.empty((3 if intervals else 1, len(self.sources), len(x)))
        for block in blocks(len(x), _BLOCK_ROWS):
            standard = self.domain.standardise(x[block])
            latents = [_latent(blend, standard, intervals) for blend in self.blends]
            for output, source in enumerate(self.sources):
                if source is None:
                    values[:, output, block] = self.constants[output]
                else:
                    transform = self.blends[source[0]].transforms[source[1]]
                    values[:, output, block] = transform.inverse(latents[source[0]][source[1]])
            if intervals:
                _confine(values[..., block], self.spans)
        return values.transpose(0, 2, 1)


def _confine(bands: FloatArray, spans: FloatArray) -> None:
    """Keep each bound within its output's span, and its estimate's own size, of that estimate.

    Undoing a logarithm can blow a poor emulator's bound up past anything that the table holds.
    """
    estimate, lower, upper = bands
    reach = np.abs(estimate)
    reach += spans[:, None]
    np.maximum(lower, estimate - reach, out=lower)
    reach += estimate
    np.minimum(upper, reach, out=upper)


def _latent(blend: Blend, standard: FloatArray, intervals: bool) -> FloatArray:
    """(outputs, 1 or 3, rows): the transformed estimate and, if asked for, its bounds."""
    centre = blend.latent(standard)
    bands = np.empty((centre.shape[1], 3 if intervals else 1, len(centre)))
    bands[:, 0] = centre.T
    if intervals:
        half = blend.half_width(standard, centre)
        np.subtract(centre.T, half.T, out=bands[:, 1])
        np.add(centre.T, half.T, out=bands[:, 2])
    return bands


def fit_emulator(
    x: FloatArray,
    y: FloatArray,
    settings: EmulatorSettings,
    seed: int,
    runs: IntArray | None = None,
) -> Emulator:
    """Emulate `y` (rows, outputs) from `x` (rows, inputs), both in any units.

    A few outputs get a model each. Many share one Gaussian process, and those that it serves
    worst then get models of their own. Given each row's simulator run, the intervals are for
    new runs.
    """
    # A repeated row would be predicted from its twin, and so flatter the held-out error.
    distinct = np.unique(np.hstack([x, y]), axis=0, return_index=True)[1]
    rows = np.random.default_rng(seed).permutation(distinct)
    x, y, runs = x[rows], y[rows], None if runs is None else runs[rows]
    domain = fit_domain(x)
    standard = domain.standardise(x)
    fit = partial(fit_blend, standard, settings=settings, seed=seed, runs=runs)
    varying = np.flatnonzero(np.ptp(y, axis=0) > 0)
    blends: list[Blend] = []
    sources: list[list[int] | None] = [None] * y.shape[1]
    separate, to_beat = varying, np.full(y.shape[1], np.inf)
    if len(varying) > settings.few_outputs:
        # As a task it gets one thread; more would be slower on matrices this small.
        blends += parallel_map(fit, [y[:, varying]])
        for column, output in enumerate(varying):
            sources[output] = [0, column]
        to_beat[varying] = blends[0].error
        worst = varying[np.argsort(-blends[0].error)]
        affordable = settings.own_model_rows // len(x)
        separate = worst[to_beat[worst] > settings.good_enough][:affordable]
    own = parallel_map(fit, [y[:, [output]] for output in separate])
    for output, blend in zip(separate, own, strict=True):
        if blend.error[0] < (1 - _WORTH_ITS_OWN) * to_beat[output]:
            sources[output] = [len(blends), 0]
            blends.append(blend)
    return Emulator(
        domain, blends, sources, y[0], standard[: settings.kriging_rows], np.ptp(y, axis=0)
    )


def fit_smooth_emulator(x: FloatArray, y: FloatArray) -> Emulator:
    """For outputs known to be positive and smooth: one Gaussian process of their logarithms.

    With nothing to choose, it takes a tenth of the time of `fit_emulator`.
    """
    domain, transforms = fit_domain(x), [Transform("log", 1.0, None)] * y.shape[1]
    standard, logs = domain.standardise(x), np.log(y)
    kriging = Kriging(GaussianProcess(tuning_rows=len(x)).fit(standard, logs), [])
    residuals = kriging.process.residuals_
    error = np.sqrt(np.square(y * np.expm1(-residuals)).mean(axis=0)) / y.std(axis=0)
    spread = fit_spread(standard, logs - residuals, residuals)
    blend = Blend(transforms, [kriging], np.ones(1), spread, error, kriging)
    sources: list[list[int] | None] = [[0, column] for column in range(y.shape[1])]
    return Emulator(domain, [blend], sources, y[0], standard, np.ptp(y, axis=0))

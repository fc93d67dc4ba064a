from dataclasses import replace

import numpy as np
import pytest

from afterheat.viscosity.curves import Curves, kelvin_at, log_viscosity, passing_through
from afterheat.viscosity.distillation import fit_isokom_network
from afterheat.viscosity.isokom import ISOKOM_LOG10, SHARE, blended
from afterheat.viscosity.networks import features
from afterheat.viscosity.oxides import atom_fractions

OXIDES = ["SiO2", "B2O3", "Na2O"]


def glasses(count, seed):
    """Simulated borosilicates, and their true curves: the richer in soda are a decade runnier."""
    amounts = np.random.default_rng(seed).uniform([50, 8, 10], [65, 20, 25], (count, 3))
    fractions = atom_fractions(amounts, OXIDES, np.zeros(count, dtype=bool))
    return fractions, np.outer(amounts[:, 2] / amounts.sum(axis=1) > 0.2, [2.5, 0, 0])


def fitted(count):
    fractions, truth = glasses(count, 0)
    kelvin, flags = np.tile([1050.0, 1200, 1400], (count, 1)), np.ones(count, dtype=bool)
    guess = Curves(0 * truth, np.zeros((count, 3, 3)), 0 * flags, flags, flags)
    points = kelvin, log_viscosity(truth[:, None], kelvin)
    return fit_isokom_network(fractions, guess, points, np.ones(count), steps=300, seed=0)


@pytest.fixture(scope="module")
def network():
    return fitted(1500)


def test_a_curve_passes_through_the_point_that_it_is_given():
    parameters = np.random.default_rng(0).normal(0, 0.5, (50, 3))
    kelvin = 1.05 * kelvin_at(parameters, 2.5)
    assert log_viscosity(passing_through(parameters, kelvin, 2.5), kelvin) == pytest.approx(2.5)


def test_unseen_glasses_move_by_a_share_of_what_their_curves_missed(network):
    fractions, truth = glasses(300, 1)
    moved = blended(network, fractions, features(fractions), 0 * truth)
    before, after, true = (np.log(kelvin_at(p, ISOKOM_LOG10)) for p in (0 * truth, moved, truth))
    missed = true != before
    assert np.median((after - before)[missed] / (true - before)[missed]) == pytest.approx(
        SHARE, rel=0.1
    )
    assert np.median(np.abs(after - before)[~missed]) < 2e-3


def test_the_second_opinion_fades_out_with_the_boron(network):
    amounts = np.array([[70, boron, 30] for boron in (0, 1e-4, 10)])
    fractions = atom_fractions(amounts, OXIDES, np.zeros(3, dtype=bool))
    none, trace, plenty = blended(network, fractions, features(fractions), np.zeros((3, 3)))[:, 0]
    assert not blended(network, fractions[:1], features(fractions[:1]), np.zeros((1, 3))).any()
    assert none == 0 and abs(trace) < 1e-3 and plenty > 0.3


def test_few_glasses_get_no_second_opinion():
    assert fitted(100) is None


def test_a_second_opinion_survives_storage(network, model, stored):
    both = replace(model, ensemble=replace(model.ensemble, isokom_network=network))
    fractions, _ = glasses(20, 1)
    without = replace(model.ensemble, isokom_network=None).curves(fractions).parameters
    loaded = stored("viscosity", both).ensemble.curves(fractions).parameters
    np.testing.assert_array_equal(loaded, both.ensemble.curves(fractions).parameters)
    assert not np.allclose(loaded, without)


def test_an_oxides_effect_does_not_depend_on_the_size_of_a_small_step(network):
    def effect(step):
        amounts = np.array([[58, 14, 18], [58, 14, 18 + step]])
        fractions = atom_fractions(amounts, OXIDES, np.zeros(2, dtype=bool))
        moved = blended(network, fractions, features(fractions), np.zeros((2, 3)))
        return np.diff(log_viscosity(moved, 1400.0))[0] / step

    assert effect(0.01) < 0
    assert effect(0.1) == pytest.approx(effect(0.01), rel=0.1)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from afterheat.viscosity import pnnl
from afterheat.viscosity.blending import (
    PnnlBlend,
    fit_pnnl_blend,
    scaled_isokom,
    simulated_waste_glasses,
    towards_isokom,
)
from afterheat.viscosity.calibration import calibrate, families, outlying_sources
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.distillation import fit_isokom
from afterheat.viscosity.myega import USUAL_ROOT, Curves, log_viscosity, shifted
from afterheat.viscosity.networks import features
from afterheat.viscosity.oxides import atom_fractions

KELVIN = np.array([1250.0, 1350, 1450])
BLEND = PnnlBlend(0.6, np.array([0.02, 0.02, 0.01]), 0.2)


def of_moles(amounts, oxides=("SiO2", "B2O3", "Na2O")):
    return atom_fractions(np.array(amounts), oxides, np.zeros(len(amounts), dtype=bool))


def borosilicates(count, seed):
    """Simulated glasses and their true curves: the richer in soda are a decade runnier."""
    amounts = np.random.default_rng(seed).uniform([50, 8, 10], [65, 20, 25], (count, 3))
    return of_moles(amounts), np.outer(amounts[:, 2] / amounts.sum(axis=1) > 0.2, [2.5, 0, 0])


def isokom_fit(count):
    fractions, truth = borosilicates(count, 0)
    points = np.tile(KELVIN, (count, 1)), log_viscosity(truth[:, None], KELVIN)
    bag = np.arange(count) % 2
    return *fit_isokom(fractions, 0 * truth, points, np.ones(count), bag, 200, seed=0), truth


def above_pnnl(fractions, decades):
    theirs = pnnl.MODELS["viscosity"](fractions, KELVIN[:, None]).T
    ordinary = np.zeros((len(theirs), 3))
    return shifted(ordinary, KELVIN, theirs + decades - log_viscosity(ordinary[:, None], KELVIN), 4)


def sources(fractions, offsets):
    """A source for each glass, whose points lie so far above the ordinary curve."""
    count = len(fractions)
    points = {
        "glass": np.repeat(np.arange(count), 3),
        "kelvin": np.tile(KELVIN, count),
        "measured": (log_viscosity(np.zeros(3), KELVIN) + offsets[:, None]).ravel(),
    }
    glasses = pd.DataFrame({"group": np.arange(count), "own": False})
    return Measurements(glasses, fractions, pd.DataFrame(points))


def test_trees_and_their_network_learn_the_isokom_of_unseen_glasses(model, stored):
    network, held_out, truth = isokom_fit(1200)
    assert np.median(np.abs(held_out - scaled_isokom(truth))) < 0.1
    fractions, truth = borosilicates(300, 1)
    assert np.median(np.abs(network(features(fractions))[0, :, 0] - scaled_isokom(truth))) < 0.15

    both = replace(model, ensemble=replace(model.ensemble, isokom_network=network))
    loaded = stored("viscosity", both).ensemble.curves(fractions).parameters
    np.testing.assert_array_equal(loaded, both.ensemble.curves(fractions).parameters)
    assert not np.allclose(loaded, model.ensemble.curves(fractions).parameters)


def test_few_glasses_get_no_trees():
    network, held_out, _ = isokom_fit(100)
    assert network is None and np.isnan(held_out).all()


def test_the_isokom_fades_out_with_the_boron():
    start, fractions = np.zeros((3, 3)), of_moles([[70, boron, 30] for boron in (0, 1e-4, 10)])
    moved, _ = towards_isokom(fractions, start, scaled_isokom(start) + 1)
    np.testing.assert_allclose(scaled_isokom(moved) - scaled_isokom(start), [0, 0, 0.3], atol=1e-4)


def test_pnnl_has_its_weight_inside_its_ranges_and_fades_smoothly_outside():
    inside, silica = simulated_waste_glasses(1, 0).fractions, of_moles([[1, 0, 0]])
    path = inside + np.linspace(0, 0.8, 800)[:, None] * (silica - inside)
    start = above_pnnl(inside, 0.4)
    moved, nearness, _ = BLEND(path, np.tile(start, (800, 1)))
    ours, level = log_viscosity(start[0], 1373.0), log_viscosity(moved, 1373.0)
    assert level[0] == pytest.approx(ours - 0.6 * 0.4, abs=0.03)
    assert (nearness[0], nearness[-1], level[-1]) == (1, 0, ours)
    assert np.abs(np.diff(level)).max() < 0.02


def test_pnnls_weight_follows_the_data():
    data = simulated_waste_glasses(1500, 0)
    ours = above_pnnl(data.fractions, 0.5)
    we_are_right = replace(data, points=data.points.assign(measured=data.measured + 0.5))
    assert fit_pnnl_blend(data, ours).weight > 0.85
    assert fit_pnnl_blend(we_are_right, ours).weight < 0.15


def test_sources_a_decade_off_are_found_and_each_family_gets_its_own_width():
    rng, boron = np.random.default_rng(0), np.arange(1200) % 2
    offsets = rng.normal(0, np.where(boron, 0.05, 0.15))
    offsets[:100] += 1
    data = sources(of_moles([[70, 10 * b, 20] for b in boron]), offsets)
    parameters, none = np.zeros((1200, 3)), np.zeros(1200)
    found = outlying_sources(data, parameters, none)
    assert set(range(100)) <= set(found.index) and len(found) <= 102
    assert outlying_sources(data, parameters, none + 2).empty

    curves = Curves.of(parameters, USUAL_ROOT, families(data.fractions, none, none))
    sound = ~data.glasses["group"].isin(found.index).to_numpy()
    calibration = calibrate(curves.take(sound), data.take(sound), 0.02, seed=0)
    centre, scale = curves.at(np.full(1200, 1350.0))
    half = scale * calibration.factor(curves, centre)
    np.testing.assert_allclose(half[:2], 1.96 * np.array([0.15, 0.05]), rtol=0.15)

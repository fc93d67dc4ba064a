import numpy as np
import pandas as pd
import pytest

from afterheat.core.errors import InputError
from afterheat.core.tables import check_table
from afterheat.depletion.assemblies import read_assemblies
from afterheat.depletion.cells import graphite_cell, light_water_cell
from afterheat.depletion.chain import nuclides
from afterheat.depletion.draws import draw_design, draw_nuclear_data, perturbed_cell
from afterheat.depletion.fleet import sample_heat
from afterheat.depletion.histories import C20, Cycle, typical_history
from afterheat.depletion.sampling import sample
from afterheat.depletion.schemas import ASSEMBLIES

YEARS = [2, 25, 1000]


def heat(runs):
    return runs.discharge.cooled(YEARS).decay_heat_W_tU


def test_design_draws_have_their_stated_spread():
    scores = draw_design(3000, 0)
    assert scores.abs().max(axis=None) <= 3
    np.testing.assert_allclose(scores.std(), 0.987, atol=0.04)


def test_a_source_is_drawn_alike_alone_and_with_the_others():
    alone = draw_nuclear_data(5, 3, ["yields"]).parameters()
    assert alone.columns.str.startswith("yield").all()
    pd.testing.assert_frame_equal(alone, draw_nuclear_data(9, 3).parameters()[alone.columns][:5])


def test_a_perturbed_cell_keeps_its_uranium_and_its_size(cell):
    other = perturbed_cell(cell, {"pellet_diameter": 3, "rod_diameter": -2})
    uranium, size = zip(
        *(
            (
                c.fuel["U"] * c.fuel_radius_cm**2,
                np.pi * c.fuel_radius_cm**2 + sum(r.area_cm2 for r in c.rings),
            )
            for c in (cell, other)
        ),
        strict=True,
    )
    assert other.fuel_radius_cm > cell.fuel_radius_cm
    assert uranium[0] == pytest.approx(uranium[1]) and size[0] == pytest.approx(size[1])


def test_no_perturbation_gives_the_nominal_run_and_power_moves_burnup(cell, c20):
    runs = sample(cell, C20, design=pd.DataFrame({"power": [0.0, 1.0]}))
    np.testing.assert_allclose(runs.discharge.amounts[0], c20.discharge.amounts, rtol=1e-9)
    neodymium = runs.discharge.grams(["Nd148"])[:, 0]
    assert neodymium[1] / neodymium[0] == pytest.approx(1.0167, abs=5e-4)


@pytest.mark.parametrize(
    ("design", "plutonium"),
    [(("PWR", "17x17", 4.0), 0), (("BWR", "9x9", 4.0), 0), (("PWR", "17x17", 0.25), 8)],
)
def test_slopes_stand_in_for_the_direct_calculation(design, plutonium):
    problem = light_water_cell(*design, plutonium_wt_pct=plutonium), typical_history(design[0], 50)
    draws = draw_nuclear_data(6, 1, evaluation="JEFF"), draw_design(6, 1)
    direct = heat(sample(*problem, *draws, direct=True))
    assert (direct.std(0) / direct.mean(0) > 0.003).all()
    np.testing.assert_allclose(heat(sample(*problem, *draws)), direct, rtol=3e-3)


def test_a_graphite_cell_takes_the_draws_of_its_own_spectrum():
    nuclear = draw_nuclear_data(4, 0, ["cross_sections"])
    runs = sample(graphite_cell(), (Cycle(0.3, 0.5),), nuclear)
    # So early, Nd-142 is made only by capture in Pr-141, in proportion to its cross section.
    change = runs.discharge.moles(["Nd142"]) / runs.nominal.discharge.moles(["Nd142"])
    made, burnt = map(nuclides().reactions.index, ["capture Pr141", "fission U235"])
    expected = {name: f[:, made] / f[:, burnt] for name, f in nuclear.by_spectrum.items()}
    np.testing.assert_allclose(change[:, 0], expected["graphite"], rtol=3e-3)
    assert np.abs(change[:, 0] - expected["light_water"]).max() > 0.02


def test_a_fleet_agrees_with_each_assemblys_own_sample(assemblies):
    uniform = assemblies.assign(reactor_type="PWR", lattice="15x15", burnup_spread=0.0)
    table = check_table(uniform, ASSEMBLIES)
    nuclear, design = draw_nuclear_data(12, 0), draw_design(12, 0)
    fleet = sample_heat(table, None, nuclear, design, cooling_years=YEARS)
    second = read_assemblies(table)[1]
    own = heat(sample(second.cell, second.history, nuclear))
    np.testing.assert_allclose(fleet.nuclear[:, 1], own, rtol=1e-3)
    own = heat(sample(second.cell, second.history, design=design))
    np.testing.assert_allclose(fleet.design[:, 1], own, rtol=2e-3)


def test_independent_draws_follow_the_assembly_and_not_the_row(assemblies):
    twins = assemblies.iloc[[0, 0, 0]].assign(assembly_id=["a", "b", "a"], cooling_years=[9, 9, 20])
    table, design = check_table(twins, ASSEMBLIES), draw_design(80, 0)
    assert np.corrcoef(sample_heat(table, design=design).design.T).min() > 0.99
    own = np.corrcoef(sample_heat(table, design=design, shared_design=False).design.T)
    assert abs(own[0, 1]) < 0.35 and own[0, 2] > 0.99


def test_draws_that_do_not_fit_are_refused(cell):
    with pytest.raises(InputError, match="3 draws of nuclear data but 2"):
        sample(cell, C20, draw_nuclear_data(3, 0), draw_design(2, 0))
    with pytest.raises(InputError, match="PWR and BWR"):
        sample(graphite_cell(), C20, design=draw_design(2, 0))
    with pytest.raises(InputError, match="'pitch' is not one of"):
        sample(cell, C20, design=pd.DataFrame({"pitch": [1.0]}))

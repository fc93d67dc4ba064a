import h5py
import numpy as np
import pytest
from scipy.constants import Avogadro

from afterheat import AfterheatWarning, InputError, convert
from tests.conversion.conftest import CASES

SPANS = [[0, 100], [100, 465.25], [465.25, 465.25]]


def write(path, spans=SPANS, megawatts=(30, 0, 0), fissioned_MWd=(0, 3000, 3000), stages=True):
    """Two materials, with a tonne of 4% uranium between them."""
    moles = np.zeros((len(spans), 2, 3))
    moles[:, :, 0] = np.outer((40_000 - 1.05 * np.array(fissioned_MWd)) / 235.0439, [0.25, 0.75])
    moles[:, :, 1] = np.array([0.25, 0.75]) * 960_000 / 238.0508
    moles[1:, 0, 2] = 1
    k_eff = np.zeros((len(spans), 2))
    k_eff[0] = 1.3, 0.01
    datasets = {
        "number": moles * Avogadro,
        "source_rate": 1e6 * np.array(megawatts),
        "eigenvalues": k_eff,
    }
    with h5py.File(path := path / "results.h5", "w") as file:
        for name, values in datasets.items():
            file[name] = np.stack([values, 2 * values], axis=1) if stages else values
        file["time"] = np.array(spans) * 86_400
        for index, name in enumerate(["U235", "U238", "Ag110_m1"]):
            file.create_group(f"nuclides/{name}").attrs["atom number index"] = index
        for index, key in enumerate(["7", "12"]):
            file.create_group(f"materials/{key}").attrs["index"] = index
    return path


@pytest.mark.parametrize("stages", [True, False])
def test_materials_are_summed_per_tonne(tmp_path, stages):
    table = convert([write(tmp_path, stages=stages)])
    assert table["burnup_MWd_kgU"].tolist() == pytest.approx([0, 3, 3])
    assert table["cooling_years"].tolist() == pytest.approx([0, 0, 1])
    assert table["Ag110m_g_tU"].tolist() == pytest.approx([0, 109.906, 109.906], rel=1e-5)
    assert table["k_eff"].tolist() == pytest.approx([1.3, np.nan, np.nan], nan_ok=True)


def test_one_material_gets_no_made_up_burnup(tmp_path):
    with pytest.warns(AfterheatWarning, match="no power by material"):
        table = convert([write(tmp_path)], ["110mAg"], material="7")
    assert table["Ag110m_g_tU"].iloc[1] == pytest.approx(4 * 109.906, rel=1e-5)
    assert table["burnup_MWd_kgU"].isna().all()


def test_steps_that_a_restart_never_wrote_are_dropped():
    with pytest.warns(AfterheatWarning, match="2 step.* never written"):
        table = convert(CASES / "restart_zero_rows.h5")
    assert table["burnup_MWd_kgU"].tolist() == pytest.approx([0, 2, 4, 6])
    assert (table["cooling_years"] == 0).all()


def test_a_restart_without_its_first_steps_is_refused():
    with pytest.raises(InputError, match=r"first 2 step.* never written"):
        convert(CASES / "restart_leading_zero_rows.h5")


def test_a_restart_may_repeat_a_step_and_set_the_clock_back(tmp_path):
    spans = [[0, 100], [100, 100], [0, 100], [100, 100]]
    with pytest.warns(AfterheatWarning, match="set the time back"):
        table = convert(write(tmp_path, spans, [30] * 4, [0, 3000, 3000, 6000]))
    assert table["time_days"].tolist() == [0, 100, 200]
    assert table["burnup_MWd_kgU"].tolist() == pytest.approx([0, 3, 6])


def test_two_runs_in_one_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="several runs"):
        convert(write(tmp_path, [[0, 100], [100, 100]] * 2, [30] * 4, [0, 3000, 0, 3000]))


def test_a_source_rate_that_is_not_watts_gives_no_burnup():
    with pytest.warns(AfterheatWarning, match="show 3.99.*not be in watts"):
        table = convert(CASES / "source_rate_not_watts.h5")
    assert table["burnup_MWd_kgU"].isna().all()


@pytest.mark.parametrize("megawatts", [(60, 0, 0), (15, 0, 0), (30, 0.5, 0), (0, 0, 0)])
def test_a_power_that_the_inventory_contradicts_gives_no_burnup(tmp_path, megawatts):
    with pytest.warns(AfterheatWarning, match="burnup is left empty"):
        table = convert(write(tmp_path, megawatts=megawatts))
    assert table["burnup_MWd_kgU"].isna().all()
    assert table["cooling_years"].tolist() == pytest.approx([0, 0, 1])


def test_damage_is_named(tmp_path, convert_text):
    with pytest.raises(InputError, match="step 1 holds amounts that are not numbers"):
        convert(write(tmp_path, fissioned_MWd=[0, np.nan, 3000]))
    with pytest.raises(InputError, match="differ in their number of steps"):
        convert(write(tmp_path, megawatts=[30]))
    with pytest.raises(InputError, match="OpenMC"):
        convert_text("a.h5", "hello")


@pytest.mark.parametrize(
    ("name", "burnup"),
    [("formats/openmc_rfp_depletion_results.h5", 40), ("openmc_pin/depletion_results.h5", 10.275)],
)
def test_real_files_keep_their_burnup(reference, name, burnup):
    table = convert(reference(name))
    assert table.iloc[0].filter(regex=r"^U\d").sum() == pytest.approx(1e6, rel=1e-4)
    assert table["burnup_MWd_kgU"].iloc[-1] == pytest.approx(burnup, rel=1e-4)

import h5py
import numpy as np
import pytest
from scipy.constants import Avogadro

from afterheat.conversion.table import convert
from afterheat.core.errors import InputError

DAY = 86_400
SERPENT = """
ZAI = [
922350
922380
952421
666
0
];

NAMES = [
'U235            '
'U238            '
'Am242m          '
'lost            '
'total           '
];

MAT_fuel_VOLUME = [ 2.0 2.0 2.0 ];
MAT_fuel_BURNUP = [ 0.0 10.0 10.0 ];

MAT_fuel_MDENS = [
0.4 0.3 0.3 % U235
9.6 9.5 9.5 % U238
0.0 1E-6 1E-6 % Am242m
0.0 0.0 0.0 % lost data
11.0 11.0 11.0 % total
];

BU = [ 0.0 10.0 10.0 ];

DAYS = [ 0.0 300.0 1030.5 ];
"""


def write_openmc(path, stages):
    """Two materials, of a tonne of U-238 in all, at 30 MW for 100 days and then a year at rest."""
    tonne = 1e6 / 238.050788 * Avogadro
    number = np.zeros((3, 2, 2))
    number[:, :, 0] = [0.25 * tonne, 0.75 * tonne]
    number[1:, 0, 1] = Avogadro
    datasets = {
        "number": number,
        "source_rate": np.array([30e6, 0, 0]),
        "eigenvalues": np.array([[1.3, 0.01], [0, 0], [0, 0]]),
    }
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = np.stack([values, 2 * values], axis=1) if stages else values
        file["time"] = np.array([[0, 100], [100, 465.25], [465.25, 465.25]]) * DAY
        for index, name in enumerate(["U238", "Ag110_m1"]):
            file.create_group(f"nuclides/{name}").attrs["atom number index"] = index
        for index, key in enumerate(["7", "12"]):
            file.create_group(f"materials/{key}").attrs["index"] = index
    return path


@pytest.mark.parametrize("stages", [True, False])
def test_openmc_materials_are_summed_per_tonne(tmp_path, stages):
    table = convert([write_openmc(tmp_path / "results.h5", stages)])
    assert table["burnup_MWd_kgU"].tolist() == pytest.approx([0, 3, 3])
    assert table["cooling_years"].tolist() == pytest.approx([0, 0, 1])
    assert table["Ag110m_g_tU"].tolist() == pytest.approx([0, 109.906, 109.906], rel=1e-5)
    assert table["k_eff"].tolist() == pytest.approx([1.3, np.nan, np.nan], nan_ok=True)


def test_one_openmc_material_gets_no_made_up_burnup(tmp_path):
    table = convert([write_openmc(tmp_path / "results.h5", True)], ["110mAg"], material="7")
    assert table["Ag110m_g_tU"].iloc[1] == pytest.approx(4 * 109.906, rel=1e-5)
    assert table["burnup_MWd_kgU"].isna().all()


def test_serpent(tmp_path):
    (path := tmp_path / "pin_dep.m").write_text(SERPENT)
    last = convert([path]).iloc[-1]
    columns = ["enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years", "U235_g_tU", "Am242m_g_tU"]
    assert last[columns].tolist() == pytest.approx([4, 10, 2, 30_000, 0.1])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a_dep.m", SERPENT.partition("DAYS")[0], "cut short"),
        ("a_dep.m", SERPENT.replace("922380", "922360"), "U-238"),
        ("a_dep.m", "hello", "Serpent"),
        ("a.h5", "hello", "OpenMC"),
        ("a.txt", "hello", "neither"),
    ],
)
def test_refusals(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        convert([tmp_path / name])


def test_real_files_burn_as_much_uranium_as_their_burnup_needs(reference):
    files = [*reference("formats").glob("*[m5]"), reference("openmc_pin/depletion_results.h5")]
    for _, steps in convert(files).groupby("source"):
        first, last = steps.iloc[0], steps.iloc[-1]
        assert first.filter(regex=r"^U\d").sum() == pytest.approx(1e6, rel=1e-4)
        # About 1.05 g fission for each MWd; capture adds to that and plutonium takes from it.
        grams_per_MWd = (first["U235_g_tU"] - last["U235_g_tU"]) / last["burnup_MWd_kgU"] / 1000
        assert 0.7 < grams_per_MWd < 1.3

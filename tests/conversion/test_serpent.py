import numpy as np
import pytest

from afterheat import AfterheatWarning, InputError, convert
from tests.conversion.conftest import CASES

# Grams per cm³ of 9 g of 4% uranium: fresh, at 20 MWd/kg, and two years later.
URANIUM = {922350: [0.36, 0.2, 0.2], 922380: [8.64, 8.53, 8.53], 942390: [0, 0.045, 0.045]}


def dep(listed=URANIUM, unlisted=((1.21, 16),), burnup=(0, 20, 20)):
    """Serpent 2's file. `unlisted` holds grams per cm³ with their mass numbers."""

    def array(name, *rows):
        return f"{name} = [\n" + "".join(" ".join(map(str, r)) + " % x\n" for r in rows) + "];\n"

    moles = {zai: np.divide(grams, zai // 10 % 1000) for zai, grams in listed.items()}
    all_grams = sum(grams[0] for grams in listed.values()) + sum(g for g, _ in unlisted)
    all_moles = sum(m[0] for m in moles.values()) + sum(g / a for g, a in unlisted)
    return (
        array("ZAI", *([zai] for zai in [*listed, 0]))
        + array("MAT_fuel_VOLUME", [2] * 3)
        + array("MAT_fuel_BURNUP", burnup)
        + array("MAT_fuel_ADENS", *(0.602214 * m for m in [*moles.values(), np.full(3, all_moles)]))
        + array("MAT_fuel_MDENS", *listed.values(), [all_grams] * 3)
        + array("DAYS", [0, 500, 1230.5])
    )


def test_serpent_2(convert_text):
    last = convert_text("pin_dep.m", dep(URANIUM | {952421: [0, 9e-7, 9e-7]})).iloc[-1]
    columns = ["enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years", "Pu239_g_tU", "Am242m_g_tU"]
    assert last[columns].tolist() == pytest.approx([4, 20, 2, 5000, 0.1])


@pytest.mark.parametrize("material", [None, "total"])
def test_serpent_1(material):
    last = convert(CASES / "serpent1_dep.m", material=material).iloc[-1]
    columns = ["enrichment_wt_pct", "time_days", "burnup_MWd_kgU", "U235_g_tU", "Pu239_g_tU"]
    assert last[columns].tolist() == pytest.approx([4, 500, 20, 20_000, 5000])


@pytest.mark.parametrize("diluent", [((0.7, 157), (0.107, 16)), ((40, 12),)])
def test_an_unlisted_light_diluent_is_no_obstacle(convert_text, diluent):
    table = convert_text("pin_dep.m", dep(unlisted=((1.21, 16), *diluent)))
    assert table["U235_g_tU"].iloc[0] == pytest.approx(40_000)


def test_a_tenth_of_unlisted_thorium_is_refused(convert_text):
    with pytest.raises(InputError, match="some of the heavy metal is not listed"):
        convert_text("pin_dep.m", dep(unlisted=((1.21 + 0.124, 16), (0.9, 232))))


def test_unlisted_plutonium_is_refused(convert_text):
    listed = {zai: URANIUM[zai] for zai in (922350, 922380)}
    with pytest.raises(InputError, match="heavy metal is not listed"):
        convert_text("pin_dep.m", dep(listed, ((1.3, 16), (0.7, 239))))


def test_a_burnup_that_the_inventory_contradicts_is_left_empty(convert_text):
    with pytest.warns(AfterheatWarning, match="burnup is left empty"):
        assert convert_text("pin_dep.m", dep(burnup=(0, 60, 60)))["burnup_MWd_kgU"].isna().all()


def test_a_restart_is_put_per_tonne_of_the_fresh_fuel(convert_text):
    # Of 9 g, 0.187 have fissioned at 20 MWd/kg.
    spent = {922350: [0.2] * 3, 922380: [8.568] * 3, 942390: [0.045] * 3, 551370: [0.007] * 3}
    with pytest.warns(AfterheatWarning, match="not fresh fuel"):
        table = convert_text("pin_dep.m", dep(spent, burnup=[20] * 3))
    assert table["Pu239_g_tU"].tolist() == pytest.approx([5000] * 3, rel=1e-3)
    assert table["burnup_MWd_kgU"].tolist() == pytest.approx([20] * 3)
    assert table[["enrichment_wt_pct", "cooling_years"]].isna().all(axis=None)
    with pytest.warns(AfterheatWarning, match="holds fission products"):
        assert convert_text("pin_dep.m", dep(spent, burnup=[0] * 3))["burnup_MWd_kgU"].isna().all()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("thorium_unlisted", "most of the heavy metal is not listed"),
        ("missing_row", "MDENS has 4 row.*ZAI 5"),
        ("nan", "MDENS holds NaN"),
        ("short", "3 step.*DAYS 2"),
        ("noburn", "neither a BURNUP"),
    ],
)
def test_damage_is_named(name, cause):
    with pytest.raises(InputError, match=cause):
        convert(CASES / f"{name}_dep.m")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (dep().partition("DAYS")[0], "cut short"),
        (dep().replace("922380", "922360"), "U-238"),
        (dep().replace("1230.5", "400"), "rising order"),
        (dep().replace("0.36 0.2", "0.36 -0.2"), "U235 is negative at 500 days"),
        ("hello", "Serpent"),
    ],
)
def test_refusals(convert_text, text, cause):
    with pytest.raises(InputError, match=cause):
        convert_text("pin_dep.m", text)


@pytest.mark.parametrize(
    ("name", "burnup"), [("pyne_sample2_dep.m", 1.00857), ("serpenttools_demo_dep.m", 0.530643)]
)
def test_real_files_keep_their_burnup(reference, name, burnup):
    table = convert(reference(f"formats/{name}"))
    assert table.iloc[0].filter(regex=r"^U\d").sum() == pytest.approx(1e6)
    assert table["burnup_MWd_kgU"].iloc[-1] == pytest.approx(burnup)

import json
import warnings

import numpy as np
import pytest

from afterheat import AfterheatWarning, InputError, convert
from tests.conversion.conftest import CASES

pytestmark = pytest.mark.filterwarnings("ignore:.*(holds no power|not fresh|did not finish)")


def section(title, case, *lines):
    return "\n".join(["=" * 60, f"=   {title} for case '{case}' (#1/2)   =", *lines, "=" * 60, ""])


def case(name, history, tables):
    """One step of a case, in the layout of SCALE 6.2."""
    text = section("History overview", name, " step dt t power energy", f"   1 {history}")
    for title, rows in tables.items():
        rows = rows | {"totals": np.sum(list(rows.values()), axis=0)}
        lines = (f"  {label}  {a:.4E}  {b:.4E}" for label, (a, b) in rows.items())
        text += section(f"Nuclide concentrations in {title}", name, "  0.0d  1.0d", *lines)
    return text


# Half a tonne at 20 MW for 500 days, and then a year at rest.
HEAVY = {"u-235": (2e4, 1e4), "u-238": (4.8e5, 4.77e5), "pu-239": (0, 2600)}
BURN = case("burn", "4.32E7 4.32E7 20 1E4", {"grams": HEAVY | {"cs-137": (0, 380)}})
COOL = case(
    "cool",
    "3.15576E7 7.47576E7 0 1E4",
    {
        "grams, actinides": {name: (end, end) for name, (_, end) in HEAVY.items()},
        "grams, fission products": {"cs-137": (380, 371)},
        "watts": {"cs-137": (9e5, 3000)},
    },
)


def test_cases_that_follow_one_another_are_one_material(convert_text):
    table = convert_text("pin.out", BURN + COOL + BURN)
    assert table["material"].tolist() == ["burn 1"] * 3 + ["burn 2"] * 2
    last = table.iloc[2]
    columns = ["enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years", "decay_heat_W_tU"]
    assert last[[*columns, "Cs137_g_tU"]].tolist() == pytest.approx([4, 20, 1, 6000, 742])


def test_an_irradiation_that_prints_no_table_still_counts(convert_text):
    last = convert_text("pin.out", case("burn", "4.32E7 4.32E7 20 1E4", {}) + COOL).iloc[-1]
    columns = ["burnup_MWd_kgU", "cooling_years", "U235_g_tU"]
    assert last[columns].tolist() == pytest.approx([20, 1, 20_000], rel=1e-3)


def test_a_power_that_the_inventory_contradicts_gives_no_burnup(convert_text):
    with pytest.warns(AfterheatWarning, match="burnup is left empty"):
        table = convert_text("pin.out", BURN.replace("20 1E4", "40 2E4"))
    assert table["burnup_MWd_kgU"].isna().all()


def inventory(**changes):
    """A mole of tritium beside uranium, of which 10 moles fission in 100 days."""
    nuclides = {
        f"{z}{a}": {"atomicNumber": z, "massNumber": a, "isomericState": 0, "mass": a}
        | {"decayConstant": rate, "decayEnergy": 1e-15}
        for z, a, rate in ((92, 235, 0), (1, 3, 1e-9))
    }
    response = {
        "amount": [[1000, 0], [990, 1], [990, 1]],
        "time": [0, 8.64e6, 8.64e6 + 31_557_600],
        "amountUnits": "MOLES",
        "timeUnits": "SECONDS",
        "nuclideVectorHash": "h",
    }
    parts = {"data": {"nuclides": nuclides}, "definitions": {"nuclideVectors": {"h": [*nuclides]}}}
    return json.dumps(parts | {"responses": {"system": response | changes}})


def test_the_inventory_interface_gives_heat_and_a_burnup_from_the_atoms_lost(convert_text):
    last = convert_text("a.ii.json", inventory()).iloc[-1]
    expected = [10 * 205 * 1.11673 / 235, 1, 0.602214 / 0.235]
    columns = ["burnup_MWd_kgU", "cooling_years", "decay_heat_W_tU"]
    assert last[columns].tolist() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.out", BURN.partition("  totals")[0], "cut short"),
        ("a.out", BURN.replace("2.6000E+03", "*******"), "Pu239 does not have 2 numbers"),
        ("a.out", BURN.replace("  u-235", "#"), "does not add up"),
        ("a.out", case("burn", "1 1 1 1", {}), "prints no table"),
        ("a.json", inventory()[:-9], "cut short"),
        ("a.json", "[]", "not SCALE's"),
        ("a.json", inventory(time=[0]), "do not match"),
        ("a.json", inventory(amountUnits="GRAMS"), "is in GRAMS"),
        ("a.json", inventory(nuclideVectorHash="other"), "lacks 'other'"),
        ("a.txt", "hello", "neither"),
    ],
)
def test_damage_is_named(convert_text, name, text, cause):
    with pytest.raises(InputError, match=cause):
        convert_text(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.out", BURN + COOL),
        ("a.json", json.dumps(json.loads(inventory()), indent=1)),
        ("a_dep.m", (CASES / "serpent1_dep.m").read_text()),
    ],
)
def test_a_file_that_lost_any_one_line_is_refused_or_right(convert_text, name, text):
    lines, whole = text.splitlines(keepends=True), convert_text(name, text).iloc[-1]
    for lost in range(len(lines)):
        try:
            with warnings.catch_warnings(action="ignore", category=AfterheatWarning):
                table = convert_text(name, "".join(lines[:lost] + lines[lost + 1 :]))
        except InputError:
            continue
        assert table["U235_g_tU"].iloc[-1] == pytest.approx(whole["U235_g_tU"], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "burnup", "years", "u235", "within"),
    [
        ("formats/scale62_origen.out", 40.303, 1, 4147.3, 1e-4),
        ("source_terms/origen22_SF97-4_tape6.txt", 47.03, 3.96, 8341, 1e-3),
        ("mox/mox_w17x17-e10v50_ORIGAMI.ii.json", 40 * 2.1, 0, 671, 0.04),
    ],
)
def test_real_files(reference, name, burnup, years, u235, within):
    last = convert(reference(name)).iloc[-1]
    columns = ["burnup_MWd_kgU", "cooling_years", "U235_g_tU"]
    assert last[columns].tolist() == pytest.approx([burnup, years, u235], rel=within)

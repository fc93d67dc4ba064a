import numpy as np
import pandas as pd
import pytest

from afterheat.core.errors import InputError
from afterheat.core.tables import check_table, read_table
from afterheat.core.workspace import shipped
from afterheat.viscosity import schemas
from afterheat.viscosity.data import composition_keys, load_sciglass, own_measurements
from afterheat.viscosity.evaluation import split_folds
from afterheat.viscosity.networks import SPECIES
from afterheat.viscosity.oxides import COMPONENTS, ELEMENTS, component_name, molar_mass


@pytest.fixture(scope="module")
def sciglass():
    return load_sciglass()


def fractions(basis="mol", **columns):
    table = pd.DataFrame([{"basis": basis, **columns}])
    return schemas.distinct_glasses(check_table(table, schemas.COMPOSITIONS))[0][0]


def measurements(table):
    return own_measurements(check_table(table, schemas.MEASUREMENTS))


@pytest.mark.parametrize(
    ("component", "grams"), [("SiO2", 60.08), ("FeO", 71.85), ("Fe3O4", 231.53), ("UO3", 286.03)]
)
def test_molar_masses(component, grams):
    assert molar_mass(component) == pytest.approx(grams, abs=0.01)


def test_every_component_has_one_name_a_mass_and_a_species():
    assert [component_name(name.upper()) for name in COMPONENTS] == list(COMPONENTS)
    assert min(map(molar_mass, COMPONENTS)) > 18
    assert set(ELEMENTS) == set(" ".join(SPECIES).split())
    assert [component_name(word) for word in ("ref", "No", "Al₂ O₃")] == [None, None, "Al2O3"]


def test_one_glass_however_it_is_written():
    disilicate = fractions(SiO2=200 / 3, Na2O=100 / 3)
    assert disilicate[ELEMENTS.index("Si")] == pytest.approx(0.5)
    np.testing.assert_allclose(fractions("wt", SiO2=65.973, Na2O=34.027), disilicate, atol=1e-4)
    np.testing.assert_allclose(fractions(sio2=2 / 3, NA2O=1 / 3, CaO=None), disilicate)
    np.testing.assert_allclose(fractions(SiO2=62, Na2O=31, Others=7, NO=1, SiO2_sd=2), disilicate)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"SiO2": 45, "Na2O": 15}, "row 1, .* sum to 60"),
        ({"SiO2": 105, "Na2O": -5}, "column Na2O"),
        ({"SiO2": 70, "Na2O": 27, "Li20": 3}, "column Li20.*Li2O"),
        ({"SiO2": 70, "Na2O": 26, "FP oxides": 4}, "column FP oxides: it brings"),
        ({"SiO2": 0.7, "Na2O": 0.29, "rest": "0,01"}, "column rest: it brings"),
        ({"SiO2": 70, "Na2O": 27, "RE2O3": 3}, "column RE2O3"),
        ({"SiO2": 70, "Na2O": 27, "FeOt": 3}, "column FeOt"),
        ({"SiO2": 70, "Others": 30}, "unnamed"),
        ({"silica": 100}, "no oxide columns"),
        ({"SiO2": 100, "basis": "percent"}, "column basis"),
    ],
)
def test_bad_compositions_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        fractions(**columns)


def test_mixed_lanthanides_count_as_neodymium():
    np.testing.assert_array_equal(
        fractions("wt", SiO2=95, LN2O3=5), fractions("wt", SiO2=95, Nd2O3=5)
    )


def test_the_basis_is_never_guessed():
    with pytest.raises(InputError, match="no column basis"):
        check_table(schemas.EXAMPLE.drop(columns="basis"), schemas.GLASSES)


def test_a_laboratorys_sheet_gives_its_glasses_and_its_points_in_pascal_seconds(tmp_path):
    rows = ["Melts,,", "Oxide,G1,G2", ",wt%,wt%", "SiO2,70,65", "Na2O,30,34.9", "Cr2O3,<0.01,0.1"]
    rows += ["Total,100,100", "Viscosity 1050 °C (P),91,85", "Viscosity 1150 °C (P),38,35"]
    (sheet := tmp_path / "sheet.csv").write_text("\n".join(rows), encoding="cp1252")
    data = own_measurements(read_table(sheet, schemas.MEASUREMENTS))
    assert sorted(data.glasses["glass_id"]) == ["G1", "G2"]
    np.testing.assert_allclose(np.sort(10**data.measured), [3.5, 3.8, 8.5, 9.1])


def test_bad_measurements_are_refused(campaign):
    with pytest.raises(InputError, match="training needs a value"):
        measurements(campaign.assign(viscosity_Pa_s=campaign["viscosity_Pa_s"].shift()))
    with pytest.raises(InputError, match="same value"):
        measurements(campaign.assign(viscosity_Pa_s=5))
    with pytest.raises(InputError, match="disagrees"):
        measurements(campaign.assign(log10_viscosity_Pa_s=np.log(campaign["viscosity_Pa_s"])))
    with pytest.raises(InputError, match=r"row 5, .*rises"):
        measurements(campaign.assign(viscosity_Pa_s=1e4 / campaign["viscosity_Pa_s"]))


def test_a_glass_is_one_group_under_two_names_or_two_analyses(campaign):
    renamed = campaign.iloc[:5].assign(glass_id="again")
    reanalysed = campaign.iloc[5:10].assign(SiO2=campaign["SiO2"] + 1)
    data = measurements(pd.concat([campaign, renamed, reanalysed], ignore_index=True))
    assert data.glasses["group"].nunique() == 30


def test_many_sources_are_held_out_whole(campaign):
    data = measurements(campaign.assign(source=campaign.index // 15))
    assert data.glasses["group"].nunique() == 10


def test_the_extract_matches_its_count_of_what_was_dropped(sciglass):
    counts = pd.read_csv(shipped("data/sciglass/cleaning.csv"))[["glasses", "points"]].to_numpy()
    kept = [len(sciglass.glasses), len(sciglass.points)]
    assert list(counts[0] - counts[1:-1].sum(axis=0)) == list(counts[-1]) == kept


def test_the_extract_holds_the_peers_points(sciglass, reference):
    peers = pd.read_csv(reference("glass/peer_predictions.csv")).iloc[:, :3]
    both = peers.merge(pd.read_csv(shipped("data/sciglass/points.csv.gz")), "left", indicator=True)
    assert (both["_merge"] == "both").all()


def test_folds_share_no_publication_or_composition(sciglass):
    folds = split_folds(sciglass, np.ones(len(sciglass.glasses), dtype=bool), 3, seed=0)
    assert sum(len(test.points) for _, test in folds) == len(sciglass.points)
    for train, test in folds:
        assert set(train.glasses["source"]).isdisjoint(test.glasses["source"])
        assert set(composition_keys(train)).isdisjoint(composition_keys(test))

import pytest

from afterheat import InputError, run


@pytest.mark.parametrize("study", ["surrogate", "bram", "viscosity", "leakage"])
def test_cycles_are_refused_before_any_work_where_a_study_has_no_use_for_them(study, tmp_path):
    (tmp_path / "cycles.csv").touch()
    with pytest.raises(InputError, match="takes no cycles table"):
        run(study, cycles=tmp_path / "cycles.csv")

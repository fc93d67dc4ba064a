import io

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import afterheat
from afterheat.cli import surrogate
from afterheat.core.errors import InputError
from afterheat.core.tracking import registry


@pytest.fixture
def command(monkeypatch, linear_model, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(afterheat, "open_model", lambda name: linear_model)
    monkeypatch.setattr(registry, "open_model", lambda name: linear_model)
    app = typer.Typer()
    surrogate.register(app)

    def run(line):
        outcome = CliRunner().invoke(app, line, catch_exceptions=False)
        return pd.read_csv(io.StringIO(outcome.stdout), dtype={"id": str})

    return run


def test_uq_reads_a_users_file_and_settings(command, tmp_path):
    (tmp_path / "rows.csv").write_text("id;A;b\n0E2;5,5;4\n")
    row = command("uq m rows.csv --outputs y --set surrogate.uq.distributions.a.sd=0.5").iloc[0]
    assert row["id"] == "0E2"
    assert (row["y"], row["y_sd"]) == pytest.approx((15, 1), rel=0.01)


def test_suggest_needs_a_model_or_ranges(command, tmp_path):
    (tmp_path / "ranges.csv").write_text("name,low,high\np,1,2\nq,3,4\n")
    assert command("suggest --ranges ranges.csv --rows 7").shape == (7, 2)
    assert list(command("suggest m --rows 2")) == ["a", "b"]
    with pytest.raises(InputError, match="Name a MODEL"):
        command("suggest")

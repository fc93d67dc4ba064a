import lightning
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from afterheat import InputError
from afterheat.core.statistics.own_methods import as_estimator, fit_own


def line(rows, seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"a": rng.uniform(0, 10, rows)})
    return x, 3 * x["a"].to_numpy() + rng.normal(size=rows)


def test_the_interval_has_the_width_of_the_noise():
    fit = fit_own("line", LinearRegression(), *line(2000, 0), np.arange(2000), 0)
    x, y = line(4000, 1)
    _, lower, upper = fit.predict_interval(x)
    assert fit.half_width == pytest.approx(1.96, abs=0.1)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.95, abs=0.015)


def test_a_method_that_memorises_its_groups_gets_no_narrow_interval():
    x, y = line(60, 0)
    groups = np.repeat(np.arange(60), 5)
    fit = fit_own("nearest", KNeighborsRegressor(1), x.iloc[groups], y[groups], groups, 0)
    assert fit.half_width > 2


def test_an_estimator_of_one_output_is_fitted_to_each():
    x, y = line(100, 0)
    fit = fit_own("svr", SVR(kernel="linear"), x, np.column_stack([y, -y]), np.arange(100), 0)
    assert fit.predict_interval(pd.DataFrame({"a": [5.0]}))[0, 0] == pytest.approx([15, -15], abs=1)


class Net(lightning.LightningModule):
    max_epochs = 30

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.LazyLinear(1)

    def forward(self, x):
        return self.layer(x)

    def training_step(self, batch):
        self.log("loss", loss := torch.nn.functional.mse_loss(self(batch[0]), batch[1]))
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.2)


def test_a_lightning_module_trains_as_one_task_of_a_slurm_job(monkeypatch):
    for name, value in {"NTASKS": "4", "JOB_NAME": "study", "PROCID": "1", "JOB_ID": "7"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    fit = fit_own("net", as_estimator("net", Net), *line(60, 0), np.arange(60), 0)
    assert fit.predict_interval(pd.DataFrame({"a": [5.0]}))[0] == pytest.approx([15], abs=0.5)


def test_what_is_no_estimator_is_refused():
    with pytest.raises(InputError, match="neither an estimator nor"):
        as_estimator("dict", dict)

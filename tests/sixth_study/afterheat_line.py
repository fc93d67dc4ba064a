"""The least that a study needs: a line through the origin. It takes no time to run."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import afterheat as ah

POINTS = ah.Schema("points", (ah.Column("x"), ah.Column("y")))


class Settings(ah.Section):
    trials: int = 4
    tilt: float = 0.0
    label: str = "plain"
    scored: bool = True


@dataclass
class Line:
    slope: float

    schema = ah.Schema("line", (ah.Column("x"),))
    example = property(lambda _: pd.DataFrame({"x": [1.0]}))
    options = property(lambda _: {"offset": 0.0})

    def predict(self, table, offset):
        return pd.DataFrame({"y": self.slope * table["x"] + offset})


def objective(params):
    with Path("trials.log").open("a") as log:
        log.write(f"{params}\n")
    return ah.Method("", {"loss": params["a"] ** 2}, curves={"train_loss": [3.0, 2.0, 1.0]})


class LineStudy(ah.Study[Settings]):
    question = "How steep is it?"
    settings = Settings

    def run(self, job):
        made_up = pd.DataFrame({"x": [1, 2], "y": [2, 4]})
        points = job.read(job.data, POINTS) if job.data else made_up
        best = job.search(
            "a", lambda t: {"a": t.suggest_float("a", -1, 1)}, objective, job.settings.trials
        )
        line = Line(points["y"].sum() / points["x"].sum() + job.settings.tilt)
        error, held_out = abs(job.settings.tilt), ah.fingerprint(points, job.seed)
        rows = {
            "group": points["x"],
            "observed": points["y"],
            "predicted": line.slope * points["x"],
        }
        return ah.Result(
            answer=f"The {job.settings.label} slope is {line.slope:g}.",
            origin="user" if job.data else "simulated",
            metrics={"error": error, "best (a²) [%]": best.metrics["loss"]},
            methods=[ah.Method("default", {"error": error}), ah.Method("flat", {"error": 2.0})],
            predictions=points,
            topics=[ah.Topic("Points", job.settings.label, points)],
            model=ah.Candidate(
                line, error if job.settings.scored else float("nan"), held_out, "tilt"
            ),
            held_out=pd.DataFrame({"method": "default", "fold": 0} | rows),
            paper_model=ah.Candidate(Line(0.0), 2.0, held_out),
        )

    def load(self, state, version):
        return ah.from_state(Line, state)

"""What a study is given: its settings and inputs, and a record of those that it used."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

import pandas as pd

from afterheat.core.files import existing_file, file_md5, folder_md5, json_md5
from afterheat.core.study.result import Method
from afterheat.core.study.search import Objective, Suggest, best_trial, search
from afterheat.core.study.sections import S
from afterheat.core.tables import Schema, read_table
from afterheat.core.workspace import PACKAGE, state_folder


@dataclass
class Job(Generic[S]):
    """One run of one study.

    Attributes
    ----------
    settings : Section
        The study's own block, checked.
    seed : int
        For everything random.
    data : Path or None
        The user's table, if one was given. Read it with `read`.
    tables : dict
        The user's further files, by the names in `Study.tables`.
    own_methods : dict
        The user's unfitted estimators by name, for `core.statistics.own_methods.fit_own`.
    """

    study: str
    settings: S
    seed: int
    generate_data: Callable[[], Path]
    data: Path | None = None
    tables: Mapping[str, Path] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    own_methods: Mapping[str, Any] = field(default_factory=dict)
    on_trial: Callable[[Method], None] | None = None
    inputs: dict[Path, str] = field(default_factory=dict, init=False)
    trials: list[Method] = field(default_factory=list, init=False)
    best_trials: list[str] = field(default_factory=list, init=False)
    journals: set[Path] = field(default_factory=set, init=False)

    def default_data(self) -> Path:
        """The folder that the study's `make_data` fills, made now if it is missing or stale."""
        folder = self.generate_data()
        self.inputs[folder] = folder_md5(folder)
        return folder

    def read(self, path: Path | str, schema: Schema) -> pd.DataFrame:
        """A checked table, under the user's header mapping, with its hash on record."""
        return read_table(self.record(path), schema, self.columns)

    def record(self, path: Path | str) -> Path:
        """Put on record the hash of an input that is read some other way."""
        path = existing_file(path)
        self.inputs[path] = file_md5(path)
        return path

    def search(self, name: str, suggest: Suggest, objective: Objective, trials: int) -> Method:
        """The best trial of a resumable search. Read the inputs first: they key its journal."""
        key = [sorted(self.inputs.values()), dict(self.columns), self.seed, folder_md5(PACKAGE)]
        journal = state_folder("searches") / json_md5([*key, self.settings.model_dump()])
        self.journals.add(journal)
        first = len(self.trials)
        for trial in search(name, suggest, objective, trials, self.seed, journal):
            self.trials.append(trial)
            if self.on_trial:
                self.on_trial(trial)
        best = best_trial(self.trials[first:])
        self.best_trials.append(best.name)
        return best

"""Why a row of a table cannot be calculated, and when that stops the whole table."""

from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, refuse


class Faults:
    """The first reason that each row of `table` is left empty; "" while it has none."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.reasons = np.full(len(table), "", object)
        self.messages: list[str] = []
        self._mistaken = False

    @property
    def sound(self) -> np.ndarray:
        return self.reasons == ""

    def add(self, mask: Any, column: str, cause: str, *, mistake: bool = True) -> None:
        """Leave out the marked rows. Begin `cause` with a verb, as for `refuse`.

        A `mistake` in half of the rows or more is one of the whole column, such as a wrong unit,
        so the other rows cannot be trusted either.
        """
        marked = np.asarray(mask) & self.sound
        if marked.any():
            values = self.table.reindex(columns=[column])[column][marked]
            self.reasons[marked] = [f"{column}: {_shown(value)}{cause}" for value in values]
            self._note(self.table, marked, column, cause, mistake and marked.mean() >= 0.5)

    def add_cycles(self, cycles: pd.DataFrame, mask: Any, column: str, cause: str) -> None:
        """Leave out the assemblies of the marked rows of a cycles table."""
        ids = self.table["assembly_id"]
        marked = ids.isin(cycles["assembly_id"][mask]).to_numpy() & self.sound
        if marked.any():
            self.reasons[marked] = f"in its cycles, {column} {cause}"
            share = ids[marked].nunique() / ids.nunique()
            self._note(cycles, mask, column, cause, share >= 0.5)

    def refuse_if_hopeless(self) -> None:
        if self._mistaken or not self.sound.any():
            raise InputError("\n".join(self.messages))

    def _note(self, table: pd.DataFrame, mask: Any, column: str, cause: str, stop: bool) -> None:
        try:
            refuse(table, mask, column, cause)
        except InputError as error:
            self.messages.append(str(error))
        self._mistaken |= stop


def _shown(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:g} " if isinstance(value, float) else f"{str(value)[:60]} "

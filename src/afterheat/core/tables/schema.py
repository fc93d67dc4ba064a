"""What a kind of table must hold."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from afterheat.core.nuclides import nuclide_name

ROW = "row"


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes
    ----------
    name : str
        Ends in the column's unit, as `pressure_hPa` does. Other units are converted to that one.
    required, blank : bool
        Whether the header must be there, and whether its cells may be empty.
    low, high : float, optional
        Inclusive bounds. `hint` follows the message when one is broken.
    unit : str, optional
        For a name that does not end in its unit, such as `"kg"`. A header with another unit is
        converted, or refused if either unit is unknown.
    aliases : tuple of str
        Other names, in the same unit.
    """

    name: str
    kind: Literal["number", "text", "time"] = "number"
    required: bool = True
    blank: bool = False
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    hint: str = ""
    unit: str | None = None
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema:
    """A kind of table.

    Attributes
    ----------
    match : callable, optional
        Recognises patterned headers, such as oxides or sensors.
    layout : "historian" or "laboratory", optional
        Also take the table as a plant's historian exports it, or as a glass laboratory lays it out.
    alternatives : tuple of tuples of str
        Of each group of names, one must be there. Any sensor's number counts for `_1`.
    partial : bool
        Later code reads other columns too, so none is reported as unused.
    """

    name: str
    columns: tuple[Column, ...]
    match: Callable[[str], Column | None] | None = None
    max_rows: int = 1_000_000
    layout: Literal["historian", "laboratory"] | None = None
    partial: bool = False
    alternatives: tuple[tuple[str, ...], ...] = ()

    def column_for(self, header: str) -> Column | None:
        """The column that a header names, in any letter case and punctuation."""
        listed = self._by_spelling.get(header) or self._by_spelling.get(spelling_key(header))
        return listed or (self.match(header) if self.match and header else None)

    def is_component(self, column: Column) -> bool:
        """Whether the column is a share of a laboratory's composition, such as an oxide."""
        return self.layout == "laboratory" and column.name not in self._by_spelling

    @cached_property
    def _by_spelling(self) -> dict[str, Column]:
        aliases = {spelling_key(name): column for column in self.columns for name in column.aliases}
        loose = {spelling_key(column.name): column for column in self.columns}
        return aliases | loose | {column.name: column for column in self.columns}


@lru_cache(maxsize=16_384)
def spelling_key(text: str) -> str:
    """What stays of a name when letter case, punctuation and a nuclide's spelling go."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°"))
    first, *rest = re.split("[_ ]", text.replace("%", "pct").replace("×", "x").strip())
    return re.sub(r"[\W_]", "", "".join([nuclide_name(first) or first, *rest]).casefold())

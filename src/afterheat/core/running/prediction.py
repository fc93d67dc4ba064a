"""A registered model's answer for a table or a file."""

from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.models import checked_options, predict_table
from afterheat.core.study.result import Model
from afterheat.core.tables import ROW, ColumnMap, as_table
from afterheat.core.tracking.registry import open_model


def predict(
    model: Model | str,
    table: pd.DataFrame | Path | str,
    /,
    columns: ColumnMap = None,
    **options: Any,
) -> pd.DataFrame:
    """The table's rows with the predictions added.

    Parameters
    ----------
    model : str or model
        A registered name, an MLflow model URI, or what `open_model` returned.
    table : data frame or file
        With the columns that the model's study names.
    columns : dict or file, optional
        From your headers to Afterheat's.
    **options
        The model's own, such as `window_low_Pa_s`, or a further table, such as `cycles`.

    Returns
    -------
    data frame
        On a data frame's own index: each predicted quantity with its 95% interval as `_lower` and
        `_upper`, `in_domain` and `trained_on`.
    """
    model = open_model(model) if isinstance(model, str) else model
    options = checked_options(model, options)
    checked = as_table(table, model.schema, columns)
    answer = predict_table(model, checked, **options)
    if isinstance(table, pd.DataFrame) and answer.index.name == ROW and len(answer) == len(table):
        return answer.set_axis(table.index)
    return answer.reset_index(drop=True)

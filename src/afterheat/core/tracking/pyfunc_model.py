"""The wrapper that MLflow stores, as code, with every registered model.

An installed Afterheat answers, so that a model gains from later mends. Where there is none, the
copy that the model carries does.
"""

import atexit
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel

if not find_spec("afterheat"):
    sys.path.append(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, sys.path[-1], ignore_errors=True)
    shutil.unpack_archive(Path(__file__).parent / "artifacts" / "code.zip", sys.path[-1])

from afterheat.core.errors import InputError
from afterheat.core.models import load_model, predict_table
from afterheat.core.tracking.internals import is_serving_a_model


class RefusedInput(MlflowException, InputError):
    """A served model passes on the message of MLflow's own exceptions, and hides any other."""


class AfterheatModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self.model = load_model(Path(context.artifacts["model"]))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> Any:
        options = dict(params or {})
        by_column = options.pop("by_column", False)
        try:
            answer = predict_table(self.model, pd.DataFrame(model_input), **options)
        except InputError as error:
            raise RefusedInput(str(error), INVALID_PARAMETER_VALUE) from None
        # MLflow's server writes an empty cell as NaN: that is not JSON.
        if is_serving_a_model():
            for name in answer.columns[answer.isna().any()]:
                answer[name] = answer[name].astype(object).where(answer[name].notna(), None)
        # The server's JSON encoder spends most of its time on each row's keys.
        return answer.to_dict("list") if by_column else answer


set_model(AfterheatModel())

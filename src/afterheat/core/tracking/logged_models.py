"""A stored model as MLflow holds it: with its wrapper, code, requirements and description."""

import shutil
import tempfile
import warnings
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModelOutput

from afterheat.core.files import read_json
from afterheat.core.installation import prediction_requirements, write_code
from afterheat.core.models import load_model, predict_table
from afterheat.core.study.contract import find_study
from afterheat.core.tracking.internals import keep_in_workspace
from afterheat.core.tracking.runs import Run, markdown_text


def log_model(run: Run, name: str, folder: Path) -> tuple[str, str]:
    """Log the stored model in `folder`. Return its id, and its description in Markdown."""
    client, model, study = run.client, load_model(folder), read_json(folder / "model.json")["study"]
    logged = client.create_logged_model(run.experiment, name.replace(".", "_"), run.id)
    keep_in_workspace(client.tracking_uri, logged.model_id, logged.artifact_location)
    # MLflow's hints are all about input signatures, and the example's caveats concern nobody.
    with (
        tempfile.TemporaryDirectory() as scratch,
        warnings.catch_warnings(action="ignore"),
    ):
        answer = predict_table(model, model.example)
        write_code(study, code := Path(scratch, "code.zip"))
        mlflow.pyfunc.save_model(
            f"{scratch}/saved",
            python_model=str(Path(__file__).with_name("pyfunc_model.py")),
            artifacts={"model": shutil.copytree(folder, f"{scratch}/model"), "code": str(code)},
            mlflow_model=mlflow.models.Model(run_id=run.id, model_id=logged.model_id),
            # An input signature would drop undeclared columns, such as an extra oxide, unremarked.
            signature=mlflow.models.infer_signature(
                None, answer, {**model.options, "by_column": False}
            ),
            input_example=model.example.reset_index(drop=True),
            pip_requirements=prediction_requirements(),
        )
        client.log_model_artifacts(logged.model_id, f"{scratch}/saved")
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, step=0)])

    columns = model.schema.columns
    listed = {column.name for column in columns}
    parts = {
        "Needs": [column.name for column in columns if column.required],
        "Takes, for example": [name for name in model.example if name not in listed],
        "May be given": [column.name for column in columns if not column.required],
        "Options": [f"{option} = {value!r}" for option, value in model.options.items()],
        "Adds": [name for name in answer if name not in model.example],
    }
    paragraphs = [
        markdown_text(find_study(study).question),
        f'`afterheat.predict("{name}", table)`, or '
        f'`mlflow.pyfunc.load_model("models:/{name}@champion").predict(table)`',
        "A column's name ends in its unit; `_lower` and `_upper` bound a 95% interval.",
        *(f"**{title}:** {_listing(names)}" for title, names in parts.items() if names),
    ]
    return str(logged.model_id), "\n\n".join(paragraphs)


def _listing(names: list[str], most: int = 24) -> str:
    more = f", and {len(names) - most} more" if len(names) > most else ""
    return markdown_text(", ".join(str(name)[:36] for name in names[:most])) + more

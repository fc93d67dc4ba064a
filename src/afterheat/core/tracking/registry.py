"""Registered models: adding a version, choosing the champion, and opening one."""

import shutil
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from afterheat.core.errors import InputError, did_you_mean
from afterheat.core.files import folder_md5, json_md5
from afterheat.core.installation import own_requirement
from afterheat.core.models import load_model, predict_table
from afterheat.core.study.result import Model
from afterheat.core.tracking.runs import Run
from afterheat.core.tracking.secrets import redacted
from afterheat.core.tracking.store import open_store, store_lock

CHAMPION = "champion"


def register(run: Run, name: str, folder: Path, held_out: Mapping[str, Any], origin: str) -> str:
    """Register the stored model in `folder`, unless it already is; say what became of it."""
    client = run.client
    tags = {"md5": json_md5([folder_md5(folder), held_out]), "trained_on": origin, **held_out}
    with store_lock(client):
        _create_name(client, name)
        versions = client.search_model_versions(f"name = '{name}' and tags.md5 = '{tags['md5']}'")
        if not versions:
            # MLflow's hints are all about input signatures, which these models leave out.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                model_id = _log_model(run, name, folder)
            source = f"models:/{model_id}"
            versions = [client.create_model_version(name, source, run.id, tags, model_id=model_id)]
        return _choose_champion(client, name, str(versions[0].version), tags)


def is_current(client: MlflowClient, name: str, folder: Path, held_out: Mapping[str, Any]) -> bool:
    """Whether this very model was the last one put forward under the name."""
    try:
        last = client.get_registered_model(name).tags.get("last_md5")
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
    return bool(last == json_md5([folder_md5(folder), held_out]))


def _create_name(client: MlflowClient, name: str) -> None:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _choose_champion(client: MlflowClient, name: str, version: str, new: Mapping[str, Any]) -> str:
    verdict = f"{name} version {version} is the champion."
    promote = True
    if reigning := client.get_registered_model(name).aliases.get(CHAMPION):
        old = client.get_model_version(name, reigning).tags
        if old.get("held_out") == new["held_out"] and float(new["score"]) > float(old["score"]):
            promote = False
            verdict = (
                f"{name} version {version} is not the champion: its held-out score, "
                f"{new['score']:.4g}, is worse than version {reigning}'s "
                f"{float(old['score']):.4g} on the same data and folds."
            )
    if promote:
        client.set_registered_model_alias(name, CHAMPION, version)
    client.set_registered_model_tag(name, "last_md5", new["md5"])
    return verdict


def _log_model(run: Run, name: str, folder: Path) -> str:
    from mlflow.entities import LoggedModelOutput

    model = load_model(folder)
    # An input signature would drop undeclared columns, such as an extra oxide, without a word.
    signature = mlflow.models.infer_signature(
        None, predict_table(model, model.example), dict(model.options) or None
    )
    logged = run.client.create_logged_model(run.experiment, name.replace(".", "_"), run.id)
    with tempfile.TemporaryDirectory() as scratch:
        mlflow.pyfunc.save_model(
            f"{scratch}/saved",
            python_model=str(Path(__file__).with_name("pyfunc_model.py")),
            artifacts={"model": shutil.copytree(folder, f"{scratch}/model")},
            mlflow_model=mlflow.models.Model(run_id=run.id, model_id=logged.model_id),
            signature=signature,
            input_example=model.example.reset_index(drop=True),
            pip_requirements=[own_requirement()],
        )
        run.client.log_model_artifacts(logged.model_id, f"{scratch}/saved")
    run.client.finalize_logged_model(logged.model_id, "READY")
    run.client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, step=0)])
    return str(logged.model_id)


def open_model(name_or_uri: str) -> Model:
    """Open a stored model, to ask it many times.

    Parameters
    ----------
    name_or_uri : str
        A registered name, for its champion; or any MLflow model URI or folder.

    Returns
    -------
    Model
        For `predict` and the studies' own functions.
    """
    if (Path(name_or_uri) / "MLmodel").is_file():
        return _stored_model(Path(name_or_uri), name_or_uri)
    with open_store(create=False) as client, tempfile.TemporaryDirectory() as scratch:
        is_uri = ":" in name_or_uri
        try:
            folder = mlflow.artifacts.download_artifacts(
                name_or_uri if is_uri else f"models:/{name_or_uri}@{CHAMPION}",
                dst_path=scratch,
                tracking_uri=client.tracking_uri,
                registry_uri=client._registry_uri,
            )
        except MlflowException as error:
            # If it is the store that failed, this fails too, and says so.
            names = [model.name for model in client.search_registered_models()]
            listed = f" The registered models are: {', '.join(names) or 'none'}."
            hint = f" {error.message}" if is_uri else did_you_mean(name_or_uri, names) or listed
            raise InputError(redacted(f"There is no model {name_or_uri}.{hint}")) from None
        return _stored_model(Path(folder), name_or_uri)


def _stored_model(folder: Path, name: str) -> Model:
    if not (folder / "artifacts" / "model" / "model.json").is_file():
        raise InputError(redacted(f"{name} is not a model that Afterheat made."))
    return load_model(folder / "artifacts" / "model")

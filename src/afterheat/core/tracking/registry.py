"""Registered models: adding a version, choosing the champion, and opening one."""

import getpass
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from math import isfinite
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from afterheat.core.errors import InputError, did_you_mean
from afterheat.core.files import folder_md5, json_md5
from afterheat.core.messages import say
from afterheat.core.models import load_model
from afterheat.core.study.result import Model
from afterheat.core.tracking.internals import registration_tags
from afterheat.core.tracking.logged_models import log_model
from afterheat.core.tracking.runs import Run, markdown_text
from afterheat.core.tracking.store import open_store, redacted, registry_uri, store_lock

CHAMPION = "champion"
_STORED = Path("artifacts", "model")


def register(run: Run, name: str, folder: Path, held_out: Mapping[str, Any], origin: str) -> str:
    """Register the stored model in `folder`, unless it already is, and choose the champion.

    Returns the version's number.
    """
    client = run.client
    tags = {"md5": json_md5([folder_md5(folder), held_out]), "trained_on": origin, **held_out}
    with store_lock(client):
        with _ignoring("RESOURCE_ALREADY_EXISTS"):
            client.create_registered_model(name)
        if (version := _version_with(client, name, tags["md5"])) is None:
            model_id, about = log_model(run, name, folder)
            metric = markdown_text(tags.get("metric", "score"))
            scored = f"Trained on {origin} data. Held-out {metric}: {tags['score']:.4g}."
            created = client.create_model_version(
                name,
                f"models:/{model_id}",
                run.id,
                tags,
                description=f"{scored}\n\n{about}",
                model_id=model_id,
            )
            version = str(created.version)
            client.set_logged_model_tags(model_id, registration_tags(name, version))
        if reason := _why_not_champion(client, name, tags):
            say(f"{name} version {version} is not the champion: {reason}.")
        else:
            _crown(client, name, version)
        client.set_registered_model_tag(name, "last_md5", tags["md5"])
    return version


def is_current(client: MlflowClient, name: str, folder: Path, held_out: Mapping[str, Any]) -> bool:
    """Whether this model was the last put forward under the name, and nothing was lost since."""
    md5 = json_md5([folder_md5(folder), held_out])
    with _ignoring("RESOURCE_DOES_NOT_EXIST"):
        last = client.get_registered_model(name).tags.get("last_md5")
        return bool(last == md5 and _version_with(client, name, md5) and _champion(client, name))
    return False


def promote(model: str, version: int | str, reason: str = "") -> None:
    """Make a version the champion, or roll back to one, and record who did so and why.

    Parameters
    ----------
    model : str
        A registered name.
    version : int
        One of its versions. It must open, and have a held-out score.
    reason : str
        Kept with the version, in a tag `promoted.<time>`.
    """
    if not str(version).isdecimal():
        raise InputError(f"A version is a number, not {version!r}.")
    open_model(f"models:/{model}/{version}")
    with open_store() as client, store_lock(client):
        if not isfinite(float(client.get_model_version(model, version).tags.get("score", 0))):
            raise InputError(f"{model} version {version} has no held-out score.")
        before = client.get_registered_model(model).aliases.get(CHAMPION, "none")
        note = (
            f"by {getpass.getuser()}, in place of version {before}: {reason or 'no reason given'}"
        )
        moment = f"{datetime.now(UTC):%Y-%m-%d_%H.%M.%S}"
        client.set_model_version_tag(model, str(version), f"promoted.{moment}", note[:5000])
        _crown(client, model, str(version))


def _crown(client: MlflowClient, name: str, version: str) -> None:
    """The model's page shows its champion's description, unless someone wrote their own."""
    model = client.get_registered_model(name)
    if not model.description or model.tags.get("description_md5") == json_md5(model.description):
        description = client.get_model_version(name, version).description or ""
        client.update_registered_model(name, description)
        client.set_registered_model_tag(name, "description_md5", json_md5(description))
    client.set_registered_model_alias(name, CHAMPION, version)
    say(f"{name} version {version} is the champion.")


def _why_not_champion(client: MlflowClient, name: str, new: Mapping[str, Any]) -> str | None:
    if not isfinite(new["score"]):
        return "its held-out score could not be measured"
    old = _champion(client, name)
    comparable = old and old.tags.get("held_out") == new["held_out"]
    if comparable and new["score"] > (score := float(old.tags["score"])):
        return (
            f"its held-out score, {new['score']:.4g}, is worse than version {old.version}'s "
            f"{score:.4g} on the same data and folds"
        )
    return None


def _champion(client: MlflowClient, name: str) -> Any:
    """The reigning version, if there is one and it still opens."""
    version = client.get_registered_model(name).aliases.get(CHAMPION)
    if version and _is_whole(client, name, version):
        return client.get_model_version(name, version)
    return None


def _version_with(client: MlflowClient, name: str, md5: str) -> str | None:
    versions = client.search_model_versions(f"name = '{name}' and tags.md5 = '{md5}'")
    return next((str(v.version) for v in versions if _is_whole(client, name, v.version)), None)


def _is_whole(client: MlflowClient, name: str, version: str) -> bool:
    with suppress(InputError), _downloaded(client, f"models:/{name}/{version}") as folder:
        return bool(_stored_model(folder, name))
    return False


@contextmanager
def _ignoring(error_code: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != error_code:
            raise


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
    with _opened(name_or_uri) as (_, folder):
        return _stored_model(folder, name_or_uri)


def open_described(name_or_uri: str) -> tuple[Model, dict[str, str]]:
    """The model, and what identifies it for a reviewer: its name, version, run and hash."""
    with _opened(name_or_uri) as (client, folder):
        model, logged = _stored_model(folder, name_or_uri), mlflow.models.Model.load(folder)
        about, run = {"Model": redacted(name_or_uri)}, str(logged.run_id)
        if client and run.isalnum():
            for each in client.search_model_versions(f"run_id = '{run}'"):
                if each.source == f"models:/{logged.model_id}":
                    about = {"Model": each.name, "Version": str(each.version)}
        return model, about | {"Run": run, "MD5": folder_md5(folder / _STORED)}


@contextmanager
def _opened(name_or_uri: str) -> Iterator[tuple[MlflowClient | None, Path]]:
    """A model's folder, and the store that it came from, if any."""
    if (Path(name_or_uri) / "MLmodel").is_file():
        yield None, Path(name_or_uri)
        return
    with open_store(create=False) as client, _downloaded(client, name_or_uri) as folder:
        yield client, folder


@contextmanager
def _downloaded(client: MlflowClient, name_or_uri: str) -> Iterator[Path]:
    is_uri = ":" in name_or_uri
    with tempfile.TemporaryDirectory() as scratch:
        try:
            folder = mlflow.artifacts.download_artifacts(
                name_or_uri if is_uri else f"models:/{name_or_uri}@{CHAMPION}",
                dst_path=scratch,
                tracking_uri=client.tracking_uri,
                registry_uri=registry_uri(),
            )
        except (MlflowException, FileNotFoundError) as error:
            # If it is the store that failed, this fails too, and says so.
            names = [model.name for model in client.search_registered_models()]
            if name_or_uri in names:
                raise InputError(
                    f"{name_or_uri} has no champion, or its files are gone. Run its study again, "
                    "or choose a version with `afterheat promote`."
                ) from None
            listed = f" The registered models are: {', '.join(names) or 'none'}."
            hint = f" {error}" if is_uri else did_you_mean(name_or_uri, names) or listed
            raise InputError(redacted(f"There is no model {name_or_uri}.{hint}")) from None
        yield Path(folder)


def _stored_model(folder: Path, name: str) -> Model:
    if not ((folder / _STORED / "model.json").is_file() and (folder / "MLmodel").is_file()):
        cause = "is not a model that Afterheat made, or its files are gone: run its study again"
        raise InputError(redacted(f"{name} {cause}."))
    return load_model(folder / _STORED)

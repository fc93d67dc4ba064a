"""MLflow's plug-in hook for `workspace:` locations. MLflow imports this while it is half loaded."""

from typing import Any


def workspace_repository(artifact_uri: str, tracking_uri: str | None = None, **options: Any) -> Any:
    from afterheat.core.tracking.internals import repository

    return repository(artifact_uri, tracking_uri, **options)

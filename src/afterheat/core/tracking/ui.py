"""The MLflow UI on loopback."""

import os
import sys

from afterheat.core.messages import say
from afterheat.core.tracking.secrets import redacted
from afterheat.core.tracking.store import open_store


def ui(port: int = 5000) -> None:
    """Serve this workspace's store and the MLflow UI on loopback. The server replaces this process.

    Parameters
    ----------
    port : int
        On 127.0.0.1.
    """
    with open_store() as client:
        store, experiments = client.tracking_uri, client.search_experiments(order_by=["name"])
    remote = store.startswith("http")
    address = redacted(store).rstrip("/") if remote else f"http://127.0.0.1:{port}"
    for experiment in experiments:
        say(f"{experiment.name}: {address}/#/experiments/{experiment.experiment_id}/runs")
    if remote:
        return
    # The URI goes by the environment, since any user can read a command line.
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "UVICORN_ACCESS_LOG": "false",
    }
    server = ["server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *server], os.environ | settings)

"""`python -m tests.platform.crashing` is `afterheat`, killed at a chosen point.

`CRASH_IN` names a function as `module:name`, and `CRASH_AFTER` how many calls it survives.
"""

import os
import signal
from importlib import import_module
from itertools import count

from afterheat.cli.main import main

module, name = os.environ["CRASH_IN"].split(":")
real, calls = getattr(import_module(module), name), count()


def crashing(*arguments, **options):
    if next(calls) == int(os.environ.get("CRASH_AFTER", 0)):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments, **options)


setattr(import_module(module), name, crashing)
main()

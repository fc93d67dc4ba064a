from .settings import Settings as Settings
from .study import Verification as Verification
from .study import verify as verify
from .verification import Verdict as Verdict

from .design import suggest as suggest
from .model import Surrogate as Surrogate
from .propagation import uq as uq
from .settings import Distribution as Distribution
from .settings import Settings as Settings
from .settings import UncertaintySettings as UncertaintySettings

from .monitor import leak_rate as leak_rate
from .settings import Settings as Settings

from .monitor import leak_rate as leak_rate
from .pressure_test import leak_test as leak_test
from .settings import Settings as Settings

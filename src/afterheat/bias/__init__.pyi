from .casks import cask_totals as cask_totals
from .planning import measure_next as measure_next
from .settings import Settings as Settings

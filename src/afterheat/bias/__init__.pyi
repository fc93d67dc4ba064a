from .casks import cask_totals as cask_totals
from .loading import plan_loading as plan_loading
from .planning import measure_next as measure_next
from .settings import Settings as Settings

"""The model's stated range. Nothing outside it is calculated."""

from afterheat.core.errors import InputError

EVALUATIONS = ("ENDF/B", "JEFF")
# One hour, less the rounding of one that is typed in years.
SHORTEST_COOLING_FOR_HEAT_YEARS = 0.000114

RANGES = {
    "enrichment_wt_pct": (0.7, 6.0),
    "burnup_MWd_kgU": (0.001, 80.0),
    "cooling_years": (0.0, 100_000.0),
    "specific_power_W_gU": (0.01, 100.0),
    "fuel_temperature_K": (293.6, 1500.0),
    "boron_ppm": (0.0, 2500.0),
    "void_fraction": (0.0, 0.9),
    "outage_days": (0.0, 20_000.0),
    "pellet_diameter_mm": (6.0, 14.0),
    "rod_diameter_mm": (7.0, 16.0),
    "pitch_mm": (10.0, 21.0),
    "fuel_density_g_cm3": (9.0, 11.0),
    "cobalt_g_tU": (0.0, 2000.0),
}
# These describe a whole assembly, or MOX.
MORE_RANGES = {
    "plutonium_wt_pct": (0.0, 15.0),
    "burnup_spread": (0.0, 0.4),
}
LOWEST_MOX_ENRICHMENT_WT_PCT = 0.1
# Real fuel reaches 10 to 15. This lets 70 MWd/kgU pass at 1.5%, a corner of the surrogate's range.
MOST_BURNUP_PER_FISSILE_WT_PCT = 47.0


def check_range(**values: float) -> None:
    for name, value in values.items():
        low, high = RANGES.get(name) or MORE_RANGES[name]
        # The allowance is for sums of cycles that end on a limit.
        if not low <= value <= high * (1 + 1e-12):
            raise InputError(
                f"{name} is {value:g}; the depletion model covers {low:g} to {high:g}."
            )

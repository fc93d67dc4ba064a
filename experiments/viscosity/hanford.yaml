# Hanford's limits and additives, for `afterheat glass loading`: PNNL-38953 Rev. 0 (2026).
# The margins are the medians of those that the report gives for its four wastes, and a limit for
# which it gives none has its nearest kin's. Delete a margin to have it calculated instead.
# PNNL's ranges of validity, three sums of oxides among them, apply whenever its models are used.
viscosity:
  loading:
    retention: hanford
    additives: # by their formulas: real minerals bring impurities
      kyanite: {Al2O3: 1, SiO2: 1}
      boric_acid: {B2O3: 1}
      wollastonite: {CaO: 1, SiO2: 1}
      Na2CO3: {Na2O: 1}
      Li2CO3: {Li2O: 1}
      Cr2O3: {Cr2O3: 1}
      silica: {SiO2: 1}
      zincite: {ZnO: 1}
      zircon: {ZrO2: 1, SiO2: 1}
      V2O5: {V2O5: 1}
    limits:
      viscosity_1150C_Pa_s:
        {property: pnnl_viscosity, temperature_C: 1150, low: 2, high: 8, model_margin: 0.011, composition_margin: 0.07705}
      viscosity_1100C_Pa_s:
        {property: pnnl_viscosity, temperature_C: 1100, high: 15, model_margin: 0.011, composition_margin: 0.07705}
      conductivity_1100C_S_m:
        {property: conductivity, temperature_C: 1100, low: 10, model_margin: 0.0115, composition_margin: 0.036}
      conductivity_1200C_S_m:
        {property: conductivity, temperature_C: 1200, high: 70, model_margin: 0.0115, composition_margin: 0.036}
      pct_g_L: {property: pct, high: 12.88, model_margin: 0.4905, composition_margin: 0.2228}
      tclp_Cd_mg_L: {property: tclp, element: Cd, high: 0.48, model_margin: 0.5592, composition_margin: 0.15375}
      tclp_Cr_mg_L: {property: tclp, element: Cr, high: 4.95, model_margin: 0.5592, composition_margin: 0.15375}
      tclp_V_mg_L: {property: tclp, element: V, high: 16.9, model_margin: 0.5592, composition_margin: 0.15375}
      nepheline: {property: nepheline, low: 0.031, model_margin: 0, composition_margin: 0.00625}
      k3_corrosion_inch: {property: k3_corrosion, high: 0.025, model_margin: 0.3329, composition_margin: 0.25875}
      liquidus_phosphate_C: {property: liquidus_phosphate, high: 1050, model_margin: 39.6, composition_margin: 11.0}
      liquidus_zirconia_C: {property: liquidus_zirconia, high: 1050, model_margin: 64.6, composition_margin: 32.05}
      spinel_vol_pct: {property: spinel, high: 1, model_margin: 0.45155, composition_margin: 0.1958}
      sulfate_excess_wt_pct: {property: sulfate, high: 0, model_margin: 0.11445, composition_margin: 0.05515}
      fluorine_in_feed_wt_pct: {property: oxides, oxides: {F: 1}, before_retention: true, high: 2.5, composition_margin: 0}
      thoria_and_zirconia_wt_pct: {property: oxides, oxides: {ThO2: 1, ZrO2: 1}, high: 13, composition_margin: 0}
      alkali_ratio:
        property: oxides
        oxides: {Na2O: 1, Li2O: 2.07}
        over: {Na2O: 1, Li2O: 2.07, B2O3: 1, SiO2: 1}
        low: 0.2
        composition_margin: 0

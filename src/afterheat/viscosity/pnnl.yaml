# Hanford's glass property models: PNNL-38953 Rev. 0 (2026), tables 2.4 to 3.7, through a third
# party's transcription (see docs/provenance.md). pnnl.py says what each model gives.
# Terms multiply fractions of oxides; `a*b` is a product, and `Others` is all that a model does not
# name. `without` is removed first, and the rest renormalised. `ranges` are the mass fractions within
# which the models hold, and `retention` is the share of each oxide that stays in the melt.
models:
  viscosity:
    by_moles: false
    rmse: 0.132
    vft_A: -2.7227
    vft_T0_K: 533.45
    terms: {Al2O3: 7309.6, B2O3: -715.53, CaO: -494.92, Cl: 7698.4, Cr2O3: 4622.0, F: -2759.4, Fe2O3: 2241.9,
      K2O: 701.62, Li2O: -11569.0, Ln2O3: 2371.5, MgO: 1122.4, MnO: -205.04, Na2O: -1692.5, NiO: 2033.8,
      P2O5: 4894.2, SiO2: 6042.4, SnO2: 4658.3, SO3: 4849.0, SrO: 430.85, TiO2: 1093.6, UO3: 3611.6,
      V2O5: 1295.5, ZnO: 1197.9, ZrO2: 5310.9, Others: 1699.9}
  conductivity:
    by_moles: false
    rmse: 0.1
    vft_A: 2.9337
    vft_T0_K: 491.73
    terms: {Al2O3: -2256.4, B2O3: -1690.5, CaO: -2307.1, Cr2O3: -1121.8, Fe2O3: -1607.5, K2O: -1088.9,
      Li2O: 4904.9, MgO: -1313.1, MnO: -1754.4, Na2O: 2031.9, P2O5: -1467.2, SiO2: -2227.3, SnO2: -3018.6,
      SO3: -2022.0, SrO: -2056.1, TiO2: -1410.4, V2O5: -1120.6, ZnO: -1078.8, ZrO2: -2120.7, Others: -1334.2}
  sulfate:
    by_moles: false
    rmse: 0.1881
    without: SO3
    terms: {Al2O3: 4.40824, B2O3: 2.60639, CaO: 8.17167, Cl: -5.8847, Cr2O3: -3.56445, F: -5.12522,
      Fe2O3: -1.84251, K2O: 1.43171, Li2O: 12.48281, MgO: -0.34444, MnO: -20.76545, Na2O: 6.5784,
      P2O5: 1.66598, SiO2: 0.44667, SnO2: -4.62115, V2O5: 5.50834, ZnO: 1.97556, ZrO2: -5.2638, Others: -1.48448,
      CaO*MgO: -102.1645, Al2O3*Na2O: -24.6789, Al2O3*SiO2: -15.32906, CaO*ZnO: -95.43156}
  k3_corrosion:
    by_moles: true
    rmse: 0.4705
    without: Cl
    terms: {Al2O3: -24.61027, B2O3: 0.16605, CaO: 11.07139, Cr2O3: -137.896, Fe2O3: -68.68653, K2O: 13.41772,
      Li2O: 15.11487, Na2O: 16.11636, P2O5: -107.3132, SiO2: -10.93691, V2O5: -38.01927, ZnO: -21.20798,
      ZrO2: -15.43288, Others: -2.66029, B2O3*CaO: -66.68789, Cr2O3*Li2O: -2498.12, Al2O3*P2O5: 917.07597,
      Fe2O3*SiO2: 145.07897}
  liquidus_phosphate:
    by_moles: false
    rmse: 54.939
    terms: {Al2O3: 1605.654, B2O3: 791.3178, CaO: 4912.843, Cr2O3: 4858.988, Li2O: -6899.74, Na2O: -855.214,
      P2O5: 3053.068, SiO2: 1366.154, ZrO2: 1709.101, Others: 722.1695, CaO*CaO: -16153.9, Li2O*Li2O: 69727.25,
      CaO*Na2O: 23311.02, CaO*SiO2: -8226.47}
  liquidus_zirconia:
    by_moles: false
    rmse: 58.7227
    terms: {Al2O3: 3397.7986, B2O3: 529.04867, Cr2O3: 4197.4839, F: -4115.637, Fe2O3: 2785.8568, K2O: 11999.349,
      Li2O: -1624.633, MgO: 3300.3993, MnO: -828.6816, Na2O: -5334.063, SiO2: 1050.8203, ThO2: 8022.9858,
      UO3: -742.5985, ZrO2: 5205.7163, Others: 1779.0088, B2O3*K2O: -105157.6, Na2O*Na2O: 21008.977}
  spinel:
    by_moles: false
    rmse: 0.374
    terms: {Al2O3: 10.360389, B2O3: -11.04108, CaO: -6.715472, Cr2O3: 23.123787, Fe2O3: 3.7262283,
      K2O: -10.18084, Li2O: -10.2127, MgO: 10.621785, MnO: 167.76131, Na2O: 5.4137964, NiO: -42.07507,
      P2O5: -9.249847, SiO2: 7.8530857, SrO: -11.38285, ZnO: 11.757514, Others: -2.608834, Fe2O3*NiO: 1015.577,
      MnO*SiO2: -386.1018, Na2O*SiO2: -56.45335}
  pct:
    by_moles: true
    rmse: 0.4189
    terms: {Al2O3: -72.36446, B2O3: -8.30549, CaO: -2.36054, Fe2O3: -1.57046, K2O: 13.04308, Li2O: 9.21011,
      MgO: 9.32147, Na2O: 15.09132, NiO: 5.72076, P2O5: -1.70046, SiO2: -2.26744, ZrO2: -10.20244,
      BaO: -166.7686, CdO: 146.68384, Cl: 1.13345, F: 4.04883, MnO: 8.98148, SO3: 6.01876, TiO2: -1.64115,
      V2O5: 17.68233, ZnO: -0.01101, Ln2O3: 10.43572, Others: -2.92894, Al2O3*Al2O3: 746.8024, Al2O3*B2O3: -70.0252,
      B2O3*B2O3: 107.3785, Al2O3*Al2O3*Al2O3: -2874.89, Al2O3*Al2O3*Al2O3*Al2O3: 3886.5322}
  tclp:
    by_moles: true
    rmse: 0.5781
    terms: {Al2O3: -10.029, B2O3: 11.458, CaO: 14.816, Fe2O3: -6.686, K2O: 32.905, Li2O: 21.571, Ln2O3: -73.714,
      MgO: 4.688, Na2O: 14.294, P2O5: -10.434, SiO2: 0.245, ZnO: 6.359, ZrO2: -9.323, Others: 9.878,
      Li2O*SiO2: -25.821, MgO*Na2O: 89.963}
nepheline_boundary: [-0.7535, 5.8217, -6.3615]
ranges:
  Al2O3: [0.04, 0.2721]
  B2O3: [0.0405, 0.224]
  Bi2O3: [0, 0.0155]
  CaO: [0, 0.0994]
  CdO: [0, 0.0134]
  Cl: [0, 0.0117]
  Cr2O3: [0, 0.0127]
  F: [0, 0.0452]
  Fe2O3: [0, 0.1254]
  K2O: [0, 0.0584]
  Li2O: [0, 0.0512]
  Ln2O3: [0, 0.0289]
  MgO: [0, 0.03]
  MnO: [0, 0.0522]
  Na2O: [0.04, 0.25]
  NiO: [0, 0.0218]
  P2O5: [0, 0.0399]
  SiO2: [0.2412, 0.5024]
  SO3: [0, 0.021]
  SnO2: [0, 0.0503]
  SrO: [0, 0.0864]
  ThO2: [0, 0.0441]
  TiO2: [0, 0.05]
  UO3: [0, 0.065]
  V2O5: [0, 0.0514]
  ZnO: [0, 0.0405]
  ZrO2: [0, 0.0932]
  Others: [0, 0.0205]
ranges_of_sums:
  Na2O+0.66 K2O+2.07 Li2O: [0.1226, 0.2821]
  SiO2+1.697 Al2O3: [0.4497, 0.7207]
  SiO2+2 B2O3: [0.459, 0.9124]
retention: {Ag2O: 0.97803, Al2O3: 0.99888, Am2O3: 0.97803, As2O5: 0.77121, B2O3: 0.98968, Bi2O3: 0.97803,
  CaO: 0.99892, Cl: 0.54407, Cr2O3: 0.95261, Cs2O: 0.87902, F: 0.72984, Fe2O3: 0.99848, HgO: 0.0,
  I: 0.50961, K2O: 0.96423, Li2O: 0.99601, MgO: 0.99984, MoO3: 0.97803, Na2O: 0.99136, NiO: 0.99187,
  P2O5: 0.99169, PbO: 0.98796, RaO: 0.77121, Rb2O: 0.97803, RuO2: 0.97803, SO3: 0.84032, Sb2O3: 0.77121,
  SeO2: 0.77121, SiO2: 0.99926, Tc2O7: 0.43049, TeO2: 0.77121, TiO2: 0.99752, Tl2O: 0.77121, V2O5: 0.97803,
  ZnO: 0.99773, ZrO2: 0.99982, Others: 0.99721}

# Every default, once. Change one here and `dvc repro`, or for a single run use
# `--set KEY=VALUE` or `--experiment FILE`.

seed: 0

parallel:
  workers: null # local processes; null takes every core
  scheduler: null # a Dask scheduler's address, such as tcp://127.0.0.1:8786

bias:
  code: auto  # the code to validate: table (its calculated_W), afterheat, or auto (the table's if it has one)
  facilities: []  # use only these facilities' measurements; empty means all
  samples: null  # a file of your own perturbed results, in place of the depletion model's
  correlation: null  # or a file of your own correlation matrix
  draws: 200  # of nuclear data, and as many again of design, through the depletion model
  assumed:
    burnup_sd_pct: 1.67  # the least error of each assembly's own burnup that a bound includes
    burnup_sensitivity: 1.25  # % of heat per % of burnup, with your own samples or matrix
    own_correlation: 0.2  # between the own errors of assemblies in one cask
    measurement_sd_at_100_W: 2.7  # where none is stated; it grows as the square root of the heat
    calculated_sd_pct: 2.0  # with a correlation matrix, where the table states none
    measurement_correlation: 0.0  # within a facility, for MOCABA and the headline combined z
  forest:
    trees: 500
    resamples: 30  # of one measurement per assembly
    min_split: 6  # a node with fewer benchmarks is a leaf
    min_leaf: 1
  outliers:
    z: 3.0
    trees: 40  # per target and resample
    drop: false  # true leaves them out of the registered models
  hierarchical:
    chains: 8
    draws: 250  # per chain
    folds: 150  # of assemblies; with no more assemblies than this, one is left out at a time
  min_correlation: 0.9  # another quantity's case is in the domain if a benchmark is this similar
  data:  # the simulated campaign
    assemblies: 98
    measurements: 167
    applications: 200  # unmeasured assemblies whose true heat scores the model
    draws: 200  # from which the hidden errors are picked
    shared_design: 0.4  # size of each reactor type's shared design error, against an assembly's own
    calorimeter_sd_pct: 0.5  # of each facility's hidden calibration error
    misreadings: 2  # measurements of one assembly that read low
    misreading_pct: 10.0

surrogate:
  # Your own table (--data): the names of its numeric columns.
  inputs: []
  outputs: []
  run_column: null # names the run that several rows come from; null takes `source`, as convert writes it
  failure_marks: null # output values that mark a failed run, such as [-999]; null looks for them
  test_share: 0.2 # of its rows, held out for scoring
  simulator_seconds: 58.0 # one run of your code, for the speed-up; the paper's CASMO5 time

  # The built-in depletion model.
  data:
    rows: 2000 # of the paper's five-input experiment
    design_rows: 600 # of deplete for each design, that the registered model learns from
    relative_sd: 0.05 # of every input, around the two assemblies that are analysed
    draws: 100 # Monte Carlo runs around each
    sobol_samples: 32 # each costs seven runs around each
  test_rows: 200
  training_rows: 500 # where the methods are compared
  learning_curve: [250, 500, 750, 1800]
  own_design_rows: 100 # rows that the emulator may choose for itself
  bootstrap_resamples: 1000

  net: # the paper's ReLU net; experiments/surrogate/paper.yaml has its full search
    trials: 4
    search_each_size: false # or reuse one search along the learning curve
    layers: [1, 1]
    neurons: [300, 1000]
    learning_rate: [0.0005, 0.005]
    batch_sizes: [64, 128]
    epochs: 1000
    patience: 100
    most_steps: 4000 # of Adam, in one fit

  emulator:
    folds: 5
    tuning_rows: 400 # that a Gaussian process's hyperparameters are fitted to
    kriging_rows: 2500 # that it interpolates; nets and trees see every row
    few_outputs: 8 # up to so many get a model each; more share a Gaussian process
    centres: 350 # that a shared process is thinned to, for speed, if that costs no accuracy
    good_enough: 0.01 # RMSE over standard deviation, above which a shared output tries its own
    own_model_rows: 40000 # the most rows times outputs that such own models may take

  uq: # afterheat uq
    draws: 1000
    sobol_samples: 4096
    default_relative_sd: 0.05 # of every input, if no distribution is given
    distributions: {} # such as burnup_MWd_kgU: {kind: normal, relative_sd: 0.0167}
    correlations: [] # such as [burnup_MWd_kgU, fuel_temperature_K, 0.8]

bram:
  # The declaration. The history named `declared` is tested; any others are alternatives.
  # These two are table 1 of Jung et al.; their sampling date is assumed.
  sampled_on: "2025-01-01"
  fuel_mass_t: 50               # uranium in one full core
  histories:
    declared:
      - {start: "1986-01-01", end: "1994-04-01", burnup_MWd_kgU: [0.6, 0.7]}
      - {start: "2003-01-01", end: "2005-04-30", burnup_MWd_kgU: [0.23, 0.33]}
      - {start: "2005-06-01", end: "2007-07-31", burnup_MWd_kgU: [0.22, 0.31]}
      - {start: "2013-08-01", end: "2015-10-31", burnup_MWd_kgU: [0.22, 0.31]}
      - {start: "2016-01-01", end: "2018-03-31", burnup_MWd_kgU: [0.23, 0.32]}
    pre_1994_discharge:
      - {start: "1986-01-01", end: "1989-04-01", burnup_MWd_kgU: 0.185}
      - {start: "1989-07-01", end: "1994-04-01", burnup_MWd_kgU: [0.5, 0.7]}
      - {start: "2003-01-01", end: "2005-04-30", burnup_MWd_kgU: [0.23, 0.33]}
      - {start: "2005-06-01", end: "2007-07-31", burnup_MWd_kgU: [0.22, 0.31]}
      - {start: "2013-08-01", end: "2015-10-31", burnup_MWd_kgU: [0.22, 0.31]}
      - {start: "2016-01-01", end: "2018-03-31", burnup_MWd_kgU: [0.23, 0.32]}
  burnup_spread: [0, 0.8]       # relative sd of burnup over a batch's fuel, where it declares none
  reactor: null                 # graphite; or {reactor_type: PWR, lattice: 15x15, enrichment_wt_pct: 4.0}
  depletion_table: null         # your own code's table of that reactor, in place of the built-in cell
  material: null                # which of that table's materials, if it has several
  wide_cooling_margin_years: 5  # wide priors move each discharge this far beyond its window
  weights: evidence             # of histories in the plutonium total: evidence, or loo (the paper)
  reproduce_paper: true         # its ratio selection and figures 2 to 6, when there is no --data
  data:                         # the built-in cells
    specific_power_W_gU: 0.45   # graphite: 22.5 MW in 50 t
    burnup_MWd_kgU: [0.005, 3]  # graphite
    burnups: 32
    cooling_times: 26           # per burnup, from 0 to 100 years
    draws: 200                  # of nuclear data and of the assumed deviations below
    power_sd: 0.3               # relative, as are those of pitch and burnup
    temperature_sd_K: 50        # of the graphite
    pitch_sd: 0.02
    burnup_sd: 0.02             # energy per fission
    light_water:
      burnup_MWd_kgU: [1, 80]
      fuel_temperature_sd_K: 100
      boron_sd_ppm: 200         # in a PWR
      void_sd: 0.2              # in a BWR
      enrichment_sd: 0.05       # relative: a batch's rods and zones differ from the one that is named
  errors:                       # assumed; each _sd is a relative standard deviation
    likelihood: correlated      # or paper: independent errors of paper_sd, and nothing else
    paper_sd: 0.05
    measurement_sd: 0.02        # of a ratio that has no relative_sd
    model_sd: 0.05              # of a nuclide with no record against assays, beyond what the draws show
    plutonium_sd: 0.03          # of the plutonium per unit burnup, beyond what the draws show
    light_water_tail_dof: 4     # the test allows for Student's tails there, as assays show; or null
    contamination_probability: 0.2     # that the sample holds an element from natural sources
    contamination_g_tU: [0.001, 100000]  # and then how much, log-uniform: up to swamping any burnup
  sampler:
    library: nutpie             # or pymc: the same posterior, by PyMC's own NUTS
    chains: 4
    tune: 300
    draws: 1000
    attempts: 3                 # each with twice the draws and smaller steps
    max_r_hat: 1.01
    min_ess: 400
    max_divergent_share: 0.01
  consistency:
    false_alarm_rate: 0.05
    power: 0.95                 # at which a misdeclaration counts as detectable
    honest_simulations: 4000    # at each of the least favourable histories
    false_simulations: 200      # for each size of misdeclaration
    prior_points: 256           # histories that stand for all those that a declaration allows; more if it is wide

viscosity:
  base: sciglass # what --data is added to; none trains on your glasses alone
  sciglass_share: 1.0 # of its publications; less makes a quick trial
  folds: 5 # by publication, or by glass where your file has under 10 sources
  ensemble:
    bags: 5 # each leaves out its share of the publications, which then calibrate the intervals
    networks_per_bag: 3
    layers: 3
    steps: 1800
    error_steps: 400 # of the small networks that learn how far off a curve is likely to be
    batch_size: 256 # glasses
    user_share: 0.05 # of each batch, at least, is your glasses
    pnnl_share: 0.05 # glasses simulated with PNNL's model, for each of SciGlass's
  adaptation: # to the glasses of --data
    model: viscosity # a registered name or a URI; null, or none registered, fits SciGlass anew
    most_glasses: 200 # with more, the networks are trained on them instead
  search:
    trials: 5
    widths: [32, 48, 64]
    learning_rate: [0.005, 0.02]
    weight_decay: [0.02, 0.3]
    penalty: [0.01, 1.0] # on squared weights, per glass: it matters for small data
  paper: # Ferguson et al. (2011)
    components: 24
    hidden_units: 7
    regularisation: 0.01 # assumed, as are the next two: the paper gives no values
    iterations: 100
    patience: 6
    repeats: 5 # of each 20/40/40 split
  prediction: # the model's defaults; `afterheat predict --set` changes them
    window_low_Pa_s: 2.0 # the pouring window, assumed: give your melter's
    window_high_Pa_s: 8.0
    anchor_sd_log10: 0.02 # repeatability of a measured anchor point, assumed
  loading: # `afterheat glass loading`; experiments/viscosity/hanford.yaml is a full example
    confidence: 0.9 # with which each end of each limit must hold
    composition_relative_sd: 0.03 # of each oxide in the feed, assumed
    retention: all # of the feed stays in the glass; hanford has that melter's losses
    temperature_C: 1150.0 # at which the answer gives this model's viscosity
    additives: {} # each with its oxides in moles, as zircon: {ZrO2: 1, SiO2: 1}
    limits:
      pouring_Pa_s: {property: viscosity, temperature_C: 1150.0, low: 2.0, high: 8.0}

leakage:
  # Your plant. `leak-rate` and `--data` require the first two.
  free_volume_m3: null
  limit_Nm3_h: null # at 60 hPa
  no_inflow: false # true if no air is fed in, so that the log has no flow column
  volume_weights: [] # each thermometer's share of the volume, by sensor number; [] weighs all alike
  humidity_weights: [] # the same for the dew-point, then the humidity sensors
  humidity_thermometers: [] # the number of the thermometer beside each humidity sensor
  normal_temperature_C: 0.0 # the reference state of a Nm3
  normal_pressure_hPa: 1013.25
  estimator: # all assumed, and wide: the log overrules them
    leak_sd_Nm3_h: 25.0 # prior scale of a leak
    parasitic_sd_Nm3_h: 5.0 # prior scale of parasitic flow, until a cycle has shown it
    openings_per_day: 0.004 # prior chance that the leak changes on a given day
    volume_relative_sd: 0.02 # of free_volume_m3
    vent_flow_Nm3_h: 100.0 # a faster unmetered change of the air held is sudden, like venting
    outage_hours: 48.0 # a longer gap in the log begins a new start-up
    below_probability: 0.995 # needed to call the leak below the limit
    above_probability: 0.975 # needed to call it above
    held_hPa: 10.0 # `below` needs this much positive pressure for 12 hours ...
    held_days: 3.0 # ... within so many days
  test: # `leak-test`, the integrated leak-rate test; all assumed
    limit_wt_pct_day: null # the allowed leak; required
    acceptance_share: 0.75 # `below` needs the upper limit under this share of it
    verification_share: 0.25 # an imposed leak must be found to within this share of it
    least_hours: 8.0 # a shorter test is not called below
    stabilisation_hours: null # left out at the start; null finds them from the temperature
    stable_K_h: 0.5 # the mean temperature moves more slowly than this in a stable containment
  paper:
    days: 34 # labelled start-up days to learn from
    test_days: 7
    epochs: 300 # the paper trains for 2000
    trials: 4 # Optuna trials for each of the CNN, the ANN and the SVR
    search_epochs: 60
  held_out_share: 0.3 # with --data: the latest start-ups, kept for scoring
  data: # the simulated plant; all assumed
    free_volume_m3: 50000.0
    limit_Nm3_h: 5.0
    zones: 6
    thermometers: 22
    hygrometers: 6
    hygrometer_kind: dew_point_C # or humidity_pct
    sample_minutes: 30
    weather: JFK # or EWR
    weather_days: [90, 363] # the part of 2013 that it is drawn from
    earlier_startups: 10
    earlier_days: 20
    unseen_startups: 200
    unseen_days: 10
    faulty_startups: 5 # for each kind of fault
    leak_Nm3_h: [0.0, 8.0] # drawn uniformly for each start-up
    leak_exponent: 1.0 # flow goes as the pressure difference to this power
    inward_share: 1.0 # the leak under negative pressure, as a share of the outward one
    instrument_air_Nm3_h: 9.0
    parasitic_Nm3_h: 1.5
    start_hPa: [-40.0, -25.0] # pressure difference at closure
    noise: 1.0 # scales every error of measurement and every unmeasured fluctuation

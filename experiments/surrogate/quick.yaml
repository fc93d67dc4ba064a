# The smallest settings that run the whole study. Its figures mean little.
surrogate:
  data: {rows: 70, design_rows: 72, draws: 10, sobol_samples: 4}
  test_rows: 20
  training_rows: 50
  learning_curve: []
  own_design_rows: 40
  bootstrap_resamples: 50
  net: {trials: 1, neurons: [50, 50], batch_sizes: [128], learning_rate: [0.005, 0.005], epochs: 60}
  emulator: {folds: 2, tuning_rows: 100, own_model_rows: 0}

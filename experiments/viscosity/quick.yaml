# The whole study in seconds, to try the workflow. Its model is not for use.
viscosity:
  sciglass_share: 0.15
  folds: 2
  ensemble: {bags: 2, networks_per_bag: 1, layers: 2, steps: 200, error_steps: 40, batch_size: 256}
  adaptation: {model: null}
  search: {trials: 2, widths: [16]}
  paper: {iterations: 10, repeats: 1}

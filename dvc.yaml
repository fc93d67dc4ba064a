# `params.yaml` holds the settings. `parallel` is left out of every stage: it changes no result.
stages:
  viscosity:
    cmd: python -m afterheat run viscosity
    params: [seed, viscosity]
    deps:
      - data/sciglass/cleaning.csv
      - data/sciglass/glasses.csv.gz
      - data/sciglass/points.csv.gz
      - src/afterheat/viscosity
      - src/afterheat/core
    outs: [results/viscosity]

  leakage_data:
    cmd: python -m afterheat make-data leakage
    params: [seed, leakage.data]
    deps:
      - data/weather
      - src/afterheat/leakage/air.py
      - src/afterheat/leakage/data.py
      - src/afterheat/leakage/faults.py
      - src/afterheat/leakage/settings.py
      - src/afterheat/leakage/simulator.py
      - src/afterheat/core
    outs: [data/leakage]

  leakage:
    cmd: python -m afterheat run leakage
    params: [seed, leakage]
    deps:
      - data/leakage
      - src/afterheat/leakage
      - src/afterheat/core
    outs: [results/leakage]

  bias_data:
    cmd: python -m afterheat make-data bias
    params: [seed, bias.data]
    deps:
      - src/afterheat/bias/data.py
      - src/afterheat/bias/physics.py
      - src/afterheat/bias/settings.py
      - src/afterheat/depletion
      - src/afterheat/core
    outs: [data/bias]

  bias:
    cmd: python -m afterheat run bias
    params: [seed, bias]
    deps:
      - data/bias
      - src/afterheat/bias
      - src/afterheat/depletion
      - src/afterheat/core
    outs: [results/bias]

  surrogate_data:
    cmd: python -m afterheat make-data surrogate
    params: [seed, surrogate.data]
    deps:
      - src/afterheat/surrogate/cooling.py
      - src/afterheat/surrogate/data.py
      - src/afterheat/surrogate/sampling.py
      - src/afterheat/surrogate/settings.py
      - src/afterheat/depletion
      - src/afterheat/core
    outs: [data/surrogate]

  surrogate:
    cmd: python -m afterheat run surrogate
    params: [seed, surrogate]
    deps:
      - data/surrogate
      - src/afterheat/surrogate
      - src/afterheat/depletion
      - src/afterheat/core
    outs: [results/surrogate]

  bram_data:
    cmd: python -m afterheat make-data bram
    params: [seed, bram.data, bram.reactor]
    deps:
      - src/afterheat/bram/data.py
      - src/afterheat/bram/ratios.py
      - src/afterheat/bram/settings.py
      - src/afterheat/bram/simulator.py
      - src/afterheat/depletion
      - src/afterheat/core
    outs: [data/bram]

  bram:
    cmd: python -m afterheat run bram
    params: [seed, bram]
    deps:
      - data/bram
      - src/afterheat/bram
      - src/afterheat/depletion
      - src/afterheat/core
    outs: [results/bram]

  # DVC cannot see the MLflow store, so this stage always runs, and logs what the store lacks.
  publish:
    cmd: python -m afterheat publish
    always_changed: true
    deps:
      - results/bias
      - results/surrogate
      - results/bram
      - results/viscosity
      - results/leakage

metrics:
  - results/bias/headline.json
  - results/surrogate/headline.json
  - results/bram/headline.json
  - results/viscosity/headline.json
  - results/leakage/headline.json

plots:
  - results/bias/plots/predictions.csv: {template: scatter, x: observed, y: predicted}
  - results/surrogate/plots/predictions.csv: {template: scatter, x: observed, y: predicted}
  - results/viscosity/plots/predictions.csv: {template: scatter, x: observed, y: predicted}
  - results/leakage/plots/predictions.csv: {template: scatter, x: observed, y: predicted}
  - results/surrogate/plots/curve.csv: {x: step, y: loss}
  - results/viscosity/plots/curve.csv: {x: step, y: loss}
  - results/leakage/plots/curve.csv: {x: step, y: loss}

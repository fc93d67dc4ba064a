site_name: Afterheat
theme: readthedocs
use_directory_urls: false
validation: {anchors: warn}
nav:
  - index.md
  - Spent fuel: [depletion.md, bias.md, casks.md, surrogate.md, bram.md, nuclear-data.md]
  - Glass: [viscosity.md, waste-loading.md]
  - Containment: [leakage.md, pressure-test.md]
  - Experiments: [experiments.md, tracking.md]
  - Files: [formats.md, conversion.md]
  - Validation and benchmarks:
      - benchmarks.md
      - benchmarks/depletion.md
      - benchmarks/nuclear-data.md
      - benchmarks/bias.md
      - benchmarks/surrogate.md
      - benchmarks/bram.md
      - benchmarks/viscosity.md
      - benchmarks/leakage.md
      - benchmarks/interfaces.md
  - Reference: [api.md, provenance.md, architecture.md]

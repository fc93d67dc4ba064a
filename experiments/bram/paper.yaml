# Jung et al.'s protocol: even cores, independent errors of 5%, PyMC's NUTS, and each history
# weighted by the average of one LOO-CV weight for each ratio.
# Its false-alarm rate holds only if 5% is the whole error, which it is not for a real sample.
# It takes some minutes.
bram:
  errors: {likelihood: paper}
  sampler: {library: pymc, tune: 1000, draws: 1000}
  weights: loo
  burnup_spread: 0

# The smallest run of the whole study, for tests and for trying things out. Its scores mean little.
leakage:
  paper: {days: 12, test_days: 3, epochs: 10, trials: 1, search_epochs: 2}
  data: {earlier_startups: 4, earlier_days: 10, unseen_startups: 6, faulty_startups: 1}

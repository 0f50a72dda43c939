format_version: 1
description: The LSTM on SST-2 and IMDB, with SIWCon and harden
recipes: [normal, siwcon, drawn/harden.yaml]
models: lstm
grids:
  - datasets: sst2
    evaluations:
      - {attacks: all, n: 200}
      # One cheap transform of every row, for the clean accuracy on them all.
      - {attacks: typos, n: 10000}
  - datasets: imdb
    evaluations:
      - {attacks: all, n: 50, query_budget: 2000}
      - {attacks: typos, n: 10000}

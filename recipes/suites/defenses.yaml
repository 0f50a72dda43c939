format_version: 1
description: Every recipe for single texts, with MiniLM on MR, and with the LSTM those that small-models lacks
datasets: mr
evaluations:
  - {attacks: all, n: 200}
  # One cheap transform of every row, for the clean accuracy on them all.
  - {attacks: typos, n: 10000}
grids:
  - recipes:
      [normal, harden, siwcon, siwcon-random, unaccumulated/at.yaml, unaccumulated/at+siwcon.yaml,
       freelb, flooding, label-smoothing, ranmask]
    models: sentence-transformers/all-MiniLM-L6-v2
    settings: {mixed_precision: true}
  - recipes: [freelb, flooding, label-smoothing, ranmask]
    models: lstm

format_version: 1
description: The LSTM and TextCNN on MR, with SIWCon, adversarial training and harden, over three seeds
recipes:
  [normal, siwcon, siwcon-random, unaccumulated/at.yaml, unaccumulated/at+siwcon.yaml, drawn/harden.yaml]
models: [lstm, cnn]
datasets: mr
seeds: [0, 1, 2]
evaluations:
  - {attacks: deepwordbug, n: 600}
  - {attacks: all, n: 200}
  # One cheap transform of every row, for the clean accuracy on them all.
  - {attacks: typos, n: 10000}

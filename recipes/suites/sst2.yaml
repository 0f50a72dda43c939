format_version: 1
description: DistilBERT on a subset of SST-2, with SIWCon, the guards with harden, and certified
recipes: [normal, siwcon, unicode+spelling+harden-threat, certified]
models: distilbert/distilbert-base-uncased
datasets: sst2
settings: {epochs: 1, train_rows: 10000}
evaluations:
  - {attacks: [deepwordbug, textfooler, bae, textbugger, pwws, charmer-fast], n: 100}
  - {attacks: [textflint, evasions], n: 200}
  # One cheap transform of every row, for the clean accuracy on them all.
  - {attacks: typos, n: 10000}

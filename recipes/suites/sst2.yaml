format_version: 1
description: DistilBERT on SST-2, with SIWCon, the guards with harden, and certified
recipes: [normal, siwcon, unicode+spelling+harden-threat, certified]
models: distilbert/distilbert-base-uncased
datasets: sst2
settings: {epochs: 1, mixed_precision: true}
evaluations:
  - {attacks: [deepwordbug, textfooler, bae, textbugger, pwws, charmer-fast], n: 200}
  - {attacks: [textflint, evasions], n: 10000}

format_version: 1
description: Every recipe for single texts on MR, with the LSTM over three seeds and with MiniLM
datasets: mr
recipes:
  - normal
  - harden
  - unicode+spelling+harden
  - certified
  - {name: certified-typos+synonyms, recipe: certified, settings: {threat: typos+synonyms}}
  - siwcon
  - siwcon-random
  - at
  - at+siwcon
  - freelb
  - flooding
  - label-smoothing
  - ranmask
grids:
  - models: lstm
    seeds: [0, 1, 2]
    evaluations:
      - {attacks: &six [deepwordbug, textfooler, bae, textbugger, pwws, charmer-fast], n: 200}
      - {attacks: textflint, n: 10000}
  - models: sentence-transformers/all-MiniLM-L6-v2
    evaluations: &fewer_rows
      - {attacks: [deepwordbug, pwws], n: 200}
      - {attacks: *six, n: 100}
      - {attacks: textflint, n: 10000}
  - recipes: unicode+spelling+harden-threat
    models: sentence-transformers/all-MiniLM-L6-v2
    evaluations: *fewer_rows

format_version: 1
description: Tables 1 and 3 of Zhan et al. (2023). For GPUs and the reference resources; not run
models: [lstm, cnn, bert-base-uncased]
datasets: [mr, sst2, imdb]
seeds: [0, 1, 2, 3, 4]
n: 600
grids:
  - recipes: [normal, siwcon]
    attacks: [deepwordbug, textfooler]
  # The paper trains against the attack that it then measures.
  - recipes: [at, at+siwcon]
    attacks: deepwordbug
  - recipes:
      - {name: at-textfooler, recipe: at}
      - {name: at-textfooler+siwcon, recipe: at+siwcon}
    settings: {attack: textfooler}
    attacks: textfooler
  - recipes: siwcon-random
    models: bert-base-uncased
    datasets: mr
    attacks: [deepwordbug, textfooler]

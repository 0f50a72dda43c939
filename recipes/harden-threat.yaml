format_version: 1
description: A stronger and dearer harden for transformers, to train behind the guard spelling
defenses:
  harden:
    search: threat
    share: 1
    smaller: [2, 4]
    synonyms: 100
    typos: 8
    first_weight: 0.7
    weight: 0.35
for_models:
  sentence-transformers/all-MiniLM-L6-v2:
    learning_rate: 2.0e-4

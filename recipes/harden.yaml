format_version: 1
description: Our own, for a robust and ordinary model. It trains on the most harmful typos and synonyms
defenses:
  harden: {}
# Tuned on MR validation: see docs/methods/defenses.md.
for_models:
  lstm: &word_models
    epochs: 3
    learning_rate: 3.0e-3
    schedule: linear
    word_model: {dropout: 0.15}
    defenses:
      harden:
        {search: threat, share: 1, synonyms: 100, typos: 8, first_weight: 0.7, weight: 0.25, blend: 0.1}
  cnn: *word_models
  # `search: threat` has shown no gain on MiniLM, so transformers draw their stand-ins.
  transformer:
    defenses:
      harden: {weight: 0.2, consistency: 0.5, typos: 4}

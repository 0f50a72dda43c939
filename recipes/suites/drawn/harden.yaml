format_version: 1
description: Our own, for a robust and ordinary model. It trains on the most harmful typos and synonyms
defenses:
  harden: {}
# The leaderboard's word models were trained with these settings, whose `search` is `drawn`.
for_models:
  lstm: &word_models
    learning_rate: 2.0e-3
    schedule: linear
    defenses:
      harden: {weight: 0.1, consistency: 0.2}
  cnn: *word_models
  transformer:
    defenses:
      harden: {weight: 0.2, consistency: 0.5, typos: 4}

format_version: 1
description: Adversarial training as at.yaml beside this file has it, with SIWCon
# The leaderboard's `at+siwcon` rows of audit 1 were trained with these settings.
defenses:
  at: {attack: deepwordbug, share: 0.1, num_clean_epochs: 1, attack_epoch_interval: 1}
  siwcon: {}

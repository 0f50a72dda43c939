format_version: 1
description: Adversarial training. After one clean epoch, each epoch adds DeepWordBug's successes on a random tenth of train
# The leaderboard's `at` rows of audit 1 were trained with these settings.
defenses:
  at: {attack: deepwordbug, share: 0.1, num_clean_epochs: 1, attack_epoch_interval: 1}

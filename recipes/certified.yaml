format_version: 1
description: Our own, for robustness that is proved. It adds sums of word scores to any classifier
guards:
  certified: {threat: typos, max_clean_drop: 3}

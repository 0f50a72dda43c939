"""From result records to ranked tables. Nothing here imports torch."""

"""TextAttack's view of our models and datasets."""

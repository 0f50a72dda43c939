"""Run folders and prediction. Nothing here imports TextAttack."""

"""`DefenseTrainer`."""

"""A certificate proves that no change inside a threat alters a prediction."""

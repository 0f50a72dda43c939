"""Running attacks over a sample, and writing down what happened."""

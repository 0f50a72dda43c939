"""This package runs checks on a sample of rows, and writes down what happened."""

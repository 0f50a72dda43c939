"""This package shares out a check's work among processes or over a Ray cluster."""

"""This package holds the result record: its schema, its upgrade, and its figures."""

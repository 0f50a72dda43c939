"""This package defines what users write down: recipes, suites, and an evaluation's options."""

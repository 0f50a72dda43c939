"""This package runs TextAttack's searches on many examples at once, and audits the survivors."""

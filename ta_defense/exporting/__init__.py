"""This package writes a run as a folder that needs neither ta-defense nor TextAttack."""

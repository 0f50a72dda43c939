"""This code runs in exported folders, which hold a copy of it and of all that it imports."""

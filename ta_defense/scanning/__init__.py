"""A scan finds what gets past one model and what guards would win back, and says so plainly."""

"""The leaderboard as one page, which shows one comparison at a time."""

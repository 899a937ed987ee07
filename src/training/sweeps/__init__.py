"""Many jobs at once: grids, adaptive search and the leaderboard."""

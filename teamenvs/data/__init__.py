"""Episodes: in memory, recorded from play, and in files."""

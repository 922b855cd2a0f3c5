"""Two agents carry items to a truck: Movers and Cleanup."""

"""The yard: any number of haulers, on a new map in each episode."""

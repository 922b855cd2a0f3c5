"""Plumbing for the whole suite: compiling, random numbers, checks, limits and files."""

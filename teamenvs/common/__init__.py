"""What all three packages share: compiling, random numbers, checks, limits and files. It is not part of the API."""

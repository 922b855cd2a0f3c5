"""One agent walks to one of several goals on slippery ground: the gridworld of Zeng, Zeng and Pan."""

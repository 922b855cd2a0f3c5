"""Learning a legibility function by inverse reinforcement learning, and judging the policies that follow."""

"""Flood: two responders have 30 steps to save seven people, four of them only by working together."""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("flood")

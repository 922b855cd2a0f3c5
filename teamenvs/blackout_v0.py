"""Blackout: three responders have 15 steps to save five people at three sites."""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("blackout")

"""Movers: two agents carry three boxes to a truck, and each box needs both."""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("movers")

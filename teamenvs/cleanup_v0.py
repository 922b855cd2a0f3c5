"""Cleanup: two agents carry four bags to a truck, one bag each, through narrow corridors."""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("cleanup")

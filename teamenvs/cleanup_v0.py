"""Cleanup: two agents carry four bags to a truck, and do best by splitting up.

- Actions: `up`, `down`, `left`, `right`, `stay` and `handle`, which lifts, delivers or puts back.
- Observation: 48 numbers, for the 3 x 3 cells around the agent: `row`, `column`, `load`, `teammate`,
  `teammate_load` and `items`, then `agent`, `time_left`, `advice` and `intent`.
- Reward: -1 a step, shared. Advice costs 1.
- Ending: terminated when every bag is delivered, and truncated after 150 steps.
- Intents: `bag_a` to `bag_d`, and `truck`.
"""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("cleanup")

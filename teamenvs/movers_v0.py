"""Movers: two agents carry three boxes to a truck, and each box needs both.

- Actions: `up`, `down`, `left`, `right`, `stay` and `handle`, which lifts, delivers or puts back.
- Observation: 43 numbers, for the 3 x 3 cells around the agent: `row`, `column`, `load`, `teammate`,
  `teammate_load` and `items`, then `agent`, `time_left`, `advice` and `intent`.
- Reward: -1 a step, shared. Advice costs 1.
- Ending: terminated when every box is delivered, and truncated after 150 steps.
- Intents: `box_a`, `box_b`, `box_c` and `truck`.
"""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("movers")

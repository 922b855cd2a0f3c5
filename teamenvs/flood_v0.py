"""Flood: a police car and a fire engine save seven people, four of them behind a bridge that needs both.

- Actions: `exit_0` to `exit_3`, `stay` and `rescue`. The mask hides exits that do not exist.
- Observation: 79 numbers: the agent's `cell`, the `teammates` who share it or stand at a landmark, and the `sites`
  that are done, then `agent`, `time_left`, `advice` and `intent`.
- Reward: 1 for each person saved, shared. Advice is free.
- Ending: terminated when everybody is saved, and truncated after 30 steps.
- Intents: `city_hall`, `bridge_1`, `campsite` and `bridge_2`.
"""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("flood")

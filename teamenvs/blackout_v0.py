"""Blackout: three vehicles save five people at three sites, two of which need a pair.

- Actions: `exit_0` to `exit_3`, `stay` and `rescue`. The mask hides exits that do not exist.
- Observation: 76 numbers: the agent's `cell`, the `teammates` who share it or stand at a landmark, and the `sites`
  that are done, then `agent`, `time_left`, `advice` and `intent`.
- Reward: 1 for each person saved, shared. Advice is free.
- Ending: terminated when everybody is saved, and truncated after 15 steps.
- Intents: `campsite`, `city_hall` and `mall`.
"""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("blackout")

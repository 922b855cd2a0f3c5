"""The worlds: rules, layouts, environments and episodes."""

from teamenvs.aec import TeamAECEnv
from teamenvs.catalog import load_task, task_names
from teamenvs.episode_files import read_episodes, write_episodes
from teamenvs.episodes import Episodes
from teamenvs.errors import InputError, TooBigError, UnsupportedError
from teamenvs.parallel import TeamEnv
from teamenvs.recording import record
from teamenvs.registration import register_environments
from teamenvs.shaping import ShapingWrapper
from teamenvs.tabular import Table, tabulate
from teamenvs.task import Context, Outcomes, Task
from teamenvs.teams import Team, policy_team
from teamenvs.vector import VecEnv, make_vec

__all__ = [
    "Context",
    "Episodes",
    "InputError",
    "Outcomes",
    "ShapingWrapper",
    "Table",
    "Task",
    "Team",
    "TeamAECEnv",
    "TeamEnv",
    "TooBigError",
    "UnsupportedError",
    "VecEnv",
    "load_task",
    "make_vec",
    "policy_team",
    "read_episodes",
    "record",
    "tabulate",
    "task_names",
    "write_episodes",
]

register_environments()

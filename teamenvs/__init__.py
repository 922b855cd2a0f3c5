"""The worlds: rules, layouts, environments and episodes."""

from teamenvs.catalog import generate_layout, load_task, task_names
from teamenvs.common.errors import InputError, TooBigError, UnsupportedError
from teamenvs.data.episode_files import read_episodes, write_episodes
from teamenvs.data.episodes import Episodes
from teamenvs.data.recording import record
from teamenvs.drawing import Point, Scene, Shape
from teamenvs.envs.aec import TeamAECEnv
from teamenvs.envs.constructors import register_environments
from teamenvs.envs.dense import DenseWrapper, agent_rewards
from teamenvs.envs.parallel import TeamEnv
from teamenvs.envs.shaping import ShapingWrapper
from teamenvs.envs.vector import VecEnv, make_vec
from teamenvs.envs.world import Advice, Step, World
from teamenvs.envs.wrapper import Wrapper
from teamenvs.epymarl import register_teams
from teamenvs.mixing import mixed_team
from teamenvs.policies import policy_team
from teamenvs.rungs import Rung, ladder, rung
from teamenvs.tabular import Table, tabulate
from teamenvs.task import Context, Features, Fingerprint, Outcomes, Subtasks, Task, TeamSpec
from teamenvs.task.external import ExternalTask
from teamenvs.teams import Team

__all__ = [
    "Advice",
    "Context",
    "DenseWrapper",
    "Episodes",
    "ExternalTask",
    "Features",
    "Fingerprint",
    "InputError",
    "Outcomes",
    "Point",
    "Rung",
    "Scene",
    "Shape",
    "ShapingWrapper",
    "Step",
    "Subtasks",
    "Table",
    "Task",
    "Team",
    "TeamAECEnv",
    "TeamEnv",
    "TeamSpec",
    "TooBigError",
    "UnsupportedError",
    "VecEnv",
    "World",
    "Wrapper",
    "agent_rewards",
    "generate_layout",
    "ladder",
    "load_task",
    "make_vec",
    "mixed_team",
    "policy_team",
    "read_episodes",
    "record",
    "rung",
    "tabulate",
    "task_names",
    "write_episodes",
]
__version__ = "0.3.0"

register_environments()
register_teams()

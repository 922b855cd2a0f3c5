"""The scripted team that a command's options describe."""

import math

import agents
from coach.cli.options import per_member
from teamenvs import Task, Team


def team_from_options(task: Task, accept: str | None, temperature: str, distraction: str) -> Team:
    members = task.num_agents
    return agents.scripted_team(
        task,
        per_member("--accept", "1" if accept is None else accept, members),
        per_member("--temperature", temperature, members, most=math.inf),
        per_member("--distraction", distraction, members),
    )

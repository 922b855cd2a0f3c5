"""A task in three parts, each of which extends the one before: the team, features, and the rules.

A job asks only for the part that it needs. Episodes, learners and the filter need no rules.

Shapes here and throughout the suite: N batch, A agents, F state fields, K actions, X intents,
O outcomes, D observation size. A state is an int16 vector [F]; actions and intents are int64 indices.
"""

from teamenvs.task.features import Context as Context
from teamenvs.task.features import Features as Features
from teamenvs.task.features import implements as implements
from teamenvs.task.fingerprint import Fingerprint as Fingerprint
from teamenvs.task.rules import Outcomes as Outcomes
from teamenvs.task.rules import Task as Task
from teamenvs.task.rules import with_rules as with_rules
from teamenvs.task.subtasks import Subtasks as Subtasks
from teamenvs.task.team import NONE as NONE
from teamenvs.task.team import TeamSpec as TeamSpec

"""Who watches: learning a team's habits, inferring its intents, and advising when that pays."""

from coach.advising.contract import Settings, View
from coach.advising.evaluation import Evaluation, evaluate
from coach.advising.published import rule
from coach.advising.wrapper import CoachWrapper
from coach.learning.btil import btil
from coach.learning.filtering import accuracy, infer
from coach.learning.fitting import fit
from coach.learning.model import Model
from coach.learning.model_files import load
from coach.learning.report import report
from coach.learning.simulation import LearnedTeam

__all__ = [
    "CoachWrapper",
    "Evaluation",
    "LearnedTeam",
    "Model",
    "Settings",
    "View",
    "accuracy",
    "btil",
    "evaluate",
    "fit",
    "infer",
    "load",
    "report",
    "rule",
]

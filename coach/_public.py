"""The names that `coach` offers."""

from coach.advising.evaluation import Evaluation, compare, evaluate
from coach.advising.published import rule
from coach.advising.strategies import strategy
from coach.advising.training import train
from coach.advising.wrapper import CoachWrapper, Decision
from coach.learning.btil import BtilFit, btil
from coach.learning.inference import Inference, accuracy, infer
from coach.learning.live import Filter
from coach.learning.report import Report, report
from coach.learning.simulation import LearnedTeam
from coach.model import Model, fit, load, transfer
from coach.values.interface import Settings, View
from coach.values.sensor import Sensor
from teamenvs import __version__ as __version__

__all__ = [
    "BtilFit",
    "CoachWrapper",
    "Decision",
    "Evaluation",
    "Filter",
    "Inference",
    "LearnedTeam",
    "Model",
    "Report",
    "Sensor",
    "Settings",
    "View",
    "accuracy",
    "btil",
    "compare",
    "evaluate",
    "fit",
    "infer",
    "load",
    "report",
    "rule",
    "strategy",
    "train",
    "transfer",
]

"""The `teamcoach` command."""

from coach.cli.app import main

__all__ = ["main"]

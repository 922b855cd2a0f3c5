"""The `teamcoach` command."""

from collections.abc import Sequence

from coach.cli.interrupts import interruptible

__all__ = ["main"]


def main(args: Sequence[str] | None = None) -> None:
    """Run the `teamcoach` command with `args`, or else the program's. Bad input gives a message and exit status 2."""
    with interruptible():
        from coach.cli.app import run

        run(args)

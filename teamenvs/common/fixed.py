"""Refusing an assignment that would otherwise be silently ignored."""

from typing import TYPE_CHECKING, Any, ClassVar

from teamenvs.common.errors import InputError


class FixedSettingError(InputError, AttributeError):
    """The setting is read only when its object is made."""


class FixedSettings:
    """A class lists the arguments that only its constructor reads. A subclass may reuse the names."""

    fixed_settings: ClassVar[tuple[str, ...]] = ()

    def _assign(self, name: str, value: Any) -> None:
        if name in self.fixed_settings and "fixed_settings" in vars(type(self)):
            owner = type(self).__name__
            raise FixedSettingError(f"the {name} of a {owner} is fixed when it is made: make another with that {name}")
        object.__setattr__(self, name, value)

    if not TYPE_CHECKING:  # A type checker would take any misspelt attribute for valid.
        __setattr__ = _assign

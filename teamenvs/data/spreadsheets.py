"""Keeping users' text from being run as a formula when a CSV file opens in a spreadsheet."""

import re

# Leading apostrophes belong to the pattern, so that `unquote` undoes `quote` for any text.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def quote(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unquote(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

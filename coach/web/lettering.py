"""Setting a researcher's own words in a chart, in whichever installed fonts have their letters."""

import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Label = Callable[[str, str, int], str]  # Wraps a text to a width, or gives a stand-in if it cannot be drawn.


@contextmanager
def lettering(texts: list[str]) -> Iterator[Label]:
    from matplotlib import font_manager, ft2font, rc_context

    families, missing = [], {letter for text in texts for letter in text if letter.isprintable()}
    # Matplotlib's own list would leave out a font that was installed after it first ran.
    for path in [font_manager.findfont("DejaVu Sans"), *sorted(font_manager.findSystemFonts())]:
        with suppress(OSError, RuntimeError):  # Some fonts cannot be read or scaled.
            if missing and (found := missing & {*map(chr, (font := ft2font.FT2Font(path)).get_charmap())}):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
    if missing:
        warnings.warn(
            f"no installed font has {''.join(sorted(missing))[:10]}, so the charts number the texts that need it. "
            "Install one, such as Noto, and run this again",
            stacklevel=1,
        )

    def label(text: str, stand_in: str, width: int) -> str:
        is_wide = any(unicodedata.east_asian_width(letter) == "W" for letter in text)
        return stand_in if missing & {*text} else textwrap.fill(text, width // 2 if is_wide else width)

    with rc_context({"font.family": [*dict.fromkeys(["DejaVu Sans", *families])], "text.parse_math": False}):
        yield label

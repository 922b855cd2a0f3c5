"""Writing an animated GIF a frame at a time. Pillow's `save_all` would hold them all."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import GifImagePlugin, Image, ImageChops

from teamenvs.common.files import PathLike, replacing

_TRAILER = b";"


def write_gif(
    path: PathLike, frames: Iterable[Image.Image], durations: Iterable[int], samples: Sequence[Image.Image]
) -> None:
    """Write RGB `frames`, shown for `durations` in milliseconds, in the colours of `samples`.

    With one palette for all frames, the file stores only the box in which each differs from the one before.
    """
    palette = Image.fromarray(np.vstack([np.asarray(each) for each in samples])).quantize(
        255, Image.Quantize.FASTOCTREE
    )
    previous = None
    with replacing(path) as draft, draft.open("wb") as file:
        for frame, duration in zip(frames, durations, strict=True):
            changed = ImageChops.difference(frame, previous).getbbox() if previous else None
            box = changed or (0, 0, *frame.size)
            patch = frame.crop(box).quantize(palette=palette, dither=Image.Dither.NONE)
            if previous is None:
                file.writelines(GifImagePlugin.getheader(patch, info={"loop": 0})[0])
            file.writelines(GifImagePlugin.getdata(patch, box[:2], duration=duration))
            previous = frame
        file.write(_TRAILER)

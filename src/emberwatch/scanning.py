"""The scan: pictures and video in, results out."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from emberwatch.inference.looking import observe
from emberwatch.inference.model import Model, ModelLike, load_model
from emberwatch.inference.verdict import interpret
from emberwatch.inference.views import DEFAULT_DETAIL, Detail, parse_detail
from emberwatch.media.sources import DEFAULT_FPS, Inputs, Item, check_fps, find_items, shots
from emberwatch.results import Failure, Result


def scan(
    inputs: Inputs,
    *,
    model: ModelLike = None,
    detail: Detail = DEFAULT_DETAIL,
    fps: float = DEFAULT_FPS,
    out: str | os.PathLike[str] | None = None,
) -> Iterator[Result | Failure]:
    """Yield a result for each picture and each sampled frame of video, in input order.

    `inputs` is a file, a folder, an RGB array or a PIL image, or any iterable of them. An input
    that cannot be read gives a `Failure`, and the scan goes on. With `out`, annotated copies and a
    report are written to that folder as the results are drawn.
    """
    return scan_items(find_items(inputs), load_model(model), parse_detail(detail), check_fps(fps), out)


def scan_items(
    items: Iterable[Item], model: Model, detail: Detail, fps: float, out: str | os.PathLike[str] | None = None
) -> Generator[Result | Failure]:
    """`scan`, for inputs that are listed and settings that are checked."""
    output = None
    if out is not None:
        from emberwatch.report.folder import OutputFolder

        output = OutputFolder(Path(out), model_name=model.spec.name, labels=model.labels, fps=fps)

    with output or nullcontext():
        for seen in observe(model, shots(items, fps), detail):
            result = seen if isinstance(seen, Failure) else interpret(model.spec, seen)
            if output:
                output.add(result, None if isinstance(seen, Failure) else seen.shot.decode)
            yield result

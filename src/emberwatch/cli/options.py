"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelOption = Annotated[Path | None, typer.Option(help="A model's folder.", show_default="the bundled model")]
DetailOption = Annotated[
    str,
    typer.Option(
        metavar="0|1|2|...|native",
        help="0 sees the whole picture only, 1 adds tiles, and each further step doubles their resolution.",
    ),
]
FpsOption = Annotated[float, typer.Option(help="Frames to take from each second of video.")]
DataArgument = Annotated[Path, typer.Argument(help="A CSV manifest, or a folder of class folders.")]
NewModelOption = Annotated[Path, typer.Option(help="The new model's folder.")]

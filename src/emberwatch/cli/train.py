"""The `train` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import emberwatch
from emberwatch.cli.options import DataArgument, NewModelOption, SeedOption


def train(
    data: DataArgument,
    out: NewModelOption,
    backbone: Annotated[str | None, typer.Option(help="A timm model.", show_default="the recipe's")] = None,
    weights: Annotated[Path | None, typer.Option(help="A local file with the backbone's weights.")] = None,
    seed: SeedOption = 0,
) -> None:
    """Train a model on labelled pictures. Rows marked as test are never read."""
    model = emberwatch.train(data, out, backbone=backbone, weights=weights, seed=seed)
    print(f"Saved {model.folder}, with the labels {', '.join(model.labels)}.", file=sys.stderr)

"""Charts, each as a `data:` address."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emberwatch.report.pages import data_address

_P = ParamSpec("_P")
Points = Sequence[Sequence[float]] | np.ndarray
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def _chart(draw: Callable[Concatenate[Axes, _P], None]) -> Callable[_P, str]:
    @wraps(draw)
    def rendered(*args: _P.args, **kwargs: _P.kwargs) -> str:
        packed = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            figure = Figure((4.6, 3.3), layout="constrained")
            draw(figure.subplots(), *args, **kwargs)
            figure.savefig(packed, format="png", dpi=150)
        return data_address("image/png", packed.getvalue())

    return rendered


@_chart
def lines(axes: Axes, series: Mapping[str, Points], x_label: str, y_label: str) -> None:
    """One line for each name, through its x, y points."""
    drawn = [axes.plot(*np.transpose(points))[0] for points in series.values()]
    axes.legend(drawn, series, frameon=False)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.25)


@_chart
def bars(axes: Axes, stacks: Mapping[str, Sequence[float]], names: Sequence[str], x_label: str) -> None:
    """A horizontal bar for each name, made of one part from each stack."""
    left = np.zeros(len(names))
    for (part, values), colour in zip(stacks.items(), ("#c2410c", "#64748b", "#d9dde3"), strict=False):
        axes.barh(names, values, left=left, label=part, color=colour)
        left += values
    axes.set(xlabel=x_label)
    axes.invert_yaxis()
    if len(stacks) > 1:
        axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))


@_chart
def boxes(axes: Axes, values: Mapping[str, Sequence[float]], y_label: str) -> None:
    """A box plot for each name."""
    axes.boxplot(list(values.values()), tick_labels=list(values))
    axes.set(ylabel=y_label)
    axes.grid(alpha=0.25, axis="y")


@_chart
def domains(axes: Axes, places: Points, in_target: Sequence[bool], fire: Sequence[bool]) -> None:
    """A map of features, with colour for the class and shape for the domain."""
    for name, is_target, is_fire, marker, colour in (
        ("source, no fire", False, False, ".", "#93c5fd"),
        ("source, fire", False, True, ".", "#fdba74"),
        ("target, no fire", True, False, "+", "blue"),
        ("target, fire", True, True, "+", "red"),
    ):
        chosen = np.asarray(places)[np.equal(in_target, is_target) & np.equal(fire, is_fire)]
        axes.plot(*chosen.T, marker, color=colour, markersize=4, markeredgewidth=0.7, label=name)
    axes.set(xticks=[], yticks=[])
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))

"""A scan from end to end."""

import itertools
import os
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from emberwatch.core.errors import EmberwatchError, MissingExtraError
from emberwatch.core.progress import track
from emberwatch.core.results import Failure, Result
from emberwatch.media.files import PathLike
from emberwatch.media.pictures import Decoder
from emberwatch.media.sources import DEFAULT_FPS, Inputs, Item, Shot, check_fps, find_items, shots
from emberwatch.models.detail import DEFAULT_DETAIL, Detail, parse_detail
from emberwatch.models.model import Model, ModelLike, load_model
from emberwatch.scan.local import Finished, scan_files, scan_shots


def scan(
    inputs: Inputs,
    *,
    model: ModelLike = None,
    detail: Detail = DEFAULT_DETAIL,
    fps: float = DEFAULT_FPS,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    ray: str | None = None,
    device: str | None = None,
) -> Iterator[Result | Failure]:
    """Yield a result for each picture and each sampled frame of video, in input order.

    `inputs` is a file, a folder, an RGB array or a PIL image, or any iterable of them. An input
    that cannot be read gives a `Failure`, and the scan goes on. With `out`, annotated copies and a
    report are written to that folder as the results are drawn.

    `resume` is a file that keeps what is finished, and `ray` a cluster's address or `local`. With
    either, the inputs must be files, and the results have no heatmaps.
    """
    return Scan(load_model(model, device), parse_detail(detail), check_fps(fps), out, resume, ray).run(
        find_items(inputs)
    )


@dataclass(frozen=True)
class Scan:
    """The checked settings of `scan`."""

    model: Model
    detail: Detail
    fps: float
    out: PathLike | None = None
    resume: PathLike | None = None
    ray: str | None = None

    def run(self, items: Iterable[Item], *, progress: bool = False) -> Generator[Result | Failure]:
        """Scan the items."""
        with ExitStack() as stack:
            output = None
            if self.out is not None:
                from emberwatch.report.folder import OutputFolder

                about = {"model_name": self.model.spec.name, "labels": self.model.labels, "fps": self.fps}
                output = stack.enter_context(OutputFolder(Path(self.out), **about))  # type: ignore[arg-type]
            keeps_journal = self.resume is not None or self.ray is not None
            listed = list(items) if progress or keeps_journal else []
            shown = stack.enter_context(closing(track(listed, "Scanning"))) if progress else listed or items
            if keeps_journal:
                found = self._through_journal(listed, shown, stack)
            else:
                found = scan_shots(shots(shown, self.fps), self.model, self.detail)
            for result, decode in found:
                if output:
                    output.add(result, decode)
                yield result

    def _through_journal(
        self, items: Sequence[Item], in_order: Iterable[Item], stack: ExitStack
    ) -> Iterator[tuple[Result | Failure, Decoder | None]]:
        """Files may finish in any order, and more than once. The journal puts them back in order, once each."""
        from emberwatch.scan.journal import Journal

        if not all(isinstance(item.content, Path | Failure) for item in items):
            raise EmberwatchError("a scan with resume or ray takes files and folders, not pictures in memory")
        path = self.resume or Path(stack.enter_context(tempfile.TemporaryDirectory()), "journal")
        journal = stack.enter_context(closing(Journal(Path(path), self.model, self.detail, self.fps)))
        files = (os.path.abspath(item.name) for item in items if isinstance(item.content, Path))
        finished = stack.enter_context(closing(self._finish([f for f in dict.fromkeys(files) if not journal.has(f)])))
        for item in in_order:
            if isinstance(item.content, Failure):
                yield item.content, None
                continue
            while (results := journal.results(os.path.abspath(item.name), item.name)) is None:
                journal.add(*next(finished))
            again = shots([item], self.fps) if self.out is not None else itertools.repeat(None)
            for result, shot in zip(results, itertools.chain(again, itertools.repeat(None)), strict=False):
                yield result, shot.decode if isinstance(shot, Shot) else None

    def _finish(self, files: Sequence[str]) -> Generator[Finished]:
        if self.ray is None:
            return scan_files(files, self.model, self.detail, self.fps)
        try:
            from emberwatch.scan.cluster import scan_on_cluster
        except ModuleNotFoundError as error:
            raise MissingExtraError("--ray", error.name, "ray") from error
        return scan_on_cluster(self.ray, files, self.model, self.detail, self.fps)

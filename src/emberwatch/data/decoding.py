"""Decoding all of a dataset's pictures at one size."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

from emberwatch.core.cores import WORKERS
from emberwatch.core.errors import DataError, MediaError
from emberwatch.core.prefetch import ahead
from emberwatch.core.results import Failure, Pixels
from emberwatch.data.labelled import Dataset
from emberwatch.media.pictures import read_picture
from emberwatch.media.resizing import Size, resize
from emberwatch.media.sources import Shot

_NAMED_FAULTS = 10


def shots_of(dataset: Dataset) -> list[Shot]:
    """The pictures, without their labels."""
    return [Shot(str(sample.path), partial(read_picture, sample.path)) for sample in dataset.samples]


def decode_all(shots: Iterable[Shot | Failure], size_wh: Size) -> Iterator[Pixels]:
    """Yield each picture at this size. Those that cannot be read are named at the end, all at once."""

    def decode(shot: Shot | Failure) -> Pixels | Failure:
        try:
            return shot if isinstance(shot, Failure) else resize(shot.decode(lambda _: size_wh).pixels, size_wh)
        except MediaError as error:
            return Failure(cast(Shot, shot).name, str(error))

    faults = []
    with ThreadPoolExecutor(WORKERS) as pool:
        for job in ahead((pool.submit(decode, shot) for shot in shots), 4 * WORKERS):
            if isinstance(pixels := job.result(), Failure):
                faults.append(f"{pixels.source}: {pixels.error}")
            else:
                yield pixels
    if faults:
        raise DataError(f"{len(faults)} of the pictures cannot be read: {'; '.join(faults[:_NAMED_FAULTS])}")

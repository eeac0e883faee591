"""Whether a model learns from enough thermal pictures to judge them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from emberwatch.core.results import Failure
from emberwatch.media.modality import Modality
from emberwatch.media.pictures import Decoder, Frame, Need
from emberwatch.media.sources import Shot

_ENOUGH_SHARE = 0.1
_ENOUGH_PICTURES = 100


class ModalityCount:
    """Notes each picture's modality while training decodes it anyway."""

    def __init__(self) -> None:
        self._seen: list[Modality] = []  # Several threads decode, and appending needs no lock.

    def counting(self, shots: Iterable[Shot | Failure]) -> Iterator[Shot | Failure]:
        """The same shots, each of which is counted when it is decoded."""
        for shot in shots:
            if isinstance(shot, Failure):
                yield shot
            else:
                yield replace(shot, decode=partial(self._decode, shot.decode))

    def _decode(self, decode: Decoder, need: Need) -> Frame:
        frame = decode(need)
        self._seen.append(frame.modality)
        return frame

    @property
    def teaches_thermal(self) -> bool:
        """Whether a tenth of the pictures are thermal, or a hundred of them. One stray file never counts."""
        thermal = self._seen.count(Modality.THERMAL)
        if thermal < 2:
            return False
        return thermal >= _ENOUGH_PICTURES or thermal / len(self._seen) >= _ENOUGH_SHARE

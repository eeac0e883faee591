import numpy as np
import pytest

from emberwatch.data.decoding import decode_all
from emberwatch.media.modality import Modality
from emberwatch.media.pictures import Frame
from emberwatch.media.sources import Shot
from emberwatch.train.thermal import ModalityCount


@pytest.mark.parametrize(
    ("thermal", "visible", "teaches"),
    [(0, 0, False), (1, 3, False), (4, 0, True), (5, 45, True), (5, 46, False), (99, 1000, False), (100, 1000, True)],
)
def test_thermal_pictures_count_if_they_are_a_real_part_of_the_data(thermal, visible, teaches):
    decoded = []

    def shot(modality):
        def decode(_):
            decoded.append(modality)
            return Frame(np.zeros((2, 2, 3), np.uint8), (2, 2), modality)

        return Shot("a picture", decode)

    shots = [shot(Modality.THERMAL)] * thermal + [shot(Modality.VISIBLE)] * visible
    count = ModalityCount()
    pictures = list(decode_all(count.counting(shots), (2, 2)))
    assert count.teaches_thermal is teaches
    assert len(pictures) == len(decoded) == thermal + visible

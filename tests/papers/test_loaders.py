import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.papers.networks.augmentation import SIXFOLD
from emberwatch.papers.networks.loaders import ShuffledBatches, batches_in_order
from emberwatch.papers.networks.views import TrainingViews
from emberwatch.train.devices import CPU
from emberwatch.train.loop import Step


def numbered(count):
    """Cached features that are their own row's number."""
    return TrainingViews(np.arange(count, dtype=np.float32).reshape(count, 1, 1), np.arange(count))


def taken(views, batch_size, indices, *, rank=0, ranks=1, seed=0):
    batches = ShuffledBatches(views, batch_size, (seed, 0))
    return [batches.take(Step(index, 0, np.random.default_rng(index), rank, ranks)) for index in indices]


def rows_of(batches):
    return [rows.tolist() for rows, _ in batches]


def test_an_epoch_shows_each_of_the_six_variants_once_across_processes():
    pixels = np.random.default_rng(0).integers(200, size=(4, 224, 224, 3), dtype=np.uint8)
    views = TrainingViews(pixels, np.array([0, 2, 3]), SIXFOLD)
    batches = [batch for rank in range(2) for batch in taken(views, 3, range(3), rank=rank, ranks=2)]
    shown = {view.numpy().tobytes() for _, inputs in batches for view in inputs}
    assert len(shown) == 18 and pixels[1].tobytes() not in shown
    assert {pixels[0].tobytes(), pixels[0, :, ::-1].tobytes()} < shown


@given(count=st.integers(1, 12), batch_size=st.integers(1, 9), ranks=st.integers(1, 3), resumed_at=st.integers(0, 4))
def test_processes_take_the_batches_in_turn_wherever_they_resume(count, batch_size, ranks, resumed_at):
    views = numbered(count)
    alone = rows_of(taken(views, batch_size, range(5 * ranks)))
    for rank in range(ranks):
        resumed = taken(views, batch_size, range(resumed_at, 5), rank=rank, ranks=ranks)
        assert rows_of(resumed) == alone[rank::ranks][resumed_at:]
        assert all(inputs.flatten().tolist() == rows.tolist() for rows, inputs in resumed)


def test_each_epoch_and_each_seed_has_its_own_order():
    first, second = rows_of(taken(numbered(20), 20, range(2)))
    assert sorted(first) == sorted(second) == list(range(20))
    assert first != second
    assert [first] != rows_of(taken(numbered(20), 20, range(1), seed=1))


def test_loading_leaves_the_generator_of_dropout_alone():
    before = torch.get_rng_state()
    taken(numbered(5), 2, range(2))
    assert torch.cat(list(batches_in_order(numbered(5)[2:], CPU))).flatten().tolist() == [2, 3, 4]
    assert torch.equal(torch.get_rng_state(), before)

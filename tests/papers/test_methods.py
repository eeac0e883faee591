import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skada.deep import losses as skada
from torch.nn import functional

from emberwatch.papers.methods import METHODS
from emberwatch.papers.methods.base import DomainPair
from emberwatch.papers.methods.coral import coral
from emberwatch.papers.methods.daan import local_share
from emberwatch.train import devices

WIDTH = 6
pairs = st.builds(lambda *args: make_pair(*args), st.integers(0, 999), st.integers(2, 7), st.integers(2, 7))


@pytest.fixture(autouse=True, scope="module")
def exact_arithmetic():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "has_bf16", lambda _: False)
        yield


def make_pair(seed=0, sources=8, targets=6, shift=0.5):
    torch.manual_seed(seed)
    source, target = torch.randn(sources, WIDTH), torch.randn(targets, WIDTH) + shift
    classes = functional.one_hot(torch.arange(sources) % 2, 2).float()
    guesses = [torch.randn(count, 2).softmax(1) for count in (sources, targets)]
    return DomainPair(source.requires_grad_(), target.requires_grad_(), classes, *guesses, progress=0.3)


def kernel_distance(pair, source_weights, target_weights):
    points = [*pair.source.tolist(), *pair.target.tolist()]
    weights = [w / sum(source_weights) for w in source_weights] + [-w / sum(target_weights) for w in target_weights]
    bandwidth = sum(math.dist(a, b) ** 2 for a in points for b in points) / (len(points) ** 2 - len(points))
    return sum(
        u * v * math.exp(-(math.dist(a, b) ** 2) / (bandwidth * 2**k))
        for u, a in zip(weights, points, strict=True)
        for v, b in zip(weights, points, strict=True)
        for k in range(-2, 3)
    )


def judged(judge, pair, column=None):
    total = 0
    for domain, (rows, guesses) in enumerate([(pair.source, pair.source_guesses), (pair.target, pair.target_guesses)]):
        for row, guess in zip(rows, guesses, strict=True):
            total -= judge(row if column is None else guess[column] * row).log_softmax(0)[domain]
    return total / (len(pair.source) + len(pair.target))


def covariance(rows):
    return sum(torch.outer(row - rows.mean(0), row - rows.mean(0)) for row in rows) / (len(rows) - 1)


def lmmd_by_hand(pair):
    counted = set(pair.target_guesses.argmax(1).tolist())
    each = [
        kernel_distance(pair, pair.source_classes[:, c].tolist(), pair.target_guesses[:, c].tolist()) for c in counted
    ]
    return sum(each) / len(each)


def local(method, pair):
    return sum(judged(judge, pair, column) for column, judge in enumerate(method.local))


EQUATIONS = {
    "ddc": lambda _, p: p.ramp * math.dist(p.source.mean(0).tolist(), p.target.mean(0).tolist()) ** 2,
    "dan": lambda _, p: p.ramp * kernel_distance(p, [1] * len(p.source), [1] * len(p.target)),
    "coral": lambda _, p: p.ramp * (covariance(p.source) - covariance(p.target)).square().sum() / (4 * WIDTH**2),
    "dsan": lambda _, p: p.ramp * lmmd_by_hand(p),
    "dann": lambda method, p: judged(method.overall, p),
    "mada": local,
    "daan": lambda method, p: 0.5 * judged(method.overall, p) + 0.5 * local(method, p),
}
BUILT = {name: method(WIDTH).eval() for name, method in METHODS.items()}


@pytest.mark.parametrize("name", METHODS)
@given(pair=pairs)
@torch.no_grad()
def test_each_loss_equals_its_equation(name, pair):
    expected = float(EQUATIONS[name](BUILT[name], pair))
    assert float(BUILT[name](pair)) == pytest.approx(expected, rel=1e-3, abs=1e-5)
    assert pair.ramp == pytest.approx(2 / (1 + math.exp(-10 * pair.progress)) - 1)


@given(pair=pairs)
@torch.no_grad()
def test_coral_agrees_with_skada(pair):
    """Its DAN has another definition: the kernel takes the distance, not its square."""
    theirs = skada.deepcoral_loss(pair.source, pair.target, assume_centered=False)
    assert float(coral(pair.source, pair.target)) == pytest.approx(float(theirs), rel=1e-3)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_moves_both_domains_and_survives_identical_features(name):
    pair = make_pair()
    BUILT[name](pair).backward()
    assert pair.source.grad.abs().sum() > 0 and pair.target.grad.abs().sum() > 0
    same = replace(pair, source=torch.ones(8, WIDTH, requires_grad=True), target=torch.ones(6, WIDTH))
    (loss := BUILT[name](same)).backward()
    assert loss.isfinite() and same.source.grad.isfinite().all()


@pytest.mark.parametrize("name", ["dann", "mada", "daan"])
def test_the_features_get_the_reversed_gradient(name):
    pair = make_pair()
    (ours,), (plain,) = (
        torch.autograd.grad(f(pair), pair.target) for f in (BUILT[name], lambda p: EQUATIONS[name](BUILT[name], p))
    )
    assert torch.allclose(ours, -pair.ramp * plain, atol=1e-6)


def test_every_discriminator_learns_a_shift_of_the_mean_and_omega_follows():
    """It could not if both domains had one label, or if each were normalised apart."""
    method = METHODS["daan"](WIDTH)
    optimizer = torch.optim.Adam(method.parameters(), 1e-3)
    for step in range(30):
        optimizer.zero_grad()
        method(replace(make_pair(step, 32, 32, shift=4), ends_epoch=step == 19)).backward()
        optimizer.step()
    assert (method.mistakes / method.rows).max() < 0.15
    assert 0.3 < method.omega < 0.7 and method.omega != 0.5


@pytest.mark.parametrize(
    ("errors", "omega"), [((0.5, 0.5, 0.5), 0.5), ((0.9, 0.7, 0.6), 0.5), ((0, 0.5, 0.5), 0), ((0.25, 0, 0), 2 / 3)]
)
def test_omega(errors, omega):
    assert float(local_share(torch.tensor(errors, dtype=torch.float32))) == pytest.approx(omega)

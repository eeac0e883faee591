import pytest
from hypothesis import settings

from emberwatch.sample import draw_samples

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drawn():
    """The 1280×720 samples, by name."""
    return draw_samples()

import pytest
from fixtures import draw_scenes, write_scenes
from hypothesis import settings

from emberwatch.sample import draw_samples

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drawn():
    """The 1280×720 samples, by name."""
    return draw_samples()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The arguments for a very small backbone, with seeded weights in a local file."""
    import safetensors.torch
    import timm
    import torch

    torch.manual_seed(0)
    network = timm.create_model("test_resnet", zero_init_last=False)
    with torch.no_grad():
        for _ in range(30):  # Batch statistics, so that the features have a usual scale.
            network(torch.nn.functional.interpolate(torch.randn(8, 3, 6, 6), 64))
    path = tmp_path_factory.mktemp("tiny") / "weights.safetensors"
    safetensors.torch.save_file(network.state_dict(), path)
    return {"backbone": "test_resnet", "weights": path}


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A manifest of drawn scenes in two domains, `day` and `dusk`."""
    folder = tmp_path_factory.mktemp("scenes")
    day = draw_scenes(folder / "day", 60, domain="day")
    return write_scenes(folder, day, draw_scenes(folder / "dusk", 40, seed=1, tint=(0.9, 0.75, 0.7), domain="dusk"))

"""The domain adaptation paper's figures, to print beside ours when the data is the paper's."""

from itertools import combinations

FIRE_DA = ("bowfire", "firesense", "mivia", "kmu")
_TASKS = [task for first, second in combinations(FIRE_DA, 2) for task in ((first, second), (second, first))]
_TABLE_2 = {
    ("train-on-source", "alexnet"): (89.9, 70.4, 70.9, 65.3, 55.0, 63.1, 78.4, 87.0, 51.2, 70.0, 72.9, 74.3),
    ("daan", "alexnet"): (91.0, 75.0, 79.8, 65.1, 87.1, 66.4, 82.3, 89.3, 74.4, 77.6, 74.6, 76.2),
    ("dsan", "alexnet"): (94.9, 71.9, 78.6, 73.4, 81.6, 66.0, 79.0, 88.3, 74.1, 77.3, 75.4, 79.0),
    ("train-on-source", "resnet50"): (87.4, 78.1, 86.3, 74.1, 57.3, 68.5, 80.1, 83.8, 48.0, 76.7, 71.6, 80.5),
    ("daan", "resnet50"): (91.5, 79.9, 88.0, 78.9, 69.1, 71.2, 81.7, 87.8, 46.9, 80.3, 78.4, 82.1),
    ("dsan", "resnet50"): (91.0, 84.4, 89.7, 74.7, 95.3, 83.0, 81.9, 90.1, 62.3, 83.8, 97.1, 89.5),
}
EXPERIMENT_I = {key: dict(zip(_TASKS, accuracies, strict=True)) for key, accuracies in _TABLE_2.items()}
"""By method and backbone, then by source and target: accuracy in percent."""

EXPERIMENT_II: dict[str, dict[tuple[str, str], str]] = {
    "flame": {
        ("supervised", "xception"): "- / - / 76.2 / -",
        ("supervised", "resnet50-augmented"): "82.0 / 80.6 / 77.5 / 0.813",
        ("train-on-target", "resnet50"): "86.5 / 68.3 / 67.5 / 0.761",
        ("train-on-source", "resnet50"): "8.3 / 98.3 / 45.2 / 0.152",
        ("dsan", "resnet50"): "60.7 / 78.2 / 63.9 / 0.662",
    },
    "fd-dataset": {
        ("colour-rule", ""): "90.0 / 63.9 / 69.6 / 0.747",
        ("colour-features", ""): "73.2 / 71.1 / 71.7 / 0.721",
        ("supervised", "alexnet"): "93.2 / 83.3 / 87.2 / 0.879",
        ("supervised", "googlenet"): "98.0 / 88.0 / 92.3 / 0.928",
        ("supervised", "squeezenet"): "91.3 / 84.6 / 87.3 / 0.879",
        ("supervised", "mobilenet"): "98.7 / 88.3 / 92.8 / 0.932",
        ("train-on-target", "alexnet"): "97.2 / 92.3 / 94.6 / 0.947",
        ("train-on-target", "resnet50"): "98.8 / 96.3 / 97.5 / 0.976",
        ("train-on-source", "alexnet"): "75.1 / 95.3 / 85.7 / 0.840",
        ("train-on-source", "resnet50"): "69.2 / 98.1 / 83.9 / 0.812",
        ("dsan", "alexnet"): "93.5 / 92.4 / 92.8 / 0.929",
        ("dsan", "resnet50"): "93.6 / 98.0 / 95.8 / 0.957",
    },
    "fd-dataset-challenging": {
        ("supervised", "alexnet"): "82.8 / 57.7 / 61.0 / 0.680",
        ("supervised", "googlenet"): "84.8 / 72.9 / 76.6 / 0.784",
        ("supervised", "squeezenet"): "87.6 / 62.0 / 67.0 / 0.726",
        ("supervised", "mobilenet"): "85.2 / 75.8 / 79.0 / 0.802",
        ("train-on-target", "alexnet"): "89.6 / 78.4 / 82.5 / 0.836",
        ("train-on-target", "resnet50"): "92.1 / 88.2 / 89.9 / 0.901",
        ("train-on-source", "alexnet"): "30.0 / 75.0 / 60.0 / 0.428",
        ("train-on-source", "resnet50"): "30.3 / 92.3 / 63.9 / 0.456",
        ("dsan", "alexnet"): "77.3 / 78.2 / 77.7 / 0.777",
        ("dsan", "resnet50"): "72.8 / 92.7 / 83.5 / 0.815",
    },
}
"""By test set, then by method and backbone: recall, precision, accuracy and F1."""

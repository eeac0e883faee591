"""Detectors from before deep networks. They stand for the paper's traditional baselines."""

import warnings

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from emberwatch.core.results import Pixels

_LEAST_SHARE = 0.001
_CHROMA_GAP = 40


def flame_coloured(pixels: Pixels) -> float:
    """The share of pixels that are brighter and redder than their picture, and far more red than blue."""
    luma, red, blue = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb).astype(np.int16))
    stands_out = (luma > luma.mean()) & (red > red.mean()) & (blue < blue.mean())
    return float(np.mean(stands_out & (luma > blue) & (red - blue >= _CHROMA_GAP)))


def colour_rule(pixels: Pixels) -> bool:
    """Whether a thousandth of the picture has the colour of flame. Nothing is learnt."""
    return flame_coloured(pixels) >= _LEAST_SHARE


def colour_features(pixels: Pixels) -> np.ndarray:
    """The roots of a histogram of hue, saturation and value, and of the share that looks like flame."""
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
    counts = cv2.calcHist([hsv], [0, 1, 2], None, [12, 4, 4], [0, 180, 0, 256, 0, 256])
    shares = counts.ravel() / hsv[..., 0].size
    return np.sqrt(np.append(shares, flame_coloured(pixels)))


def colour_classifier(features: np.ndarray, fire: np.ndarray, seed: int) -> MLPClassifier:
    """A small back-propagation network on `colour_features`."""
    classifier = MLPClassifier((32,), alpha=0.01, learning_rate_init=0.01, max_iter=60, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return classifier.fit(features, fire)

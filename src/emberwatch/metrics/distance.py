"""How far apart two domains' features are."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC


def a_distance(source: np.ndarray, target: np.ndarray) -> float:
    """2(1 - 2e), with e the balanced error of a linear classifier of domains: 0 for alike, 2 for wholly apart."""
    domains = np.repeat([0, 1], [len(source), len(target)])
    classifier = make_pipeline(StandardScaler(), LinearSVC(C=0.01, class_weight="balanced", dual=False))
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    features = np.concatenate([source, target])
    accuracy = cross_val_score(classifier, features, domains, cv=folds, scoring="balanced_accuracy")
    error = 1 - float(accuracy.mean())
    return max(2 * (1 - 2 * error), 0)


def embed(features: np.ndarray) -> np.ndarray:
    """A t-SNE map of the rows, in two dimensions."""
    reduced = PCA(min(30, *features.shape), random_state=0).fit_transform(features)
    tsne = TSNE(perplexity=min(30, len(features) / 4), max_iter=400, random_state=0)
    return tsne.fit_transform(reduced)

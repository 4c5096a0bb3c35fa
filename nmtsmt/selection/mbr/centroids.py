"""Mean COMET scores from a few cluster centres instead of every reference."""

import warnings

import numpy as np
from torch import Tensor

from nmtsmt.selection.mbr.comet_model import Estimator

_ITERATIONS = 5


def centroid_means(
    estimator: Estimator,
    vectors: Tensor,
    source: Tensor,
    weights: np.ndarray,
    withheld: np.ndarray,
    clusters: int,
) -> np.ndarray:
    """Each vector's score against the centres, averaged by the clusters' votes.

    A vector's ``withheld`` vote is taken out of its own cluster, which moves that centre.
    """
    points = vectors.cpu().double().numpy()
    labels = _cluster(points, weights, clusters)
    membership = np.eye(clusters)[labels] * weights[:, None]
    sizes, sums = membership.sum(axis=0), membership.T @ points
    scores = estimator(vectors, _centres(sums, sizes, vectors), source)
    votes = np.tile(sizes, (len(points), 1))
    if withheld.any():
        own = np.arange(len(points)), labels
        votes[own] -= withheld
        moved = _centres(sums[labels] - withheld[:, None] * points, votes[own], vectors)
        scores[own] = estimator.paired(vectors, moved, source)
    total = (scores.cpu().numpy() * votes).sum(axis=1)
    return np.divide(total, votes.sum(axis=1), out=np.zeros(len(points)), where=votes.any(axis=1))


def _centres(sums: np.ndarray, sizes: np.ndarray, like: Tensor) -> Tensor:
    return like.new_tensor(sums / np.where(sizes > 0, sizes, 1)[:, None])


def _cluster(points: np.ndarray, weights: np.ndarray, clusters: int) -> np.ndarray:
    if clusters == 1:
        return np.zeros(len(points), np.int64)
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    kmeans = KMeans(clusters, n_init=1, max_iter=_ITERATIONS, random_state=0)
    # Texts may differ and yet have one vector; a cluster left empty simply has no vote.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return kmeans.fit_predict(points, sample_weight=weights).astype(np.int64)

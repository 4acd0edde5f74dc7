import numpy as np

from osrbench.scorers import Arrays, Scorer, Scores

MAX_PAIRS_PER_BATCH = 2**23


class NearestNeighbor(Scorer):
    """The cosine similarity to the k-th nearest training feature (Sun et al., 2022).

    `k` is capped at half the size of the smallest class, so that all k neighbors can belong to it.
    """

    k: int = 10

    def fit(self, outputs: Arrays, labels: np.ndarray) -> Arrays:
        outputs, labels = self.select_known_rows(outputs, labels)
        k = max(1, min(self.k, np.bincount(labels).min() // 2))
        return {"features": normalize_rows(outputs["features"]), "k": np.array(k)}

    def score(self, outputs: Arrays) -> Scores:
        features, training_features = normalize_rows(outputs["features"]), self.state["features"]
        k = int(self.state["k"])
        scores = np.empty(len(features), features.dtype)
        batch_size = max(1, MAX_PAIRS_PER_BATCH // len(training_features))
        for start in range(0, len(features), batch_size):
            similarities = features[start : start + batch_size] @ training_features.T
            similarities.partition(-k, axis=1)
            scores[start : start + batch_size] = similarities[:, -k]
        return Scores(self.known(outputs["logits"]).argmax(axis=1), scores)


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

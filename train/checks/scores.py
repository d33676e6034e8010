"""Checks the image scores' arithmetic against torch-fidelity, on the same features."""

import numpy as np
import torch
from torch_fidelity import metric_fid, metric_isc, metric_kid, metric_prc

from keras_kgan import metrics


def main() -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 24)).astype(np.float32)
    y = (random.normal(size=(600, 24)) * random.uniform(0.7, 1.2, 24) + 0.2).astype(np.float32)
    a, b = torch.from_numpy(x), torch.from_numpy(y)
    statistics = [metric_fid.fid_features_to_statistics(side) for side in (a, b)]
    # With subsets of all the rows, and unshuffled splits, no random choice comes between the two.
    kid = metric_kid.kid_features_to_metric(a, b, kid_subsets=1, kid_subset_size=600, verbose=False)
    score = metric_isc.isc_features_to_metric(a, splits=10, shuffle=False)
    precision, recall = metric_prc.calculate_precision_recall_full(b, a, neighborhood=3)
    pairs = {
        "Fréchet distance": (
            metrics.frechet_distance(x, y),
            metric_fid.fid_statistics_to_metric(*statistics, False)["frechet_inception_distance"],
        ),
        "kernel distance": (
            metrics.kernel_distance(x, y, subsets=1).mean,
            kid["kernel_inception_distance_mean"],
        ),
        "classifier score": (metrics.classifier_score(x).mean, score["inception_score_mean"]),
        "its deviation": (metrics.classifier_score(x).std, score["inception_score_std"]),
        "precision": (metrics.precision_recall(x, y)[0], precision),
        "recall": (metrics.precision_recall(x, y)[1], recall),
    }
    for name, (ours, theirs) in pairs.items():
        print(f"{name:<18} {ours:.7f} {theirs:.7f}")
    np.testing.assert_allclose(*zip(*pairs.values(), strict=True), rtol=1e-4)


if __name__ == "__main__":
    main()

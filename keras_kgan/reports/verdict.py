"""Scores in words."""

from typing import Any

from keras_kgan.metrics.neighbours import COPYING_BELOW

_LABELS = {
    "modes": "Modes found",
    "high_quality": "High quality, % within 3σ of a mode",
    "reverse_kl": "Reverse KL between the modes' shares",
    "spread": "Spread of a mode, about 0.96 if right",
    "centre_found": "Centre found",
    "rim_imbalance": "Worst sector's error, as a part of its share",
    "fid": "FID",
    "kid": "KID",
    "inception_score": "Inception score",
    "frechet_distance": "Fréchet distance",
    "kernel_distance": "Kernel distance",
    "classifier_score": "Classifier score",
    "random_feature_distance": "Fréchet distance, lower is better",
    "random_feature_kernel_distance": "Kernel distance, lower is better",
    "precision": "Precision, the share of samples near the data's features",
    "recall": "Recall, the share of the data that is covered",
    "squared_mmd": "Squared MMD",
    "p_value": "p-value of the two-sample test",
    "copying_ratio": "Copying ratio, about 1 if right",
}


def figures(scores: dict[str, Any]) -> list[tuple[str, str]]:
    """A label and a value for each score."""
    return [
        (label, f"{value:.4g}" if isinstance(value := scores[name], float) else str(value))
        for name, label in _LABELS.items()
        if name in scores
    ]


def sentences(scores: dict[str, Any]) -> list[str]:
    """What the figures mean."""
    lines = []
    if "extractor" in scores:
        comparable = (
            "" if "fid" in scores else " They are not FID, and compare only with their like."
        )
        lines.append(
            f"Image scores are in the features of {scores['extractor']}, on "
            f"{scores['real_count']:,} and {scores['generated_count']:,} images, with kernel "
            f"subsets of {scores['subset_size']:,}.{comparable}"
        )
    sizes = " and ".join(f"{rows:,}" for rows in scores["test_rows"])
    sides = "samples from real examples" if "samples" in scores else "the two apart"
    if scores["p_value"] < 0.05:
        lines.append(f"On {sizes} examples, the two-sample test tells {sides}.")
    else:
        lines.append(f"On {sizes} examples, the two-sample test cannot tell {sides}.")
    if gaps := scores.get("column_gaps"):
        worst = max(gaps, key=gaps.get)
        lines.append(
            f"Column by column, the distributions differ by {sum(gaps.values()) / len(gaps):.1%} "
            f"of the rows on average, and most in {worst}, by {gaps[worst]:.1%}."
        )
    ratio = scores.get("copying_ratio")
    if ratio is not None and ratio < COPYING_BELOW:
        lines.append("Warning: samples lie much nearer the training data than held-out data does.")
    elif ratio is not None:
        lines.append("There is no sign of copying. That is no guarantee of privacy.")
    elif scores.get("on_training_data"):
        lines.append("This is the training data. To check for copying, give held-out --data.")
    elif "on_training_data" in scores:
        lines.append(
            "Copying was not checked, since the training data has changed or is not at hand."
        )
    return lines


def text(scores: dict[str, Any]) -> str:
    """The figures and the sentences, for a terminal."""
    width = max(len(label) for label, _ in figures(scores))
    table = [f"{label:<{width}}  {value}" for label, value in figures(scores)]
    report = [f"The report, with pictures, is {scores['report']}"] if "report" in scores else []
    return "\n".join([*table, "", *sentences(scores), *report])

"""Scores in words."""

from typing import Any

from keras_kgan import modalities
from keras_kgan.modality import guarantee
from keras_kgan.modality.judge import Score
from keras_kgan.scoring.findings import Finding
from keras_kgan.scoring.neighbours import COPYING_BELOW

_DETECTION = "How well a classifier tells samples from real rows: 0.5 is a guess."
# What is measured of every kind of data, or of any that has subjects.
_SHARED = {
    "squared_mmd": Score(
        "Squared MMD",
        "How far the samples lie from real data as a whole, under a Gaussian kernel.",
        real="about 0",
    ),
    "p_value": Score(
        "p-value of the two-sample test",
        "How often chance alone would make two sets of real data differ as much.",
        "above 0.05",
        "mostly above 0.05",
    ),
    "exact_copies": Score(
        "Share of exact copies", "The share of samples that are real examples, value for value."
    ),
    "copied_subjects": Score(
        "Share with one subject's profile",
        "The share of samples with all the constant cells of just one real subject.",
    ),
    "copied_parents": Score(
        "Share with one parent's profile",
        "The share of generated parents with all the cells of just one real parent.",
    ),
    "membership_auc": Score(
        "Membership AUC",
        "How well the samples show who was in the training data: 0.5 is a guess.",
        "nearer 0.5",
        "0.5",
    ),
    "nearer_training": Score(
        "Share nearer to training data",
        "The share of samples that lie nearer to training than to held-out data.",
        "nearer 0.5",
        "{chance}",
    ),
    "copying_ratio": Score(
        "Copying ratio",
        "How far samples lie from the training data, over how far held-out data does.",
        f"above {COPYING_BELOW}",
        "1",
    ),
}
_QUALITIES = {
    "good": "Quality is good: the samples are hard to tell from real data.",
    "fair": "Quality is fair: the samples are like the data, with differences that may matter.",
    "poor": "Quality is poor: the samples differ plainly from real data.",
    "unknown": "Quality is unknown: there is too little real data to judge by.",
}
_COPIER = "So quality is poor, however real the samples look. Do not share them or the model."
_UNNAMED = "the share of a value is off, but too few real rows have it to name it here"
_FEW_ROWS = 30
# If chance alone puts this share of the samples nearer to training examples, a copier could pass.
_WIDEST_CHANCE = 0.75


def _excess(scores: dict[str, Any], name: str, count: int) -> bool:
    """Whether the share of samples that are copies is clearly above that of `count` real ones."""
    found, by_chance = scores.get(name, 0), scores.get(f"real_{name}", 0)
    return bool(found > by_chance + 3 * (by_chance * (1 - by_chance) / count) ** 0.5 + 0.02)


def _copies(scores: dict[str, Any]) -> str | None:
    """The warning, if the generator copies."""
    # Subjects that share a profile come in pairs, so only half as many are independent.
    for what in ("subjects", "parents"):
        if _excess(scores, f"copied_{what}", max(scores.get(f"training_{what}", 0) // 2, 1)):
            return (
                f"Warning, it copies people: {scores[f'copied_{what}']:.0%} of samples have all "
                f"the constant cells of just one training {what[:-1]}, where "
                f"{scores[f'real_copied_{what}']:.0%} would by chance."
            )
    if _excess(scores, "exact_copies", min(scores["test_rows"])):
        copies, by_chance = scores["exact_copies"], scores["real_exact_copies"]
        return (
            f"Warning, it copies: {copies:.0%} of samples are real examples, where "
            f"{by_chance:.0%} would be by chance."
        )
    if "copying_ratio" not in scores:
        return None
    nearer = scores["nearer_training"] > max(scores["nearer_training_by_chance"][1], 0.55)
    # Blurred samples lie near all examples, held-out ones too.
    least_ratio = min(COPYING_BELOW, scores.get("copying_ratio_by_chance", 1))
    if nearer or scores["copying_ratio"] < least_ratio * min(scores.get("held_out_ratio", 1), 1):
        return (
            "Warning, it may be copying: samples lie nearer the training data than held-out data "
            "does."
        )
    if scores.get("membership_auc", 0) > max(scores.get("membership_auc_by_chance", 1), 0.55):
        return (
            "Warning, it may give away who was in the training data: samples lie nearer those "
            "subjects than held-out ones."
        )
    return None


def _without_copies(scores: dict[str, Any]) -> str:
    """How far the checks for copying went."""
    if "copying_ratio" not in scores:
        if "shared_subjects" in scores:
            return "Copying was hardly checked, since too few held-out subjects are new."
        if scores["on_training_data"]:
            return (
                "It makes no more exact copies than chance would. To check for near ones, give "
                "held-out --data."
            )
        return "Copying was not checked, since the training data has changed or is not at hand."
    if min(scores["test_rows"]) < _FEW_ROWS:
        return "The checks cannot tell whether it copies: there is too little held-out data."
    if scores["nearer_training_by_chance"][1] > _WIDEST_CHANCE:
        return (
            "The checks cannot tell whether it copies: the samples are too much alike, or there is "
            "too little held-out data."
        )
    if "privacy" in scores:
        return "There is no sign of copying."
    return "There is no sign of copying, which is no guarantee of privacy."


def of(scores: dict[str, Any], findings: list[Finding], shareable: bool) -> dict[str, Any]:
    """The keys `quality`, `copies`, `verdict` and `findings`. A generator that copies is poor."""
    worst = max((each.size for each in findings), default=0)
    quality = "poor" if worst >= 1 else "fair" if worst >= 0.3 else "good"
    if quality == "good" and min(scores["test_rows"]) < _FEW_ROWS:
        quality = "unknown"
    sentences = [_QUALITIES[quality], _without_copies(scores)]
    if warning := _copies(scores):
        quality, sentences = "poor", [warning, _COPIER]
    if "privacy" in scores:
        sentences += [guarantee.in_words(scores["privacy"]), guarantee.OUTSIDE]
    if "shared_subjects" in scores:
        sentences.append(
            f"{scores['shared_subjects']:.0%} of the held-out rows are of subjects that the model "
            "trained on, which flatters the scores. Split the data by subject, with all of one's "
            "rows on one side."
        )
    ranked = sorted(findings, key=lambda each: each[:2], reverse=True)
    texts = [_UNNAMED if shareable and each.is_private else each.text for each in ranked]
    worst_three = [*dict.fromkeys(texts)][:3]
    words = {"verdict": " ".join(sentences), "findings": worst_three}
    return {"quality": quality, "copies": warning is not None} | words


def _described(scores: dict[str, Any]) -> dict[str, Score]:
    """The words for those of the scores that are shown, in their order."""
    every = {"detection_auc": Score("Detection AUC", _DETECTION, "nearer 0.5")}
    for modality in modalities.ALL:
        every |= modality.judge.described
    return {name: each for name, each in (every | _SHARED).items() if name in scores}


def figures(scores: dict[str, Any]) -> list[tuple[str, str, str, str]]:
    """For each score: a label, its value, that of real data, and which way is better."""

    def shown(value: Any) -> str:
        return f"{value:z.4g}" if isinstance(value, float) else str(value)

    chance = " to ".join(f"{each:.2f}" for each in scores.get("nearer_training_by_chance", []))
    rows = []
    for name, (label, _, better, known) in _described(scores).items():
        real = scores.get(f"real_{name}", known.format(chance=chance))
        rows.append((label.format_map(scores), shown(scores[name]), shown(real), better))
    return rows


def meanings(scores: dict[str, Any]) -> list[str]:
    """A plain sentence for each of the `figures`."""
    return [each.meaning for each in _described(scores).values()]


def notes(scores: dict[str, Any]) -> list[str]:
    """What the figures rest on."""
    telling = ", ".join(scores.get("telling_columns") or ())
    lines = [f"The columns that give the samples away are {telling}."] if telling else []
    lines += [line for modality in modalities.ALL for line in modality.judge.notes(scores)]
    sizes = " and ".join(f"{rows:,}" for rows in scores["test_rows"])
    sides = "samples from real examples" if "samples" in scores else "the two apart"
    tells = "tells" if scores["p_value"] < 0.05 else "cannot tell"
    return [*lines, f"On {sizes} examples, the two-sample test {tells} {sides}."]


def text(scores: dict[str, Any]) -> str:
    """The verdict, the figures and the notes, for a terminal."""
    header = "", "samples" if "samples" in scores else "found", "real data", "better"
    rows = [header, *figures(scores)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if "verdict" not in scores:
        return "\n".join([*table, "", *notes(scores)])
    advice = "For a report with pictures, add --report FILE.html."
    report = f"The report is {scores['report']}" if "report" in scores else advice
    findings = [f"- {each}" for each in scores["findings"]]
    return "\n".join([scores["verdict"], *findings, "", *table, "", *notes(scores), report])

"""What a private generator guarantees, as its preset records it and in words."""

from typing import Any

from keras_kgan.reading import PrivacySettings

ROW = "row"
OUTSIDE = "These scores read real rows outside the guarantee, so keep them as you would the data."


def of(settings: PrivacySettings, is_by_subject: bool, suspected: Any) -> dict[str, Any]:
    """The preset's `metadata["privacy"]`."""
    form = "the header, the encoding, and each column's stored type, kind and spelling"
    public = [
        f"{form}, from the template"
        if settings.template
        else f"{form}, and whether a column seems to name subjects, all read from the table",
        "that the file can be read, its separator, and where the table lies in it",
    ]
    for name, given in (("categories", settings.categories), ("ranges", settings.ranges)):
        if given:
            public.append(f"the given {name} of {', '.join(given)}")
    person = f"{suspected}, with up to {settings.rows_per_subject} rows each"
    return {
        "epsilon": settings.epsilon,
        "delta": settings.delta,
        "unit": person if is_by_subject else ROW,
        "public": public,
    }


def in_words(privacy: dict[str, Any]) -> str:
    return (
        f"The generator is differentially private with epsilon {privacy['epsilon']:g} and delta "
        f"{privacy['delta']:g}, for adding or removing one {privacy['unit']}. Taken as public: "
        f"{'; '.join(privacy['public'])}."
    )

"""Whether a picture shows visible light or heat."""

from enum import StrEnum


class Modality(StrEnum):
    """A picture that does not say is taken as visible."""

    VISIBLE = "visible"
    THERMAL = "thermal"

"""The errors that Emberwatch raises on purpose. Their messages are written for the user."""


class EmberwatchError(Exception):
    """A call that cannot be carried out as asked."""


class MediaError(EmberwatchError):
    """A picture or video that cannot be read."""


class ModelError(EmberwatchError):
    """A model that cannot be opened."""


class DataError(EmberwatchError):
    """Labelled data that cannot be used."""


class MissingExtraError(EmberwatchError, ImportError):
    """A job whose packages are not installed."""

    def __init__(self, job: str, package: str | None) -> None:
        super().__init__(
            f"{job} needs {package}, which comes with the 'train' extra. "
            'In a clone of Emberwatch, run: pip install ".[train]"'
        )

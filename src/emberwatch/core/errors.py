"""The errors that Emberwatch raises on purpose. Their messages are written for the user."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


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

    def __init__(self, job: str, package: str | None, extra: str = "train") -> None:
        super().__init__(
            f"{job} needs {package}, which comes with the '{extra}' extra. "
            f'In a clone of Emberwatch, run: pip install ".[{extra}]"'
        )


def why_unreadable(error: Exception) -> str:
    """Why one input failed, whatever it raised."""
    if isinstance(error, MediaError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory to decode it"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"it cannot be decoded ({type(error).__name__})"


@contextmanager
def as_media_error() -> Iterator[None]:
    """Turn whatever a decoder raises into `MediaError`, so that no single input ends a run. Also a decorator."""
    try:
        yield
    except EmberwatchError:
        raise
    except Exception as error:
        raise MediaError(why_unreadable(error)) from error


def choose(what: str, given: str, options: Collection[str]) -> str:
    """One of the options, as a user may have typed it."""
    name = given.strip().casefold().replace("_", "-")
    if name not in options:
        raise EmberwatchError(f"{what} must be one of {', '.join(options)}, not {given!r}")
    return name

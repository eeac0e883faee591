"""Addresses that may hold passwords. The whole of one is given to a connection, and to nothing else."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

_SCHEME = re.compile(r"[a-z][a-z0-9+]*", re.IGNORECASE)
_PLACE = re.compile(
    r"(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d+))?(?P<rest>[/?].*)?",
    re.IGNORECASE | re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")

_MALFORMED = "the address is not of the form scheme://user:password@host:port/path"
_AMBIGUOUS = (
    "the address can be read in two ways, because an @ comes after a / or a ?. "
    "In a password, write / as %2F, ? as %3F and @ as %40. After the host, write @ as %40"
)


@dataclass(frozen=True)
class Address:
    """Some cameras take their password in the path or the query, so those are kept as secret as it is."""

    scheme: str
    host: str
    port: int | None
    user: str = field(repr=False)
    password: str = field(repr=False)
    rest: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Address":
        """A password may be percent-encoded, or typed as it is if that leaves only one way to read the address.

        Raises `ValueError`, with a message that quotes nothing of the text.
        """
        scheme, _, after_scheme = text.strip().partition("://")
        readings = list(_readings(after_scheme))
        if not _SCHEME.fullmatch(scheme) or not readings:
            raise ValueError(_MALFORMED)
        if len(readings) > 1:
            raise ValueError(_AMBIGUOUS)

        user, password, place = readings[0]
        port = int(place["port"]) if place["port"] else None
        rest = place["rest"] or ""
        if (port or 0) > 65535 or re.search(r"\s", rest):
            raise ValueError(_MALFORMED)
        return cls(scheme.lower(), place["host"], port, _decoded(user), _decoded(password), rest)

    @property
    def host_and_port(self) -> str:
        """The part that may be shown."""
        return f"{self.host}:{self.port}" if self.port else self.host

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host_and_port}"

    def url(self, *, with_login: bool = False) -> str:
        """The address to connect to."""
        login = ""
        if with_login and self.user:
            login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@"
        return f"{self.scheme}://{login}{self.host_and_port}{self.rest}"


def _readings(text: str) -> Iterator[tuple[str, str, re.Match[str]]]:
    """Each way to part the text into a user, a password and a place: with no login, or with one up to any @."""
    place = _PLACE.fullmatch(text)
    if place:
        yield "", "", place
    for at in re.finditer("@", text):
        user, _, password = text[: at.start()].partition(":")
        place = _PLACE.fullmatch(text, at.end())
        # What holds a / is a host and its path, and what starts with [ is an IPv6 host.
        can_be_user = "/" not in user and not user.startswith("[")
        if place and can_be_user:
            yield user, password, place


def _decoded(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise ValueError("a % in the login starts a code that is no UTF-8 character; write % itself as %25") from None


def from_environment(text: str) -> str:
    """Replace each `${NAME}`. A value that is only part of an address is percent-encoded."""

    def value(match: re.Match[str]) -> str:
        name = match[1]
        if name not in os.environ:
            raise ValueError(f"the environment variable {name} is not set")
        if "://" in text[: match.start()]:
            return quote(os.environ[name], safe="")
        return os.environ[name]

    return _VARIABLE.sub(value, text)

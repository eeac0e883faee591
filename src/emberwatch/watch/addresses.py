"""Addresses that may hold passwords. The whole of one is given to a connection, and to nothing else."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

_PARTS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]*)://(?:(?P<user>[^:/]*)(?::(?!\d+/)(?P<password>.*))?@)?"
    r"(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?(?P<rest>[/?]\S*)?",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")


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
        """A password may be typed as it is, or percent-encoded."""
        match = _PARTS.fullmatch(text.strip())
        if not match or int(match["port"] or 0) > 65535:
            raise ValueError("the address is not of the form scheme://user:password@host:port/path")
        user, password = (unquote(match[part] or "") for part in ("user", "password"))
        port = int(match["port"]) if match["port"] else None
        return cls(match["scheme"].lower(), match["host"], port, user, password, match["rest"] or "")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}" + (f":{self.port}" if self.port else "")

    def url(self, *, with_login: bool = False) -> str:
        """The address to connect to."""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if with_login and self.user else ""
        return str(self).replace("://", f"://{login}") + self.rest


def from_environment(text: str) -> str:
    """Replace each `${NAME}`. A value that is only part of an address is percent-encoded."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return quote(os.environ[match[1]], safe="") if "://" in text[: match.start()] else os.environ[match[1]]

    return _VARIABLE.sub(value, text)

"""What to watch and whom to tell: the TOML file, and the same settings from a command line."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from emberwatch.core.boxes import Shares
from emberwatch.core.errors import EmberwatchError
from emberwatch.data.tables import read_text
from emberwatch.models.detail import DEFAULT_DETAIL, Detail, parse_detail
from emberwatch.watch.addresses import Address, from_environment

DEFAULT_STATE = Path("emberwatch-state")


def _address(text: object, *schemes: str) -> Address:
    address = Address.parse(from_environment(str(text)))
    if address.scheme not in schemes:
        raise ValueError(f"the address must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
    return address


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


def _source(text: object, info: ValidationInfo) -> Address | Path:
    if "://" in (given := from_environment(str(text))):
        return _address(text, "rtsp", "rtsps", "http", "https")
    if not (path := _beside_file(Path(given), info)).exists():
        # An address that lacks its scheme may still hold a password.
        shown = "" if re.search("[@?=]", given) else f" {given!r}"
        raise ValueError(f"there is no file or folder{shown}; a camera's address starts with rtsp:// or http://")
    return path


def _box(box: Shares) -> Shares:
    if not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError(f"{list(box)} is not left, top, right, bottom as shares of the picture, from 0 to 1")
    return box


Box = Annotated[Shares, AfterValidator(_box)]
_Path = Annotated[Path, AfterValidator(_beside_file)]
_Seconds = Annotated[float, Field(gt=0, le=7 * 86400)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        return {key.lower().replace("-", "_"): v for key, v in given.items()} if isinstance(given, dict) else given


class Zone(_Table):
    """A part of one view in which evidence is ignored. A bare box belongs to the first view."""

    box: Box
    view: int = Field(default=1, ge=1)


class CameraSettings(_Table):
    """One camera. By default a snapshot is fetched every 5 seconds, and video is looked at every second."""

    name: str = Field(min_length=1, max_length=100)
    source: Annotated[InstanceOf[Address] | Path, BeforeValidator(_source)]
    model: _Path | None = None
    every_s: _Seconds | None = None
    detail: Annotated[Detail, BeforeValidator(parse_detail)] = DEFAULT_DETAIL
    ignore: tuple[Annotated[Zone, BeforeValidator(lambda z: {"box": z} if isinstance(z, list) else z)], ...] = ()
    offline_after_s: _Seconds | None = None
    frozen_after_s: _Seconds | None = None
    close_after_s: _Seconds = 300
    fire_from_s: float | None = Field(default=None, ge=0, description=f"In a replay, the truth; {math.inf} for none.")


class Webhook(_Table):
    """A receiver of POST requests."""

    url: Annotated[InstanceOf[Address], BeforeValidator(lambda text: _address(text, "http", "https"))]
    token: Annotated[str, AfterValidator(from_environment)] = Field(default="", repr=False)


class Mqtt(_Table):
    """A broker."""

    url: Annotated[InstanceOf[Address], BeforeValidator(lambda text: _address(text, "mqtt", "mqtts"))]
    topic: str = Field(default="emberwatch", pattern=r"^[^#+\x00]+$")


class Config(_Table):
    """The whole file."""

    camera: tuple[CameraSettings, ...] = Field(min_length=1)
    webhook: Annotated[tuple[Webhook, ...], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = ()
    mqtt: Mqtt | None = None
    state: _Path | None = None
    heartbeat_s: _Seconds = 60
    max_evidence_mb: float = Field(default=2000, gt=0)

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        name, count = Counter(camera.name for camera in self.camera).most_common(1)[0]
        if count > 1:
            raise ValueError(f"two cameras are named {name!r}")
        return self


def load_config(file: Path | None, sources: Sequence[str] = (), **defaults: Any) -> Config:
    """The file's settings, with `sources` as more cameras. `defaults` hold for cameras that do not say otherwise."""
    try:
        content = {key.lower(): value for key, value in tomllib.loads(read_text(file)).items()} if file else {}
    except tomllib.TOMLDecodeError as error:
        raise EmberwatchError(f"{file} is not valid TOML: {error}") from None
    listed = content.pop("cameras", None) or content.get("camera", [])
    cameras, names = list(listed) if isinstance(listed, list) else [listed], Counter[str]()
    for source in sources:
        names[name := _name_of(source)] += 1
        placed = str(Path(source).absolute()) if file and Path(source).exists() else source
        cameras.append({"name": name + f"-{names[name]}" * (names[name] > 1), "source": placed})
    if not cameras:
        raise EmberwatchError("there is nothing to watch: give a SOURCE, or a --config with a [[camera]]")
    defaults = {name: value for name, value in defaults.items() if value is not None}
    content["camera"] = [defaults | camera if isinstance(camera, dict) else camera for camera in cameras]
    try:
        return Config.model_validate(content, context=file.parent if file else None)
    except ValidationError as error:
        faults = [
            " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
            + f": {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
            if fault["type"] != "too_short"
        ]
        raise EmberwatchError((f"{file}: " if file else "") + "; ".join(faults)) from None


def _name_of(source: str) -> str:
    """A name that can hold no password: a file's own, or a host's."""
    try:
        return str(Address.parse(source)).partition("://")[2]
    except ValueError:
        return Path(source).resolve().name[:100] if Path(source).exists() else "camera"

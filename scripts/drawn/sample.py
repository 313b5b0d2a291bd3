"""What a set is made of."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, Literal, Protocol

from PIL.Image import Image

Json = dict[str, Any]


@dataclass(frozen=True)
class Sample:
    layout: str
    picture: Image
    label: Json
    suffix: Literal["jpg", "png", "pdf"] = "jpg"


class SampleSet(Protocol):
    def schema(self) -> Json: ...

    def samples(self, rng: Random) -> Iterator[Sample]: ...

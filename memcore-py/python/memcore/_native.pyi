"""The native module, which `memcore-py/src` implements."""

from collections.abc import Callable
from os import PathLike
from typing import Self, final

__all__ = ["Vector", "call"]

@final
class Vector:
    def __new__(cls, floats: bytes) -> Self: ...

def call(
    folder: str | PathLike[str],
    handle: int,
    operation: str,
    body: object,
    convert: Callable[[object], object],
    check_cancelled: Callable[[], None],
) -> tuple[bool, str]: ...

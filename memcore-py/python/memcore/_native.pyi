from collections.abc import Callable
from os import PathLike

__all__ = ["call"]

def call(
    folder: str | PathLike[str], handle: int, operation: str, body: str, check: Callable[[], None]
) -> tuple[bool, str]: ...

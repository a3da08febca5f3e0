"""One exception for each kind of error."""

from typing import Any


class MemcoreError(Exception):
    """The base of every memcore error. `hint` names the next step, where there is one."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} ({self.hint})" if self.hint else self.message


class InvalidError(MemcoreError, ValueError):
    """The request, or a file, is malformed."""


class NotFoundError(MemcoreError, LookupError):
    """No such record, project or file within the handle's scope."""


class DeniedError(MemcoreError):
    """The caller may not do this."""


class LimitError(MemcoreError, ValueError):
    """The request is past a stated limit."""


class StorageError(MemcoreError):
    """Reading or writing failed. Nothing was half written."""


class DamagedError(MemcoreError):
    """Stored files are missing or unreadable."""


class IncompatibleError(MemcoreError):
    """The store was written by a newer release, or with another embedder."""


class ModelError(MemcoreError):
    """A model could not be loaded or run."""


class UnavailableError(MemcoreError):
    """The service or server cannot be reached, or memcore cannot run in this process."""


_BY_KIND: dict[str, type[MemcoreError]] = {
    "invalid": InvalidError,
    "not_found": NotFoundError,
    "denied": DeniedError,
    "limit": LimitError,
    "storage": StorageError,
    "damaged": DamagedError,
    "incompatible": IncompatibleError,
    "model": ModelError,
    "unavailable": UnavailableError,
}


def from_json(error: dict[str, Any]) -> MemcoreError:
    """The exception for an error as the core describes it."""
    error_class = _BY_KIND.get(error["kind"], MemcoreError)
    return error_class(error["message"], error.get("hint"))

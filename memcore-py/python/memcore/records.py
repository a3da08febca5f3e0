"""The types that calls take and return."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from os import PathLike
from typing import Any, Generic, Literal, TypedDict, TypeVar

Kind = Literal["rule", "decision", "note", "todo", "turn", "episode", "summary"]
Source = Literal["user", "assistant", "tool"]
Status = Literal["active", "superseded", "archived", "done"]
Time = datetime | date | str
"""A time without a zone is local."""
Path = str | PathLike[str]

T = TypeVar("T")

_MAX_REPR_CHARACTERS = 80


class _TimeField(Generic[T]):
    """A field that becomes a `datetime` when it is read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, record: object, owner: type | None = None) -> T:
        text = vars(record).get(self._name) if record else None
        time = datetime.fromisoformat(text) if text else text
        return time  # type: ignore[return-value]

    def __set__(self, record: object, value: T) -> None:
        raise AttributeError("a record is changed with Memory.update")


class Record:
    """One memory."""

    id: int
    project: str | None
    owner: str | None
    kind: Kind
    source: Source
    speaker: str | None
    text: str
    title: str | None
    tags: list[str]
    files: list[str]
    session: str | None
    metadata: dict[str, Any]
    key: str | None
    created_at = _TimeField[datetime]()
    updated_at = _TimeField[datetime]()
    expires_at = _TimeField[datetime | None]()
    confirmed_at = _TimeField[datetime | None]()
    edited_at = _TimeField[datetime | None]()
    erase_at = _TimeField[datetime | None]()
    status: Status
    superseded_by: int | None
    pinned: bool
    derived_from: list[int]
    repeats: int = 0
    times_asked: int = 0
    candidate: bool = False
    history: Sequence[Mapping[str, str]] = ()

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__ = fields

    def to_dict(self) -> dict[str, Any]:
        """The record as JSON has it: a line of `export`."""
        return {name: value for name, value in vars(self).items() if name not in _REPLY_FIELDS}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        text = self.text
        if len(text) > _MAX_REPR_CHARACTERS:
            text = text[: _MAX_REPR_CHARACTERS - 1] + "…"
        score = f", score={self.score:.2f}" if isinstance(self, Hit) else ""
        return f"{type(self).__name__}(id={self.id}, kind={self.kind!r}, text={text!r}{score})"


class Hit(Record):
    """A record that a search found."""

    score: float
    """Higher is better, within one search."""
    relevance: float
    """How clearly it bears on the query, from 0 to 1."""
    passage: str | None = None
    """The part of a long record that matched."""
    answer: str | None = None
    """If the record is a user's prompt: the reply to it."""
    exchange: Mapping[str, Any] | None = None
    """If the record was captured: what was asked, the conclusion, the files and the commits."""
    signals: Mapping[str, float] | None = None
    left_out: str | None = None


class Written(Record):
    """A record as a write left it."""

    outcome: Literal["created", "updated", "unchanged", "strengthened"]
    superseded: list[int]
    redacted: list[str]
    """The kinds of secret that were removed from it."""


# What a search or a write adds to a record's own fields.
_REPLY_FIELDS = {*Hit.__annotations__, *Written.__annotations__}


class Fields(TypedDict, total=False):
    """What a new record may have beside its text."""

    kind: Kind
    source: Source
    speaker: str
    title: str
    tags: Sequence[str]
    files: Sequence[Path]
    session: str
    metadata: Mapping[str, Any]
    key: str
    created_at: Time
    expires_at: Time
    pinned: bool
    derived_from: Sequence[int]
    replaces: int
    global_: bool
    vector: Sequence[float]


class Changes(TypedDict, total=False):
    """What can be changed of a record."""

    text: str
    title: str
    kind: Kind
    tags: Sequence[str]
    files: Sequence[Path]
    metadata: Mapping[str, Any]
    pinned: bool
    status: Status
    expires_at: Time
    never_expires: bool
    confirm: bool


class Filters(TypedDict, total=False):
    """What a record must meet. `kind` and `status` take any of several, and `tag` all of them."""

    kind: Kind | Sequence[Kind]
    tag: str | Sequence[str]
    status: Status | Sequence[Status]
    source: Source
    speaker: str
    session: str
    file: Path
    key: str
    since: Time
    until: Time
    metadata: Mapping[str, Any]

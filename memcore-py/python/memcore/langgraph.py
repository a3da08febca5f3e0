"""A LangGraph store. It needs the extra `langgraph`."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from .aio import in_thread
from .memory import Memory
from .records import Hit, Record

_MOST_HITS = 1000
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def _key(namespace: tuple[str, ...], key: str) -> str:
    return json.dumps([*namespace, key], ensure_ascii=False)


def _place(namespace: tuple[str, ...]) -> dict[str, Any]:
    """Metadata that every item in a namespace, or below it, has."""
    return {
        "langgraph": True,
        **{f"namespace.{depth}": name for depth, name in enumerate(namespace)},
    }


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(inner)
    elif value is not None:
        yield str(value)


def _matches(value: Any, wanted: object) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if not any(name in _OPERATORS for name in wanted):
        return isinstance(value, dict) and all(
            _matches(value.get(name), inner) for name, inner in wanted.items()
        )
    try:
        return all(_OPERATORS[name](value, bound) for name, bound in wanted.items())
    except TypeError:
        return False


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = (
        namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    )
    return len(namespace) >= size and all(
        wanted in ("*", own) for wanted, own in zip(condition.path, part, strict=True)
    )


def _item(record: Record) -> SearchItem:
    *namespace, key = json.loads(record.key or "")
    score = record.score if isinstance(record, Hit) else None
    return SearchItem(
        tuple(namespace), key, record.metadata["value"], record.created_at, record.updated_at, score
    )


class MemcoreStore(BaseStore):
    """Keeps each item as a record of `memory`, where a query finds it by words and by meaning."""

    supports_ttl = True

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await in_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        self._put(op)
        return None

    def _get(self, op: GetOp) -> Item | None:
        for found in map(_item, self.memory.list(key=_key(op.namespace, op.key))):
            return Item(
                value=found.value,
                key=found.key,
                namespace=found.namespace,
                created_at=found.created_at,
                updated_at=found.updated_at,
            )
        return None

    def _put(self, op: PutOp) -> None:
        key = _key(op.namespace, op.key)
        if op.value is None:
            self.memory.forget(
                self.memory.list(key=key, status=["active", "superseded", "archived"])
            )
            return
        value = dict(op.value)
        indexed = (
            _strings(value)
            if op.index is None
            else (text for path in op.index or [] for text in get_text_at_path(value, path))
        )
        expires_at = datetime.now(UTC) + timedelta(minutes=op.ttl) if op.ttl else None
        fields = {
            "key": key,
            "metadata": {**_place(op.namespace), "value": value},
            "expires_at": expires_at,
        }
        self.memory.remember_many([{"text": "\n".join(indexed).strip() or op.key, **fields}])

    def _search(self, op: SearchOp) -> list[SearchItem]:
        # A filter on values is applied here, so it needs more to choose from.
        place, limit = _place(op.namespace_prefix), None if op.filter else op.offset + op.limit
        found = (
            self.memory.recall(op.query, limit=min(limit or _MOST_HITS, _MOST_HITS), metadata=place)
            if op.query
            else self.memory.list(limit=limit, metadata=place)
        )
        return [item for item in map(_item, found) if _matches(item.value, op.filter or {})][
            op.offset : op.offset + op.limit
        ]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        every = {_item(record).namespace for record in self.memory.list(metadata=_place(()))}
        fitting = {
            own[: op.max_depth]
            for own in every
            if all(_fits(own, condition) for condition in op.match_conditions or ())
        }
        return sorted(fitting)[op.offset : op.offset + op.limit]

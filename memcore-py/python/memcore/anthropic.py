"""A backend for Anthropic's memory tool. It needs the extra `anthropic`."""

import posixpath

from anthropic.lib.tools import BetaAbstractMemoryTool, ToolError
from anthropic.types import beta

from .memory import Memory
from .records import Record

_ROOT = "/memories"
_MARK = {"memory_tool": True}


def _checked(path: str) -> str:
    normal = posixpath.normpath(path)
    if not f"{normal}/".startswith(f"{_ROOT}/"):
        raise ToolError(f"The path {path} is outside {_ROOT}")
    return normal


def _contents(record: Record) -> str:
    return "" if record.metadata.get("empty") else record.text


class MemoryTool(BetaAbstractMemoryTool):
    """Keeps each of the model's files as a record of `memory`, where `recall` finds it too."""

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self.memory = memory

    def _under(self, path: str) -> dict[str, Record]:
        """The file at `path`, or the files in that folder and below it."""
        files = {record.key or "": record for record in self.memory.list(metadata=_MARK)}
        return {
            name: files[name]
            for name in sorted(files)
            if f"{name}/".startswith(f"{_checked(path)}/")
        }

    def _existing(self, path: str) -> dict[str, Record]:
        if _checked(path) == _ROOT or not (files := self._under(path)):
            raise ToolError(f"There is no file or folder {path} inside {_ROOT}")
        return files

    def _read(self, path: str) -> str:
        for record in self.memory.list(key=_checked(path)):
            return _contents(record)
        raise ToolError(f"The file {path} does not exist")

    def _write(self, path: str, text: str) -> str:
        # A record must have a text, so an empty file has its path for one.
        empty = not text.strip()
        written = self.memory.remember(
            path if empty else text,
            key=_checked(path),
            source="assistant",
            metadata={**_MARK, "empty": empty},
        )
        return f"Saved {path}" + (
            f", without its {', '.join(written.redacted)}" if written.redacted else ""
        )

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = _checked(command.path)
        files = self._under(path)
        if path not in files and (files or path == _ROOT):
            return "\n".join(
                [
                    f"Files in {path}:",
                    *(f"{len(_contents(record))}\t{name}" for name, record in files.items()),
                ]
            )
        lines = list(enumerate(self._read(path).split("\n"), start=1))
        first, last = command.view_range or (1, -1)
        return "\n".join(
            f"{number:6}\t{line}"
            for number, line in lines[max(first, 1) - 1 : None if last == -1 else last]
        )

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path = _checked(command.path)
        if path == _ROOT or self._under(path).keys() - {path}:
            raise ToolError(f"{command.path} is a folder")
        return self._write(path, command.file_text)

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        text = self._read(command.path)
        if (count := text.count(command.old_str)) != 1:
            raise ToolError(
                f"old_str must appear once in {command.path}, and appears {count} times"
            )
        return self._write(command.path, text.replace(command.old_str, command.new_str))

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        lines = self._read(command.path).splitlines()
        if not 0 <= command.insert_line <= len(lines):
            raise ToolError(f"insert_line must be from 0 to {len(lines)}")
        lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
        return self._write(command.path, "\n".join(lines) + "\n")

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        self.memory.forget(self._existing(command.path).values())
        return f"Deleted {command.path}"

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        files, old, new = (
            self._existing(command.old_path),
            _checked(command.old_path),
            _checked(command.new_path),
        )
        if new == _ROOT or self._under(new):
            raise ToolError(f"{command.new_path} exists already")
        for name, record in files.items():
            self._write(new + name.removeprefix(old), _contents(record))
        self.memory.forget(files.values())
        return f"Renamed {command.old_path} to {command.new_path}"

    def clear_all_memory(self) -> str:
        self.memory.forget(self._under(_ROOT).values())
        return "Deleted every file"

"""The `memcore` and `memcore-mcp` commands, which hand over to the native programs."""

import os
import subprocess
import sys
from typing import NoReturn

from ._calls import BIN_FOLDER


def _exec(name: str) -> NoReturn:
    command = [os.path.join(BIN_FOLDER, name), *sys.argv[1:]]
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def memcore() -> NoReturn:
    _exec("memcore")


def memcore_mcp() -> NoReturn:
    _exec("memcore-mcp")

"""The `memcore` and `memcore-mcp` commands, which hand over to the native programs."""

import os
import subprocess
import sys
from typing import NoReturn

from ._calls import PROGRAMS


def _become(name: str) -> NoReturn:
    command = [os.path.join(PROGRAMS, name), *sys.argv[1:]]
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def memcore() -> NoReturn:
    _become("memcore")


def memcore_mcp() -> NoReturn:
    _become("memcore-mcp")

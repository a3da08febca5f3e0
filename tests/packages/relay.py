"""Keeps a memory open, and makes the call on each line of its input: `[operation, *arguments]`.

relay.py open
relay.py connect [URL TOKEN]
"""

import json
import sys

from memcore import MemcoreError, Memory, Record


def open_memory(mode, url=None, token=None):
    if mode == "open":
        return Memory.open(project="shop")
    return Memory.connect(url, token=token, project="shop")


memory = open_memory(*sys.argv[1:])
for line in sys.stdin:
    operation, *arguments = json.loads(line)
    try:
        reply = getattr(memory, operation)(*arguments)
    except MemcoreError as error:
        reply = {"error": type(error).__name__}
    print(json.dumps(reply, default=Record.to_dict), flush=True)

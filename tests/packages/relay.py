"""`relay.py open` or `relay.py connect [URL TOKEN]`: keeps a memory open, and makes the call on each line."""

import json
import sys

from memcore import MemcoreError, Memory, Record

how, url, token = [*sys.argv[1:], None, None][:3]
memory = (
    Memory.open(project="shop")
    if how == "open"
    else Memory.connect(url, token=token, project="shop")
)
for operation, *arguments in map(json.loads, sys.stdin):
    try:
        reply = getattr(memory, operation)(*arguments)
    except MemcoreError as error:
        reply = {"error": type(error).__name__}
    print(json.dumps(reply, default=Record.to_dict), flush=True)

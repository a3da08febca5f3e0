"""An agent loop with memory: `python agent.py FOLDER SESSION`, one message a line."""

import sys

from memcore import Memory


def model(context: str, message: str) -> str:
    """Stands in for a model. It shows what one would be given."""
    print(f"{context}\nuser: {message}")
    return "Noted."


folder, session = sys.argv[1:]
with Memory.open(folder) as memory:
    brief = memory.context(session=session)
    for message in map(str.strip, sys.stdin):
        answer = model(brief + memory.context(message, session=session), message)
        memory.observe(
            [{"type": "prompt", "text": message}, {"type": "answer", "text": answer}],
            session=session,
        )
        brief = ""

"""The quick start, in Python."""

from memcore import Memory

memory = Memory.open("memory")
memory.remember("The customer is allergic to peanuts.")
print(memory.recall("Which foods must we avoid?")[0].text)

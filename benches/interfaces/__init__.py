"""memcore, timed through each of its interfaces on one store.

`libraries.time_python` fills the store, so it must run first. The others time their import in a
project or a store of its own, which is then erased.
"""

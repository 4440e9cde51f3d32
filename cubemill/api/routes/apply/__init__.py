"""Routes that make the service match a set of documents, and that export it as such a set.

Each kind of document has a module, with a function that applies one and a function that exports them all.
"""

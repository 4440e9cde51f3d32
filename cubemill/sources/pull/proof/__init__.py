"""The rule for every connector: a pull removes or skips rows only on proof, and a checkpoint holds only for its place.

`places` says which checkpoints hold, `files` which fetched files are known or replace another, and `records` which
fetched records are known or must come again. Whatever they cannot prove is loaded as new, where the duplicate detector
and the load ask about it.
"""

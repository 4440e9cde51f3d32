"""Noticing a file that repeats stored rows of a spec with no key, which would count them twice."""

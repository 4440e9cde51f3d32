"""Who is calling, what they may see and do, and the record of what they changed."""

from cubemill.access.authentication import Access

__all__ = ["Access"]

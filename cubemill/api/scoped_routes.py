"""The routes that admit a caller who has a row scope. Every other route refuses one, so a new route starts closed.

A handler that is listed here must reach rows only through `Selection`, and files only through `Visibility`.
"""

SCOPED_ROUTES = frozenset(
    {
        "GET /me",
    }
)

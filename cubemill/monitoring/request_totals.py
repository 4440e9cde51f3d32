"""How many requests this process has answered, and how long they took."""

import os
from collections import defaultdict
from dataclasses import dataclass


@dataclass(slots=True)
class Total:
    requests: int = 0
    seconds: float = 0


class RequestTotals:
    """Totals by method, route and status. A client cannot make up these labels, so their number is bounded."""

    def __init__(self, *, shares_port: bool) -> None:
        # Any of the processes on one port may answer a scrape, so each must have series of its own.
        self.process_labels = {"process": str(os.getpid())} if shares_port else {}
        self.by_labels: defaultdict[tuple[str, str, int], Total] = defaultdict(Total)

    def add(self, method: str, route: str, status: int, seconds: float) -> None:
        total = self.by_labels[method, route, status]
        total.requests += 1
        total.seconds += seconds

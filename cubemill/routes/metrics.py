"""The page that Prometheus scrapes."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import Response

from cubemill.access.callers import READERS
from cubemill.calls import Call, Endpoint
from cubemill.monitoring.metrics import exposition


async def get_metrics(call: Call) -> Response:
    text = await exposition(call.service.store.database, call.service.traffic, await call.reach())
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


ENDPOINTS = [Endpoint("GET", "/metrics", get_metrics, READERS)]

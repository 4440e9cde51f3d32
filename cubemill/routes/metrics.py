"""The page that Prometheus scrapes."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import Response

from cubemill.calls import Call, Endpoint
from cubemill.monitoring.metrics import exposition


async def get_metrics(call: Call) -> Response:
    service, catalog = call.service, await call.service.catalog()
    text = await exposition(service.store.database, catalog, service.traffic, spec_ids=None)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


ENDPOINTS = [Endpoint("GET", "/metrics", get_metrics)]

"""The page that Prometheus scrapes."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import Response

from cubemill.access.roles import READERS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.monitoring.metrics import exposition


async def get_metrics(context: RequestContext) -> Response:
    text = await exposition(context.service.store.database, context.service.request_totals, await context.visibility())
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


ENDPOINTS = [Endpoint("GET", "/metrics", get_metrics, READERS)]

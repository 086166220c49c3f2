"""Serves snapshots to Prometheus."""

import gzip
from collections.abc import Iterable
from typing import Any
from wsgiref.simple_server import WSGIServer

from prometheus_client import (
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
    make_wsgi_app,
    start_http_server,
)
from prometheus_client.exposition import gzip_accepted

from sgxperf.errors import InputError
from sgxperf.monitor.exposition import CONTENT_TYPE, SnapshotCollector, render_exposition
from sgxperf.monitor.metrics import Snapshot
from sgxperf.monitor.sources import Sources
from sgxperf.monitor.zero_start import ZeroStart


def _is_plain_scrape(request: dict[str, Any]) -> bool:
    accepted = request.get("HTTP_ACCEPT", "")
    return (
        request["REQUEST_METHOD"] == "GET"
        and request["PATH_INFO"] != "/favicon.ico"
        and not request.get("QUERY_STRING")
        and ("openmetrics" not in accepted or "text/plain" in accepted)
    )


def serve(sources: Sources, host: str, port: int) -> WSGIServer:
    """Starts the server on background threads, and returns it."""
    own_process, zero_start = CollectorRegistry(), ZeroStart()
    process_collector = ProcessCollector(registry=own_process)

    def snapshot_for(request: dict[str, Any]) -> Snapshot:
        """Prometheus and its like send this header. Others, such as curl, get the true counts."""
        if "HTTP_X_PROMETHEUS_SCRAPE_TIMEOUT_SECONDS" not in request:
            return sources.snapshot()
        scraper = f"{request['REMOTE_ADDR']} {request.get('HTTP_USER_AGENT')}"
        return zero_start.shown_to(scraper, sources.snapshot())

    def answer(request: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if not _is_plain_scrape(request):
            everything = CollectorRegistry()
            everything.register(SnapshotCollector(lambda: snapshot_for(request)))
            everything.register(process_collector)
            return list(make_wsgi_app(everything)(request, start_response))
        snapshot = snapshot_for(request)
        body = render_exposition(snapshot) + generate_latest(own_process)
        headers = [("Content-Type", CONTENT_TYPE)]
        if gzip_accepted(request.get("HTTP_ACCEPT_ENCODING", "")):
            body = gzip.compress(body, compresslevel=1)
            headers.append(("Content-Encoding", "gzip"))
        start_response("200 OK", headers)
        return [body]

    try:
        server = start_http_server(port, host, own_process)[0]
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "that is no host name"
        raise InputError(
            f"cannot listen on {host}:{port}: {reason}", "Choose another address with --listen."
        ) from error
    server.set_app(answer)
    return server

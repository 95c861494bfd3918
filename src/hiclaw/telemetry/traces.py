"""Exporting spans over OTLP. While that is off, nothing of OpenTelemetry's is imported here."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from typing import TYPE_CHECKING

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.extras import install_hint
from hiclaw.settings import Settings

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Span, Tracer

Attributes = Mapping[str, str | int | float | bool | None]
FLUSH_SECONDS = 2

tracer: "Tracer | None" = None


def _standard(name: str) -> str:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(
        f"OTEL_EXPORTER_OTLP_{name}", ""
    )


def is_wanted(settings: Settings) -> bool:
    if os.getenv("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    if os.getenv("OTEL_TRACES_EXPORTER", "").lower() == "none":
        return False
    return settings.cms_traces_enabled or bool(_standard("ENDPOINT"))


def _provider(settings: Settings) -> "TracerProvider":
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise CannotStart(
            f"Traces need the extra traces. {install_hint('traces')} "
            "OTEL_TRACES_EXPORTER=none does without them."
        ) from None
    if settings.cms_traces_enabled:
        if not settings.cms_endpoint:
            raise CannotStart("With HICLAW_CMS_TRACES_ENABLED, set HICLAW_CMS_ENDPOINT.")
        headers = {
            "x-arms-license-key": settings.cms_license_key.get_secret_value(),
            "x-arms-project": settings.cms_project,
            "x-cms-workspace": settings.cms_workspace,
        }
        endpoint = settings.cms_endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        exporter = OTLPSpanExporter(endpoint, headers={k: v for k, v in headers.items() if v})
    elif _standard("PROTOCOL") in ("", "http/protobuf"):
        exporter = OTLPSpanExporter()
    else:
        raise CannotStart(
            "Traces go over HTTP. Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf and name "
            "the collector's HTTP port (4318), or set OTEL_TRACES_EXPORTER=none."
        )
    service = {
        "service.name": os.getenv("OTEL_SERVICE_NAME") or settings.cms_service_name or "hiclaw",
        "service.version": metadata.version("hiclaw"),
    }
    # It is not made the global one, through which libraries would export prompts and addresses.
    provider = TracerProvider(resource=Resource.create(service), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


@contextmanager
def exporting(settings: Settings) -> Iterator[None]:
    global tracer
    if not is_wanted(settings):
        yield
        return
    provider = _provider(settings)
    tracer = provider.get_tracer("hiclaw")
    try:
        yield
    finally:
        tracer = None
        # A collector that is away must not hold up the exit.
        flushing = threading.Thread(target=provider.shutdown, daemon=True)
        flushing.start()
        flushing.join(FLUSH_SECONDS)


def begin(
    name: str, attributes: Attributes, began: int, parent: "Span | None", *, client: bool = False
) -> "Span":
    from opentelemetry.context import Context
    from opentelemetry.trace import SpanKind, set_span_in_context

    assert tracer
    return tracer.start_span(
        name,
        set_span_in_context(parent) if parent else Context(),
        SpanKind.CLIENT if client else SpanKind.INTERNAL,
        {key: value for key, value in attributes.items() if value is not None},
        start_time=began,
    )


def end(span: "Span", error_type: str | None) -> None:
    """An error's message is left out, as it may quote a prompt."""
    from opentelemetry.trace import StatusCode

    if error_type:
        span.set_attribute("error.type", error_type)
        span.set_status(StatusCode.ERROR)
    span.end()

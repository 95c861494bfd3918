"""This process's Prometheus metrics. No label names a person, an agent or a task."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import TypeVar

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_LABEL_CHARS = 100
_QUICK = (0.005, 0.025, 0.1, 0.5, 2.5, 10)
_SLOW = (0.25, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800)
M = TypeVar("M", Counter, Histogram)
_registry = CollectorRegistry()
ProcessCollector(registry=_registry)


def _by_labels(family: M) -> Callable[..., M]:
    """Finding a series in the library takes longer than adding to it."""
    return cache(family.labels)


def _counter(name: str, about: str, *labels: str) -> Callable[..., Counter]:
    return _by_labels(Counter(f"hiclaw_{name}", about, labels, registry=_registry))


def _seconds(
    name: str, about: str, buckets: tuple[float, ...], *labels: str
) -> Callable[..., Histogram]:
    name = f"hiclaw_{name}_seconds"
    return _by_labels(Histogram(name, about, labels, registry=_registry, buckets=buckets))


requests = _seconds("http_request", "Time to a response's start.", _QUICK, "surface", "status")
model_calls = _seconds("model_call", "Model calls, to their end.", _SLOW, "model", "outcome")
tokens = _counter("model_tokens", "Tokens that providers reported.", "model", "type")
dollars = _counter("model_cost_dollars", "The cost of calls with a known price.", "model")
tool_calls = _counter("tool_calls", "Calls of HiClaw's tools.", "tool", "outcome")
work = _seconds("work", "Turns and checks, to their end.", _SLOW, "kind", "outcome")


class Bounded:
    """A label whose values come from outside. Those past the first `most` count as `other`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._seen: set[str] = set()

    def __call__(self, value: str, *, admit: bool = True) -> str:
        value = value[:MAX_LABEL_CHARS]
        if admit and len(self._seen) < self._most:
            self._seen.add(value)
        return value if value in self._seen else "other"


model_label, tool_label = Bounded(50), Bounded(100)


def gauge(name: str, about: str, value: float | Mapping[str, int], label: str = "") -> Metric:
    if not isinstance(value, Mapping):
        return GaugeMetricFamily(f"hiclaw_{name}", about, value)
    family = GaugeMetricFamily(f"hiclaw_{name}", about, labels=[label])
    for key, count in value.items():
        family.add_metric([key], count)
    return family


class _Scrape(Collector):
    def __init__(self, gauges: Iterable[Metric]) -> None:
        self._gauges = gauges

    def collect(self) -> Iterable[Metric]:
        for family in _registry.collect():
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
            yield family
        yield from self._gauges


def exposition(gauges: Iterable[Metric]) -> bytes:
    return generate_latest(_Scrape(gauges))

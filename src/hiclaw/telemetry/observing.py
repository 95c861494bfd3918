"""Turns, model calls and tool calls, as metrics and as spans in the GenAI conventions.

Only names and numbers pass through here: no prompt, reply, argument or result.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

import structlog

from hiclaw.domain.errors import LeaseLost
from hiclaw.domain.records import Lease
from hiclaw.telemetry import metrics, traces

if TYPE_CHECKING:
    from opentelemetry.trace import Span

log = structlog.get_logger()
_PROVIDER_NAMES = {"azure": "azure.ai.openai", "gemini": "gcp.gemini"}
# By lease, since an outside runtime's calls arrive in other tasks than its turn's.
_turns: dict[str, "Span"] = {}


class ModelCall(NamedTuple):
    began: int  # in nanoseconds since the epoch
    lease: Lease | None
    provider: str
    preset: str  # or its API, if it has none
    address: str
    path: str
    model: str
    streams: bool
    max_tokens: int


class Tokens(NamedTuple):
    input: int
    output: int
    cache_read: int
    cache_creation: int


def _since(began: int) -> float:
    return max(time.time_ns() - began, 0) / 1e9


@contextmanager
def work(lease: Lease) -> Iterator[None]:
    """A turn or a check. What is logged within it names its agent and task."""
    began, kind = time.time_ns(), "turn" if lease.agent else "check"
    outcome, error_type = "ended", None
    facts = {"agent": lease.agent, "task": lease.task}
    if traces.tracer:
        name, attributes = "check", {"hiclaw.task.id": lease.task}
        if lease.agent:
            name = f"invoke_agent {lease.agent}"
            attributes["gen_ai.operation.name"] = "invoke_agent"
            attributes |= {"gen_ai.agent.name": lease.agent, "gen_ai.conversation.id": lease.scope}
        span = _turns[lease.token] = traces.begin(name, attributes, began, None)
        facts["trace_id"] = f"{span.get_span_context().trace_id:032x}"
    structlog.contextvars.bind_contextvars(**{k: v for k, v in facts.items() if v})
    try:
        yield
    except LeaseLost:
        raise
    except Exception as error:
        outcome, error_type = "error", type(error).__name__
        raise
    finally:
        metrics.work(kind, outcome).observe(_since(began))
        log.debug(f"{kind} ended", seconds=round(_since(began), 3))
        if lease.token in _turns:
            traces.end(_turns.pop(lease.token), error_type)


def model_call(
    call: ModelCall, tokens: Tokens | None, money: int | None, failure: BaseException | None
) -> None:
    """One try at one provider, once it has ended. Money is in nano-dollars."""
    failed = isinstance(failure, Exception)
    outcome = "error" if failed else "cancelled" if failure and not tokens else "ok"
    # A name that no provider has answered to takes none of the label's places.
    label = metrics.model_label(f"{call.provider}/{call.model}", admit=outcome == "ok")
    metrics.model_calls(label, outcome).observe(_since(call.began))
    if tokens:
        metrics.tokens(label, "input").inc(tokens.input)
        metrics.tokens(label, "output").inc(tokens.output)
    if money:
        metrics.dollars(label).inc(money / 1e9)
    if traces.tracer:
        status = getattr(failure, "status", None)
        _trace(call, tokens, money, str(status or type(failure).__name__) if failed else None)


def _trace(call: ModelCall, tokens: Tokens | None, money: int | None, error: str | None) -> None:
    operation = "embeddings" if call.path.endswith("embeddings") else "chat"
    address, lease = urlsplit(call.address), call.lease
    attributes: traces.Attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": _PROVIDER_NAMES.get(call.preset, call.preset),
        "gen_ai.request.model": call.model,
        "gen_ai.request.stream": call.streams,
        "gen_ai.request.max_tokens": call.max_tokens or None,
        "gen_ai.conversation.id": lease.scope if lease else None,
        "gen_ai.usage.input_tokens": tokens.input if tokens else None,
        "gen_ai.usage.output_tokens": tokens.output if tokens else None,
        "gen_ai.usage.cache_read.input_tokens": tokens.cache_read if tokens else None,
        "gen_ai.usage.cache_creation.input_tokens": tokens.cache_creation if tokens else None,
        "server.address": address.hostname,
        "server.port": address.port or (443 if address.scheme == "https" else 80),
        "hiclaw.cost.dollars": None if money is None else money / 1e9,
    }
    parent = _turns.get(lease.token) if lease else None
    name = f"{operation} {call.model}"
    traces.end(traces.begin(name, attributes, call.began, parent, client=True), error)


def tool_call(lease: Lease, tool: str, call_id: str, began: int, failed: bool) -> None:
    metrics.tool_calls(metrics.tool_label(tool), "error" if failed else "ok").inc()
    if traces.tracer:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": call_id[: metrics.MAX_LABEL_CHARS],
        }
        span = traces.begin(f"execute_tool {tool}", attributes, began, _turns.get(lease.token))
        traces.end(span, "tool_error" if failed else None)

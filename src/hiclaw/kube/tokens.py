"""ServiceAccount tokens, which TokenReview vouches for and a session then stands in for."""

import asyncio
import base64
import time

import orjson
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hiclaw.domain.errors import Refusal, TooFast, Unauthenticated
from hiclaw.kube.client import Client, KubeError
from hiclaw.ledger.database import Ledger
from hiclaw.operations.authority import credentials
from hiclaw.operations.cluster import service_accounts

AUDIENCE = "hiclaw"
TRUSTED_SECONDS = 60  # after which the cluster is asked again
SESSION_SECONDS = 3600  # the longest that an event stream outlives its token's revocation
MAX_REVIEWS = 32  # at once
_SUBJECT = "system:serviceaccount:"
_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"
_REFUSED = (
    f"The ServiceAccount token is expired, is not for the audience {AUDIENCE!r}, or its account "
    "is not in HICLAW_K8S_SERVICE_ACCOUNTS."
)


class ReviewUnavailable(Refusal):
    status = 503


class Tokens:
    """An ASGI layer. The sessions' secrets never leave the servers."""

    def __init__(self, app: ASGIApp, client: Client, ledger: Ledger) -> None:
        self._app, self._client, self._ledger = app, client, ledger
        self._sessions: dict[str, tuple[str, float]] = {}  # with how long each is trusted
        self._reviews: dict[str, asyncio.Task[str]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        header = Headers(scope=scope).get("authorization", "") if scope["type"] == "http" else ""
        scheme, _, token = header.partition(" ")
        claims = _claims(token := token.strip()) if scheme.lower() == "bearer" else None
        if claims is None:
            return await self._app(scope, receive, send)
        try:
            secret = await self._session(token, *claims)
        except Refusal as refusal:
            return await JSONResponse({"message": str(refusal)}, refusal.status)(
                scope, receive, send
            )
        headers = [pair for pair in scope["headers"] if pair[0] != b"authorization"]
        headers.append((b"authorization", f"Bearer {secret}".encode()))
        return await self._app({**scope, "headers": headers}, receive, send)

    async def _session(self, token: str, subject: str, expiry: float) -> str:
        key = credentials.fingerprint(token)
        secret, until = self._sessions.get(key, ("", 0))
        if time.time() < until:
            return secret
        if key not in self._reviews:
            if len(self._reviews) >= MAX_REVIEWS:
                raise TooFast("Too many ServiceAccount tokens are being checked. Try again.")
            self._reviews[key] = asyncio.create_task(self._review(key, token, subject, expiry))
            self._reviews[key].add_done_callback(lambda _: self._reviews.pop(key))
        return await asyncio.shield(self._reviews[key])

    async def _review(self, key: str, token: str, subject: str, expiry: float) -> str:
        account = subject.removeprefix(_SUBJECT).replace(":", "/")
        if account not in self._ledger.settings.k8s_service_accounts:
            raise Unauthenticated(_REFUSED)
        try:
            asked = {"spec": {"token": token, "audiences": [AUDIENCE]}}
            verdict = (await self._client.call("POST", _REVIEWS, asked))["status"]
        except KubeError as error:
            raise ReviewUnavailable(f"The cluster cannot check the token: {error}") from None
        is_ours = verdict.get("authenticated") and AUDIENCE in verdict.get("audiences", ())
        now = time.time()
        if not is_ours or verdict["user"]["username"] != subject or expiry <= now:
            raise Unauthenticated(_REFUSED)
        seconds = min(expiry - now, SESSION_SECONDS)
        secret = await self._ledger.write(service_accounts.open_session, account, seconds)
        self._sessions = {k: kept for k, kept in self._sessions.items() if kept[1] > now}
        self._sessions[key] = secret, now + min(seconds, TRUSTED_SECONDS)
        return secret


def _claims(token: str) -> tuple[str, float] | None:
    """Whose a ServiceAccount's token says it is, and until when. Nothing is verified yet."""
    try:
        _, payload, _ = token.split(".")
        claims = orjson.loads(base64.urlsafe_b64decode(payload + "=="))
        subject, expiry = str(claims["sub"]), float(claims.get("exp", 0))
    except (ValueError, KeyError, TypeError):
        return None
    return (subject, expiry) if subject.startswith(_SUBJECT) else None

"""A client that rides out faults, and logs every answer that says something went wrong."""

import itertools
import time
import uuid

import httpx2

PATIENCE_SECONDS = 300


class Unsure(Exception):
    """The request may or may not have taken effect."""


class Client:
    def __init__(self, url, token, logbook):
        headers = {"Authorization": f"Bearer {token}"}
        self._http = httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=90)
        self._logbook, self._loses_answer = logbook, itertools.cycle([True, False])

    def _once(self, method, path, body=None, **options):
        """The response, unless it leaves the outcome open."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                response = self._http.request(method, path, json=body, **options)
                break
            except httpx2.ConnectError:  # never sent
                assert time.monotonic() < deadline, f"{method} {path}: the server stays away"
                time.sleep(0.2)
            except httpx2.TransportError as error:
                raise Unsure(repr(error)) from None
        if response.is_error:
            said = {"status": response.status_code, "text": response.text[:500]}
            self._logbook.note("refused", request=f"{method} {path}", **said)
        if response.is_server_error or response.status_code == 429:
            raise Unsure(response.text)
        return response

    def surely(self, method, path, body=None, **options):
        """For a request that is safe to repeat."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self._once(method, path, body, **options)
            except Unsure as error:
                assert time.monotonic() < deadline, f"{method} {path}: still {error}"
                time.sleep(0.3)

    def must(self, method, path, body=None, **options):
        response = self.surely(method, path, body, **options)
        assert response.is_success, f"{method} {path}: {response.text}"
        return response.json()

    def create(self, path, body):
        """Under an idempotency key. Every other answer is dropped, as if it had been lost."""
        key = {"Idempotency-Key": uuid.uuid4().hex}
        if next(self._loses_answer):
            self.must("POST", path, body, headers=key)
        return self.must("POST", path, body, headers=key)

    def get(self, path, **params):
        return self.must("GET", path, params=params)

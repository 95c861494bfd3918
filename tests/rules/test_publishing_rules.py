"""Host names, headers and tickets of published services."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.control.service_tickets import LIFETIME_SECONDS, MAX_UNUSED_PER_LOGIN, Tickets
from hiclaw.domain import publishing, service_headers
from hiclaw.domain.errors import TooFast, Unauthenticated
from hiclaw.operations.network.services import Pass

services = st.tuples(
    st.from_regex(r"[a-z0-9][a-z0-9-]{0,62}", fullmatch=True), st.integers(1, 65535)
)
words = st.from_regex(rb"[a-g]{1,5}=[a-g]{0,5}", fullmatch=True)
ours = st.sampled_from([b"hiclaw_session_1=s", b" __Host-hiclaw_pass_1=s", b"=hiclaw_session_1=s"])


@given(services, services)
def test_each_service_has_a_valid_host_name_of_its_own(one, other):
    name = publishing.service_name(*one)
    assert (name == publishing.service_name(*other)) == (one == other)
    for host in (f"{name}.apps.test", f"{name}-local.hiclaw.io"):
        assert len(host.partition(".")[0]) <= 63
        assert publishing.host_pattern("apps.test").fullmatch(f"{host}:80".encode())[1] == (
            name.encode()
        )


@pytest.mark.parametrize("host", [b"localhost", b"127.0.0.1:80", b"worker-a-1.localhost.test"])
def test_other_hosts_are_the_consoles(host):
    assert not publishing.host_pattern("localhost").fullmatch(host)


@given(st.lists(words | ours, min_size=1))
def test_exactly_our_cookies_are_held_back(cookies):
    theirs = [cookie for cookie in cookies if b"hiclaw" not in cookie]
    passed = service_headers.inward([(b"Cookie", b"; ".join(cookies))])
    assert passed == [(b"cookie", b"; ".join(theirs))] * bool(theirs)
    wide = [(b"Set-Cookie", cookie + b"; dOmain =test; Secure") for cookie in cookies]
    assert service_headers.outward(wide) == [(b"set-cookie", c + b"; Secure") for c in theirs]


@pytest.mark.parametrize(
    ("method", "site", "destination", "refused"),
    [
        ("POST", "same-origin", "empty", False),
        ("GET", "cross-site", "document", False),
        ("POST", "same-site", "document", True),
        ("GET", "same-site", "script", True),
        ("GET", "same-site", "iframe", True),
    ],
)
def test_another_site_can_only_link_to_a_service(method, site, destination, refused):
    headers = {"sec-fetch-site": site, "sec-fetch-dest": destination}
    assert service_headers.is_from_elsewhere(method, headers) == refused


def test_pauses_grow_to_a_limit():
    assert [publishing.pause_after(n) for n in (1, 2, 3, 10**6)] == [0.5, 1, 2, 300]


def test_tickets_expire_and_cannot_pile_up():
    now = 0
    tickets, grants = Tickets(lambda: now), Pass("id", "login")
    issued = [tickets.issue("a", grants, "/") for _ in range(MAX_UNUSED_PER_LOGIN)]
    with pytest.raises(TooFast):
        tickets.issue("a", grants, "/")
    now = LIFETIME_SECONDS
    with pytest.raises(Unauthenticated):
        tickets.redeem("a", issued[0])
    assert tickets.redeem("a", tickets.issue("a", grants, "/x")).path == "/x"

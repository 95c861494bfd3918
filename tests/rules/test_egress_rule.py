"""The rule on hosts and addresses, as pure functions. Nothing here opens a socket."""

from contextlib import suppress
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain import egress
from hiclaw.domain.egress import Target
from hiclaw.domain.errors import Invalid
from hiclaw.domain.gateway_records import EgressRule
from hiclaw.gateway.egress.host_network import HostNetwork, Unreachable
from hiclaw.gateway.egress.host_tools import Tool
from hiclaw.gateway.egress.mirrors import Mirror

SCOPES = ["task:t", "agent:a", "always"]
NOT_PUBLIC = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.0.9 192.168.1.1
198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1
64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fe80::1 fec0::1 ff0e::1"""


def rule(host, scope="always", **config):
    return EgressRule(host, scope, config, "admin", 0)


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_what_is_not_public(address):
    assert not egress.is_public(ip_address(address))


def test_what_is_public():
    for address in ("11.0.0.1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2a00::1"):
        assert egress.is_public(ip_address(address))


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_never_changes_its_verdict(address):
    for prefix in ("::ffff:", "64:ff9b::"):
        assert egress.is_public(IPv6Address(f"{prefix}{address}")) == egress.is_public(address)
    assert Target.parse(f"[::ffff:{address}]") == Target.parse(str(address))


@pytest.mark.parametrize(
    "written",
    [
        *("2130706433", "0x7f.1", "0x7f000001", "127.1", "0177.0.0.1", "127.0.0.01", "::1", ""),
        *("a..b", "a.b:0", "a.b:65536", "a@b.c", "a.b/c", "a.b\n", "\u212a.com", "[fe80::1%lo]"),
    ],
)
def test_odd_spellings_are_refused(written):
    with pytest.raises(Invalid, match="is not a host"):
        Target.parse(written)


@given(st.text() | st.from_regex(r"[\[\]a-fA-Fx0-9.:]{1,12}", fullmatch=True))
def test_a_host_has_one_spelling(written):
    with suppress(Invalid):
        target = Target.parse(written)
        assert Target.parse(target.authority) == target
        assert egress.pattern(target.name) == target.name


@pytest.mark.parametrize(
    ("host", "rules", "yolo", "expected"),
    [
        ("a.test", [], False, "unknown"),
        ("a.test", [], True, "yolo"),
        ("A.Test.:80", [rule("a.test")], False, "public"),
        ("a.test:22", [rule("a.test")], False, "unknown"),
        ("b.a.test", [rule("a.test")], False, "unknown"),
        ("c.b.a.test", [rule("*.a.test")], False, "public"),
        ("a.test", [rule("*.a.test")], False, "unknown"),
        ("ba.test", [rule("*.a.test")], False, "unknown"),
        ("a.test", [rule("a.test", "task:other")], False, "unknown"),
        ("a.test", [rule("a.test", "task:t", denied=True)], True, "denied"),
        ("a.test", [rule("a.test", "agent:a", denied=True)], False, "unknown"),
        ("a.test", [rule("a.test", "task:t", denied=True), rule("a.test")], False, "public"),
        ("b.a.test", [rule("*.a.test", private=True)], False, "public"),
        ("10.0.0.1", [rule("10.0.0.1")], True, "internal"),
        ("10.0.0.1", [rule("10.0.0.1", private=True)], False, "private"),
        ("printer", [], True, "internal"),
        ("a.localhost", [], True, "internal"),
    ],
)
def test_standing(host, rules, yolo, expected):
    assert egress.standing(Target.parse(host), SCOPES, rules, yolo) == expected


def test_only_the_word_itself_widens_an_approval():
    notes = ("", "Always", "--always", "always: fine", "project", "always ask me", "not always")
    expected = ["task", "always", "always", "always", "project", "task", "task"]
    assert list(map(egress.reach_of, notes)) == expected


def test_a_mirrors_login_is_for_downloads_below_it():
    mirror = Mirror.parse("https://me:p%40ss@m.test/repo/simple/?token=x")
    assert mirror.url == "http://m.test.hiclaw.internal:443/repo/simple/"
    assert mirror.login_for("GET", "/repo/packages/a.whl") == "Basic bWU6cEBzcw=="
    assert mirror.login_for("PUT", "/repo/simple/") is None
    for path in ("/api", "/repository", "/repo/../api", "/repo/%2e%2E/api", "/repo/%252e%252e/"):
        assert mirror.login_for("GET", path) is None
    assert "Basic" not in repr(mirror)


def test_no_proxy_takes_names_ports_and_networks(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("http_proxy", "socks5://me:secret@proxy.test")
    monkeypatch.setenv("no_proxy", "a.test, *.b.test,c.test:8443,10.0.0.0/8")
    network = HostNetwork(Tool(), Tool())

    def is_direct(host, *addresses):
        return not network.proxy_for(Target.parse(host), True, list(map(ip_address, addresses)))

    assert all(map(is_direct, ("a.test", "x.a.test", "x.b.test", "c.test:8443", "localhost")))
    assert not any(map(is_direct, ("xa.test", "c.test")))
    assert is_direct("d.test", "10.1.1.1")
    with pytest.raises(Unreachable, match="not an http") as refusal:
        network.proxy_for(Target.parse("d.test"), False, [])
    assert "secret" not in str(refusal.value)

"""Downloads from servers that are busy, broken, slow or not to be trusted."""

import gzip
import io
import shutil
import ssl
import subprocess
import sys
import time

import pytest
from conftest import DECOYS
from shops import PUBLIC, in_turn, made_up_network, serving_site, status

from treadbase import Library
from treadbase.errors import InputError
from treadbase.formats import connections, downloads
from treadbase.formats.downloads import Downloader


@pytest.fixture
def site():
    with serving_site() as served:
        yield served


@pytest.fixture
def waits():
    return []


@pytest.fixture
def fetch(site, waits):
    return lambda path: Downloader(0, waits.append).fetch(site.address + path)


@pytest.fixture
def names(monkeypatch):
    return made_up_network(monkeypatch)


def test_a_busy_server_is_waited_for_as_long_as_it_asks(site, fetch, waits):
    site.routes["/a"] = in_turn(
        status(429, Retry_After=7), status(503), status(430, Retry_After="9.0"), b"picture"
    )
    assert fetch("/a") == b"picture"
    assert waits == pytest.approx([7, 1, 9], abs=0.5)
    assert all(agent.startswith("Treadbase/") for agent in site.agents)


def test_a_server_that_asks_for_an_hour_is_not_asked_again(site):
    site.routes["/a"], downloader = status(429, Retry_After=3600), Downloader()
    for path in ("/a", "/b"):
        with pytest.raises(InputError, match="60 minutes"):
            downloader.fetch(site.address + path)
    assert site.asked == ["/a"]


@pytest.mark.parametrize(
    ("location", "path"),
    [("/sólo a", "/s%F3lo%20a"), ("/sólo".encode().decode("latin-1"), "/s%C3%B3lo")],
)
def test_a_redirect_is_followed_byte_for_byte(site, fetch, location, path):
    site.routes |= {"/a": status(302, Location=location), path: b"picture"}
    assert fetch("/a") == b"picture"


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (status(404), "answered 404"),
        (status(500), "answered 500"),
        (status(302, Location="/a"), "circle"),
        (status(302, Location="http://[bad/"), "not a valid"),
        (status(302, Location="file:///a"), "not a valid"),
        (status(200, Content_Length=9, Connection="close"), "cut short"),
        (lambda r: r.send(b"plain", headers={"Content-Encoding": "gzip"}), "damaged"),
        (
            lambda r: r.send(gzip.compress(bytes(2 << 20)), headers={"Content-Encoding": "gzip"}),
            "larger",
        ),
    ],
)
def test_a_failure_is_one_line(site, fetch, monkeypatch, route, cause):
    monkeypatch.setattr(downloads, "MAX_BYTES", 1 << 20)
    site.routes["/a"] = route
    with pytest.raises(InputError, match=cause):
        fetch("/a")


@pytest.mark.parametrize("start", [b"X-Slow: ", b"\r\n", b"Transfer-Encoding: chunked\r\n\r\n"])
def test_a_server_that_drips_is_given_up_on(site, fetch, monkeypatch, start):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\n" + start)
        for _ in range(2000):
            request.wfile.write(b"0")
            time.sleep(0.01)

    monkeypatch.setattr(connections, "GRACE_SECONDS", 0.1)
    site.routes["/a"] = drip
    with pytest.raises(InputError, match="too slow"):
        fetch("/a")


@pytest.mark.parametrize(
    "private",
    ["127.0.0.1", "10.1.2.3", "169.254.1.1", "100.64.0.1", "::1", "::ffff:10.1.2.3", "fd00::1"],
)
def test_a_public_server_cannot_redirect_to_a_private_one(site, names, private):
    names |= {"shop.test": [PUBLIC], "inner.test": [private]}
    with serving_site() as inner:
        site.routes["/a"] = status(302, Location=f"http://inner.test:{inner.port}/")
        with pytest.raises(InputError, match="private address"):
            Downloader(0).fetch(f"http://shop.test:{site.port}/a")
        assert (site.asked, inner.asked) == (["/a"], [])


def test_a_name_cannot_turn_private_once_it_has_been_checked(site, names):
    names["shop.test"] = [PUBLIC, "127.0.0.1"]
    with pytest.raises(InputError, match="private address"):
        Downloader().save(f"http://shop.test:{site.port}/", io.BytesIO(), 9, frozenset())
    assert not site.asked


def test_the_systems_proxy_is_used(site, names, monkeypatch):
    names["shop.test"] = [PUBLIC]
    monkeypatch.setenv("http_proxy", site.address)
    site.routes["/a"] = b"picture"
    assert Downloader().fetch("http://shop.test/a") == b"picture"
    assert site.asked == ["http://shop.test/a"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_certificate_is_trusted_only_if_the_system_trusts_it(tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout key -out cert"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command.split() + names, cwd=tmp_path, check=True, capture_output=True)
    certificate = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with serving_site(certificate) as site:
        site.routes["/a"], url = b"picture", f"https://127.0.0.1:{site.port}/a"
        with pytest.raises(InputError, match="certificate"):
            Downloader().fetch(url)
        if sys.platform == "linux":  # Other systems keep their own stores.
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
            assert Downloader().fetch(url) == b"picture"


def test_a_catalogues_picture_is_fetched_on_request_and_again_only_if_damaged(site, tmp_path):
    picture = DECOYS[0].read_bytes()
    site.routes["/a.png"] = in_turn(picture[:999], picture)
    (feed := tmp_path / "feed.csv").write_text(f"brand,image\nAlder,{site.address}/a.png")
    library = Library(tmp_path / "lib")

    def add():
        (outcome,) = library.add(catalog=feed, download=True, prints=True).outcomes
        return outcome.status, len(site.asked)

    assert "--download" in library.add(DECOYS[1], catalog=feed, prints=True).notes[1]
    assert [add(), add(), add()] == [("failed", 1), ("added", 2), ("unchanged", 2)]
    library.store.original_path(library.find("a.png").sha256).write_bytes(b"rot")
    assert add() == ("updated", 3)

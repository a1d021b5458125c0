"""Who gets in: with a key, a secret or a login, directly, over TLS and behind nginx."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests
from browser import CHROMIUM, press
from casework import picture
from conftest import ROOT
from playwright.sync_api import expect, sync_playwright
from serving import running

from treadbase import Library
from treadbase.cases import accounts
from treadbase.cases.accounts import Accounts, Role
from treadbase.cases.audit import problems
from treadbase.errors import StorageError
from treadbase.system import files
from treadbase.web.server import Tls

SECRET, PASSWORD = "a long enough secret", "correct horse: bättery"
PAGE = {"X-Requested-With": "Treadbase"}


def needs(program):
    missing = not shutil.which(program) and "CI" not in os.environ
    return pytest.mark.skipif(missing, reason=f"{program} is not on PATH")


@pytest.fixture
def empty(tmp_path):
    return Library(tmp_path / "lib")


@pytest.fixture
def users(empty, monkeypatch):
    monkeypatch.setattr(accounts, "SCRYPT_COST", (16, 8, 1))
    users = Accounts(empty.store.path)
    for name, role in zip(("Ann Lee", "Ben", "Cy"), Role, strict=True):
        users.add(name, role, PASSWORD)
    return users


@pytest.fixture
def certificate(tmp_path):
    tls = Tls(tmp_path / "chain.pem", tmp_path / "key.pem")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    made = ["-keyout", tls.key, "-out", tls.certificate]
    subprocess.run([*request.split(), *names, *made], check=True, capture_output=True)
    return tls


class Browser:
    """Keeps its cookies, and sends what the workbench's pages do."""

    def __init__(self, address, **options):
        self.address, self.options = address, options
        self.cookies = requests.cookies.RequestsCookieJar()

    def __call__(self, method, path, headers=(), **options):
        answer = requests.request(
            method,
            self.address + path,
            headers=PAGE
            | {"Origin": self.address.rstrip("/"), "Connection": "close", **dict(headers)},
            cookies=self.cookies,
            **self.options | options,
        )
        for step in (*answer.history, answer):
            self.cookies.update(step.cookies)
        return answer

    def log_in(self, name, password=PASSWORD):
        return self("POST", "api/session", json={"name": name, "password": password})


def logged_in(server, name):
    browser = Browser(server.address)
    assert browser.log_in(name).status_code == 200
    return browser


def test_by_default_every_route_refuses_a_stranger_on_the_same_machine(empty):
    with running(empty) as server:
        paths = server.call("GET", "openapi.json").json()["paths"]
        routes = [(m, re.sub(r"{\w+}", "1", path)[5:]) for path in paths for m in paths[path]]
        for auth in None, ("", ""), ("", "wrong"):
            let_in = {p for m, p in routes if server.call(m, p, auth=auth).status_code != 401}
            assert let_in == {"session"}
        assert not server.call("GET", "session", auth=None).json()["signed_in"]
    assert len(routes) > 40


def test_the_link_gives_a_cookie_that_outlives_the_server_but_not_a_new_secret(empty):
    with running(empty) as server:
        browser, port = Browser(server.address), urlsplit(server.address).port
        browser("GET", "?key=wrong")
        assert browser("GET", "api/cases").status_code == 401
        opened = browser("GET", f"?key={server.key}", {"Sec-Fetch-Site": "cross-site"})
        assert (server.link, opened.url) == (f"{server.address}?key={server.key}", server.address)
        assert "HttpOnly" in opened.history[0].headers["Set-Cookie"]
    with running(empty, port=port) as restarted:
        assert restarted.key != server.key
        assert browser("GET", "api/cases").status_code == 200
    with running(empty, SECRET, port):
        assert browser("GET", "api/cases").status_code == 401


def test_a_browser_is_asked_for_the_secret(empty):
    with running(empty, SECRET) as server:
        answers = [requests.get(server.link, auth=a) for a in (None, ("", "no"), ("any", SECRET))]
    assert [answer.status_code for answer in answers] == [401, 401, 200]
    assert "Basic" in answers[0].headers["WWW-Authenticate"] and SECRET not in server.link


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", **PAGE},
    ],
)
def test_other_sites_are_refused_even_with_the_key(empty, headers):
    with running(empty) as server:
        assert server.call("POST", "cases", headers, json={"number": "1"}).status_code == 403
        assert server.call("GET", "cases").json() == []


@pytest.mark.parametrize("secret", ["", "short"])
def test_an_open_address_is_refused_unless_it_was_meant(run, monkeypatch, secret):
    monkeypatch.setenv("TREADBASE_SECRET", secret)
    ran = run("serve", "lib", "--host", "0.0.0.0")
    assert (ran.code, "TREADBASE_SECRET" in ran.err) == (2, True)


@pytest.mark.skipif(files.WINDOWS, reason="Windows has no such permissions")
def test_serve_makes_an_empty_library_with_private_casework_and_opens_its_link(tmp_path):
    opener = tmp_path / "browser"
    opener.write_text(
        f'#!/bin/sh\necho "$1" > "{tmp_path}/.url"; mv "{tmp_path}/.url" "{tmp_path}/url"\n'
    )
    opener.chmod(0o700)
    command = [sys.executable, "-m", "treadbase", "serve", tmp_path / "new", "--port", "0"]
    settings = os.environ | {"BROWSER": str(opener), "TREADBASE_SECRET": ""}
    with subprocess.Popen(command, env=settings, stderr=subprocess.PIPE, text=True) as server:
        try:
            address, query = re.search(r"(http\S+/)(\?key=\S+)", server.stderr.readline()).groups()
            (browser := Browser(address))("GET", query)
            assert browser("GET", "api/references").json()["total"] == 0
            assert browser("POST", "api/cases", {"X-Examiner": "Ann"}, json={"number": "1"}).ok
            while not (tmp_path / "url").exists():
                time.sleep(0.05)
            opened = (tmp_path / "url").read_text().strip()
            page = tmp_path / urlsplit(opened).path
            assert (query in opened, query in page.read_text()) == (False, True)
            assert page.parent.stat().st_mode & 0o077 == 0
        finally:
            server.send_signal(2)
    casework = [p for name in ("cases", "jobs", "accounts") for p in tmp_path.glob(f"new/{name}*")]
    assert {path.stat().st_mode & 0o777 for path in casework} == {0o600}


def test_with_users_names_and_rights_come_from_the_login(empty, users):
    with running(empty, SECRET) as server:
        ann, ben, cy = (logged_in(server, name) for name in ("ann  lee", "Ben", "Cy"))
        ann("POST", "api/cases", {"X-Examiner": "Somebody"}, json={"number": "1"})
        server.call("PUT", "cases/1/notes", json={"note": "From a script"})
        assert ann("POST", "api/cases/1/review", json={}).status_code == 403
        assert ben("POST", "api/cases/1/review", json={}).status_code == 200
        assert server.call("POST", "cases/1/purge", json={}).status_code == 403
        assert [
            who("POST", "api/cases/1/purge", json={}).status_code for who in (ann, ben, cy)
        ] == [403, 403, 200]
        log = server.call("GET", "cases/1", auth=(b"Ben", PASSWORD.encode())).json()["log"]
        assert [entry["examiner"] for entry in log] == ["Ann Lee", "Script", "Ben", "Cy"]
        assert server.call("GET", "cases", PAGE).status_code == 401
        anothers_page = {"json": {"note": "Late"}, "headers": {"X-Page-Owner": "Ann%20Lee"}}
        assert ben("PUT", "api/cases/2/notes", **anothers_page).status_code == 401


def test_the_first_user_shuts_out_the_key(empty):
    with running(empty) as server:
        browser = Browser(server.address)
        assert browser.log_in("", server.key).json()["may_purge"]
        Accounts(empty.store.path).add("Ann", Role.EXAMINER, PASSWORD)
        browser("GET", f"?key={server.key}")
        assert browser("GET", "api/cases").status_code == 401
        assert server.call("GET", "cases").status_code == 401


def test_losing_the_users_does_not_open_the_server(empty, users):
    users.db.path.unlink()
    assert "accounts.sqlite: it is missing" in problems(empty.store.path)[0]
    with pytest.raises(StorageError), running(empty, SECRET):
        pass


@pytest.mark.parametrize("ending", ["expiry", "logout", "new password", "removal"])
def test_a_session_ends(empty, users, ending, monkeypatch):
    with running(empty) as server:
        ben = logged_in(server, "Ben")
        copied = Browser(server.address)
        copied.cookies.update(ben.cookies)
        assert copied("GET", "api/cases").status_code == 200
        if ending == "expiry":
            later = time.time() + accounts.SESSION_SECONDS
            monkeypatch.setattr(accounts, "time", SimpleNamespace(time=lambda: later))
        elif ending == "logout":
            ben("DELETE", "api/session")
        elif ending == "new password":
            users.set_password("Ben", "another long password")
        else:
            users.remove("Ben")
        assert copied("GET", "api/cases").status_code == 401


def test_guesses_are_limited_however_they_are_sent(empty, users, monkeypatch):
    with running(empty) as server:
        browser = Browser(server.address)
        for name in "Ben", "Nobody":
            codes = [
                browser.log_in(spelt, "guess").status_code for spelt in (name, name.upper()) * 2
            ]
            codes += [server.call("GET", "cases", auth=(name, "guess")).status_code for _ in "ab"]
            assert codes == [401] * 5 + [429]
        assert browser.log_in("Ben").status_code == 429
        assert browser.log_in("Cy").status_code == 200
        monkeypatch.setattr(accounts, "LOCKOUT_SECONDS", 0)
        assert browser.log_in("Ben").status_code == 200


def test_users_are_managed_from_the_command_line_and_no_password_is_stored(run, empty, monkeypatch):
    def users(*arguments, typed=PASSWORD):
        monkeypatch.setattr(sys, "stdin", io.StringIO(f"{typed}\n"))
        return run("users", arguments[0], empty.store.path, *arguments[1:])

    assert users("add", "Ann Lee", typed="short").code == 2
    assert users("add", "Ann Lee").code == 0
    assert [users("add", name).code for name in ("lee, ann", "Script", " ")] == [2, 2, 2]
    assert users("role", "ann lee", "reviewer").code == 0
    assert [(u["name"], u["role"]) for u in users("list", "--json").lines] == [
        ("Ann Lee", "reviewer")
    ]
    assert users("password", "Ann Lee", typed=SECRET).code == 0
    assert Accounts(empty.store.path).verify("Ann Lee", SECRET).role is Role.REVIEWER
    assert SECRET.encode() not in (empty.store.path / Accounts.FILE).read_bytes()
    assert [users("remove", "Ann Lee").code for _ in "ab"] == [0, 2]


@needs("openssl")
def test_tls(empty, users, certificate, run):
    with running(empty, tls=certificate) as server:
        browser = Browser(server.address, verify=str(certificate.certificate))
        assert "Secure" in browser.log_in("Ben").headers["Set-Cookie"]
        assert browser("GET", "api/cases").json() == []
    ran = run("serve", empty.store.path, "--port", 0, "--tls-cert", certificate.key)
    assert (ran.code, "PEM" in ran.err) == (2, True)


@contextmanager
def nginx(folder, server_block):
    """Yields the port that stands for `{port}` in the block."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    block = server_block.replace("{port}", f"127.0.0.1:{port}")
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {temporary}\n{block}\n}}"
    )
    with subprocess.Popen(["nginx", "-e", folder / "log", "-c", folder / "nginx.conf"]) as proxy:
        try:
            while not (folder / "pid").exists():
                assert proxy.poll() is None
                time.sleep(0.02)
            yield port
        finally:
            proxy.terminate()


def bare_proxy(server):
    return f"server {{ listen {{port}}; location / {{ proxy_pass {server.address[:-1]}; }} }}"


@needs("nginx")
def test_behind_the_documented_nginx(empty, users, certificate, tmp_path):
    [block] = re.findall(
        r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text("utf-8"), re.DOTALL
    )
    with running(empty) as server:
        block = block.replace("443", "{port}").replace("/etc/ssl/treadbase", str(tmp_path))
        with nginx(tmp_path, block.replace("http://127.0.0.1:8765", server.address[:-1])) as port:
            browser = Browser(f"https://127.0.0.1:{port}/", verify=str(certificate.certificate))
            assert browser("GET", "").status_code == 200
            assert browser("GET", "api/cases").status_code == 401
            assert "Secure" in browser.log_in("Ben").headers["Set-Cookie"]
            assert browser("POST", "api/cases", json={"number": "1"}).json() == {"id": 1}
            assert browser("POST", "api/cases/1/marks?name=m", data=picture(0, (1500, 1500))).ok
            assert len(browser("POST", "api/cases/1/bundle").content) > 2e6


@needs("nginx")
def test_behind_a_bare_proxy_pass_it_asks_who_is_there_and_then_works(empty, tmp_path):
    with running(empty) as server, nginx(tmp_path, bare_proxy(server)) as port:
        browser = Browser(f"http://127.0.0.1:{port}/")
        assert browser("GET", "api/cases").status_code == 401
        assert browser("GET", f"?key={server.key}").url == browser.address
        assert browser("POST", "api/cases", {"X-Examiner": "Ann"}, json={"number": "1"}).ok
        form = {"X-Requested-With": None, "Origin": "http://evil.example"}
        assert browser("POST", "api/cases/1/bundle", form).status_code == 403


@needs("nginx")
@pytest.mark.skipif(not CHROMIUM and "CI" not in os.environ, reason="Chromium is not on PATH")
def test_a_browser_works_behind_a_bare_proxy_under_another_name(empty, tmp_path):
    """Over HTTP to a name, a browser sends no `Sec-Fetch-Site`, and `Origin` is not `Host`."""
    with running(empty) as server, sync_playwright() as playwright:
        with nginx(tmp_path, bare_proxy(server)) as port:
            named = ["--host-resolver-rules=MAP lab.test 127.0.0.1", "--no-proxy-server"]
            page = playwright.chromium.launch(executable_path=CHROMIUM, args=named).new_page()
            page.add_init_script("localStorage.setItem('examiner', 'Ann')")
            # As `serve` opens it: from a file, which is another site.
            link = f"http://lab.test:{port}/?key={server.key}#/cases"
            (tmp_path / "open.html").write_text(f'<meta http-equiv="refresh" content="0; {link}">')
            page.goto((tmp_path / "open.html").as_uri())
            press(page, "New case")
            page.get_by_label("Case number").fill("2030/1")
            press(page, "Open case")
            expect(page.get_by_label("Examiner's notes")).to_be_visible()
        assert [case.number for case in server.bench.book.cases()] == ["2030/1"]

"""Fetch from the web: politely, within bounds, and never from a public page to a private host."""

import http.client
import io
import re
import ssl
import string
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO
from urllib.parse import quote, urljoin

import urllib3
from urllib3.util import Url, parse_url

from treadbase import __version__
from treadbase.formats.connections import (
    Connections,
    DownloadError,
    RefusedAddressError,
    private_addresses,
)

PROGRAM = "Treadbase"
USER_AGENT = f"{PROGRAM}/{__version__} (collects pictures of soles for a footwear library)"
MAX_BYTES = 50 << 20
MAX_REDIRECTS, RETRIES = 10, 3
PAUSE_SECONDS, FIRST_RETRY_SECONDS, MAX_WAIT_SECONDS = 0.25, 0.5, 300
BUSY_STATUSES = (408, 429, 430, 503)  # Shopify answers 430 to what it takes for too many requests.
RETRIED_STATUSES = (*BUSY_STATUSES, 500, 502, 504)


class LongWaitError(DownloadError):
    """The server wants no request for longer than it is sensible to wait."""


@dataclass(frozen=True)
class Reply:
    """What a server said of a body that has been written elsewhere."""

    url: str  # after any redirects
    headers: Mapping[str, str]


class Downloader:
    """One request at a time, with a pause between those to one host."""

    def __init__(
        self, pause_seconds: float = PAUSE_SECONDS, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self.pause_seconds, self.sleep = pause_seconds, sleep
        self.bytes_fetched = 0
        self._longer_pauses: dict[str, float] = {}
        self._not_before: dict[str, float] = {}
        self._connections = Connections()

    def slow_down(self, url: str, pause_seconds: float) -> None:
        """Pause at least this long at the URL's host, from now on."""
        host = parsed(url).netloc or ""
        self._longer_pauses[host] = pause_seconds
        self._not_before[host] = max(
            self._not_before.get(host, 0), time.monotonic() + pause_seconds
        )

    def fetch(self, url: str) -> bytes:
        """A picture at an address that the user gave, which may be on their own network."""
        self.save(url, content := io.BytesIO(), MAX_BYTES, private_addresses(parsed(url)))
        return content.getvalue()

    def save(
        self,
        url: str,
        file: IO[bytes],
        max_bytes: int,
        trusted: frozenset[str],
        vet: Callable[[str], None] = lambda url: None,
    ) -> Reply:
        """Write the body to `file`, following redirects.

        Of private IP addresses, only the `trusted` are used. `vet` may raise to refuse any URL.
        """
        for _ in range(MAX_REDIRECTS + 1):
            target = parsed(url)
            vet(target.url)
            response = self._with_retries(target, file, max_bytes, trusted)
            if not (location := response.get_redirect_location()):
                if response.status >= 300:
                    raise DownloadError(f"the server answered {response.status}", response.status)
                return Reply(target.url, response.headers)
            # Headers arrive as Latin-1, which gives back the server's own bytes to be escaped.
            url = joined(target.url, quote(location, string.punctuation, "latin-1"))
        raise DownloadError("it redirects in a circle")

    def _with_retries(
        self, target: Url, file: IO[bytes], max_bytes: int, trusted: frozenset[str]
    ) -> urllib3.BaseHTTPResponse:
        host, attempt = target.netloc or "", 0
        while True:
            self._wait_for(host)
            pause = max(self.pause_seconds, self._longer_pauses.get(host, 0))
            backoff = FIRST_RETRY_SECONDS * 2**attempt
            is_last, attempt = attempt == RETRIES, attempt + 1
            try:
                response = self._request(target, file, max_bytes, trusted)
                if response.status not in RETRIED_STATUSES:
                    return response
                pause = max(pause, backoff, _retry_after(response))
                if is_last:
                    return response
            except (urllib3.exceptions.HTTPError, http.client.HTTPException, OSError) as error:
                if is_last or not isinstance(error, urllib3.exceptions.ProtocolError):
                    raise DownloadError(_reason(error)) from None
                pause = max(pause, backoff)
            finally:
                self._not_before[host] = time.monotonic() + pause

    def _wait_for(self, host: str) -> None:
        wait = self._not_before.get(host, 0) - time.monotonic()
        if wait > MAX_WAIT_SECONDS:
            raise LongWaitError(f"the server asks for a wait of {wait / 60:.0f} minutes")
        if wait > 0:
            self.sleep(wait)

    def _request(
        self, target: Url, file: IO[bytes], max_bytes: int, trusted: frozenset[str]
    ) -> urllib3.BaseHTTPResponse:
        """One exchange. Only a success's body is read."""
        headers = urllib3.make_headers(user_agent=USER_AGENT, accept_encoding="gzip")
        response = self._connections.get(target, {**headers, "Accept": "*/*"}, trusted)
        try:
            if response.status < 300:
                self._copy(response, file, max_bytes)
        finally:
            response.close()
            response.release_conn()
        return response

    def _copy(self, response: urllib3.BaseHTTPResponse, file: IO[bytes], max_bytes: int) -> None:
        file.seek(0)
        file.truncate()
        for chunk in response.stream(1 << 16):
            self.bytes_fetched += file.write(chunk)
            if file.tell() > max_bytes:
                raise DownloadError(f"larger than {max_bytes >> 20} MB", response.status)
        file.seek(0)


def parsed(url: str) -> Url:
    """A web address in the form that is sent, with no fragment."""
    try:
        target = parse_url(url.strip())
    except ValueError:
        raise RefusedAddressError("not a valid web address") from None
    if target.scheme not in ("http", "https") or not target.host:
        raise RefusedAddressError("not a valid web address")
    return target._replace(path=target.path or "/", fragment=None)


def joined(base: str, link: str) -> str:
    """Where a link leads. An invalid one is left for `parsed` to refuse."""
    try:
        return urljoin(base, link.strip())
    except ValueError:
        return link


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    """Seconds or a date. Shopify writes its seconds with a decimal point, which urllib3 refuses."""
    if re.fullmatch(r"[0-9]+\.[0-9]*", stated := response.headers.get("Retry-After", "").strip()):
        return float(stated)
    try:
        return urllib3.Retry().get_retry_after(response) or 0
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def _reason(error: Exception) -> str:
    match error:
        case urllib3.exceptions.SSLError(args=[ssl.SSLCertVerificationError() as refusal]):
            return f"the server's certificate is not trusted ({refusal.verify_message})"
        case urllib3.exceptions.SSLError():
            return f"no secure connection could be made ({error})"
        case urllib3.exceptions.ProxyError():
            return "the proxy could not be used"
        case urllib3.exceptions.NewConnectionError():
            return "the server could not be reached; if a proxy is needed, set HTTPS_PROXY"
        case urllib3.exceptions.TimeoutError():
            return "the server is too slow"
        case OSError(strerror=str() as reason):
            return reason
    return "the server's answer is damaged or cut short"

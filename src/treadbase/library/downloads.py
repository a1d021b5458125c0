"""Fetch a feed's pictures, politely."""

import time
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import HTTPError

from treadbase import __version__
from treadbase.errors import InputError

MAX_BYTES = 50 << 20
TIMEOUT_SECONDS, DEADLINE_SECONDS, PAUSE_SECONDS = 15, 120, 0.25


class Downloader:
    """One request at a time, with a pause between those to one host."""

    def __init__(self) -> None:
        self.session = requests.Session()
        self.session.headers["User-Agent"] = f"Treadbase/{__version__}"
        retries = Retry(
            3, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), retry_after_max=60
        )
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(max_retries=retries))
        self.last_request: dict[str, float] = {}

    def fetch(self, url: str) -> bytes:
        host = urlsplit(url).netloc
        time.sleep(max(0, self.last_request.get(host, 0) + PAUSE_SECONDS - time.monotonic()))
        try:
            with self.session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
                if not response.ok:
                    raise InputError(f"the server answered {response.status_code}")
                return _capped(response)
        except (requests.RequestException, HTTPError) as error:
            raise InputError(f"the download failed ({type(error).__name__})") from None
        finally:
            self.last_request[host] = time.monotonic()


def _capped(response: requests.Response) -> bytes:
    content, deadline = bytearray(), time.monotonic() + DEADLINE_SECONDS
    while chunk := response.raw.read1(1 << 16, decode_content=True):
        content += chunk
        if len(content) > MAX_BYTES:
            raise InputError(f"the download is larger than {MAX_BYTES >> 20} MB")
        if time.monotonic() > deadline:
            raise InputError(f"the download took more than {DEADLINE_SECONDS} seconds")
    return bytes(content)

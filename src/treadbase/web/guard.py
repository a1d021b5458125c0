"""Keep case material from other sites' pages and other machines, and cap what is sent in."""

import base64
import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES, MAX_JSON_BYTES = 500 << 20, 4 << 20
LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
UPLOADS = re.compile(r"/api/(cases/\d+/marks|imports/\w+/files)")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; "
    "form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # A purged case must not live on in a browser's cache.
    "Cache-Control": "no-store",
}


@dataclass
class Guard:
    app: ASGIApp
    secret: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit, received = (
            MAX_UPLOAD_BYTES if UPLOADS.fullmatch(scope["path"]) else MAX_JSON_BYTES,
            0,
        )
        too_large = f"larger than the limit of {limit >> 20} MB; nothing was stored"

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        refusal = self._refusal(scope["path"], headers)
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = JSONResponse({"detail": too_large}, 413)
        return await (refusal or self.app)(scope, counted, with_headers)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "")
        # Another site's name can be pointed at this machine, so loopback alone proves nothing.
        if not self.secret and not LOOPBACK_HOST.fullmatch(host):
            return JSONResponse({"detail": "this server answers only to localhost"}, 403)
        foreign = headers.get("origin", f"://{host}").partition("://")[2] != host
        if foreign or (
            headers.get("sec-fetch-site") in ("cross-site", "same-site") and path != "/"
        ):
            return JSONResponse({"detail": "requests from other sites' pages are refused"}, 403)
        if self.secret and not secrets.compare_digest(_password(headers), self.secret.encode()):
            challenge = {"WWW-Authenticate": 'Basic realm="Treadbase", charset="UTF-8"'}
            return JSONResponse({"detail": "give the secret as the password"}, 401, challenge)
        return None


def _password(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    try:
        return (
            base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else b""
        )
    except ValueError:
        return b""

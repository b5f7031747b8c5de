"""Who may use the page: the token, and the checks that keep other sites out."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from flask import abort, redirect, request
from werkzeug import Response

from dcmd.disk.save import save_file

TOKEN_FILE = "review.token"
_COOKIE_SECONDS = 365 * 24 * 3600
_TOKEN_BYTES = 18

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none';"
        " frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    # Over plain HTTP, browsers send Sec-Fetch-Site to loopback alone. Elsewhere this does its job.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    host: str
    """The name or address that the server was told to listen on."""
    token: str | None
    """None on loopback."""

    def check(self) -> Response | None:
        """Refuse the current request, answer it with the token's cookie, or let it pass."""
        if not self._is_own(request.host):
            abort(403, "This is not the server's name. Use the link that `dcmd review` printed.")
        if _is_from_another_site() and not _is_following_a_link():
            abort(403, "Requests from other sites are refused.")
        if self.token is None:
            return None
        offered = request.args.get("token")
        given = request.cookies.get(_cookie(), "") if offered is None else offered
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            abort(403, "This page needs its token. Use the link that `dcmd review` printed.")
        if offered is None:
            return None
        response = redirect("/", 303)  # Takes the token out of the address bar.
        # With Strict, a link opened from a mail would lose the cookie in this redirect.
        response.set_cookie(_cookie(), self.token, _COOKIE_SECONDS, httponly=True, samesite="Lax")
        return response

    def _is_own(self, host: str) -> bool:
        """Another site can point a name of its own at this server, but not an address."""
        try:
            address = urlsplit(f"//{host}")
            name, _ = address.hostname or "", address.port  # A bad port raises.
            if name in ("localhost", self.host.lower()) or (self.token and name in own_names()):
                return True
            return ipaddress.ip_address(name).is_loopback or self.token is not None
        except ValueError:
            return False


def own_names() -> tuple[str, str]:
    """The machine's name by mDNS, and by itself."""
    name = socket.gethostname().lower()
    return f"{name.partition('.')[0]}.local", name


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def load_token(state_dir: Path) -> str:
    """Return the stored token, or store a new one."""
    file = state_dir / TOKEN_FILE
    token = file.read_text("ascii", "ignore").strip() if file.exists() else ""
    if len(token) < 2 * _TOKEN_BYTES or not token.isalnum():
        token = secrets.token_hex(_TOKEN_BYTES)
        save_file(file, f"{token}\n".encode(), 0o600)
    return token


def _cookie() -> str:
    """Browsers keep one cookie of a name for all of a host's ports."""
    return f"dcmd_token_{urlsplit(request.host_url).port or 80}"


def _is_from_another_site() -> bool:
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    sender = request.origin or request.referrer
    return bool(sender) and not f"{sender}/".startswith(request.host_url)


def _is_following_a_link() -> bool:
    """Any site may link to the page itself, which holds no data and changes nothing."""
    is_tab = request.headers.get("Sec-Fetch-Dest", "document") == "document"
    wants_page = "text/html" in request.headers.get("Accept", "")
    return request.method == "GET" and request.path == "/" and is_tab and wants_page

"""Listen, say where, and serve until stopped."""

import fcntl
import ipaddress
import logging
import socket
from collections.abc import Callable
from contextlib import suppress

from waitress.server import create_server

from dcmd.base.errors import DcmdError
from dcmd.config import Config
from dcmd.review.access import Access, load_token, own_names
from dcmd.review.app import create_app
from dcmd.review.backend import Backend

_SIOCGIFADDR = 0x8915


def serve(config: Config, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Call `announce` with each link to the page. Ends on KeyboardInterrupt."""
    with _listen(host, port) as listener, Backend(config) as backend:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        token = None if bound.is_loopback else load_token(config.state_dir)
        # A browser asks for many pictures at once, so a queue is no cause for a warning.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(
            create_app(backend, Access(host, token)),
            sockets=[listener],
            threads=6,
            ident="dcmd",
            max_request_header_size=32 << 10,
            max_request_body_size=64 << 10,
            outbuf_high_watermark=256 << 10,
        )
        for name in [*_addresses(), own_names()[0]] if bound.is_unspecified else [host]:
            authority = f"[{name}]:{port}" if ":" in name else f"{name}:{port}"
            announce(f"http://{authority}/" + (f"?token={token}" if token else ""))
        server.run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, TypeError, ValueError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise DcmdError(f"cannot listen on {host}, port {port}: {reason}") from error


def _addresses() -> list[str]:
    """The IPv4 address of each network interface, as netdevice(7) gives it."""
    found = []
    with socket.socket() as probe:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # It has no address.
                answer = fcntl.ioctl(probe, _SIOCGIFADDR, name.encode().ljust(40, b"\0"))
                found.append(socket.inet_ntoa(answer[20:24]))
    return [address for address in found if not address.startswith("127.")] or found

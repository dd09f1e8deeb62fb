"""Who may read, and who may change. Both need the token, also on loopback, which every user of the machine can reach.

A change needs the token in a header, which a browser never adds by itself. The cookie that signing in sets
only reads: cookies go to every port of a host, so another user's server there could come by it.
"""

import hmac
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flask import current_app, g, request
from werkzeug.exceptions import BadRequest, Forbidden, Unauthorized

from pgdyno.errors import BadInput
from pgdyno.store.home import make_private
from pgdyno.store.tokens import OPERATOR, Person, Role, hash_of
from pgdyno_web.context import offer, store

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
OPEN_TO_ALL = ("static", "pages.sign_in", "api.sign_out", "api.health")
# By endpoint. Any other takes a viewer to read, and an operator to change.
ROLE_FOR: dict[str, Role] = {}
MIN_SHARED_TOKEN_LENGTH = 16
HOST_HEADER = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Rules:
    """`is_shared` says that other machines can reach the dashboard, directly or through a proxy."""

    token: str
    token_file: Path | None = None
    is_shared: bool = False
    names: Sequence[str] = LOOPBACK_NAMES

    @property
    def reading_pass(self) -> str:
        return hmac.new(self.token.encode(), b"read", "sha256").hexdigest()

    def pass_for(self, token_hash: str) -> str:
        return hmac.new(self.token.encode(), token_hash.encode(), "sha256").hexdigest()

    @property
    def cookie_name(self) -> str:
        """Differs by token, so that two dashboards on one host do not sign each other out."""
        return f"pgdyno-{self.reading_pass[:4]}"

    def answers_to(self, name: str) -> bool:
        """Another site can point a name of its own at this machine, but not an IP address."""
        return name in self.names or (self.is_shared and _ip(name) is not None)


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text.strip("[]"))
    except ValueError:
        return None


def own_name(host: str) -> str:
    """What to type in a browser to reach a server that listens on `host`."""
    if not (address := _ip("127.0.0.1" if host == "localhost" else host)):
        raise BadInput(f"{host!r} is not an IP address. Names that people type go in --allow-host", "host")
    return socket.gethostname() if address.is_unspecified else f"[{address}]" if address.version == 6 else str(address)


def rules_for(home: Path, host: str = "127.0.0.1", allowed: Sequence[str] = ()) -> Rules:
    names = [*LOOPBACK_NAMES, own_name(host).lower()]
    for name in allowed:
        if not (match := HOST_HEADER.fullmatch(name.lower())):
            raise BadInput(f"{name!r} is not a host name, such as lab.example.org", "allow_host")
        names.append(match[1])
    address = _ip(host)
    is_shared = bool(allowed) or bool(address and not address.is_loopback)
    file = None if os.environ.get("PGDYNO_TOKEN", "").strip() else home / "token"
    token = _kept_token(file) if file else os.environ["PGDYNO_TOKEN"].strip()
    if not (token.isascii() and token.isprintable()):
        raise BadInput(f"{file or 'PGDYNO_TOKEN'}: a token goes in a header, so it must be printable ASCII")
    if is_shared and len(token) < MIN_SHARED_TOKEN_LENGTH:
        raise BadInput(f"{file or 'PGDYNO_TOKEN'}: beyond loopback a token needs {MIN_SHARED_TOKEN_LENGTH} characters")
    return Rules(token, file, is_shared, names)


def _kept_token(file: Path) -> str:
    """It outlives the server, so that a restart signs nobody out."""
    make_private(file.parent)
    if not file.exists():
        file.touch(0o600)
    if not file.read_text(errors="replace").strip():
        file.write_text(secrets.token_urlsafe(32) + "\n")
    return file.read_text(errors="replace").strip()


def rules() -> Rules:
    found: Rules = current_app.config["PGDYNO_RULES"]
    return found


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(), wanted.encode())


def _identify() -> tuple[Person, str, bool] | None:
    """Who asks, their cookie, and whether they sent the token itself. A token that was removed is gone at once."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    token, cookie = token.strip() if scheme.lower() == "bearer" else "", request.cookies.get(rules().cookie_name, "")
    operator = Person(name=OPERATOR, role=OPERATOR, created=0)
    if _same(token, rules().token) or (not token and _same(cookie, rules().reading_pass)):
        return operator, rules().reading_pass, bool(token)
    for stored, person in store().tokens.by_hash().items() if token or cookie else ():
        if _same(hash_of(token), stored) if token else _same(cookie, rules().pass_for(stored)):
            return person, rules().pass_for(stored), bool(token)
    return None


def role_for(endpoint: str | None, method: str) -> Role:
    return ROLE_FOR.get(str(endpoint), "viewer" if method in SAFE_METHODS else OPERATOR)


def _is_cross_site() -> bool:
    """Browsers say so themselves; older ones, and any over plain HTTP, send only the origin. Scripts send neither."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2].lower() != request.headers["Host"].lower()


def guard() -> None:
    host = HOST_HEADER.fullmatch(request.headers.get("Host", "").lower())
    if not (host and rules().answers_to(host[1])):
        raise BadRequest("the dashboard does not answer to this host name; `pgdyno serve --allow-host` adds one")
    changes = request.method not in SAFE_METHODS
    if changes and _is_cross_site():
        raise Forbidden("a request from another site cannot change anything")
    if request.endpoint in OPEN_TO_ALL:
        return
    role, found = role_for(request.endpoint, request.method), _identify()
    if not found or ((changes or role != "viewer") and not found[2]):
        fault = "the token is wrong" if "Authorization" in request.headers else "this needs the token"
        raise Unauthorized(f"{fault}: send the header `Authorization: Bearer TOKEN`")
    g.person, g.reading_pass, _ = found
    if request.endpoint:
        offer().require(role)

"""Connection strings as Prisma, JDBC and SQLAlchemy write them."""

import re

URL = re.compile(r"(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://|jdbc:postgresql:", re.IGNORECASE)
# The others are a driver's own, such as its pool's size, and libpq would refuse them.
OF_LIBPQ = re.compile(
    r"host|hostaddr|port|dbname|user|password|passfile|service|options|connect_timeout|client_encoding|channel_binding"
    r"|(fallback_)?application_name|keepalives\w*|tcp_user_timeout|gss[a-z]+|krbsrvname|require\w+|target_session_attrs"
    r"|ssl(mode|cert|key|password|rootcert|crl|crldir|sni|negotiation|certmode|_m\w+)|load_balance_hosts|oauth_\w+|scram_\w+"
)
SSL_MODES = {"true": "require", "": "require", "false": "disable"}


def for_libpq(text: str) -> str:
    if not (scheme := URL.match(text := text.strip())):
        return text
    place, _, query = text[scheme.end() :].partition("?")
    given = {name: value for name, _, value in (each.partition("=") for each in query.split("&") if each)}
    place = place if scheme[0].endswith("/") else f"/{place.lstrip('/')}"
    if scheme[0].lower().startswith("jdbc"):
        given = {name: value.replace("+", "%20") for name, value in given.items()}
    if "ssl" in given:
        given.setdefault("sslmode", SSL_MODES.get(given["ssl"].lower(), given["ssl"]))
    kept = "&".join(f"{name}={value}" for name, value in given.items() if OF_LIBPQ.fullmatch(name))
    return f"postgresql://{place}{kept and '?'}{kept}"

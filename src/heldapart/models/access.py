"""Where a seat's server is and which key opens it; and keeping that key out of every text."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from heldapart.core.errors import BadInput
from heldapart.models.settings import SeatSettings, url_problem

NO_KEY = "no-key"
_SECRET_NAME = re.compile(r"(?:^|_)(?:KEY|APIKEY|TOKEN|SECRET|PASSWORD)(?:_|$)")
KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
}
_OTHER_LOGINS = {"anthropic": ("ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")}


@dataclass(frozen=True)
class Access:
    base_url: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    """None leaves the login to the SDK."""
    variable: str = ""
    """Where the key came from."""

    @classmethod
    def find(cls, vendor: str, settings: SeatSettings, spec: str) -> "Access":
        """From the seat's settings, else from the usual variables of the vendor's SDK."""
        url = settings.base_url
        if not url and vendor in KEY_VARIABLES:
            url = _url(f"{vendor.upper()}_BASE_URL")
        if settings.base_url and not settings.api_key_env:
            return cls(url, NO_KEY)  # the vendor's key is not for another server's eyes
        names = [settings.api_key_env] if settings.api_key_env else KEY_VARIABLES.get(vendor, ())
        for name in names:
            if key := os.environ.get(name, "").strip():
                if not re.fullmatch(r"[!-~]+", key):
                    raise BadInput(
                        f"{name} holds a space, a line break or a character that no key has.",
                        "Set it to the key alone.",
                    )
                return cls(url, key, name)
        logins = () if settings.api_key_env else _OTHER_LOGINS.get(vendor, ())
        if not names or any(map(os.environ.get, logins)):
            return cls(url)
        raise BadInput(
            f"{spec} needs an API key, and {names[0]} is not set.",
            f"Run: export {names[0]}=…" + (" (a local server takes any text)." if url else ""),
        )

    @property
    def host(self) -> str:
        """The server's name, without a password that its URL may hold."""
        return urlsplit(self.base_url or "").netloc.rpartition("@")[2]

    @property
    def root(self) -> str | None:
        """The base URL for an SDK, which appends its own path: with no query and no endpoint."""
        parts = urlsplit(self.base_url or "")
        path = re.sub(r"/(?:chat/completions|responses|v1/messages)/?$", "", parts.path)
        return parts._replace(path=path, query="", fragment="").geturl() or None

    @property
    def query(self) -> dict[str, str]:
        """Such as Azure's `api-version`."""
        return dict(parse_qsl(urlsplit(self.base_url or "").query, keep_blank_values=True))

    def secrets(self) -> list[str]:
        parts = urlsplit(self.base_url or "")
        in_query = [value for name, value in parse_qsl(parts.query) if is_secret(name)]
        return [self.key or "", unquote(parts.password or ""), *in_query]


def _url(variable: str) -> str | None:
    url = os.environ.get(variable, "").strip()
    if url and (problem := url_problem(url)):
        raise BadInput(f"{variable}: {problem}.")
    return url or None


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name.upper().replace("-", "_")))


class Redactor:
    """Blanks a seat's own secrets, and every other key in the environment."""

    def __init__(self, own: Iterable[str] = ()) -> None:
        own = {secret for secret in own if secret and secret != NO_KEY}
        others = {
            value.strip()
            for name, value in os.environ.items()
            if is_secret(name) and len(value) >= 16 and not value.startswith(("/", "~", "."))
        }
        # A dummy such as `x` or `anything` also stands in honest code, which must stay as it is.
        keys = {s for s in own | others if len(s) >= 20 or (len(s) >= 8 and not s.isalpha())}
        self._dummies = sorted(own - keys)
        self._keys = sorted(
            keys | {quote(os.fsencode(key), safe="") for key in keys}, key=len, reverse=True
        )

    def reply(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "[key]")
        return text

    def keys_in(self, data: bytes) -> set[str]:
        return {key for key in self._keys if os.fsencode(key) in data}

    def error(self, text: str) -> str:
        text = self.reply(text)
        for dummy in self._dummies:
            text = re.sub(rf"(?<![\w-]){re.escape(dummy)}(?![\w-])", "[key]", text)
        return text

"""Where the daemon is, and how to open a channel to it."""

import contextlib
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import grpc

DEFAULT = "127.0.0.1:7707"
_OPTIONS = (
    # As with the command line, `http_proxy` and its kin divert nothing.
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", -1),
    # By default a daemon that was down for long would be tried only every two minutes, by new clients too.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 300),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.service_config_disable_resolution", 1),
)


class Address:
    """`HOST:PORT`, `http://HOST:PORT`, `https://HOST[:PORT]` or `unix:PATH`, checked."""

    def __init__(self, text: str | None, tls_ca: str | os.PathLike[str] | None) -> None:
        self.text = (text or os.environ.get("RECALLD_SERVER", "")).strip() or DEFAULT
        self._options: tuple[tuple[str, int | str], ...] = _OPTIONS
        self._tls: grpc.ChannelCredentials | None = None
        if self.text.startswith("unix:"):
            self._target = "unix:" + quote(os.path.abspath(self.text.removeprefix("unix:").removeprefix("//")))
            # Some releases of gRPC would send the path as the authority, which the daemon's HTTP/2 refuses.
            self._options += (("grpc.default_authority", "localhost"),)
            return
        scheme, authority = _split(self.text)
        self._target = f"dns:///{authority}"
        if scheme == "https":
            tls_ca = tls_ca or os.environ.get("RECALLD_TLS_CA")
            self._tls = grpc.ssl_channel_credentials(Path(tls_ca).read_bytes() if tls_ca else None)
        elif tls_ca:
            raise ValueError(
                f"tls_ca is given, but {self.text} would be spoken to in the clear; write https://{authority}"
            )

    def channel(self, library: Any) -> Any:
        """`library` is `grpc` or `grpc.aio`."""
        if self._tls:
            return library.secure_channel(self._target, self._tls, self._options)
        return library.insecure_channel(self._target, self._options)


def _split(text: str) -> tuple[str, str]:
    with contextlib.suppress(ValueError):
        url = urlsplit(text if "://" in text else f"http://{text}")
        is_bare = url.hostname and url.path in ("", "/") and not (url.username or url.query or url.fragment)
        if is_bare and url.scheme in ("http", "https") and url.port:
            return url.scheme, url.netloc
        if is_bare and url.scheme == "https":
            return url.scheme, f"{url.netloc}:443"
    raise ValueError(f"the daemon's address {text!r} is no HOST:PORT, https://HOST:PORT or unix:PATH")

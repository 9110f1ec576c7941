import subprocess
import sys
import tempfile

import pytest

import recalld


def test_a_daemon_that_is_down_is_named(connect, nobody):
    with pytest.raises(recalld.DaemonDownError, match=f"no daemon answers at {nobody}") as down:
        connect(nobody, retries=1).recall("bees", user_id="ana")
    assert isinstance(down.value, ConnectionError)


def test_the_address_may_be_a_url_or_come_from_the_environment(connect, daemon, monkeypatch, user):
    monkeypatch.setenv("RECALLD_SERVER", f"http://{daemon.address}/\n")
    assert connect().get_settings(user_id=user).settings.keep_messages


@pytest.mark.parametrize("text", ["localhost", "7707", "ftp://localhost:1", "localhost:port", "http://localhost:1/v1"])
def test_a_malformed_address_is_refused(text):
    with pytest.raises(ValueError, match="is no HOST:PORT"):
        recalld.Client(text)


def test_proxy_variables_divert_nothing(daemon, nobody, checkout_env):
    proxies = dict.fromkeys(["grpc_proxy", "https_proxy", "http_proxy"], f"http://{nobody}")
    env = checkout_env | proxies | {"no_proxy": "", "no_grpc_proxy": ""}
    script = f"import recalld; recalld.Client('{daemon.address}').get_settings(user_id='ana')"
    subprocess.run([sys.executable, "-c", script], env=env, check=True)


@pytest.fixture(scope="module")
def guarded(start_daemon, binary, tmp_path_factory):
    """A daemon with TLS, a socket and keys."""
    folder = tmp_path_factory.mktemp("guarded")
    cert, secret, keys = folder / "cert.pem", folder / "key.pem", folder / "keys.json"
    openssl = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=recalld",
    ]
    subprocess.run([*openssl, "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", secret], check=True)
    create = [binary, "key", "create", "--keys", keys, "--right"]
    read, write = (subprocess.check_output([*create, right], text=True) for right in ("read", "write"))
    # A socket's path is short, so it cannot be under pytest's folders.
    with tempfile.TemporaryDirectory() as short:
        socket = f"{short}/a 100%.sock"
        daemon = start_daemon("--tls-cert", cert, "--tls-key", secret, "--keys", keys, "--socket", socket)
        yield {"url": f"https://{daemon.address}", "socket": f"unix:{socket}", "ca": cert, "read": read, "write": write}


def test_tls_needs_the_right_authority(connect, guarded, monkeypatch, user):
    monkeypatch.setenv("RECALLD_API_KEY", guarded["write"])
    with pytest.raises(recalld.DaemonDownError, match="(?i)certificate"):
        connect(guarded["url"], retries=0).upkeep(user_id=user)
    monkeypatch.setenv("RECALLD_TLS_CA", str(guarded["ca"]))
    assert connect(guarded["url"]).ingest(memories=["I keep bees."], user_id=user).changes


def test_an_authority_with_a_plain_address_is_refused(nobody, tmp_path):
    with pytest.raises(ValueError, match="https://"):
        recalld.Client(nobody, tls_ca=tmp_path / "ca.pem")


def test_keys_are_sent_over_a_socket_and_in_streams(connect, guarded, user):
    with pytest.raises(recalld.UnauthenticatedError):
        connect(guarded["socket"]).recall("bees", user_id=user)
    with pytest.raises(recalld.PermissionDeniedError):
        connect(guarded["socket"], api_key=guarded["read"]).upkeep(user_id=user)
    batches = [{"user_id": user, "memories": ["I keep bees."]}]
    with pytest.raises(recalld.UnauthenticatedError):
        connect(guarded["socket"]).bulk_ingest(batches)
    assert connect(guarded["socket"], api_key=guarded["write"]).bulk_ingest(batches) == 1


def test_a_mangled_key_is_refused_and_not_shown():
    with pytest.raises(ValueError, match="API key") as refused:
        recalld.Client(api_key="“secret”")
    assert "secret" not in str(refused.value)


def test_a_client_finds_a_daemon_that_has_restarted(connect, start_daemon, tmp_path, user):
    with tempfile.TemporaryDirectory() as short:
        memory, flags = connect(f"unix:{short}/s"), ("--socket", f"{short}/s")
        first = start_daemon(*flags, folder=tmp_path)
        memory.ingest(memories=["I keep bees."], user_id=user)
        first.process.kill()
        first.process.wait()
        with pytest.raises(recalld.DaemonDownError):
            memory.recall("bees", user_id=user)
        second = start_daemon(*flags, folder=tmp_path)
        assert memory.recall("bees", user_id=user).hits
        second.process.kill()

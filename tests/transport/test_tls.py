"""HTTPS, with a certificate made for the test."""

import datetime
import ipaddress
import json
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import seatrial
from http_servers.faulty import Faulty
from http_servers.plumbing import serving
from seatrial._core.errors import UnreachableError
from seatrial._protocol.connector import Connector
from seatrial._transport.server import Server


@pytest.fixture
def certificate(tmp_path):
    return self_signed(tmp_path / "certificate.pem")


def self_signed(path, passphrase=None):
    """Write a certificate, and after it its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={path.stem}"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    encryption = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, encryption)
    path.write_bytes(signed.public_bytes(pem) + private)
    return path


def test_a_private_certificate_is_refused_until_it_is_trusted(certificate, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with serving(Faulty("sse"), tls=context) as listener:
        server = Server(url=listener.url.replace("http", "https"))
        with Connector(server) as connector, pytest.raises(UnreachableError, match="point SSL_CERT_FILE at"):
            connector.connect()

        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with Connector(server) as connector:
            session = connector.connect()

        assert session.server_info["name"] == "faulty"
        assert session.connection.transport.stream.done.wait(30)


@pytest.fixture
def guarded(certificate, tmp_path, monkeypatch):
    """The URL of a server that admits only the holder of client.pem, which is also split into client.crt and .key."""
    public, mark, private = self_signed(tmp_path / "client.pem").read_text().partition("-----BEGIN PRIVATE")
    (tmp_path / "client.crt").write_text(public)
    (tmp_path / "client.key").write_text(mark + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    context.load_verify_locations(tmp_path / "client.crt")
    context.verify_mode = ssl.CERT_REQUIRED
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.chdir(tmp_path)
    with serving(Faulty(), tls=context) as listener:
        yield listener.url.replace("http", "https")


def test_a_client_certificate_comes_from_flags_or_settings(guarded, cli, tmp_path):
    refused = cli("check", "--url", guarded)
    assert (refused.code, "--client-cert" in refused.err) == (4, True), refused

    assert cli("check", "--url", guarded, "--client-cert", "client.crt", "--client-key", "client.key").code == 0

    (tmp_path / "settings").mkdir()
    settings = {"server": {"url": guarded, "client_cert": "../client.pem"}}
    (tmp_path / "settings" / "seatrial.yaml").write_text(json.dumps(settings))
    assert cli("check", "-c", "settings/seatrial.yaml").code == 0


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        (["absent.pem"], "absent.pem does not exist"),
        (["client.crt"], "client.crt does not hold a certificate and its key in PEM form"),
        (["client.key", "client.crt"], "are not a certificate and its key"),
        (["client.crt", "certificate.pem"], "the key in certificate.pem does not belong to client.crt"),
        (["locked.pem"], "the key in locked.pem has a passphrase"),
        ([None, "client.key"], "a client_key but no certificate"),
        (["certificate.pem"], "--client-cert"),
    ],
)
def test_an_unusable_client_certificate_is_explained(guarded, tmp_path, files, complaint):
    self_signed(tmp_path / "locked.pem", b"open sesame")

    with pytest.raises(seatrial.SeatrialError, match=complaint):
        seatrial.connect(Server(url=guarded, **dict(zip(("client_cert", "client_key"), files, strict=False))))

"""HTTPS, with a certificate made for the test."""

import datetime
import ipaddress
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from http_servers.faulty import Faulty
from http_servers.plumbing import serving
from seatrial._core.errors import UnreachableError
from seatrial._protocol.connector import Connector
from seatrial._transport.server import Server


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path / "certificate.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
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

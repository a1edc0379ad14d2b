"""Certificates for tests, as PEM files."""

import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass
class Identity:
    cert: Path
    key: Path


def common_name(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


class Authority:
    """`cert` is the file to trust."""

    def __init__(self, directory, name="ca"):
        self._directory = directory
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.cert = self._write(name, self._key, x509.BasicConstraints(ca=True, path_length=None), 2).cert

    def issue(self, name, hosts=("localhost", "127.0.0.1"), days=1):
        """An Identity for a server or a client. With negative `days` it has expired."""
        names = x509.SubjectAlternativeName([alternative_name(host) for host in hosts])
        return self._write(name, ec.generate_private_key(ec.SECP256R1()), names, days)

    def _write(self, name, key, extension, days):
        now = datetime.datetime.now(datetime.UTC)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(common_name(name))
            .issuer_name(common_name(self._name))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=30))
            .not_valid_after(now + datetime.timedelta(days=days))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        identity = Identity(self._directory / f"{name}.crt", self._directory / f"{name}.key")
        pem = serialization.Encoding.PEM
        identity.cert.write_bytes(certificate.public_bytes(pem))
        identity.key.touch(0o600)
        identity.key.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return identity

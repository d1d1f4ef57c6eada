"""A self-signed certificate for this machine's names and addresses."""

import ipaddress
import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from stereoface.files import write_private

_LIFE = timedelta(days=820)  # Apple's systems refuse over 825
_RENEWAL = timedelta(days=30)


def own_names() -> list[str]:
    name = socket.gethostname().lower()
    return [name, f"{name.partition('.')[0]}.local"] if name.isascii() else []


def own_addresses() -> list[str]:
    return [each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips if isinstance(each.ip, str)]


def ensure_certificate(secret_path: Path, public_path: Path, hosts: Iterable[str]) -> str:
    """Keep the one there is while it lasts and covers `hosts`. Returns its SHA-256, for a browser's to be checked by.

    `secret_path` holds the key and the certificate, so that they cannot get out of step.
    """
    names, now, certificate = [_general_name(host) for host in dict.fromkeys(hosts)], datetime.now(UTC), None
    with suppress(FileNotFoundError, ValueError, x509.ExtensionNotFound):
        held = x509.load_pem_x509_certificate(secret_path.read_bytes())
        covered = held.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if set(names) <= set(covered) and now < held.not_valid_after_utc - _RENEWAL:
            certificate = held
    pem = serialization.Encoding.PEM
    if certificate is None:
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = _self_signed(key, names, now)
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        write_private(secret_path, secret + certificate.public_bytes(pem))
    if not public_path.exists() or public_path.read_bytes() != certificate.public_bytes(pem):
        write_private(public_path, certificate.public_bytes(pem))
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _self_signed(key: ec.EllipticCurvePrivateKey, names: list[x509.GeneralName], now: datetime) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stereoface")])
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + _LIFE
    )
    return (
        builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )

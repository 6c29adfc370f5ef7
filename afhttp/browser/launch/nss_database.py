"""Makes an NSS database that trusts the given authorities: `python -m afhttp.browser.launch.nss_database FOLDER < PEM`.

Chromium has no flag that adds an authority; its flags only switch checks off. On Linux it does read the user's NSS
database, so each browser that needs one gets its own. NSS keeps global state, hence the separate process.
"""

import ctypes
import re
import ssl
import sys

_TRUSTED_SERVER_CA = b"CP,,"


def create_database(folder: str, pem: str) -> None:
    nss = ctypes.CDLL("libnss3.so")  # Chromium itself links to it.
    decode = ctypes.CDLL("libsmime3.so").CERT_DecodeCertFromPackage
    for function in (decode, nss.CERT_GetDefaultCertDB, nss.PK11_GetInternalKeySlot):
        function.restype = ctypes.c_void_p
    failed = nss.NSS_InitReadWrite(f"sql:{folder}".encode())
    slot, database = ctypes.c_void_p(nss.PK11_GetInternalKeySlot()), ctypes.c_void_p(nss.CERT_GetDefaultCertDB())
    failed |= nss.PK11_InitPin(slot, None, b"")
    trust = (ctypes.c_uint * 3)()
    failed |= nss.CERT_DecodeTrustString(trust, _TRUSTED_SERVER_CA)
    for number, block in enumerate(re.findall(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----", pem, re.S)):
        der = ssl.PEM_cert_to_DER_cert(block)
        certificate = ctypes.c_void_p(decode(der, len(der)))
        failed |= nss.PK11_ImportCert(slot, certificate, ctypes.c_ulong(0), f"afhttp-{number}".encode(), 0)
        failed |= nss.CERT_ChangeCertTrust(database, certificate, trust)
    if failed:
        sys.exit("NSS refused a certificate")


if __name__ == "__main__":
    create_database(sys.argv[1], sys.stdin.read())

"""The X-BoldSign-Signature header."""

import hmac


def signature_header(body: bytes, timestamp: int, secret: str, old_secret: str | None = None) -> str:
    message = b"%d.%b" % (timestamp, body)
    secrets = [secret] if old_secret is None else [secret, old_secret]
    digests = (hmac.digest(each.encode(), message, "sha256").hex() for each in secrets)
    return ", ".join([f"t={timestamp}", *(f"s{index}={digest}" for index, digest in enumerate(digests))])

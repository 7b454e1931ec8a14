"""A company's own certificate authority."""

import trustme


class Authority:
    """`certificate` is a server's, with its key. Name `file` in SSL_CERT_FILE to put the authority in the store."""

    def __init__(self, folder, *names):
        authority = trustme.CA()
        self.file, self.certificate = folder / "authority.pem", folder / "server.pem"
        authority.cert_pem.write_to_path(self.file)
        authority.issue_cert("127.0.0.1", *names).private_key_and_cert_chain_pem.write_to_path(self.certificate)

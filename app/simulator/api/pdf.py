"""The smallest PDF that a reader will open."""

from collections.abc import Iterable


def _literal(text: str) -> bytes:
    escaped = text.replace("\\", r"\\").replace("(", r"\(").replace(")", r"\)")
    return b"(%b)" % escaped.encode("cp1252", "replace")


def one_page_pdf(lines: Iterable[str]) -> bytes:
    text = b"BT /F1 11 Tf 16 TL 56 790 Td %b ET" % b" ".join(_literal(line) + b" '" for line in lines)
    objects = (
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R"
        b" /Resources << /Font << /F1 5 0 R >> >> >>",
        b"<< /Length %d >>\nstream\n%b\nendstream" % (len(text), text),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    )
    size = len(objects) + 1
    pdf, index = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % size
    for number, content in enumerate(objects, start=1):
        index += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    return pdf + index + b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (size, len(pdf))

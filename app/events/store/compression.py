"""Bodies are stored as Zstandard frames, against a dictionary of BoldSign's field names that halves them."""

from pathlib import Path

from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict, ZstdCompressor, ZstdDecompressor, ZstdError

# Never change the dictionary file: stored bodies can be decompressed only with these exact bytes.
_DICTIONARY = ZstdCompressionDict(Path(__file__).with_name("body_dictionary.txt").read_bytes(), DICT_TYPE_RAWCONTENT)

# Contexts are pooled: creating one costs as much as using it, and one cannot serve two threads at once.
_compressors: list[ZstdCompressor] = []
_decompressors: list[ZstdDecompressor] = []


def compress(body: bytes) -> bytes:
    try:
        compressor = _compressors.pop()
    except IndexError:
        compressor = ZstdCompressor(level=1, dict_data=_DICTIONARY, write_checksum=True)
    packed = compressor.compress(body)
    _compressors.append(compressor)
    return packed


def decompress(packed: bytes) -> bytes:
    try:
        decompressor = _decompressors.pop()
    except IndexError:
        decompressor = ZstdDecompressor(_DICTIONARY)
    body = decompressor.decompress(packed)
    _decompressors.append(decompressor)
    return body


def try_decompress(packed: bytes) -> bytes | None:
    """None for a body that has been dropped, or damaged on the disk."""
    try:
        return decompress(packed)
    except ZstdError:
        return None

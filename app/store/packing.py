"""Bodies are stored as Zstandard frames: as small as zlib's, in a quarter of the time."""

from zstandard import ZstdCompressor, ZstdDecompressor

# Making a context costs as much as using it, and one cannot serve two threads at once.
_compressors: list[ZstdCompressor] = []


def pack(body: bytes) -> bytes:
    try:
        compressor = _compressors.pop()
    except IndexError:
        compressor = ZstdCompressor(level=1, write_checksum=True)
    packed = compressor.compress(body)
    _compressors.append(compressor)
    return packed


def unpack(packed: bytes) -> bytes:
    return ZstdDecompressor().decompress(packed)

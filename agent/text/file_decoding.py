"""Size limits and character decoding for the files that users supply."""

import io
import zipfile

from agent.errors import FileError, LimitError

MEGABYTE = 2**20
MAX_FILE_BYTES = 200 * MEGABYTE
MAX_UNCOMPRESSED_BYTES = 1000 * MEGABYTE
MAX_COMPRESSION_RATIO = 100
# The header of legacy Office files, and of encrypted current ones.
COMPOUND_FILE_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")


def check_file_size(name: str, byte_count: int) -> None:
    """Enforce MAX_FILE_BYTES.

    Args:
        name: The file name for the error message.
        byte_count: The file's size, which can be known before the file is read.

    Raises:
        LimitError: The file is too large.
    """
    if byte_count > MAX_FILE_BYTES:
        raise LimitError(
            f"{name} is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB. "
            "Split it into smaller files."
        )


def check_office_file(name: str, data: bytes) -> None:
    """Reject a Word or Excel file that is encrypted or is a decompression bomb.

    Args:
        name: The file name for error messages.
        data: The whole file. Only its ZIP directory is parsed.

    Raises:
        FileError: The file is encrypted.
        LimitError: Its uncompressed size exceeds MAX_UNCOMPRESSED_BYTES or MAX_COMPRESSION_RATIO.
    """
    if data.startswith(COMPOUND_FILE_SIGNATURE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise build_encrypted_file_error(name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            uncompressed_bytes = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        return  # Legacy workbooks are not ZIP archives, and the format's parser reports a corrupt file.
    if uncompressed_bytes > min(MAX_UNCOMPRESSED_BYTES, 20 * MEGABYTE + MAX_COMPRESSION_RATIO * len(data)):
        raise LimitError(
            f"{name} unpacks to {uncompressed_bytes // MEGABYTE:,} MB, and the limit is "
            f"{MAX_COMPRESSION_RATIO} times a file's size or {MAX_UNCOMPRESSED_BYTES // MEGABYTE:,} MB. "
            "Save it as CSV or text, or split it."
        )


def decode_text(name: str, data: bytes) -> str:
    """Decode `data` with the encoding that chardet detects, and remove any byte order mark.

    Detection of a legacy code page is statistical, so it can fail if a symbol such as £ is the only
    non-ASCII character.

    Args:
        name: The file name for the error message.
        data: The whole file, since the first non-ASCII byte can be anywhere in it.

    Raises:
        FileError: The data is binary, or is invalid in the detected encoding.
    """
    import chardet

    detection = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,  # With DOS and Mac code pages, € is misdetected.
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )
    try:
        return data.decode(detection["encoding"] or "").removeprefix("\ufeff")
    except LookupError, UnicodeError:
        raise FileError(f"{name} is not text, or is damaged. Save it again as UTF-8.") from None


def build_encrypted_file_error(name: str) -> FileError:
    """Return the error for the password-protected file `name`."""
    return FileError(f"{name} is encrypted. Save a copy without the password, and use that.")


def build_corrupt_file_error(name: str, expected_format: str) -> FileError:
    """Return the error for a file that its parser rejects.

    Args:
        name: The file name as the user knows it.
        expected_format: The format with its article, such as "a PDF".
    """
    return FileError(
        f"{name} is damaged, or is not {expected_format}. Open it, save it again and use the copy."
    )

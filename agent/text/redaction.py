"""Replace secrets in text with placeholders."""

import base64
import html
import re
from collections.abc import Callable, Mapping

SECRET_PLACEHOLDER = "[secret]"
MIN_SECRET_CHARACTERS = 8  # A shorter value, such as a local server's dummy key "x", is ordinary text too.


def redact_secrets(
    text: str, placeholders: Mapping[str, str], build_pattern: Callable[[str], str] = re.escape
) -> str:
    """Return `text` with each secret replaced. Of two secrets that start at one index, the longer wins.

    Args:
        text: The text to redact.
        placeholders: The replacement for each secret.
        build_pattern: The pattern factory, which returns the regular expression for a secret, without
            capturing groups.
    """
    secrets = sorted(filter(None, placeholders), key=len, reverse=True)
    if not secrets:
        return text
    pattern = "|".join(f"(?:{build_pattern(secret)})()" for secret in secrets)
    return re.sub(pattern, lambda match: placeholders[secrets[(match.lastindex or 1) - 1]], text)


def build_word_pattern(secret: str) -> str:
    """Return a pattern for `secret` outside any word, so that a short one leaves other text intact."""
    return rf"(?<![A-Za-z]){re.escape(secret)}(?![A-Za-z])"


def build_encoded_pattern(value: str) -> str:
    """Return a pattern for `value` as a server may echo it: with any mix of escapes, in hex or in base64."""
    value_bytes = value.encode()
    variants = [value, value_bytes.hex()]
    for offset in range(3):
        # Base64 depends on where the value starts. The characters at its edges depend on its neighbours.
        encoded = base64.b64encode(bytes(offset) + value_bytes).decode()
        stable_part = encoded[(offset * 4 + 2) // 3 : (offset + len(value_bytes)) * 4 // 3]
        variants += (
            [stable_part, stable_part.replace("+", "-").replace("/", "_")]
            if len(stable_part) >= MIN_SECRET_CHARACTERS
            else []
        )
    patterns = ("".join(map(_build_escape_pattern, variant)) for variant in dict.fromkeys(variants))
    return f"(?i:{'|'.join(patterns)})"


def _build_escape_pattern(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    code_point = ord(character)
    alternatives = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        rf"\\\\?(?:u{code_point:04x}|x{code_point:02x})",
        f"&#(?:0{{0,4}}{code_point}|x0{{0,4}}{code_point:x});",
        re.escape(html.escape(character)),
        r"\\{0,3}" + re.escape(character),
        *([r"\+"] if character == " " else []),
    ]
    return f"(?:{'|'.join(alternatives)})"

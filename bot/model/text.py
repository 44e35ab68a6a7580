"""Text from outside, made safe to write."""


def encodable(text: str) -> str:
    """`text` with `?` for each half of a surrogate pair. JSON and YAML can spell one, but UTF-8 cannot."""
    return text.encode(errors="replace").decode()

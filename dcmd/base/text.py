"""Users' text, made safe to print."""


def printable(text: object) -> str:
    """Escape control characters, and the bytes of a file name that is not UTF-8."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))

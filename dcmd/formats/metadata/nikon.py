"""The camera's roll and pitch in Nikon's ShotInfo, a block that the camera scrambles."""

import struct

# Where each version of the block keeps the offset of the angles.
_ANGLES_OFFSET = {
    b"0233": 0x84,  # D810
    b"0238": 0xA0,  # D5
    b"0239": 0xA0,  # D500
    b"0243": 0xA0,  # D850
    b"0246": 0x9C,  # D6
    **dict.fromkeys((b"0800", b"0801", b"0802", b"0803", b"0804"), 0x98),  # Z 5, 6, 7, 50 and fc
    b"0805": 0x84,  # Z 9
}
_CLEAR = 4  # the version is not scrambled

# The format's two substitution tables, which give the key.
_BY_SERIAL = bytes.fromhex(
    "c1bf6d0d59c5139d83616b4fc77f3d3d5359e3c7e92f95a7951fdf7f2b29c70ddf07ef71893d133d3b13fb0d"
    "89c1651fb30d6b29e3fbefa36b477f9535a7474fc7f1599535112961f13db32b0d4389c19d9d8965f1e9dfbf"
    "3d7f5397e5e995171d3d8bfbc7e367a707f171a753b52989e52ba71729e94fc5656d6bef0d89492fb3435365"
    "1d49a3138959ef6bef651d0b5913e34f9db329432b071d95595947fbe5e961472f357f177fef7f959571d3a3"
    "0b71a3ad0b3bb5fba3bf4f831dade92f7165a3e507353d0db5e9e5473b9def35a3bfb3df53d3975349710735"
    "61712f432f11df1797fb953b7f6bd325bfadc7c5c5b58bef2fd3076b25499525496d71c7"
)
_BY_COUNT = bytes.fromhex(
    "a7bcc9ad91df85e5d478d517467c294c4d03e925681186b3bdf76f6122a226342abe1e4614689d4418c240f4"
    "7e5f1bad0b94b667b40be1ea959c66dce75d6c05dad5df7aeff6db1f824cc06847a1bdee3950564adddfa5f8"
    "c6daca90ca01429d8b0c7343750594de24b38034e52cdc9b3fca3345d0db5ff552c321dae222726b3ed05ba8"
    "878c065d0fdd091993d0b9fc8b0f8460331c9b45f1f0a3943a1277334d4478283c9efd655716946bfb59d0c8"
    "2236dbd2639843a1048786f7a626bbd6594dbf6a2eaa2befe678b64ee02fdc7cbe5719327e2ad0b8ba29003c"
    "527da8493b2deb2549faa3aa39a7c5a7501136fbc6674af5a512657eb0dfaf4eb3617f2f"
)


def read_angles(block: bytes, serial: str, shutter_count: int) -> tuple[float, float] | None:
    """Degrees of clockwise roll and of upward pitch, each from 0 to 360."""
    if not (pointer := _ANGLES_OFFSET.get(block[:_CLEAR])) or not serial.isdecimal():
        return None
    folded = 0
    for byte in shutter_count.to_bytes(4):
        folded ^= byte
    step, first = _BY_SERIAL[int(serial[-8:]) % 256], _BY_COUNT[folded]

    def unscrambled(start: int, count: int) -> bytes:
        # The key stream is a running sum, so any part of it can be computed directly.
        positions = enumerate(block[start : start + count], start - _CLEAR + 1)
        return bytes(b ^ (first + step * (0x60 * n + n * (n - 1) // 2)) % 256 for n, b in positions)

    start = int.from_bytes(unscrambled(pointer, 4), "little")
    if not pointer < start <= len(block) - 8:
        return None
    roll, pitch = (value / 0x10000 for value in struct.unpack("<II", unscrambled(start, 8)))
    return (roll, pitch) if 0 < max(roll, pitch) <= 360 else None

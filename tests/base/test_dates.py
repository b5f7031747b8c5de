import pytest

from dcmd.base.dates import date_in_name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IMG-20240714-WA0001.jpg", "2024-07-14"),
        ("IMG_20240714_153007.jpg", "2024-07-14T15:30:07"),
        ("PXL_20240714_153007123.MP.jpg", "2024-07-14T15:30:07"),
        ("IMG20240714153007.jpg", "2024-07-14T15:30:07"),
        ("WhatsApp Image 2024-07-14 at 3.30.07 PM (1).jpeg", "2024-07-14T15:30:07"),
        ("photo_2024-07-14_15-30-07.jpg", "2024-07-14T15:30:07"),
        ("signal-2024-07-14-153007_002.jpeg", "2024-07-14T15:30:07"),
        ("1987.06.30 Grandma 12.tif", "1987-06-30"),
        ("20240714_999999.jpg", "2024-07-14"),
        ("IMG_2024.JPG", None),
        ("scan 20241345.tif", None),
        ("FB_IMG_1720240714123.jpg", None),
        ("20240714-a1b2-4c3d-8e9f-0123456789ab.jpg", None),
        ("ab20240714cdef0123456789.jpg", None),
    ],
)
def test_dates_as_programs_write_them(name, expected):
    found = date_in_name(name)
    assert (found and found.isoformat()) == expected

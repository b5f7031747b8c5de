from datetime import datetime, timedelta

import pytest

from dcmd.albums.events import events

NOON = datetime(2024, 7, 14, 12)


@pytest.fixture
def shoot(add):
    def shoot(start, photos, minutes=1, **fields):
        return [add(taken=start + timedelta(minutes=minutes * i), **fields) for i in range(photos)]

    return shoot


def members(catalogue):
    return [event.photo_ids for event in events(catalogue)]


def test_an_empty_catalogue_has_none(catalogue):
    assert events(catalogue) == []


def test_a_pause_ends_a_quick_shoot(catalogue, shoot):
    first, second = shoot(NOON, 12), shoot(NOON + timedelta(hours=2), 12)
    assert members(catalogue) == [first, second]


def test_the_same_pause_does_not_end_a_slow_walk(catalogue, shoot):
    walk = shoot(NOON, 7, minutes=20) + shoot(NOON + timedelta(hours=4), 7, minutes=20)
    assert members(catalogue) == [walk]


def test_bursts_make_no_events_and_nights_do(catalogue, shoot):
    day = [i for n in range(4) for i in shoot(NOON + timedelta(minutes=40 * n), 9, minutes=0.002)]
    later = shoot(NOON + timedelta(days=1), 2, minutes=24 * 60)
    assert members(catalogue) == [day, later[:1], later[1:]]


def test_names_give_date_and_main_category_and_differ(catalogue, shoot):
    shoot(NOON, 5, category="other"), shoot(NOON, 3, category="water")
    shoot(NOON + timedelta(hours=5), 8, category="water")
    shoot(NOON + timedelta(days=1), 8, category="other"), shoot(NOON + timedelta(days=1), 1)
    names = [event.name for event in events(catalogue)]
    assert names == ["2024-07-14 water", "2024-07-14 water (2)", "2024-07-15"]


def test_two_cameras_share_an_event_in_time_order(catalogue, shoot):
    a, b = shoot(NOON, 2, camera="A"), shoot(NOON + timedelta(seconds=30), 2, camera="B")
    assert members(catalogue) == [[a[0], b[0], a[1], b[1]]]


def test_a_dateless_photo_joins_the_event_around_it_or_else_its_folder(catalogue, add):
    inside = [add(taken=NOON), add(), add(taken=NOON + timedelta(minutes=5))]
    last, scans = add(), [add("scans/a.jpg"), add("scans/b.jpg")]
    assert members(catalogue) == [inside, [last], scans]
    assert [event.name for event in events(catalogue)] == ["2024-07-14", "undated", "undated (2)"]


def test_unset_clocks_still_split_but_give_no_date_and_join_no_cameras(catalogue, shoot):
    factory = datetime(2000, 1, 1, 0, 3)
    first, second = shoot(factory, 3, camera="A"), shoot(factory + timedelta(days=3), 3, camera="A")
    other = shoot(factory, 3, camera="B")
    assert members(catalogue) == [first, second, other]
    assert {event.start for event in events(catalogue)} == {None}


def test_a_clock_that_fell_back_to_its_model_year_is_unset(catalogue, shoot):
    shoot(NOON, 3), shoot(datetime(2017, 1, 1, 0, 1), 3)
    assert [event.name for event in events(catalogue)] == ["2024-07-14", "undated"]


def test_a_clock_that_was_set_later_was_unset(catalogue, shoot):
    shoot(datetime(2017, 1, 1, 0, 1), 3), shoot(NOON, 3)
    assert [event.name for event in events(catalogue)] == ["2024-07-14", "undated"]


def test_new_year_fireworks_keep_their_date(catalogue, shoot):
    shoot(datetime(2024, 1, 1, 0, 1), 3), shoot(NOON, 3)
    assert [event.name for event in events(catalogue)] == ["2024-01-01", "2024-07-14"]


def test_the_ends_of_the_calendar(catalogue, add):
    add(taken=datetime.max), add(taken=datetime(1, 2, 3))
    assert [event.name for event in events(catalogue)] == ["0001-02-03", "9999-12-31"]


def test_clocks_in_two_zones_make_one_event(catalogue, shoot):
    phone = shoot(NOON, 3, camera="phone", utc_offset=540)
    left_on_home_time = shoot(NOON - timedelta(hours=14, seconds=-30), 2, utc_offset=-300)
    without_zone = shoot(NOON + timedelta(minutes=9), 1, camera="old")
    [event] = events(catalogue)
    assert event.photo_ids[:2] == [phone[0], left_on_home_time[0]]
    assert event.photo_ids[-1:] == without_zone
    assert (event.name, event.start) == ("2024-07-14", NOON)


def test_a_photo_with_only_a_day_joins_that_days_largest_event(catalogue, add, shoot):
    earlier, same_day = add("wa/a.jpg", taken="2024-01-01"), add("wa/b.jpg", taken="2024-07-14")
    morning, evening = shoot(NOON - timedelta(hours=9), 2), shoot(NOON + timedelta(hours=9), 3)
    assert members(catalogue) == [[earlier], morning, [*evening, same_day]]
    first = events(catalogue)[0]
    assert (first.name, first.has_times) == ("2024-01-01", False)

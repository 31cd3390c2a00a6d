"""DateTime, TimeSpan and the local time zone agree with Python's."""

import random
import zoneinfo
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("dates.ant")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
RULES = {
    "CET-1CEST,M3.5.0,M10.5.0/3": "Europe/Berlin",
    "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0": "Australia/Lord_Howe",
    "EST5EDT,M3.2.0,M11.1.0": "America/New_York",
}


def start_of(year):
    return (datetime(year, 1, 1, tzinfo=UTC) - EPOCH) // MILLISECOND


def described(milliseconds, zone):
    moment = EPOCH + milliseconds * MILLISECOND
    local = moment.astimezone(zone).replace(tzinfo=None, microsecond=0)
    span = abs(moment - EPOCH)
    clock = f"{span.seconds // 3600:02}:{span.seconds // 60 % 60:02}:{span.seconds % 60:02}.{span.microseconds:06}0"
    return (
        f"{moment.replace(tzinfo=None).isoformat(timespec='microseconds')}0Z {moment.timetuple().tm_yday} "
        f"{moment:%a %B} {int(f'{moment:%I}')} {moment:%p} {local.isoformat()} "
        f"{'-' * (milliseconds < 0)}{span.days}:{clock} true"
    )


def check(program, variable, zone, moments):
    lines = program.output(stdin="".join(f"{moment}\n" for moment in moments), env={"TZ": variable}).splitlines()
    assert lines == [described(moment, zone) for moment in moments], variable


def test_dates_and_zones(build):
    program, chance = build(SOURCE, "O0"), random.Random(8)
    edges = [start_of(year) + step for year in (100, 400, 1900, 1970, 2000, 2001, 9999) for step in (-1, 0)]
    anywhere = [chance.randrange(start_of(1), start_of(9999)) for _ in range(3000)]
    check(program, "UTC0", UTC, [start_of(1), *edges, *anywhere])

    if not Path("/usr/share/zoneinfo/Europe/Berlin").exists():
        pytest.skip("the system has no time zone files")
    changing_months = [start_of(2031) + hour * 3_600_000 for hour in (*range(1500, 2400), *range(6500, 7400))]
    for rule, name in RULES.items():
        zone = zoneinfo.ZoneInfo(name)
        check(program, rule, zone, changing_months)
        check(program, name, zone, [chance.randrange(start_of(1850), start_of(2100)) for _ in range(500)])

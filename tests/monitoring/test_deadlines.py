"""The alert at an event's `expect.by`, and the service's time zone in coverage."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.harness import eventually, schema
from tests.monitoring.test_webhook import all_sent, receiver  # noqa: F401

REPORT = schema(school_id="string", at="date-time")


def zone_at_midday():
    """A zone other than UTC in which the day is far from its ends, so that no test runs into the next."""
    zones = [ZoneInfo(f"Etc/GMT{offset:+}") for offset in range(-12, 13) if offset]
    return next(zone for zone in zones if 11 <= datetime.now(zone).hour <= 13)


def check_again(service):
    service.sql("UPDATE cubemill.deadlines SET next_run = now()")
    service.sql("NOTIFY cubemill, 'schedules'")
    eventually(lambda: not service.sql("SELECT FROM cubemill.deadlines WHERE next_run <= now()") and all_sent(service))


def test_each_period_is_announced_once_after_its_deadline_in_the_services_zone(receiver, start_service):  # noqa: F811
    receiver.open()
    zone = zone_at_midday()
    today = datetime.now(zone).date()
    service = start_service(webhook_url=receiver.url, timezone=zone.key)
    school = service.register(schema(school_id="string"), "dimension", key="school_id")
    service.load(school, "school_id\n01\n02\n03\n", "dimension")
    event = service.register(REPORT)
    times = [datetime.fromisoformat(f"{today} {time}").replace(tzinfo=zone).isoformat() for time in ("00:01", "23:59")]
    service.load(event, f"school_id,at\n01,{times[0]}\n02,{times[1]}\n")

    def expect(by):
        given = {"from": school, "since": str(today - timedelta(days=5)), "by": by}
        service.call("PUT", f"/spec/event/{event}", {"schema": REPORT, "expect": given})

    def alerts():
        return sorted(
            (alert["period"], alert["missing"], alert["expected"]) for alert in receiver.got("reports_missing")
        )

    expect("20:00")
    check_again(service)
    assert alerts() == []
    expect("09:00")
    check_again(service)
    expect("10:00")
    check_again(service)
    assert alerts() == [(str(today), 1, 3)]
    assert receiver.got("reports_missing")[0]["message"].startswith(f"1 of 3 have not reported {event} for {today}")

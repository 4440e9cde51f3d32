-- The time zone of the service that started last. Coverage views read it, as they cannot see a setting.
CREATE TABLE cubemill.service_timezone (timezone text NOT NULL);
INSERT INTO cubemill.service_timezone VALUES ('UTC');

-- The daily schedule of each event that expects reports by a time, named by the event's id.
CREATE TABLE cubemill.deadlines (
    LIKE cubemill.schedules INCLUDING ALL,
    checked_through date  -- the last day whose deadline has been dealt with
);

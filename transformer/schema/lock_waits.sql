-- name: blockers
-- The sessions that this one waits for. One with no role is Postgres's own, which here means autovacuum.
SELECT blocker.pid, blocker.usename::text AS role, blocker.application_name,
       (pg_identify_object('pg_class'::regclass, wanted.relation, 0)).identity AS table
FROM pg_locks AS wanted, pg_stat_activity AS blocker
WHERE wanted.pid = $1 AND NOT wanted.granted AND blocker.pid = ANY(pg_blocking_pids($1))
ORDER BY blocker.xact_start

-- name: vacuum_wait
-- Postgres cancels an autovacuum that has blocked another session for `deadlock_timeout`.
SELECT setting::int + 500 FROM pg_settings WHERE name = 'deadlock_timeout'

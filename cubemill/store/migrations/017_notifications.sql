-- Tells every service where there is new work, once the transaction commits. The topics are in store/db/notifications.py.
CREATE FUNCTION cubemill.notify() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN PERFORM pg_notify('cubemill', TG_ARGV[0]); RETURN NULL; END $$;

-- Transactions that notify commit one at a time, so appending JSON requests to an open file fires none of these.
CREATE TRIGGER notify_added AFTER INSERT ON ingestion.file_tracker
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('loads');
CREATE TRIGGER notify_validated AFTER UPDATE OF file_status ON ingestion.file_tracker
    FOR EACH ROW WHEN (OLD.file_status = 'Upload_in_progress' OR NEW.file_status IN ('Upload_in_progress', 'Uploaded'))
    EXECUTE FUNCTION cubemill.notify('loads');
CREATE TRIGGER notify_moved AFTER INSERT OR UPDATE OF filed ON ingestion.file_tracker
    FOR EACH ROW WHEN (NOT NEW.filed) EXECUTE FUNCTION cubemill.notify('moves');
-- The other files of a full refresh are dropped if one fails.
CREATE TRIGGER notify_full_refresh AFTER INSERT OR UPDATE OF file_status ON ingestion.file_tracker
    FOR EACH ROW WHEN (NEW.snapshot IS NOT NULL) EXECUTE FUNCTION cubemill.notify('pulls');

CREATE TRIGGER notify AFTER INSERT OR UPDATE OF status ON cubemill.runs
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('loads');
CREATE TRIGGER notify AFTER UPDATE ON cubemill.edition
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('loads');
CREATE TRIGGER notify AFTER INSERT ON cubemill.endings
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('endings');
CREATE TRIGGER notify AFTER INSERT OR UPDATE ON cubemill.alerts
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('alerts');
CREATE TRIGGER notify AFTER INSERT OR UPDATE ON cubemill.schedules
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('schedules');
CREATE TRIGGER notify AFTER INSERT OR UPDATE ON cubemill.polls
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('pulls');
CREATE TRIGGER notify AFTER INSERT OR UPDATE OF finished_at OR DELETE ON cubemill.pulls
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('pulls');
CREATE TRIGGER notify AFTER INSERT OR UPDATE ON cubemill.sink_schedules
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('sends');
CREATE TRIGGER notify AFTER INSERT OR UPDATE OF finished_at ON cubemill.sends
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('sends');
CREATE TRIGGER notify AFTER INSERT OR UPDATE ON cubemill.shipping_schedules
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('shipments');
CREATE TRIGGER notify AFTER INSERT ON cubemill.shipments
    FOR EACH ROW EXECUTE FUNCTION cubemill.notify('shipments');

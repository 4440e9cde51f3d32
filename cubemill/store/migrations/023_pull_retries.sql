-- The time until which a source has asked a pull to wait, with Retry-After.
ALTER TABLE cubemill.pulls ADD COLUMN retry_at timestamptz;

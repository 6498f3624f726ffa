-- Version 2 of the history.

ALTER TABLE state ADD COLUMN index_version INTEGER NOT NULL DEFAULT 1;
-- When a collector was last known to run. It stands still once no turn can be open.
ALTER TABLE state ADD COLUMN alive INTEGER NOT NULL DEFAULT 0;
-- The end of the latest session that was deleted for room.
ALTER TABLE state ADD COLUMN pruned INTEGER NOT NULL DEFAULT 0;

-- The times of its first and last logs of a tool's result, or 0 if it has none.
ALTER TABLE bundle ADD COLUMN first_result INTEGER NOT NULL DEFAULT 0;
ALTER TABLE bundle ADD COLUMN last_result INTEGER NOT NULL DEFAULT 0;
UPDATE bundle SET first_result = 1, last_result = ended;
CREATE INDEX bundle_ended ON bundle (ended);

-- The times in which the user's collector did not listen.
CREATE TABLE outage (ended INTEGER PRIMARY KEY, started INTEGER NOT NULL) STRICT;

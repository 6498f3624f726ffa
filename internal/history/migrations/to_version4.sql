-- Version 4 of the history.

-- The rollout.Version that has read the file. One of another version is read again.
ALTER TABLE transcript ADD COLUMN reader INTEGER NOT NULL DEFAULT 0;
-- Set if its cursor notes damaged lines, which are then looked at even if the file seems unchanged.
ALTER TABLE transcript ADD COLUMN damaged INTEGER NOT NULL DEFAULT 0;
-- The history's max_size when the file's session was deleted for room, or 0. Under a higher limit it is read again.
ALTER TABLE transcript ADD COLUMN pruned INTEGER NOT NULL DEFAULT 0;
CREATE INDEX transcript_thread ON transcript (thread);

-- The sessions that were deleted for room and have not been read again, by the hashes of their keys.
-- state.pruned is the latest of their ends. Earlier versions noted them only among the lost.
CREATE TABLE pruned (key INTEGER PRIMARY KEY, ended INTEGER NOT NULL) STRICT;
INSERT INTO pruned SELECT key, state.pruned FROM lost, state WHERE state.pruned > 0;

-- The transcripts of which nothing could be read, each with the hash of its thread and the ID of the reading that says so.
CREATE TABLE placeholder (path BLOB PRIMARY KEY, thread INTEGER NOT NULL, reading INTEGER NOT NULL) STRICT;

-- The homes of Codex's that have been read. Oldest and newest are the hashes of the IDs of two of its threads.
CREATE TABLE home (id INTEGER PRIMARY KEY, path TEXT NOT NULL, oldest INTEGER NOT NULL, newest INTEGER NOT NULL) STRICT;
-- The homes that a thread's stored parts name. Earlier versions noted none.
CREATE TABLE thread_home (
  thread INTEGER NOT NULL REFERENCES bundle_key ON DELETE CASCADE,
  home   INTEGER NOT NULL,
  PRIMARY KEY (thread, home)
) STRICT, WITHOUT ROWID;
-- The home that the file was read for. Another can come to have its path.
ALTER TABLE transcript ADD COLUMN home INTEGER NOT NULL DEFAULT 0;

-- The tables of the history as they are today. They have the records, which nothing can make again.
-- The tables that are derived from them are in index.sql.
--
-- A new file is made from this text. A change here needs a step in migrations/, which raises the version.
-- Times are microseconds since 1970, and 0 where no record has one. A key is the hash of an ID; see keys.go.

-- This table has exactly one row.
CREATE TABLE state (
  -- Grows whenever the answer to a query may have changed.
  revision      INTEGER NOT NULL,
  -- When the last export that has left the inbox was received.
  heard         INTEGER NOT NULL,
  max_size      INTEGER NOT NULL,
  index_version INTEGER NOT NULL DEFAULT 1,
  -- When a collector was last known to run. It stands still once no turn can be open.
  alive         INTEGER NOT NULL DEFAULT 0,
  -- The latest end in the table `pruned`.
  pruned        INTEGER NOT NULL DEFAULT 0,
  -- How many entries of the list of unrecorded runs have been taken out of the chunks.
  unrecorded    INTEGER NOT NULL DEFAULT 0
) STRICT;

---- Records

-- Exports that are in no bundle yet, as OTLP protobuf.
CREATE TABLE inbox (
  id       INTEGER PRIMARY KEY,
  received INTEGER NOT NULL,
  logs     BLOB,
  spans    BLOB
) STRICT;

-- A bundle is all the records that are connected by shared IDs.
CREATE TABLE bundle (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  ended        INTEGER NOT NULL DEFAULT 0,
  records      INTEGER NOT NULL DEFAULT 0,
  -- How many of its records the index has seen, and when.
  indexed      INTEGER NOT NULL DEFAULT 0,
  indexed_at   INTEGER NOT NULL DEFAULT 0,
  -- The times of its first and last logs of a tool's result, or 0 if it has none.
  first_result INTEGER NOT NULL DEFAULT 0,
  last_result  INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX bundle_stale ON bundle (id) WHERE indexed < records;
CREATE INDEX bundle_ended ON bundle (ended);

-- The key of each ID in a bundle's records.
CREATE TABLE bundle_key (
  key    INTEGER PRIMARY KEY,
  bundle INTEGER NOT NULL REFERENCES bundle ON DELETE CASCADE
) STRICT;
CREATE INDEX bundle_key_bundle ON bundle_key (bundle);

-- Some of a bundle's records, in zstd. Logs and spans are OTLP protobuf, and transcripts are a CBOR
-- sequence of rollout.Part. The size is that of all three before compression.
CREATE TABLE chunk (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  bundle      INTEGER NOT NULL REFERENCES bundle ON DELETE CASCADE,
  size        INTEGER NOT NULL,
  logs        BLOB,
  spans       BLOB,
  transcripts BLOB
) STRICT;
CREATE INDEX chunk_bundle ON chunk (bundle);

---- What is known to be missing

-- The keys of agents of whom records are known to be gone.
CREATE TABLE lost (key INTEGER PRIMARY KEY) STRICT;

-- The sessions that were deleted for room and have not been read again.
-- The row with the key 0 stands for all those that are forgotten; see forget.go.
CREATE TABLE pruned (key INTEGER PRIMARY KEY, ended INTEGER NOT NULL) STRICT;

-- The times in which the user's collector did not listen.
CREATE TABLE outage (ended INTEGER PRIMARY KEY, started INTEGER NOT NULL) STRICT;

---- Transcripts and their homes

-- How far each transcript has been read. The key is of its path, and the thread is the key of the ID in its name.
CREATE TABLE transcript (
  key      INTEGER PRIMARY KEY,
  thread   INTEGER NOT NULL,
  -- As they were when the end of the file was reached. Modified is in nanoseconds.
  size     INTEGER NOT NULL,
  modified INTEGER NOT NULL,
  -- Where the reading goes on, as CBOR.
  cursor   BLOB,
  -- The rollout.Version that has read the file. A file that another version has read is read again.
  reader   INTEGER NOT NULL DEFAULT 0,
  -- Set if the cursor notes damaged lines, which are then looked at even if the file seems unchanged.
  damaged  INTEGER NOT NULL DEFAULT 0,
  -- The max_size when the file's session was deleted for room, or 0. Under a higher limit the file is read again.
  pruned   INTEGER NOT NULL DEFAULT 0,
  -- The home that the file was read for. Another home can come to have the same path.
  home     INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX transcript_thread ON transcript (thread);

-- The transcripts of which nothing could be read, each with the key of its thread and the ID of the reading that says so.
CREATE TABLE placeholder (path BLOB PRIMARY KEY, thread INTEGER NOT NULL, reading INTEGER NOT NULL) STRICT;

-- The homes of Codex's that have been read. Oldest and newest are the keys of two of a home's threads.
CREATE TABLE home (id INTEGER PRIMARY KEY, path TEXT NOT NULL, oldest INTEGER NOT NULL, newest INTEGER NOT NULL) STRICT;

-- The homes that a thread's stored parts name. A part need not name one.
CREATE TABLE thread_home (
  thread INTEGER NOT NULL REFERENCES bundle_key ON DELETE CASCADE,
  home   INTEGER NOT NULL,
  PRIMARY KEY (thread, home)
) STRICT, WITHOUT ROWID;

---- Records that are being taken from other files

-- The damaged file that this one replaces, until its last bundle has been tried.
CREATE TABLE salvage (file TEXT NOT NULL, position INTEGER NOT NULL) STRICT;

-- For legacy_import.go: how far each file has been read, the CRC-32 of its text up to there,
-- and its size when the end was reached.
CREATE TABLE import (file TEXT PRIMARY KEY, position INTEGER NOT NULL, crc INTEGER NOT NULL, size INTEGER NOT NULL) STRICT;

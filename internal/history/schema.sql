-- Version 1 of the history. Each later one has a file that builds on it.
-- Times are microseconds since 1970, and 0 where no record has one.

CREATE TABLE state (
  -- Grows whenever the answer to a query may have changed.
  revision INTEGER NOT NULL,
  -- When the last export that has left the inbox was received.
  heard    INTEGER NOT NULL,
  max_size INTEGER NOT NULL
) STRICT;

-- Exports that are in no bundle yet, as OTLP protobuf.
CREATE TABLE inbox (
  id       INTEGER PRIMARY KEY,
  received INTEGER NOT NULL,
  logs     BLOB,
  spans    BLOB
) STRICT;

CREATE TABLE bundle (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  ended      INTEGER NOT NULL DEFAULT 0,
  records    INTEGER NOT NULL DEFAULT 0,
  -- How many of its records the index has seen, and when.
  indexed    INTEGER NOT NULL DEFAULT 0,
  indexed_at INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX bundle_stale ON bundle (id) WHERE indexed < records;

-- The hash of each ID in a bundle's records.
CREATE TABLE bundle_key (
  key    INTEGER PRIMARY KEY,
  bundle INTEGER NOT NULL REFERENCES bundle ON DELETE CASCADE
) STRICT;
CREATE INDEX bundle_key_bundle ON bundle_key (bundle);

-- Records, as OTLP protobuf in zstd. The size is that of the protobuf.
CREATE TABLE chunk (
  id     INTEGER PRIMARY KEY AUTOINCREMENT,
  bundle INTEGER NOT NULL REFERENCES bundle ON DELETE CASCADE,
  size   INTEGER NOT NULL,
  logs   BLOB,
  spans  BLOB
) STRICT;
CREATE INDEX chunk_bundle ON chunk (bundle);

-- The hashes of agents of whom records are known to be gone.
CREATE TABLE lost (key INTEGER PRIMARY KEY) STRICT;

-- How far each imported file has been read, the CRC-32 of its text up to there,
-- and its size when the end was reached.
CREATE TABLE import (file TEXT PRIMARY KEY, position INTEGER NOT NULL, crc INTEGER NOT NULL, size INTEGER NOT NULL) STRICT;

-- The damaged file that this one replaces, until its last bundle has been tried.
CREATE TABLE salvage (file TEXT NOT NULL, position INTEGER NOT NULL) STRICT;

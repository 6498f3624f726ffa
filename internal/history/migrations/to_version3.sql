-- Version 3 of the history.

-- Parts of transcripts: a CBOR sequence of rollout.Part, in zstd. It counts in the size.
ALTER TABLE chunk ADD COLUMN transcripts BLOB;

-- How far each transcript has been read. Its key and thread are the hashes of its path and of the ID
-- in its name, and its cursor is CBOR. Size and modified are as they were when its end was reached.
CREATE TABLE transcript (
  key      INTEGER PRIMARY KEY,
  thread   INTEGER NOT NULL,
  size     INTEGER NOT NULL,
  modified INTEGER NOT NULL,
  cursor   BLOB
) STRICT;

-- How many entries of the list of unrecorded runs have been taken out of the chunks.
ALTER TABLE state ADD COLUMN unrecorded INTEGER NOT NULL DEFAULT 0;

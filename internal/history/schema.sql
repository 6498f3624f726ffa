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

-- The index. It can be made again from the chunks.

CREATE TABLE session (
  id            INTEGER PRIMARY KEY,
  bundle        INTEGER NOT NULL REFERENCES bundle ON DELETE CASCADE,
  revision      INTEGER NOT NULL,
  key           TEXT    NOT NULL,
  project       TEXT    NOT NULL,
  started       INTEGER NOT NULL,
  ended         INTEGER NOT NULL,
  running_until INTEGER NOT NULL,
  outcome       TEXT    NOT NULL,
  side          INTEGER NOT NULL,
  partial       INTEGER NOT NULL,
  agents        INTEGER NOT NULL,
  failed        INTEGER NOT NULL,
  failed_calls  INTEGER NOT NULL,
  unlinked      INTEGER NOT NULL
) STRICT;
CREATE INDEX session_bundle ON session (bundle);
CREATE INDEX session_key ON session (key);
CREATE INDEX session_ended ON session (ended);

CREATE TABLE session_words (
  session INTEGER PRIMARY KEY REFERENCES session ON DELETE CASCADE,
  words   TEXT NOT NULL
) STRICT;

CREATE TABLE agent (
  id         INTEGER PRIMARY KEY,
  session    INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
  thread     TEXT    NOT NULL,
  parent     TEXT    NOT NULL,
  spawn_call TEXT    NOT NULL,
  name       TEXT    NOT NULL,
  role       TEXT    NOT NULL,
  model      TEXT    NOT NULL,
  outcome    TEXT    NOT NULL,
  cause      TEXT    NOT NULL,
  started    INTEGER NOT NULL,
  ended      INTEGER NOT NULL,
  -- Set if a model answered it, and no record has any usage.
  uncounted  INTEGER NOT NULL
) STRICT;
CREATE INDEX agent_session ON agent (session);
CREATE INDEX agent_uncounted ON agent (ended) WHERE uncounted;

CREATE TABLE model_call (
  id          INTEGER PRIMARY KEY,
  agent       INTEGER NOT NULL REFERENCES agent ON DELETE CASCADE,
  ended       INTEGER NOT NULL,
  model       TEXT    NOT NULL,
  tier        TEXT    NOT NULL,
  effort      TEXT    NOT NULL,
  background  INTEGER NOT NULL,
  input       INTEGER NOT NULL,
  cached      INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  output      INTEGER NOT NULL,
  reasoning   INTEGER NOT NULL
) STRICT;
CREATE INDEX model_call_agent ON model_call (agent);

-- The views are public interface: later versions may only add columns.

CREATE VIEW sessions AS SELECT
  key AS session_id,
  nullif(project, '') AS project,
  datetime(nullif(started, 0) / 1000000, 'unixepoch') AS started,
  datetime(nullif(ended, 0) / 1000000, 'unixepoch') AS ended,
  nullif(outcome, '') AS outcome,
  agents,
  failed AS failed_agents,
  partial
FROM session;

CREATE VIEW agents AS SELECT
  thread AS agent_id,
  session.key AS session_id,
  nullif(parent, '') AS parent_agent_id,
  nullif(spawn_call, '') AS spawn_tool_use_id,
  nullif(name, '') AS name,
  nullif(role, '') AS role,
  nullif(model, '') AS model,
  nullif(agent.outcome, '') AS outcome,
  nullif(cause, '') AS cause,
  datetime(nullif(agent.started, 0) / 1000000, 'unixepoch') AS started,
  datetime(nullif(agent.ended, 0) / 1000000, 'unixepoch') AS ended
FROM agent JOIN session ON session.id = agent.session;

CREATE VIEW model_calls AS SELECT
  agent.thread AS agent_id,
  session.key AS session_id,
  nullif(session.project, '') AS project,
  datetime(nullif(model_call.ended, 0) / 1000000, 'unixepoch') AS time,
  nullif(model_call.model, '') AS model,
  nullif(tier, '') AS service_tier,
  nullif(effort, '') AS effort,
  input AS input_tokens,
  cached AS cached_tokens,
  cache_write AS cache_write_tokens,
  output AS output_tokens,
  reasoning AS reasoning_tokens
FROM model_call
JOIN agent ON agent.id = model_call.agent
JOIN session ON session.id = agent.session;

-- The index answers queries, and can be made again from the chunks.
-- Times are as in schema.sql.

DROP VIEW IF EXISTS model_calls;
DROP VIEW IF EXISTS agents;
DROP VIEW IF EXISTS sessions;
DROP TABLE IF EXISTS checkpoint;
DROP TABLE IF EXISTS tail;
DROP TABLE IF EXISTS steps;
DROP TABLE IF EXISTS words;
DROP TABLE IF EXISTS call_run;
DROP TABLE IF EXISTS model_call;
DROP TABLE IF EXISTS agent;
DROP TABLE IF EXISTS session_words;
DROP TABLE IF EXISTS plan;
DROP TABLE IF EXISTS session;
DROP TABLE IF EXISTS place;

-- Where turns ran: a project's key and its branch. The rest is as project.Catalog has and resolves it.
CREATE TABLE place (
  id      INTEGER PRIMARY KEY,
  project TEXT NOT NULL,
  branch  TEXT NOT NULL,
  remote  TEXT NOT NULL DEFAULT '',
  joined  TEXT NOT NULL DEFAULT '',
  name    TEXT NOT NULL DEFAULT '',
  UNIQUE (project, branch)
) STRICT;

CREATE TABLE session (
  id            INTEGER PRIMARY KEY,
  bundle        INTEGER NOT NULL REFERENCES bundle ON DELETE CASCADE,
  revision      INTEGER NOT NULL,
  key           TEXT    NOT NULL,
  place         INTEGER NOT NULL,
  started       INTEGER NOT NULL,
  ended         INTEGER NOT NULL,
  -- The last sign of life of an open turn.
  heard         INTEGER NOT NULL,
  outcome       TEXT    NOT NULL,
  side          INTEGER NOT NULL,
  partial       INTEGER NOT NULL,
  agents        INTEGER NOT NULL,
  failed        INTEGER NOT NULL,
  failed_calls  INTEGER NOT NULL,
  unlinked      INTEGER NOT NULL,
  -- Nanoseconds in turns.
  active        INTEGER NOT NULL,
  -- The IDs of the homes that have had its transcripts, as a sorted list in JSON.
  homes         TEXT    NOT NULL,
  -- An excerpt is what just those homes have of a whole session, as that was at a revision. See excerpt.go.
  whole          INTEGER REFERENCES session ON DELETE CASCADE,
  whole_revision INTEGER
) STRICT;
CREATE INDEX session_bundle ON session (bundle);
CREATE INDEX session_place ON session (place);
CREATE INDEX session_key ON session (key);
CREATE INDEX session_ended ON session (ended);
CREATE INDEX session_homes ON session (homes) WHERE whole IS NULL;
CREATE INDEX session_whole ON session (whole) WHERE whole NOT NULL;

-- A session's newest reading of each limit, as a rollout.Plan in CBOR. Its time is in nanoseconds.
CREATE TABLE plan (
  session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
  name    TEXT    NOT NULL,
  at      INTEGER NOT NULL,
  reading BLOB    NOT NULL,
  PRIMARY KEY (session, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX plan_at ON plan (name, at);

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
  uncounted  INTEGER NOT NULL,
  -- These are as agenttree.Agent has them.
  client     TEXT    NOT NULL,
  opening    INTEGER NOT NULL,
  lacking    INTEGER NOT NULL
) STRICT;
CREATE INDEX agent_session ON agent (session);
CREATE INDEX agent_uncounted ON agent (ended) WHERE uncounted;

-- What Find searches, in lower case and one to a line. An agent has one row that is not final, and is replaced
-- as it works. In a long session, each run of steps that became final together adds another.
CREATE TABLE words (
  agent INTEGER NOT NULL REFERENCES agent ON DELETE CASCADE,
  final INTEGER NOT NULL,
  names TEXT    NOT NULL,
  ids   TEXT    NOT NULL
) STRICT;
CREATE INDEX words_agent ON words (agent, final);

-- What a breakdown needs of an agent's steps, as CBOR in zstd. See steps.go. Rows become final as those of words do.
CREATE TABLE steps (
  id    INTEGER PRIMARY KEY,
  agent INTEGER NOT NULL REFERENCES agent ON DELETE CASCADE,
  final INTEGER NOT NULL,
  steps BLOB    NOT NULL
) STRICT;
CREATE INDEX steps_agent ON steps (agent, final);

-- A row with no tokens is a model call or a paid tool for which Codex gave no usage.
CREATE TABLE model_call (
  agent       INTEGER NOT NULL REFERENCES agent ON DELETE CASCADE,
  -- An agent's calls are numbered from 0, in the order in which they ended.
  number      INTEGER NOT NULL,
  place       INTEGER NOT NULL,
  ended       INTEGER NOT NULL,
  model       TEXT    NOT NULL,
  tier        TEXT    NOT NULL,
  effort      TEXT    NOT NULL,
  background  INTEGER NOT NULL,
  estimated   INTEGER NOT NULL,
  summed      INTEGER NOT NULL,
  input       INTEGER NOT NULL,
  cached      INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  output      INTEGER NOT NULL,
  reasoning   INTEGER NOT NULL,
  PRIMARY KEY (agent, number)
) STRICT, WITHOUT ROWID;

-- The sums of like calls in a row, as in runs.go. Each row of model_call is in exactly one.
CREATE TABLE call_run (
  agent         INTEGER NOT NULL REFERENCES agent ON DELETE CASCADE,
  -- That of its first call.
  number        INTEGER NOT NULL,
  calls         INTEGER NOT NULL,
  first_ended   INTEGER NOT NULL,
  last_ended    INTEGER NOT NULL,
  largest_input INTEGER NOT NULL,
  place         INTEGER NOT NULL,
  model         TEXT    NOT NULL,
  tier          TEXT    NOT NULL,
  effort        TEXT    NOT NULL,
  background    INTEGER NOT NULL,
  estimated     INTEGER NOT NULL,
  summed        INTEGER NOT NULL,
  -- Its session's.
  partial       INTEGER NOT NULL,
  input         INTEGER NOT NULL,
  cached        INTEGER NOT NULL,
  cache_write   INTEGER NOT NULL,
  output        INTEGER NOT NULL,
  reasoning     INTEGER NOT NULL,
  PRIMARY KEY (agent, number)
) STRICT, WITHOUT ROWID;

-- A long bundle of which only the tail is replaced. Indexing a bundle whole deletes its row.
CREATE TABLE tail (
  bundle   INTEGER PRIMARY KEY REFERENCES bundle ON DELETE CASCADE,
  -- That of the last write. A process that remembers another has been overtaken.
  revision INTEGER NOT NULL
) STRICT;

-- From where any process can go on with a tail, as CBOR in zstd. A bundle with telemetry has none.
CREATE TABLE checkpoint (
  bundle INTEGER PRIMARY KEY REFERENCES tail ON DELETE CASCADE,
  state  BLOB NOT NULL
) STRICT;

-- The views are public interface: later versions may only add columns. They have the sessions of all homes, each once.

CREATE VIEW sessions AS SELECT
  key AS session_id,
  nullif(place.name, '') AS project,
  datetime(nullif(started, 0) / 1000000, 'unixepoch') AS started,
  datetime(nullif(ended, 0) / 1000000, 'unixepoch') AS ended,
  nullif(outcome, '') AS outcome,
  agents,
  failed AS failed_agents,
  partial,
  nullif((SELECT json_group_array(path) FROM home WHERE home.id IN (SELECT value FROM json_each(homes))), '[]') AS codex_homes
FROM session JOIN place ON place.id = session.place
WHERE whole IS NULL;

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
FROM agent JOIN session ON session.id = agent.session
WHERE whole IS NULL;

CREATE VIEW model_calls AS SELECT
  agent.thread AS agent_id,
  session.key AS session_id,
  nullif(place.name, '') AS project,
  datetime(nullif(model_call.ended, 0) / 1000000, 'unixepoch') AS time,
  nullif(model_call.model, '') AS model,
  nullif(tier, '') AS service_tier,
  nullif(effort, '') AS effort,
  input AS input_tokens,
  cached AS cached_tokens,
  cache_write AS cache_write_tokens,
  output AS output_tokens,
  reasoning AS reasoning_tokens,
  estimated,
  nullif(branch, '') AS branch
FROM model_call
JOIN place ON place.id = model_call.place
JOIN agent ON agent.id = model_call.agent
JOIN session ON session.id = agent.session
WHERE whole IS NULL AND (input > 0 OR output > 0);

-- The ledger.

CREATE TABLE IF NOT EXISTS xmlstage_migrations (
  version integer PRIMARY KEY,
  applied_at timestamptz NOT NULL
);

-- The next id for a feed and for a load.
CREATE TABLE IF NOT EXISTS xmlstage_counters (
  name varchar(20) PRIMARY KEY,
  next_id bigint NOT NULL
);

INSERT INTO xmlstage_counters (name, next_id) VALUES ('feed', 1), ('load', 1) ON CONFLICT DO NOTHING;

CREATE TABLE IF NOT EXISTS xmlstage_feeds (
  id bigint PRIMARY KEY,
  name text NOT NULL,
  next_id bigint NOT NULL,
  revision bigint NOT NULL
);

-- A feed's layout, names and inferred model, as JSON cut into pieces.
CREATE TABLE IF NOT EXISTS xmlstage_catalog (
  feed_id bigint NOT NULL,
  piece integer NOT NULL,
  content text NOT NULL,
  PRIMARY KEY (feed_id, piece)
);

-- The tables that xmlstage made, and so may alter.
CREATE TABLE IF NOT EXISTS xmlstage_tables (
  name varchar(160) PRIMARY KEY,
  feed_id bigint NOT NULL
);

-- The feed file and flags that a load ran with, as JSON.
CREATE TABLE IF NOT EXISTS xmlstage_settings (
  feed_id bigint NOT NULL,
  hash varchar(64) NOT NULL,
  content text NOT NULL,
  PRIMARY KEY (feed_id, hash)
);

CREATE TABLE IF NOT EXISTS xmlstage_loads (
  id bigint PRIMARY KEY,
  feed_id bigint,
  file_name text NOT NULL,
  file_path text NOT NULL,
  file_size bigint NOT NULL,
  file_modified_ns bigint,
  content_hash varchar(64),
  status varchar(10) NOT NULL,
  reason text,
  problems text,
  staged_rows bigint NOT NULL,
  rejected_records bigint NOT NULL,
  started_at timestamptz NOT NULL,
  staged_at timestamptz,
  finished_at timestamptz,
  settings_hash varchar(64),
  repeat_of bigint,
  retry_of bigint,
  stager bigint,
  in_staging integer NOT NULL,
  first_id bigint NOT NULL,
  end_id bigint NOT NULL,
  tally text
);

CREATE INDEX IF NOT EXISTS xmlstage_loads_content ON xmlstage_loads (content_hash);
CREATE INDEX IF NOT EXISTS xmlstage_loads_status ON xmlstage_loads (feed_id, status, id);
CREATE INDEX IF NOT EXISTS xmlstage_loads_staging ON xmlstage_loads (feed_id, in_staging);

CREATE TABLE IF NOT EXISTS xmlstage_rejects (
  load_id bigint NOT NULL,
  ordinal bigint NOT NULL,
  line bigint NOT NULL,
  path text NOT NULL,
  reason text NOT NULL,
  record_xml text,
  parent_id bigint,
  retried_by bigint,
  PRIMARY KEY (load_id, ordinal)
);

CREATE TABLE IF NOT EXISTS xmlstage_watermarks (
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  scope_hash varchar(64) NOT NULL,
  scope text NOT NULL,
  mark text NOT NULL,
  load_id bigint NOT NULL,
  PRIMARY KEY (feed_id, table_name, scope_hash)
);

-- A merge in chunks whose change set is committed, and what it needs to go on, as JSON.
CREATE TABLE IF NOT EXISTS xmlstage_merges (
  load_id bigint PRIMARY KEY,
  content text NOT NULL
);

-- Its chunks. One that is written has the number of rows that it deleted from each table.
CREATE TABLE IF NOT EXISTS xmlstage_chunks (
  load_id bigint NOT NULL,
  family integer NOT NULL,
  part integer NOT NULL,
  chunk bigint NOT NULL,
  deleted text,
  PRIMARY KEY (load_id, family, part, chunk)
);

-- Each key of a two-way table, with the checksums of its two rows as of the last sync. While the source has yet to
-- commit what the load sent_by wrote to it, the new checksums stand beside them.
CREATE TABLE IF NOT EXISTS xmlstage_pairs (
  feed_id bigint NOT NULL,
  table_name text NOT NULL,
  key_hash bytea NOT NULL,
  target_hash bytea,
  source_hash bytea,
  sent_by bigint,
  sent_target_hash bytea,
  sent_source_hash bytea,
  PRIMARY KEY (feed_id, table_name, key_hash)
);

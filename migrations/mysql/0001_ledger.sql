-- The ledger. Every statement can be run twice, since MySQL commits each one by itself.

CREATE TABLE IF NOT EXISTS xmlstage_migrations (
  version integer PRIMARY KEY,
  applied_at datetime(6) NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The next id for a feed and for a load.
CREATE TABLE IF NOT EXISTS xmlstage_counters (
  name varchar(20) PRIMARY KEY,
  next_id bigint NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

INSERT IGNORE INTO xmlstage_counters (name, next_id) VALUES ('feed', 1), ('load', 1);

CREATE TABLE IF NOT EXISTS xmlstage_feeds (
  id bigint PRIMARY KEY,
  name longtext NOT NULL,
  next_id bigint NOT NULL,
  revision bigint NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- A feed's layout, names and inferred model, as JSON cut into pieces.
CREATE TABLE IF NOT EXISTS xmlstage_catalog (
  feed_id bigint NOT NULL,
  piece integer NOT NULL,
  content longtext NOT NULL,
  PRIMARY KEY (feed_id, piece)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The tables that xmlstage made, and so may alter.
CREATE TABLE IF NOT EXISTS xmlstage_tables (
  name varchar(160) PRIMARY KEY,
  feed_id bigint NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The feed file and flags that a load ran with, as JSON.
CREATE TABLE IF NOT EXISTS xmlstage_settings (
  feed_id bigint NOT NULL,
  hash varchar(64) NOT NULL,
  content longtext NOT NULL,
  PRIMARY KEY (feed_id, hash)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS xmlstage_loads (
  id bigint PRIMARY KEY,
  feed_id bigint,
  file_name longtext NOT NULL,
  file_path longtext NOT NULL,
  file_size bigint NOT NULL,
  file_modified_ns bigint,
  content_hash varchar(64),
  status varchar(10) NOT NULL,
  reason longtext,
  problems longtext,
  staged_rows bigint NOT NULL,
  rejected_records bigint NOT NULL,
  started_at datetime(6) NOT NULL,
  staged_at datetime(6),
  finished_at datetime(6),
  settings_hash varchar(64),
  repeat_of bigint,
  retry_of bigint,
  stager bigint,
  in_staging integer NOT NULL,
  first_id bigint NOT NULL,
  end_id bigint NOT NULL,
  tally longtext,
  INDEX xmlstage_loads_content (content_hash),
  INDEX xmlstage_loads_status (feed_id, status, id),
  INDEX xmlstage_loads_staging (feed_id, in_staging)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS xmlstage_rejects (
  load_id bigint NOT NULL,
  ordinal bigint NOT NULL,
  line bigint NOT NULL,
  path longtext NOT NULL,
  reason longtext NOT NULL,
  record_xml longtext,
  parent_id bigint,
  retried_by bigint,
  PRIMARY KEY (load_id, ordinal)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS xmlstage_watermarks (
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  scope_hash varchar(64) NOT NULL,
  scope longtext NOT NULL,
  mark longtext NOT NULL,
  load_id bigint NOT NULL,
  PRIMARY KEY (feed_id, table_name, scope_hash)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- A merge in chunks whose change set is committed, and what it needs to go on, as JSON.
CREATE TABLE IF NOT EXISTS xmlstage_merges (
  load_id bigint PRIMARY KEY,
  content longtext NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- Its chunks. One that is written has the number of rows that it deleted from each table.
CREATE TABLE IF NOT EXISTS xmlstage_chunks (
  load_id bigint NOT NULL,
  family integer NOT NULL,
  part integer NOT NULL,
  chunk bigint NOT NULL,
  deleted text,
  PRIMARY KEY (load_id, family, part, chunk)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- Each key of a two-way table, with the checksums of its two rows as of the last sync. While the source has yet to
-- commit what the load sent_by wrote to it, the new checksums stand beside them.
CREATE TABLE IF NOT EXISTS xmlstage_pairs (
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  key_hash binary(32) NOT NULL,
  target_hash binary(32),
  source_hash binary(32),
  sent_by bigint,
  sent_target_hash binary(32),
  sent_source_hash binary(32),
  PRIMARY KEY (feed_id, table_name, key_hash)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

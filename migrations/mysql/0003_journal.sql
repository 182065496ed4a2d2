-- What it takes to show a load's changes, to take it back, and to trace a row to its archive member.

-- The counts of each table for a merged load, as JSON, and why the load cannot be undone if it never could.
CREATE TABLE IF NOT EXISTS xmlstage_counts (
  load_id bigint PRIMARY KEY,
  content longtext NOT NULL,
  no_undo longtext
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- One entry for each merge that can be undone, as JSON. Its id is that of its first load. The old rows themselves are
-- in the xmlstage_undo_ tables that it names.
CREATE TABLE IF NOT EXISTS xmlstage_journal (
  feed_id bigint NOT NULL,
  id bigint NOT NULL,
  last_load_id bigint NOT NULL,
  written_at datetime(6) NOT NULL,
  content longtext NOT NULL,
  PRIMARY KEY (feed_id, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The rows that the merge with the entry entry_id took out of xmlstage_watermarks, and the marks that its loads set on
-- the way to the last.
CREATE TABLE IF NOT EXISTS xmlstage_old_watermarks (
  entry_id bigint NOT NULL,
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  scope_hash varchar(64) NOT NULL,
  scope longtext NOT NULL,
  mark longtext NOT NULL,
  load_id bigint NOT NULL,
  PRIMARY KEY (entry_id, table_name, scope_hash, load_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The rows that it took out of xmlstage_reject_keys.
CREATE TABLE IF NOT EXISTS xmlstage_old_reject_keys (
  entry_id bigint NOT NULL,
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  load_id bigint NOT NULL,
  number bigint NOT NULL,
  input bigint NOT NULL,
  ordinal bigint NOT NULL,
  nth bigint NOT NULL,
  key_hash binary(16),
  scope_hash binary(16),
  mark longtext,
  twins bigint NOT NULL,
  superseded_by bigint,
  PRIMARY KEY (entry_id, table_name, load_id, number)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The rows that it took out of xmlstage_appended.
CREATE TABLE IF NOT EXISTS xmlstage_old_appended (
  entry_id bigint NOT NULL,
  load_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  number bigint NOT NULL,
  row_hash binary(32) NOT NULL,
  PRIMARY KEY (entry_id, load_id, table_name, number)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The archive members of a staged load, where its feed asks for them. first_row is the lowest key of a member's
-- mapped rows under a written plan, and the lowest id of its staged rows under the default plan.
CREATE TABLE IF NOT EXISTS xmlstage_members (
  load_id bigint NOT NULL,
  first_row bigint NOT NULL,
  name longtext NOT NULL,
  PRIMARY KEY (load_id, first_row)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

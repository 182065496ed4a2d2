-- What a retry, a second try at a refused merge and an edited feed need to know of earlier loads.

-- The rows of the records that a load set aside, as far as their keys could be read. ordinal is the record's, or 0 for
-- a row that was loaded and holds such records, and nth counts the rows within it that one path of from, the input, gives.
CREATE TABLE IF NOT EXISTS xmlstage_reject_keys (
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  load_id bigint NOT NULL,
  number bigint NOT NULL,
  input bigint NOT NULL,
  ordinal bigint NOT NULL,
  nth bigint NOT NULL,
  key_hash blob,
  scope_hash blob,
  mark text,
  twins bigint NOT NULL,
  superseded_by bigint,
  PRIMARY KEY (feed_id, table_name, load_id, number)
);

-- The checksums of the rows that a merge in chunks has appended, kept if it fails.
CREATE TABLE IF NOT EXISTS xmlstage_appended (
  load_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  number bigint NOT NULL,
  row_hash blob NOT NULL,
  PRIMARY KEY (load_id, table_name, number)
);

-- How each written table was last filled, as JSON.
CREATE TABLE IF NOT EXISTS xmlstage_mappings (
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  content text NOT NULL,
  PRIMARY KEY (feed_id, table_name)
);

-- The times at which files have said something about the keys of an scd2 table, where its rows do not show that.

-- A moment counts microseconds since 1970. The kinds and their subjects are listed in src/store/ledger/observations.rs.
CREATE TABLE IF NOT EXISTS xmlstage_observations (
  table_name varchar(160) NOT NULL,
  subject_hash bytea NOT NULL,
  kind bigint NOT NULL,
  moment bigint NOT NULL,
  load_id bigint NOT NULL,
  feed_id bigint NOT NULL,
  detail bytea,
  PRIMARY KEY (table_name, subject_hash, kind, moment, load_id)
);

CREATE INDEX IF NOT EXISTS xmlstage_observations_by_moment ON xmlstage_observations (table_name, kind, moment);

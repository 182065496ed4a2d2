-- What a late file must be compared with, where the main tables no longer show it.

-- The highest version that each feed has had for a subject: the delete of a key, the snapshot of a scope, or the
-- delivery of a scope. A version is a decimal number, which for a time counts microseconds since 1970.
CREATE TABLE IF NOT EXISTS xmlstage_versions (
  table_name varchar(160) NOT NULL,
  subject_hash binary(16) NOT NULL,
  feed_id bigint NOT NULL,
  version longtext NOT NULL,
  load_id bigint NOT NULL,
  PRIMARY KEY (table_name, subject_hash, feed_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- The rows that the merge with the journal entry entry_id took out of xmlstage_versions.
CREATE TABLE IF NOT EXISTS xmlstage_old_versions (
  entry_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  subject_hash binary(16) NOT NULL,
  feed_id bigint NOT NULL,
  version longtext NOT NULL,
  load_id bigint NOT NULL,
  PRIMARY KEY (entry_id, table_name, subject_hash, load_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- Loads with a lower id recorded no deliveries, and their retries staged only the records that had been set aside.
INSERT INTO xmlstage_counters (name, next_id)
SELECT 'first_versioned_load', next_id FROM xmlstage_counters
WHERE name = 'load' AND NOT EXISTS (SELECT 1 FROM xmlstage_counters WHERE name = 'first_versioned_load');

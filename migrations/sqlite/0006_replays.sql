-- What undo --replay needs in order to load files again.

-- The working folder and the limits of the run that registered a group of loads. load_id is their stager.
CREATE TABLE IF NOT EXISTS xmlstage_runs (
  load_id bigint NOT NULL PRIMARY KEY,
  folder text NOT NULL,
  limits text NOT NULL
);

-- The loads whose files an unfinished replay is to load again, after it has taken out the load undone_load_id.
CREATE TABLE IF NOT EXISTS xmlstage_replays (
  load_id bigint NOT NULL PRIMARY KEY,
  undone_load_id bigint NOT NULL,
  feed_id bigint NOT NULL
);

-- Paths are from the workspace, and are stored as bytes. The columns are those of Change and Step.
CREATE TABLE IF NOT EXISTS changes (path PRIMARY KEY, base, mode, state, hold) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS touched ON changes (state) WHERE state = 2;
-- What has been decided, and is still to be done to scratch/changes.
CREATE TABLE IF NOT EXISTS moves (path PRIMARY KEY, base, mode, state, hold, source) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS steps (apply, number, path, old, new, base, hold, inode, folder, is_reverting,
                                  PRIMARY KEY (apply, number)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS reverting ON steps (is_reverting) WHERE is_reverting = 1;

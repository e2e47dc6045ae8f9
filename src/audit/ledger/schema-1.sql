-- The audit trail. All but `line` is derived from it, and "log verify" checks that too.
CREATE TABLE records(place INTEGER PRIMARY KEY, chain TEXT NOT NULL, seq INT NOT NULL, run INT NOT NULL,
                     time TEXT NOT NULL, line TEXT NOT NULL);
CREATE UNIQUE INDEX records_by_seq ON records(chain, seq);
CREATE INDEX records_by_run ON records(chain, run);
CREATE INDEX records_by_time ON records(time);
CREATE TABLE terms(term TEXT, chain TEXT, run INT, PRIMARY KEY(term, chain, run)) WITHOUT ROWID;
-- One row: the end of this ledger's own chain.
CREATE TABLE head(chain TEXT NOT NULL, seq INT NOT NULL, hash TEXT NOT NULL);

-- This machine's state. The agent '' stands for every caller that the operator did not identify.
CREATE TABLE running(run INTEGER PRIMARY KEY, is_counted INT NOT NULL);
CREATE TABLE activity(agent TEXT, time REAL, run INT, command TEXT, is_counted INT, cpu REAL, has_failed INT,
                      PRIMARY KEY(agent, time, run)) WITHOUT ROWID;
CREATE INDEX counted_activity ON activity(time, cpu) WHERE is_counted;
CREATE TABLE agents(agent TEXT PRIMARY KEY, trust REAL, runs INT, quarantined_at REAL) WITHOUT ROWID;
CREATE TABLE strikes(agent TEXT, time REAL);
CREATE TABLE programs(agent TEXT, name TEXT, PRIMARY KEY(agent, name)) WITHOUT ROWID;
CREATE TABLE causes(agent TEXT, cause TEXT, time REAL, PRIMARY KEY(agent, cause)) WITHOUT ROWID;
CREATE TABLE counters(agent TEXT, name TEXT, first TEXT, second TEXT, value REAL,
                      PRIMARY KEY(agent, name, first, second)) WITHOUT ROWID;

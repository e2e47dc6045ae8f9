-- A ledger as schema version 1 wrote it. Every later release must open it.
PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; PRAGMA application_id = 1245792588; PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE records(place INTEGER PRIMARY KEY, chain TEXT NOT NULL, seq INT NOT NULL, run INT NOT NULL,
                     time TEXT NOT NULL, line TEXT NOT NULL);
INSERT INTO records VALUES(1,'example.10996185c5b4e1de',1,1,'2026-12-25T16:02:19.456Z','{"v":1,"type":"check","id":"1","time":"2026-12-25T16:02:19.456Z","profile":"medium","language":"bash","code":"true","sha256":"b5bea41b6c623f7c09f1bf24dcae58ebab3c0cdd90ad966bc43a45b44867e12b","verdict":"allow","risk_score":0.1,"findings":[],"agent_id":"ann","agent_trusted":true,"ledger":{"chain":"example.10996185c5b4e1de","seq":1,"run":1,"prev":"0000000000000000000000000000000000000000000000000000000000000000","hash":"02018bc0f5f5e11ee814e7643757d26cba2142c28ff533cfbca3e318a276397b"}}');
INSERT INTO records VALUES(2,'example.10996185c5b4e1de',2,1,'2026-12-25T16:02:19.472Z','{"v":1,"type":"result","id":"1","time":"2026-12-25T16:02:19.472Z","status":"ok","exit_code":0,"risk_score":0.1,"profile":"medium","stdout":"","stderr":"","truncated":false,"duration_ms":3.1,"usage":{"cpu_ms":5,"memory_peak_bytes":2846720,"processes_peak":1,"disk_peak_bytes":0},"isolation":{"mode":"namespaces","layers":["user","mount","pid","net","ipc","uts","cgroup","landlock","seccomp"],"memory":"sampled","network":"loopback","landlock_abi":11},"workspace":{"mode":"none","kept":false},"files":[],"programs":[{"argv":["bash","/jailexec/script"]}],"network":[],"violations":[],"agent_id":"ann","agent_trusted":true,"trust":0.55,"ledger":{"chain":"example.10996185c5b4e1de","seq":2,"run":1,"prev":"02018bc0f5f5e11ee814e7643757d26cba2142c28ff533cfbca3e318a276397b","hash":"45844c5c0ef6481ae38ca30a459691e8046f0b69fb6c95d0b9214c57cd64a71d"}}');
INSERT INTO records VALUES(3,'example.10996185c5b4e1de',3,3,'2026-12-25T16:02:19.474Z','{"v":1,"type":"check","id":"2","time":"2026-12-25T16:02:19.474Z","profile":"medium","language":"bash","code":"sudo ls","sha256":"9d805d93228875e0cf45e5aa2be984a2b892a5371e6ffa51120b90bc24169bf9","verdict":"deny","risk_score":0.9,"findings":[{"rule":"privilege.escalate","action":"deny","line":1,"column":1,"text":"sudo ls","message":"sudo raises privileges","hint":"run the command without sudo"}],"agent_id":"ann","agent_trusted":true,"ledger":{"chain":"example.10996185c5b4e1de","seq":3,"run":3,"prev":"45844c5c0ef6481ae38ca30a459691e8046f0b69fb6c95d0b9214c57cd64a71d","hash":"0cd989212cc674659a0e259ee2c446e5b5c9b4ece92d5cd3243c02d3e8106131"}}');
INSERT INTO records VALUES(4,'example.10996185c5b4e1de',4,3,'2026-12-25T16:02:19.476Z','{"v":1,"type":"alert","id":"2","time":"2026-12-25T16:02:19.476Z","rule":"privilege_escalation","severity":"high","message":"sudo raises privileges","agent_id":"ann","agent_trusted":true,"ledger":{"chain":"example.10996185c5b4e1de","seq":4,"run":3,"prev":"0cd989212cc674659a0e259ee2c446e5b5c9b4ece92d5cd3243c02d3e8106131","hash":"124baad023d3020a1c246587a435cde18e28d6d891ce0c50a88b5a1d054771d1"}}');
INSERT INTO records VALUES(5,'example.10996185c5b4e1de',5,3,'2026-12-25T16:02:19.476Z','{"v":1,"type":"result","id":"2","time":"2026-12-25T16:02:19.476Z","status":"denied","exit_code":126,"risk_score":0.9,"profile":"medium","reason":{"kind":"policy","message":"sudo raises privileges","rule":"privilege.escalate","hint":"run the command without sudo"},"stdout":"","stderr":"","truncated":false,"duration_ms":0.0,"usage":{"cpu_ms":0,"memory_peak_bytes":0,"processes_peak":0,"disk_peak_bytes":0},"files":[],"programs":[],"network":[],"violations":[],"agent_id":"ann","agent_trusted":true,"trust":0.45,"ledger":{"chain":"example.10996185c5b4e1de","seq":5,"run":3,"prev":"124baad023d3020a1c246587a435cde18e28d6d891ce0c50a88b5a1d054771d1","hash":"eacff465c0ef18b008a2833e8a80e745dda8e418054d3cf2bb4b679c57880c3b"}}');
CREATE TABLE terms(term TEXT, chain TEXT, run INT, PRIMARY KEY(term, chain, run)) WITHOUT ROWID;
INSERT INTO terms VALUES('agent:ann','example.10996185c5b4e1de',1);
INSERT INTO terms VALUES('agent:ann','example.10996185c5b4e1de',3);
INSERT INTO terms VALUES('rule:privilege.escalate','example.10996185c5b4e1de',3);
INSERT INTO terms VALUES('rule:privilege_escalation','example.10996185c5b4e1de',3);
INSERT INTO terms VALUES('status:denied','example.10996185c5b4e1de',3);
INSERT INTO terms VALUES('status:ok','example.10996185c5b4e1de',1);
CREATE TABLE head(chain TEXT NOT NULL, seq INT NOT NULL, hash TEXT NOT NULL);
INSERT INTO head VALUES('example.10996185c5b4e1de',5,'eacff465c0ef18b008a2833e8a80e745dda8e418054d3cf2bb4b679c57880c3b');
CREATE TABLE running(run INTEGER PRIMARY KEY, is_counted INT NOT NULL);
CREATE TABLE activity(agent TEXT, time REAL, run INT, command TEXT, is_counted INT, cpu REAL, has_failed INT,
                      PRIMARY KEY(agent, time, run)) WITHOUT ROWID;
INSERT INTO activity VALUES('ann',1798214539.4682121276,1,'b5bea41b6c623f7c',1,0.0047479999999999996165,0);
INSERT INTO activity VALUES('ann',1798214539.4745509625,3,'9d805d93228875e0',0,0.0,1);
CREATE TABLE agents(agent TEXT PRIMARY KEY, trust REAL, runs INT, quarantined_at REAL) WITHOUT ROWID;
INSERT INTO agents VALUES('ann',0.4500000000000000111,2,0.0);
CREATE TABLE strikes(agent TEXT, time REAL);
INSERT INTO strikes VALUES('ann',1798214539.476016283);
CREATE TABLE programs(agent TEXT, name TEXT, PRIMARY KEY(agent, name)) WITHOUT ROWID;
INSERT INTO programs VALUES('ann','bash');
CREATE TABLE causes(agent TEXT, cause TEXT, time REAL, PRIMARY KEY(agent, cause)) WITHOUT ROWID;
INSERT INTO causes VALUES('ann','privilege_escalation 9d805d93228875e0',1798214539.4761445522);
CREATE TABLE counters(agent TEXT, name TEXT, first TEXT, second TEXT, value REAL,
                      PRIMARY KEY(agent, name, first, second)) WITHOUT ROWID;
INSERT INTO counters VALUES('ann','alerts','privilege_escalation','high',1.0);
INSERT INTO counters VALUES('ann','cpu','','',0.005000000000000000104);
INSERT INTO counters VALUES('ann','duration','0.01','',1.0);
INSERT INTO counters VALUES('ann','refusals','policy','privilege.escalate',1.0);
INSERT INTO counters VALUES('ann','runs','medium','denied',1.0);
INSERT INTO counters VALUES('ann','runs','medium','ok',1.0);
INSERT INTO counters VALUES('ann','seconds','','',0.003099999999999999891);
CREATE UNIQUE INDEX records_by_seq ON records(chain, seq);
CREATE INDEX records_by_run ON records(chain, run);
CREATE INDEX records_by_time ON records(time);
CREATE INDEX counted_activity ON activity(time, cpu) WHERE is_counted;
COMMIT;

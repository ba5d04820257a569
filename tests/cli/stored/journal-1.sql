-- A journal as format 1 wrote it. Never change this: a new format gets a new file.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE changes (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        request TEXT NOT NULL,
        summary TEXT NOT NULL,
        first_run INTEGER NOT NULL,  -- the run that made it
        last_run INTEGER NOT NULL,   -- the run that last made, undid or redid it
        undone INTEGER NOT NULL
    );
INSERT INTO "changes" VALUES(1,'2027-01-02T16:38:22Z','swap a and b','moved 2 files (2 B)',1,1,0);
INSERT INTO "changes" VALUES(2,'2027-01-02T16:38:22Z','delete_file {"path": "d", "confirm": true}','deleted d/ (1 file, 1 B)',2,2,0);
INSERT INTO "changes" VALUES(3,'2027-01-02T16:38:22Z','write_file {"path": "note", "content": "new"}','changed note (3 B)',3,3,0);
INSERT INTO "changes" VALUES(4,'2027-01-02T16:38:22Z','move_file {"path": "a", "to": "out/"}','moved a → out/a',4,5,1);
CREATE TABLE plans (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, phase TEXT NOT NULL);
INSERT INTO "plans" VALUES(1,1,'done');
INSERT INTO "plans" VALUES(2,2,'done');
INSERT INTO "plans" VALUES(3,3,'done');
INSERT INTO "plans" VALUES(4,4,'done');
INSERT INTO "plans" VALUES(5,5,'done');
CREATE TABLE records (plan INTEGER PRIMARY KEY, json BLOB NOT NULL);
INSERT INTO "records" VALUES(1,CAST('{"made":[],"removed":[],"moves":[{"from":{"root":"a"},"to":{"root":"b"},"stamp":[1,1767225600,0],"route":{"lifted":{"via":0}}},{"from":{"root":"b"},"to":{"root":"a"},"stamp":[1,1767225600,0],"route":{"lifted":{"via":0}}}],"scratch":[{"root":".fileagent-tmp-1-1a60d764"}]}' AS BLOB));
INSERT INTO "records" VALUES(2,CAST('{"made":[],"removed":[],"moves":[{"from":{"root":"d"},"to":{"trash":"2-1d032ac9/0-d"},"stamp":{"files":1,"bytes":1,"digest":8870825506848476173}}],"scratch":[]}' AS BLOB));
INSERT INTO "records" VALUES(3,CAST('{"made":[],"removed":[],"moves":[{"from":{"root":"note"},"to":{"trash":"3-1e5c93ad/0-note"},"stamp":[3,1767225600,0]},{"from":null,"to":{"root":"note"},"stamp":[3,1798907902,511340516],"route":{"new":{"via":0}}}],"scratch":[{"root":".fileagent-tmp-3-1e5c93ad"}]}' AS BLOB));
INSERT INTO "records" VALUES(4,CAST('{"made":[{"path":"out"}],"removed":[],"moves":[{"from":{"root":"a"},"to":{"root":"out/a"},"stamp":[1,1767225600,0]}],"scratch":[]}' AS BLOB));
INSERT INTO "records" VALUES(5,CAST('{"made":[],"removed":[{"path":"out","attributes":{"mode":493,"modified":"2027-01-02T16:38:22.54505421Z"}}],"moves":[{"from":{"root":"out/a"},"to":{"root":"a"},"stamp":[1,1767225600,0]}],"scratch":[]}' AS BLOB));
CREATE INDEX plans_by_run ON plans (run);
CREATE INDEX plans_unfinished ON plans (id) WHERE phase IN ('departing', 'arriving');
COMMIT;

-- A state of schema 1, written by Emberwatch 0.2.0 and dumped by SQLite. Its pictures and outlines are stand-ins.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE cameras (name TEXT PRIMARY KEY, status TEXT NOT NULL, saved REAL NOT NULL);
INSERT INTO "cameras" VALUES('north','{"status": "seeing", "blind": null, "reason": null, "frames": 9, "dropped": 0, "overloaded": false, "delay_s": 0.2, "open_incidents": 1, "view": 1, "zones_suspended": false, "frame_time": 1600000900, "model": "emberwatch", "lacks": [], "fixed_zones": [{"box": [0, 0, 0.1, 0.1], "view": 1}]}',1600000901.0);
CREATE TABLE events (
    id TEXT PRIMARY KEY, incident TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE,
    record TEXT NOT NULL, regions TEXT NOT NULL, bytes INTEGER NOT NULL, mark TEXT);
INSERT INTO "events" VALUES('111111111111111','aaaaaaaaaaaaaaa','{"event": "opened", "camera": "north", "time": "2020-09-13T12:26:41+00:00", "incident": "aaaaaaaaaaaaaaa", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "111111111111111"}','[{"label": "smoke", "score": 0.9, "box": [0.1, 0.1, 0.3, 0.3]}]',631,'false_alarm');
INSERT INTO "events" VALUES('222222222222222','aaaaaaaaaaaaaaa','{"event": "closed", "camera": "north", "time": "2020-09-13T12:33:20+00:00", "incident": "aaaaaaaaaaaaaaa", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "222222222222222"}','[{"label": "smoke", "score": 0.9, "box": [0.1, 0.1, 0.3, 0.3]}]',631,'false_alarm');
INSERT INTO "events" VALUES('333333333333333','bbbbbbbbbbbbbbb','{"event": "opened", "camera": "north", "time": "2020-09-13T12:41:40+00:00", "incident": "bbbbbbbbbbbbbbb", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "333333333333333"}','[{"label": "smoke", "score": 0.9, "box": [0.1, 0.1, 0.3, 0.3]}]',631,NULL);
CREATE TABLE incidents (
    id TEXT PRIMARY KEY, camera TEXT NOT NULL, opened REAL NOT NULL, closed REAL, track TEXT NOT NULL, mark TEXT);
INSERT INTO "incidents" VALUES('aaaaaaaaaaaaaaa','north',1600000001.0,1600000400.0,'{"view": 1, "box": [0.1, 0.1, 0.3, 0.3], "first_seen": 1600000000, "last_seen": 1600000400, "score": 0.9, "labels": ["smoke"], "recent": [0.9, 0.9, 0.9], "near": {}, "id": "aaaaaaaaaaaaaaa", "priority": "normal", "told_at": 0, "told_area": 0, "clear_s": 0, "clear_looks": 0, "unseen_s": 0}','false_alarm');
INSERT INTO "incidents" VALUES('bbbbbbbbbbbbbbb','north',1600000900.0,NULL,'{"view": 1, "box": [0.1, 0.1, 0.3, 0.3], "first_seen": 1600000000, "last_seen": 1600000900, "score": 0.9, "labels": ["smoke"], "recent": [0.9, 0.9, 0.9], "near": {}, "id": "bbbbbbbbbbbbbbb", "priority": "normal", "told_at": 0, "told_area": 0, "clear_s": 0, "clear_looks": 0, "unseen_s": 0}',NULL);
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, record TEXT NOT NULL, heartbeat_of TEXT,
    UNIQUE (receiver, heartbeat_of));
INSERT INTO "outbox" VALUES(1,'webhook 1','{"event": "opened", "camera": "north", "time": "2020-09-13T12:26:41+00:00", "incident": "aaaaaaaaaaaaaaa", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "111111111111111"}',NULL);
INSERT INTO "outbox" VALUES(2,'mqtt','{"event": "opened", "camera": "north", "time": "2020-09-13T12:26:41+00:00", "incident": "aaaaaaaaaaaaaaa", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "111111111111111"}',NULL);
INSERT INTO "outbox" VALUES(3,'webhook 1','{"event": "closed", "camera": "north", "time": "2020-09-13T12:33:20+00:00", "incident": "aaaaaaaaaaaaaaa", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "222222222222222"}',NULL);
INSERT INTO "outbox" VALUES(4,'mqtt','{"event": "closed", "camera": "north", "time": "2020-09-13T12:33:20+00:00", "incident": "aaaaaaaaaaaaaaa", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "222222222222222"}',NULL);
INSERT INTO "outbox" VALUES(5,'webhook 1','{"event": "opened", "camera": "north", "time": "2020-09-13T12:41:40+00:00", "incident": "bbbbbbbbbbbbbbb", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "333333333333333"}',NULL);
INSERT INTO "outbox" VALUES(6,'mqtt','{"event": "opened", "camera": "north", "time": "2020-09-13T12:41:40+00:00", "incident": "bbbbbbbbbbbbbbb", "labels": ["smoke"], "score": 0.9, "priority": "normal", "reason": "", "first_seen": "2020-09-13T12:26:40+00:00", "view": 1, "zones_suspended": false, "box": [64, 36, 192, 108], "source": "caf\udce9.jpg", "time_s": null, "id": "333333333333333"}',NULL);
INSERT INTO "outbox" VALUES(7,'webhook 1','{"event": "heartbeat", "camera": "north", "time": "2020-09-13T12:41:41+00:00", "status": "seeing", "blind": null, "reason": null, "frames": 9, "dropped": 0, "overloaded": false, "delay_s": 0.2, "open_incidents": 1, "view": 1, "zones_suspended": false, "id": "444444444444444"}','north');
INSERT INTO "outbox" VALUES(8,'mqtt','{"event": "heartbeat", "camera": "north", "time": "2020-09-13T12:41:41+00:00", "status": "seeing", "blind": null, "reason": null, "frames": 9, "dropped": 0, "overloaded": false, "delay_s": 0.2, "open_incidents": 1, "view": 1, "zones_suspended": false, "id": "444444444444444"}','north');
CREATE TABLE previews (camera TEXT PRIMARY KEY, picture BLOB NOT NULL);
INSERT INTO "previews" VALUES('north',X'70726576696577');
CREATE TABLE views (
    camera TEXT, view INTEGER, looks INTEGER, outlines BLOB, picture BLOB, PRIMARY KEY (camera, view));
INSERT INTO "views" VALUES('north',1,9,X'6F75746C696E6573',X'76696577');
CREATE TABLE zones (camera TEXT, view INTEGER, boxes TEXT NOT NULL, PRIMARY KEY (camera, view));
INSERT INTO "zones" VALUES('north',1,'[[0.5, 0.5, 0.6, 0.6]]');
CREATE INDEX events_by_incident ON events (incident);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',8);
COMMIT;

-- What the programs of format 2 wrote, with @CHECKOUT@ for the project's path. It never changes.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE sandboxes (id TEXT PRIMARY KEY, checkout TEXT, tenant TEXT NOT NULL, created INTEGER NOT NULL, ready INTEGER NOT NULL, image TEXT NOT NULL);
INSERT INTO sandboxes VALUES('0123456789ab','@CHECKOUT@','default',1798220628241,1,'');
CREATE TABLE removed (id TEXT PRIMARY KEY);
CREATE TABLE operations (key TEXT PRIMARY KEY, id TEXT NOT NULL, digest INTEGER NOT NULL, time INTEGER NOT NULL, result TEXT, name TEXT NOT NULL, ended INTEGER, failure TEXT);
CREATE INDEX operations_by_time ON operations (time);
COMMIT;
PRAGMA user_version = 2;
PRAGMA journal_mode = WAL;

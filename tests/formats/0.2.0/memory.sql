BEGIN TRANSACTION;
CREATE TABLE displaced (
        sequence INTEGER PRIMARY KEY, id TEXT COLLATE NOCASE, digest TEXT, path TEXT, seen REAL
    );
CREATE TABLE memos (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
INSERT INTO "memos" VALUES('archive schedule','{"since":"2027-01-02T18:51:33.552597+00:00"}');
CREATE TABLE versions (
        id TEXT COLLATE NOCASE, digest TEXT, path TEXT, text TEXT, kept REAL, UNIQUE (id, digest)
    );
INSERT INTO "versions" VALUES('LOG-ShinyReadySpark-3848d7-workitem-updated','9fc5b5e09687a41e46dde89273f4dde0','context/logs/2027/01/LOG-ShinyReadySpark-3848d7-workitem-updated.md','---
apiVersion: processkit.projectious.work/v2
kind: LogEntry
metadata:
  id: LOG-ShinyReadySpark-3848d7-workitem-updated
  created: ''2027-01-02T18:51:33+00:00''
spec:
  event_type: workitem.updated
  timestamp: ''2027-01-02T18:51:33.762252+00:00''
  summary: ''Updated priority: Merged''
  subject: BACK-FullDawnEagle-merged
  subject_kind: WorkItem
  actor: tester
  details:
    updated:
    - priority
    seals:
    - id: BACK-FullDawnEagle-merged
      digest: ee1efc4bb11c8655d18a737df39647e2
      replaces: fe7ade18769d8d8d8b7d37d0fa515efd
      follows:
      - LOG-CalmMintyLemur-faa12f-workitem-created
      changes:
        holds: ''/=89d08e9f metadata.updated=c6319351 title=29d65969 state=ab31d153 type=8d92c81f priority=0df539b4 description=2c9dc0bd''
        set:
          priority:
            from: medium
            to: high
    seal: ''9fc5b5e09687a41e46dde89273f4dde0''
---
',1.79891589383204960825e+09);
INSERT INTO "versions" VALUES('BACK-FullDawnEagle-merged','ee1efc4bb11c8655d18a737df39647e2','context/workitems/2027/01/BACK-FullDawnEagle-merged.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-FullDawnEagle-merged
  created: ''2027-01-02T18:51:33+00:00''
  updated: ''2027-01-02T18:51:33+00:00''
spec:
  title: Merged
  state: backlog
  type: task
  priority: high
  description: First text
---
',1.7989158942082159519e+09);
INSERT INTO "versions" VALUES('BACK-FullDawnEagle-merged','a368452b66975e15c4a85b71894533e9','context/workitems/2027/01/BACK-FullDawnEagle-merged.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-FullDawnEagle-merged
  created: ''2027-01-02T18:51:33+00:00''
  updated: ''2027-01-02T18:51:33+00:00''
spec:
  title: Merged
  state: backlog
  type: task
  priority: medium
  description: First text
  assignee: ACTOR-builder
---
',1.7989158942082159519e+09);
INSERT INTO "versions" VALUES('BACK-FullDawnEagle-merged','fe7ade18769d8d8d8b7d37d0fa515efd','context/workitems/2027/01/BACK-FullDawnEagle-merged.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-FullDawnEagle-merged
  created: ''2027-01-02T18:51:33+00:00''
spec:
  title: Merged
  state: backlog
  type: task
  priority: medium
  description: First text
---
',1.7989158942082159519e+09);
INSERT INTO "versions" VALUES('LOG-SunnySolarPlover-a045fa-comment-added','71f47ec807d7dc1f66841a70650eed66','context/logs/2027/01/LOG-SunnySolarPlover-a045fa-comment-added.md','---
apiVersion: processkit.projectious.work/v2
kind: LogEntry
metadata:
  id: LOG-SunnySolarPlover-a045fa-comment-added
  created: ''2027-01-02T18:51:34+00:00''
spec:
  event_type: comment.added
  timestamp: ''2027-01-02T18:51:34.451228+00:00''
  summary: ''Comment on: Merged''
  subject: BACK-FullDawnEagle-merged
  subject_kind: WorkItem
  actor: tester
  details:
    text: Withdrawn
    seal: ''71f47ec807d7dc1f66841a70650eed66''
---
',1.79891589549472951888e+09);
INSERT INTO "versions" VALUES('BACK-FullDawnEagle-merged','0078be1e0a6a69a5577f8f529aadb0a8','context/workitems/2027/01/BACK-FullDawnEagle-merged.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-FullDawnEagle-merged
  created: ''2027-01-02T18:51:33+00:00''
  updated: ''2027-01-02T18:51:33+00:00''
spec:
  title: Merged
  state: backlog
  type: task
  priority: high
  description: First text
  assignee: ACTOR-builder
---
',1.79891589549472951888e+09);
INSERT INTO "versions" VALUES('BACK-FullDawnEagle-merged','16363c221a33b2b2108dcc5e55b5fb62','context/workitems/2027/01/BACK-FullDawnEagle-merged.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-FullDawnEagle-merged
  created: ''2027-01-02T18:51:33+00:00''
  updated: ''2027-01-02T18:51:34+00:00''
spec:
  title: Mistaken
  state: backlog
  type: task
  priority: high
  description: First text
  assignee: ACTOR-builder
---
',1.79891589549472951888e+09);
INSERT INTO "versions" VALUES('BACK-RockyDewyZebra-held','6b3463412d62b48b2f2d2cbb60964a3d','context/workitems/2027/01/BACK-RockyDewyZebra-held.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-RockyDewyZebra-held
  created: ''2027-01-02T18:51:34+00:00''
spec:
  title: Held
  state: backlog
  type: task
  priority: medium
  description: Earlier text
---
',1.79891589549472951888e+09);
INSERT INTO "versions" VALUES('BACK-RockyDewyZebra-held','8041833c36811d40d5474a6b7108988c','context/workitems/2027/01/BACK-RockyDewyZebra-held.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-RockyDewyZebra-held
  created: ''2027-01-02T18:51:34+00:00''
  updated: ''2027-01-02T18:51:35+00:00''
spec:
  title: Held
  state: in-progress
  type: task
  priority: medium
  description: Earlier text
  assignee: ACTOR-builder
  started_at: ''2027-01-02T18:51:35+00:00''
---
',1.7989158967786867618e+09);
INSERT INTO "versions" VALUES('DEC-SureRegalCape-whole-cents','9a5f1a0a3bb469717d302e5d3abeb1d2','context/decisions/DEC-SureRegalCape-whole-cents.md','---
apiVersion: processkit.projectious.work/v2
kind: DecisionRecord
metadata:
  id: DEC-SureRegalCape-whole-cents
  created: ''2027-01-02T18:51:35+00:00''
spec:
  title: Whole cents
  state: accepted
  decision: Whole cents
  applies_to:
  - billing/
  decided_at: ''2027-01-02T18:51:35+00:00''
---
',1.79891589549472951888e+09);
INSERT INTO "versions" VALUES('BACK-PromptMildPuma-old-1','4329f1ca1b0d8625f09b254afb8cc75d','context/workitems/2026/03/BACK-PromptMildPuma-old-1.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-PromptMildPuma-old-1
  created: ''2026-03-01T10:00:00+00:00''
  updated: ''2026-03-02T10:00:00+00:00''
  former_ids:
  - old-1
  imported: ''/as_of=2026-03-02T10:00:00+00:00 description=d90c0c3f metadata.former_ids=f7c223b9 priority=2116fc75 state=58241d96 title=7995b4e1 type=41eaa2ce''
spec:
  title: Imported
  state: backlog
  type: bug
  priority: high
  description: From elsewhere
  beads:
    id: old-1
    status: open
    priority: ''1''
---
',1.79891589630550193783e+09);
INSERT INTO "versions" VALUES('BACK-HeartyTawnyHawk-packed-e','c79c8f3eb99b27d684fd09ed184afa59','context/workitems/2027/01/BACK-HeartyTawnyHawk-packed-e.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-HeartyTawnyHawk-packed-e
  created: ''2027-01-02T18:51:35+00:00''
spec:
  title: Packed é
  state: backlog
  type: task
  priority: medium
  description: Old text
---
',1.79891589630550193783e+09);
INSERT INTO "versions" VALUES('BACK-HeartyTawnyHawk-packed-e','bf372bad2e487aff980d3b15ed9cd146','context/workitems/2027/01/BACK-HeartyTawnyHawk-packed-e.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-HeartyTawnyHawk-packed-e
  created: ''2027-01-02T18:51:35+00:00''
  updated: ''2027-01-02T18:51:36+00:00''
spec:
  title: Packed é
  state: done
  type: task
  priority: medium
  description: Old text
  started_at: ''2027-01-02T18:51:36+00:00''
  completed_at: ''2027-01-02T18:51:36+00:00''
---
',1.79891589630550193783e+09);
INSERT INTO "versions" VALUES('BACK-RockyDewyZebra-held','fe05696d1082b8ecbfa4ad9c437140b1','context/workitems/2027/01/BACK-RockyDewyZebra-held.md','---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: BACK-RockyDewyZebra-held
  created: ''2027-01-02T18:51:34+00:00''
  updated: ''2027-01-02T18:51:36+00:00''
spec:
  title: Held
  state: in-progress
  type: task
  priority: medium
  description: Later text
  assignee: ACTOR-builder
  started_at: ''2027-01-02T18:51:35+00:00''
---
',1.7989158967786867618e+09);
CREATE INDEX versions_by_age ON versions (kept);
CREATE INDEX displaced_by_id ON displaced (id);
COMMIT;
PRAGMA user_version = 1;

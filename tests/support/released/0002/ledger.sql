BEGIN TRANSACTION;
CREATE TABLE accounts (
	name TEXT NOT NULL, 
	handle TEXT NOT NULL, 
	role TEXT NOT NULL, 
	display_name TEXT NOT NULL, 
	about TEXT NOT NULL, 
	room TEXT NOT NULL, 
	team TEXT, 
	level BIGINT NOT NULL, 
	teams JSON NOT NULL, 
	workers JSON NOT NULL, 
	policy JSON NOT NULL, 
	peer_mentions BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	asleep BOOLEAN NOT NULL, 
	obstacle TEXT NOT NULL, 
	model TEXT NOT NULL, 
	model_override TEXT NOT NULL, 
	models JSON NOT NULL, 
	skills JSON NOT NULL, 
	access_entries JSON NOT NULL, 
	env JSON NOT NULL, 
	tool_rules JSON NOT NULL, 
	seeded JSON NOT NULL, 
	password_hash TEXT NOT NULL, 
	email_sent BOOLEAN NOT NULL, 
	active_at DOUBLE NOT NULL, 
	heartbeat_at DOUBLE NOT NULL, runtime TEXT DEFAULT 'native' NOT NULL, language TEXT DEFAULT '' NOT NULL, timezone TEXT DEFAULT '' NOT NULL, matrix_ids JSON DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "accounts" VALUES('admin','admin','admin','admin','','manager',NULL,0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{}','$argon2id$v=19$m=65536,t=3,p=4$KCCRw4YwuWROUUpTm8jwhQ$Nat4q8Qjmfsbbg/3yha29c31EZmViS22r7cANyMr4k8',0,0.0,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('manager','manager','manager','Manager','','manager',NULL,0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{"soul":"e3b0c44298fc1c14","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"185894f106ed728c","builtin-agents":"6be63dcd5ef0e655"}','',0,1.79907410094139885896e+09,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('ada','ada','worker','ada','You keep the café''s books. 你好','worker-ada',NULL,0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{"soul":"cdbc9c01cd9cefd2","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"e3b0c44298fc1c14","builtin-agents":"04f72555c28a71e3"}','',0,1.79907410026582479474e+09,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('bob','bob','worker','bob','','worker-bob',NULL,0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{"bash":"ask"}','{"soul":"e3b0c44298fc1c14","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"92e28e48f7adf762","builtin-agents":"04f72555c28a71e3"}','',0,1799074100.44931,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('cy','cy','worker','cy','','worker-cy',NULL,0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{"soul":"e3b0c44298fc1c14","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"92e28e48f7adf762","builtin-agents":"04f72555c28a71e3"}','',0,1.79907410059003734586e+09,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('dee','dee','worker','dee','','worker-dee',NULL,0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{"soul":"e3b0c44298fc1c14","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"92e28e48f7adf762","builtin-agents":"04f72555c28a71e3"}','',0,1.79907410103971672054e+09,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('hal','hal','worker','hal','','worker-hal',NULL,0,'[]','[]','{}',1,'Running',0,'runtime hermes is not installed; run `hiclaw runtime install hermes`','','','[]','[]','[]','{}','{}','{"soul":"e3b0c44298fc1c14","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"92e28e48f7adf762","builtin-agents":"04f72555c28a71e3"}','',0,1.7990740975515422821e+09,0.0,'hermes','','','[]');
INSERT INTO "accounts" VALUES('kim','kim','worker','kim','','worker-kim','crew',0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{"soul":"e3b0c44298fc1c14","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"92e28e48f7adf762","builtin-agents":"04f72555c28a71e3"}','',0,1.79907409761406755451e+09,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('lee','lee','leader','lee','','worker-lee','crew',0,'[]','[]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{"soul":"e3b0c44298fc1c14","identity":"e3b0c44298fc1c14","agents":"e3b0c44298fc1c14","builtin-soul":"1df6ec00016dcc1a","builtin-agents":"035d3ba02884f053"}','',0,1.79907409761406755451e+09,0.0,'native','','','[]');
INSERT INTO "accounts" VALUES('pat','pat','person','pat','','dm-pat',NULL,2,'["crew"]','["ada"]','{}',1,'Running',0,'','','','[]','[]','[]','{}','{}','{}','$argon2id$v=19$m=64,t=1,p=1$7H9P3U6qP9Yp+gC6lYpBGg$zULGHW+3tYO2bDLuFvT8nBvjEZU+K/xJblPqWfBecgY',0,1.79907409772692847248e+09,0.0,'native','','','[]');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE approvals (
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	person TEXT NOT NULL, 
	action TEXT NOT NULL, 
	arguments JSON NOT NULL, 
	summary TEXT NOT NULL, 
	room TEXT NOT NULL, 
	admin_only BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	conversation TEXT, 
	task TEXT, 
	state TEXT NOT NULL, 
	decided_by TEXT, wording JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "approvals" VALUES('ap-f43efa','bob','admin','tool','{"tool":"bash","arguments":{"command":"echo deployed >> log.txt"}}','call bash with:

```
{
 "command": "echo deployed >> log.txt"
}
```','manager',0,1799074100.45688,'task/task-20270104-144820-6ce6b5/bob','task-20270104-144820-6ce6b5','pending',NULL,'["joined","",[["phrase","{deed}:\n\n{shown}",{"deed":["phrase","call {tool} with",{"tool":"bash"}],"shown":"```\n{\n \"command\": \"echo deployed >> log.txt\"\n}\n```"}]]]');
CREATE TABLE attempts (
	task TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	agent TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	summary TEXT NOT NULL, 
	files JSON NOT NULL, 
	event BIGINT NOT NULL, 
	PRIMARY KEY (task, number)
);
INSERT INTO "attempts" VALUES('task-20270104-144818-274258',1,'ada',1.79907409912539744374e+09,'Done.','[{"path":"out.txt","hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b","size":5,"executable":false,"version":1}]',53);
INSERT INTO "attempts" VALUES('task-20270104-144819-91c0a6',1,'ada',1.79907409967778420447e+09,'Done.','[{"path":"out.txt","hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b","size":5,"executable":false,"version":1}]',65);
INSERT INTO "attempts" VALUES('task-20270104-144819-baeb91',1,'ada',1.79907410019385147095e+09,'Done.','[{"path":"out.txt","hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b","size":5,"executable":false,"version":1}]',76);
CREATE TABLE body_claims (
	body BLOB NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (body)
);
CREATE TABLE branches (
	repo TEXT NOT NULL, 
	name TEXT NOT NULL, 
	start TEXT NOT NULL, 
	"commit" TEXT NOT NULL, 
	task TEXT NOT NULL, 
	project TEXT, 
	final BOOLEAN NOT NULL, 
	sent JSON NOT NULL, 
	delivered TEXT NOT NULL, 
	pull_request TEXT NOT NULL, 
	merging TEXT NOT NULL, 
	merged TEXT NOT NULL, 
	due_at DOUBLE, 
	tries BIGINT NOT NULL, 
	problem TEXT NOT NULL, 
	PRIMARY KEY (repo, name)
);
CREATE TABLE budget_rules (
	scope TEXT NOT NULL, 
	token_limit BIGINT, 
	money_limit BIGINT, 
	PRIMARY KEY (scope)
);
CREATE TABLE channels (
	person TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	shown TEXT NOT NULL, 
	sealed TEXT NOT NULL, 
	topics JSON NOT NULL, 
	problem JSON, 
	failures BIGINT NOT NULL, 
	free_at DOUBLE NOT NULL, 
	sent_at DOUBLE, 
	tested_at DOUBLE NOT NULL, 
	PRIMARY KEY (person, kind)
);
CREATE TABLE checkouts (
	task TEXT NOT NULL, 
	repo TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	target TEXT NOT NULL, 
	start TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	attempt BIGINT NOT NULL, 
	"commit" TEXT NOT NULL, 
	base TEXT NOT NULL, 
	accepted JSON, 
	excused TEXT NOT NULL, 
	merged_at DOUBLE, 
	PRIMARY KEY (task)
);
CREATE TABLE cluster_bindings (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	uid TEXT NOT NULL, 
	version TEXT NOT NULL, 
	PRIMARY KEY (kind, name)
);
CREATE TABLE commits (
	server TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	signals TEXT NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
CREATE TABLE conversations (
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	room TEXT NOT NULL, 
	person TEXT NOT NULL, 
	task TEXT, 
	due BOOLEAN NOT NULL, 
	in_turn BOOLEAN NOT NULL, 
	stalled BOOLEAN NOT NULL, 
	start BIGINT NOT NULL, 
	heard BIGINT NOT NULL, 
	unanswered JSON NOT NULL, 
	hops BIGINT NOT NULL, 
	reminded BOOLEAN NOT NULL, 
	progress BIGINT, 
	skills JSON NOT NULL, 
	context JSON NOT NULL, 
	roster JSON NOT NULL, 
	recent_calls JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "conversations" VALUES('task/task-20270104-144818-274258/ada','ada','task','worker-ada','admin','task-20270104-144818-274258',0,0,0,0,0,'[]',0,0,NULL,'[]','{"clock":{"facts":"admin en UTC 2027-01-04","at":1799074098.4673922},"opened":true}','{}','[]');
INSERT INTO "conversations" VALUES('task/task-20270104-144819-91c0a6/ada','ada','task','worker-ada','admin','task-20270104-144819-91c0a6',0,0,0,0,0,'[]',0,0,NULL,'[]','{"clock":{"facts":"admin en UTC 2027-01-04","at":1799074099.4153678},"opened":true}','{}','[]');
INSERT INTO "conversations" VALUES('task/task-20270104-144819-baeb91/ada','ada','task','worker-ada','admin','task-20270104-144819-baeb91',0,0,0,0,0,'[]',0,0,NULL,'[]','{"clock":{"facts":"admin en UTC 2027-01-04","at":1799074099.9348466},"opened":true}','{}','[]');
INSERT INTO "conversations" VALUES('task/task-20270104-144820-c775f1/ada','ada','task','worker-ada','admin','task-20270104-144820-c775f1',0,0,0,0,0,'[]',0,0,NULL,'[]','{"clock":{"facts":"admin en UTC 2027-01-04","at":1799074100.2658248},"opened":true}','{}','[]');
INSERT INTO "conversations" VALUES('task/task-20270104-144820-6ce6b5/bob','bob','task','worker-bob','admin','task-20270104-144820-6ce6b5',0,0,0,0,0,'[]',0,0,NULL,'[]','{"clock":{"facts":"admin en UTC 2027-01-04","at":1799074100.3699105},"opened":true}','{}','[]');
INSERT INTO "conversations" VALUES('task/task-20270104-144820-8b98fc/cy','cy','task','worker-cy','admin','task-20270104-144820-8b98fc',0,0,0,0,0,'[]',0,0,NULL,'[]','{"clock":{"facts":"admin en UTC 2027-01-04","at":1799074100.505314},"opened":true}','{}','[]');
INSERT INTO "conversations" VALUES('room/manager/manager','manager','room','manager','admin',NULL,0,0,0,0,34,'[]',0,0,NULL,'[]','{"opened":true,"clock":{"facts":"admin en UTC 2027-01-04","at":1799074100.8425233}}','{"listed":{"ada":"Worker. You keep the café''s books. 你好","bob":"Worker.","cy":"Worker.","dee":"Worker.","hal":"Worker, unavailable.","crew":"Team."},"total":6}','[]');
INSERT INTO "conversations" VALUES('task/task-20270104-144820-be2307/dee','dee','task','worker-dee','admin','task-20270104-144820-be2307',0,1,0,0,0,'[]',0,0,37,'[]','{"clock":{"facts":"admin en UTC 2027-01-04","at":1799074100.9972048},"opened":true}','{}','["e067bd7b33aa"]');
CREATE TABLE credentials (
	hash TEXT NOT NULL, 
	account TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	expires_at DOUBLE, 
	scope JSON, 
	PRIMARY KEY (hash)
);
INSERT INTO "credentials" VALUES('92fa1f3e830ba7996ad3d0bf29efed87adcb31feb732343ef9ead622ea2ea85d','admin','token',NULL,NULL);
INSERT INTO "credentials" VALUES('0247d60b6c30345604114b44fb228af4295fc658e263178615cb5d84de8b62f2','pat','session',1.80166609781898808487e+09,NULL);
CREATE TABLE dependencies (
	task TEXT NOT NULL, 
	needs TEXT NOT NULL, 
	PRIMARY KEY (task, needs)
);
INSERT INTO "dependencies" VALUES('task-20270104-144820-42ca96','task-20270104-144820-8b98fc');
INSERT INTO "dependencies" VALUES('task-20270104-144820-0d3ba8','task-20270104-144820-8b98fc');
INSERT INTO "dependencies" VALUES('task-20270104-144820-01ded4','task-20270104-144820-d2f008');
CREATE TABLE egress_rules (
	host TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	config JSON NOT NULL, 
	author TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (host, scope)
);
CREATE TABLE entries (
	conversation TEXT NOT NULL, 
	content JSON NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
INSERT INTO "entries" VALUES('task/task-20270104-144818-274258/ada','{"v":1,"role":"heard","text":"New task [task-20270104-144818-274258] from admin.\n\n# done\n\nDo it.\n\n## Checks\n\n```\ntest -s out.txt\n```\n\nIt is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language.","kind":"brief","image":null}',1);
INSERT INTO "entries" VALUES('task/task-20270104-144818-274258/ada','{"v":1,"role":"heard","text":"[server] From your memory. It is background, not a request; `recall` searches the rest.\n\nagents/ada/MEMORY.md:\n> The supplier delivers on Tuesdays.","kind":"background","image":null}',2);
INSERT INTO "entries" VALUES('task/task-20270104-144818-274258/ada','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_2","name":"bash","arguments":"{\"command\": \"echo kept > out.txt\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1367}',3);
INSERT INTO "entries" VALUES('task/task-20270104-144818-274258/ada','{"v":1,"role":"result","call":"call_2","text":"[no output]","failed":false,"image":null}',4);
INSERT INTO "entries" VALUES('task/task-20270104-144818-274258/ada','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_4","name":"submit","arguments":"{\"summary\": \"Done.\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1424}',5);
INSERT INTO "entries" VALUES('task/task-20270104-144818-274258/ada','{"v":1,"role":"result","call":"call_4","text":"Handed in. The server now checks it.","failed":false,"image":null}',6);
INSERT INTO "entries" VALUES('task/task-20270104-144819-91c0a6/ada','{"v":1,"role":"heard","text":"New task [task-20270104-144819-91c0a6] from admin.\n\n# failed\n\nDo it.\n\n## Checks\n\n```\nfalse\n```\n\nIt is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language.","kind":"brief","image":null}',7);
INSERT INTO "entries" VALUES('task/task-20270104-144819-91c0a6/ada','{"v":1,"role":"heard","text":"[server] From your memory. It is background, not a request; `recall` searches the rest.\n\nagents/ada/MEMORY.md:\n> The supplier delivers on Tuesdays.\n\nTasks that ended:\n> - 2027-01-04 14:48 task-20270104-144818-274258 by ada, done (checked): done. Done.","kind":"background","image":null}',8);
INSERT INTO "entries" VALUES('task/task-20270104-144819-91c0a6/ada','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_6","name":"bash","arguments":"{\"command\": \"echo kept > out.txt\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1392}',9);
INSERT INTO "entries" VALUES('task/task-20270104-144819-91c0a6/ada','{"v":1,"role":"result","call":"call_6","text":"[no output]","failed":false,"image":null}',10);
INSERT INTO "entries" VALUES('task/task-20270104-144819-91c0a6/ada','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_8","name":"submit","arguments":"{\"summary\": \"Done.\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1449}',11);
INSERT INTO "entries" VALUES('task/task-20270104-144819-91c0a6/ada','{"v":1,"role":"result","call":"call_8","text":"Handed in. The server now checks it.","failed":false,"image":null}',12);
INSERT INTO "entries" VALUES('task/task-20270104-144819-baeb91/ada','{"v":1,"role":"heard","text":"New task [task-20270104-144819-baeb91] from admin.\n\n# review\n\nDo it.\n\nIt is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language.","kind":"brief","image":null}',13);
INSERT INTO "entries" VALUES('task/task-20270104-144819-baeb91/ada','{"v":1,"role":"heard","text":"[server] From your memory. It is background, not a request; `recall` searches the rest.\n\nagents/ada/MEMORY.md:\n> The supplier delivers on Tuesdays.\n\nTasks that ended:\n> - 2027-01-04 14:48 task-20270104-144818-274258 by ada, done (checked): done. Done.\n> - 2027-01-04 14:48 task-20270104-144819-91c0a6 by ada, failed: failed. Attempt 1 of 1 was not accepted. The checks failed. ``` $ false [exit status 1] ```","kind":"background","image":null}',14);
INSERT INTO "entries" VALUES('task/task-20270104-144819-baeb91/ada','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_10","name":"bash","arguments":"{\"command\": \"echo kept > out.txt\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1423}',15);
INSERT INTO "entries" VALUES('task/task-20270104-144819-baeb91/ada','{"v":1,"role":"result","call":"call_10","text":"[no output]","failed":false,"image":null}',16);
INSERT INTO "entries" VALUES('task/task-20270104-144819-baeb91/ada','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_12","name":"submit","arguments":"{\"summary\": \"Done.\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1481}',17);
INSERT INTO "entries" VALUES('task/task-20270104-144819-baeb91/ada','{"v":1,"role":"result","call":"call_12","text":"Handed in. The server now checks it.","failed":false,"image":null}',18);
INSERT INTO "entries" VALUES('task/task-20270104-144820-c775f1/ada','{"v":1,"role":"heard","text":"New task [task-20270104-144820-c775f1] from admin.\n\n# budget\n\nDo it.\n\nIt is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language.","kind":"brief","image":null}',19);
INSERT INTO "entries" VALUES('task/task-20270104-144820-c775f1/ada','{"v":1,"role":"heard","text":"[server] From your memory. It is background, not a request; `recall` searches the rest.\n\nagents/ada/MEMORY.md:\n> The supplier delivers on Tuesdays.\n\nTasks that ended:\n> - 2027-01-04 14:48 task-20270104-144818-274258 by ada, done (checked): done. Done.\n> - 2027-01-04 14:48 task-20270104-144819-91c0a6 by ada, failed: failed. Attempt 1 of 1 was not accepted. The checks failed. ``` $ false [exit status 1] ```","kind":"background","image":null}',20);
INSERT INTO "entries" VALUES('task/task-20270104-144820-6ce6b5/bob','{"v":1,"role":"heard","text":"New task [task-20270104-144820-6ce6b5] from admin.\n\n# approval\n\nDo it.\n\nIt is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language.","kind":"brief","image":null}',21);
INSERT INTO "entries" VALUES('task/task-20270104-144820-6ce6b5/bob','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_14","name":"bash","arguments":"{\"command\": \"echo deployed >> log.txt\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1351}',22);
INSERT INTO "entries" VALUES('task/task-20270104-144820-6ce6b5/bob','{"v":1,"role":"result","call":"call_14","text":"Not done yet: the server has asked a person to `/approve ap-f43efa`. You will be told their answer; do not ask again.","failed":true,"image":null}',23);
INSERT INTO "entries" VALUES('task/task-20270104-144820-8b98fc/cy','{"v":1,"role":"heard","text":"New task [task-20270104-144820-8b98fc] from admin.\n\n# question\n\nDo it.\n\nIt is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language.","kind":"brief","image":null}',24);
INSERT INTO "entries" VALUES('task/task-20270104-144820-8b98fc/cy','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_16","name":"ask","arguments":"{\"question\": \"Which hue?\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1351}',25);
INSERT INTO "entries" VALUES('task/task-20270104-144820-8b98fc/cy','{"v":1,"role":"result","call":"call_16","text":"Asked. The answer will come as a message.","failed":false,"image":null}',26);
INSERT INTO "entries" VALUES('room/manager/manager','{"v":1,"role":"heard","text":"[server] Your greeting asked the admin how to address them, in which language, and what your name and manner should be. Never ask again, and never let it delay work. If they say, save it in that same reply: their address and language with `remember` (lasting), your name and manner with `edit_self` in IDENTITY.md.","kind":"background","image":null}',27);
INSERT INTO "entries" VALUES('room/manager/manager','{"v":1,"role":"heard","text":"[server] It is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language. You can delegate to:\n- ada: Worker. You keep the café''s books. 你好\n- bob: Worker.\n- cy: Worker.\n- dee: Worker.\n- hal: Worker, unavailable.\n- crew: Team.","kind":"background","image":null}',28);
INSERT INTO "entries" VALUES('room/manager/manager','{"v":1,"role":"heard","text":"[admin] Remember the aubergines","kind":"words","image":null}',29);
INSERT INTO "entries" VALUES('room/manager/manager','{"v":1,"role":"reply","model":"scripted","text":"Good morning.","calls":[],"reasoning":[],"cut_off":false,"input_tokens":2289}',30);
INSERT INTO "entries" VALUES('task/task-20270104-144820-be2307/dee','{"v":1,"role":"heard","text":"New task [task-20270104-144820-be2307] from admin.\n\n# running\n\nDo it.\n\nIt is Monday 2027-01-04 14:48 for admin (UTC). Write to them in English, unless they use or ask for another language.","kind":"brief","image":null}',31);
INSERT INTO "entries" VALUES('task/task-20270104-144820-be2307/dee','{"v":1,"role":"reply","model":"scripted","text":"","calls":[{"id":"call_19","name":"bash","arguments":"{\"command\": \"echo kept > out.txt\"}","details":null}],"reasoning":[],"cut_off":false,"input_tokens":1351}',32);
INSERT INTO "entries" VALUES('task/task-20270104-144820-be2307/dee','{"v":1,"role":"result","call":"call_19","text":"[no output]","failed":false,"image":null}',33);
CREATE TABLE events (
	at DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	person TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	task TEXT, 
	room TEXT, 
	data JSON NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
INSERT INTO "events" VALUES(1.79907408708813667296e+09,'account.created','hiclaw','hiclaw','manager',NULL,NULL,'{"role":"manager"}',1);
INSERT INTO "events" VALUES(1.79907408708813667296e+09,'room.changed','hiclaw','hiclaw','manager',NULL,'manager','{"members":["admin","manager"]}',2);
INSERT INTO "events" VALUES(1.79907408708813667296e+09,'message.posted','manager','manager','1',NULL,'manager','{}',3);
INSERT INTO "events" VALUES(1799074088.6958,'person.password_set','hiclaw','hiclaw','admin',NULL,NULL,'{}',4);
INSERT INTO "events" VALUES(1.79907408875024199482e+09,'provider.set','hiclaw','hiclaw','default',NULL,NULL,'{"model":"scripted"}',5);
INSERT INTO "events" VALUES(1.79907408875024199482e+09,'provider.made_default','hiclaw','hiclaw','default',NULL,NULL,'{"model":"scripted"}',6);
INSERT INTO "events" VALUES(1.79907409737346148494e+09,'worker.created','admin','admin','ada',NULL,NULL,'{"fields":["soul"]}',7);
INSERT INTO "events" VALUES(1.79907409737346148494e+09,'account.created','hiclaw','hiclaw','ada',NULL,NULL,'{"role":"worker"}',8);
INSERT INTO "events" VALUES(1.79907409737346148494e+09,'room.changed','hiclaw','hiclaw','worker-ada',NULL,'worker-ada','{"members":["ada","admin","manager"]}',9);
INSERT INTO "events" VALUES(1.7990740974443492889e+09,'worker.created','admin','admin','bob',NULL,NULL,'{"fields":["toolRules"]}',10);
INSERT INTO "events" VALUES(1.7990740974443492889e+09,'account.created','hiclaw','hiclaw','bob',NULL,NULL,'{"role":"worker"}',11);
INSERT INTO "events" VALUES(1.7990740974443492889e+09,'room.changed','hiclaw','hiclaw','worker-bob',NULL,'worker-bob','{"members":["admin","bob","manager"]}',12);
INSERT INTO "events" VALUES(1.79907409747947478291e+09,'worker.created','admin','admin','cy',NULL,NULL,'{"fields":[]}',13);
INSERT INTO "events" VALUES(1.79907409747947478291e+09,'account.created','hiclaw','hiclaw','cy',NULL,NULL,'{"role":"worker"}',14);
INSERT INTO "events" VALUES(1.79907409747947478291e+09,'room.changed','hiclaw','hiclaw','worker-cy',NULL,'worker-cy','{"members":["admin","cy","manager"]}',15);
INSERT INTO "events" VALUES(1.79907409751397204394e+09,'worker.created','admin','admin','dee',NULL,NULL,'{"fields":[]}',16);
INSERT INTO "events" VALUES(1.79907409751397204394e+09,'account.created','hiclaw','hiclaw','dee',NULL,NULL,'{"role":"worker"}',17);
INSERT INTO "events" VALUES(1.79907409751397204394e+09,'room.changed','hiclaw','hiclaw','worker-dee',NULL,'worker-dee','{"members":["admin","dee","manager"]}',18);
INSERT INTO "events" VALUES(1.7990740975515422821e+09,'worker.created','admin','admin','hal',NULL,NULL,'{"fields":["runtime"]}',19);
INSERT INTO "events" VALUES(1.7990740975515422821e+09,'account.created','hiclaw','hiclaw','hal',NULL,NULL,'{"role":"worker"}',20);
INSERT INTO "events" VALUES(1.7990740975515422821e+09,'room.changed','hiclaw','hiclaw','worker-hal',NULL,'worker-hal','{"members":["admin","hal","manager"]}',21);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'team.created','admin','admin','crew',NULL,NULL,'{"fields":["leader","workers"]}',22);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'worker.created','admin','admin','lee',NULL,NULL,'{"fields":[]}',23);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'worker.created','admin','admin','kim',NULL,NULL,'{"fields":[]}',24);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'account.created','hiclaw','hiclaw','kim',NULL,NULL,'{"role":"worker"}',25);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'account.created','hiclaw','hiclaw','lee',NULL,NULL,'{"role":"leader"}',26);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'room.changed','hiclaw','hiclaw','worker-kim',NULL,'worker-kim','{"members":["admin","kim","lee"]}',27);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'room.changed','hiclaw','hiclaw','worker-lee',NULL,'worker-lee','{"members":["admin","lee","manager"]}',28);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'room.changed','hiclaw','hiclaw','team-crew',NULL,'team-crew','{"members":["admin","kim","lee"]}',29);
INSERT INTO "events" VALUES(1.79907409761406755451e+09,'room.changed','hiclaw','hiclaw','leader-dm-lee',NULL,'leader-dm-lee','{"members":["admin","lee"]}',30);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'human.created','admin','admin','pat',NULL,NULL,'{"fields":["accessibleTeams","accessibleWorkers","displayName","permissionLevel"]}',31);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'account.created','hiclaw','hiclaw','pat',NULL,NULL,'{"role":"person"}',32);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'room.changed','hiclaw','hiclaw','dm-pat',NULL,'dm-pat','{"members":["manager","pat"]}',33);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'message.posted','manager','manager','2',NULL,'dm-pat','{}',34);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'room.changed','hiclaw','hiclaw','worker-lee',NULL,'worker-lee','{"members":["admin","lee","manager","pat"]}',35);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'room.changed','hiclaw','hiclaw','worker-ada',NULL,'worker-ada','{"members":["ada","admin","manager","pat"]}',36);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'room.changed','hiclaw','hiclaw','worker-kim',NULL,'worker-kim','{"members":["admin","kim","lee","pat"]}',37);
INSERT INTO "events" VALUES(1.79907409772692847248e+09,'room.changed','hiclaw','hiclaw','team-crew',NULL,'team-crew','{"members":["admin","kim","lee","pat"]}',38);
INSERT INTO "events" VALUES(1.79907409781898808484e+09,'person.logged_in','pat','pat','pat',NULL,NULL,'{}',39);
INSERT INTO "events" VALUES(1.79907409799402475359e+09,'provider.set','admin','admin','spare',NULL,NULL,'{"model":"scripted"}',40);
INSERT INTO "events" VALUES(1.79907409804553747182e+09,'file.written','admin','admin','shared/knowledge/prices.md',NULL,NULL,'{"version":1}',41);
INSERT INTO "events" VALUES(1.79907409809300804139e+09,'file.written','admin','admin','shared/knowledge/prices.md',NULL,NULL,'{"version":2}',42);
INSERT INTO "events" VALUES(1.79907409815340304376e+09,'file.written','admin','admin','shared/knowledge/gone.md',NULL,NULL,'{"version":1}',43);
INSERT INTO "events" VALUES(1.79907409818700170516e+09,'file.deleted','admin','admin','shared/knowledge/gone.md',NULL,NULL,'{}',44);
INSERT INTO "events" VALUES(1.79907409823157358173e+09,'file.written','admin','admin','agents/ada/MEMORY.md',NULL,NULL,'{"version":1}',45);
INSERT INTO "events" VALUES(1.79907409825820016864e+09,'schedule.saved','admin','admin','weekly',NULL,NULL,'{"cron":"0 9 1 1 *","enabled":true}',46);
INSERT INTO "events" VALUES(1.79907409841827082633e+09,'task.created','admin','admin','task-20270104-144818-274258','task-20270104-144818-274258',NULL,'{"title":"done","assignee":"ada"}',47);
INSERT INTO "events" VALUES(1.79907409841827082633e+09,'message.posted','admin','admin','3',NULL,'worker-ada','{}',48);
INSERT INTO "events" VALUES(1.79907409841827082633e+09,'task.queued','admin','admin','task-20270104-144818-274258','task-20270104-144818-274258',NULL,'{"reason":null,"detail":""}',49);
INSERT INTO "events" VALUES(1.79907409846739220621e+09,'task.running','ada','ada','task-20270104-144818-274258','task-20270104-144818-274258',NULL,'{"reason":null,"detail":""}',50);
INSERT INTO "events" VALUES(1.79907409877064752576e+09,'message.posted','ada','admin','4',NULL,'worker-ada','{}',51);
INSERT INTO "events" VALUES(1.79907409909887719152e+09,'message.edited','ada','admin','4',NULL,'worker-ada','{}',52);
INSERT INTO "events" VALUES(1.79907409912539744374e+09,'task.checking','ada','admin','task-20270104-144818-274258','task-20270104-144818-274258',NULL,'{"reason":null,"detail":""}',53);
INSERT INTO "events" VALUES(1.79907409934209823604e+09,'task.checked','hiclaw','hiclaw','task-20270104-144818-274258','task-20270104-144818-274258',NULL,'{"passed":true,"output":"$ test -s out.txt"}',54);
INSERT INTO "events" VALUES(1.79907409934209823604e+09,'task.done','hiclaw','hiclaw','task-20270104-144818-274258','task-20270104-144818-274258',NULL,'{"reason":null,"detail":""}',55);
INSERT INTO "events" VALUES(1.79907409934209823604e+09,'message.posted','hiclaw','hiclaw','5',NULL,'manager','{}',56);
INSERT INTO "events" VALUES(1.79907409934209823604e+09,'message.posted','hiclaw','hiclaw','6',NULL,'worker-ada','{}',57);
INSERT INTO "events" VALUES(1.79907409934209823604e+09,'message.posted','hiclaw','hiclaw','7',NULL,'manager','{}',58);
INSERT INTO "events" VALUES(1.79907409940679049488e+09,'task.created','admin','admin','task-20270104-144819-91c0a6','task-20270104-144819-91c0a6',NULL,'{"title":"failed","assignee":"ada"}',59);
INSERT INTO "events" VALUES(1.79907409940679049488e+09,'message.posted','admin','admin','8',NULL,'worker-ada','{}',60);
INSERT INTO "events" VALUES(1.79907409940679049488e+09,'task.queued','admin','admin','task-20270104-144819-91c0a6','task-20270104-144819-91c0a6',NULL,'{"reason":null,"detail":""}',61);
INSERT INTO "events" VALUES(1.7990740994153678417e+09,'task.running','ada','ada','task-20270104-144819-91c0a6','task-20270104-144819-91c0a6',NULL,'{"reason":null,"detail":""}',62);
INSERT INTO "events" VALUES(1.79907409946405076987e+09,'message.posted','ada','admin','9',NULL,'worker-ada','{}',63);
INSERT INTO "events" VALUES(1.79907409966803884509e+09,'message.edited','ada','admin','9',NULL,'worker-ada','{}',64);
INSERT INTO "events" VALUES(1.79907409967778420447e+09,'task.checking','ada','admin','task-20270104-144819-91c0a6','task-20270104-144819-91c0a6',NULL,'{"reason":null,"detail":""}',65);
INSERT INTO "events" VALUES(1.79907409983652400971e+09,'task.checked','hiclaw','hiclaw','task-20270104-144819-91c0a6','task-20270104-144819-91c0a6',NULL,'{"passed":false,"output":"$ false\n[exit status 1]"}',66);
INSERT INTO "events" VALUES(1.79907409983652400971e+09,'task.failed','hiclaw','hiclaw','task-20270104-144819-91c0a6','task-20270104-144819-91c0a6',NULL,'{"reason":null,"detail":"Attempt 1 of 1 was not accepted. The checks failed.\n\n```\n$ false\n[exit status 1]\n```"}',67);
INSERT INTO "events" VALUES(1.79907409983652400971e+09,'message.posted','hiclaw','hiclaw','10',NULL,'worker-ada','{}',68);
INSERT INTO "events" VALUES(1.79907409983652400971e+09,'message.posted','hiclaw','hiclaw','11',NULL,'manager','{}',69);
INSERT INTO "events" VALUES(1.79907409992486882208e+09,'task.created','admin','admin','task-20270104-144819-baeb91','task-20270104-144819-baeb91',NULL,'{"title":"review","assignee":"ada"}',70);
INSERT INTO "events" VALUES(1.79907409992486882208e+09,'message.posted','admin','admin','12',NULL,'worker-ada','{}',71);
INSERT INTO "events" VALUES(1.79907409992486882208e+09,'task.queued','admin','admin','task-20270104-144819-baeb91','task-20270104-144819-baeb91',NULL,'{"reason":null,"detail":""}',72);
INSERT INTO "events" VALUES(1.79907409993484663961e+09,'task.running','ada','ada','task-20270104-144819-baeb91','task-20270104-144819-baeb91',NULL,'{"reason":null,"detail":""}',73);
INSERT INTO "events" VALUES(1.79907410000936341287e+09,'message.posted','ada','admin','13',NULL,'worker-ada','{}',74);
INSERT INTO "events" VALUES(1.79907410017730760572e+09,'message.edited','ada','admin','13',NULL,'worker-ada','{}',75);
INSERT INTO "events" VALUES(1.79907410019385147095e+09,'task.checking','ada','admin','task-20270104-144819-baeb91','task-20270104-144819-baeb91',NULL,'{"reason":null,"detail":""}',76);
INSERT INTO "events" VALUES(1.79907410020647430416e+09,'task.checked','hiclaw','hiclaw','task-20270104-144819-baeb91','task-20270104-144819-baeb91',NULL,'{"passed":true,"output":""}',77);
INSERT INTO "events" VALUES(1.79907410020647430416e+09,'task.review','hiclaw','hiclaw','task-20270104-144819-baeb91','task-20270104-144819-baeb91',NULL,'{"reason":null,"detail":""}',78);
INSERT INTO "events" VALUES(1.79907410020647430416e+09,'message.posted','hiclaw','hiclaw','14',NULL,'manager','{}',79);
INSERT INTO "events" VALUES(1.79907410020647430416e+09,'message.posted','hiclaw','hiclaw','15',NULL,'manager','{}',80);
INSERT INTO "events" VALUES(1.79907410024599790569e+09,'task.created','admin','admin','task-20270104-144820-c775f1','task-20270104-144820-c775f1',NULL,'{"title":"budget","assignee":"ada"}',81);
INSERT INTO "events" VALUES(1.79907410024599790569e+09,'message.posted','admin','admin','16',NULL,'worker-ada','{}',82);
INSERT INTO "events" VALUES(1.79907410024599790569e+09,'task.queued','admin','admin','task-20270104-144820-c775f1','task-20270104-144820-c775f1',NULL,'{"reason":null,"detail":""}',83);
INSERT INTO "events" VALUES(1.79907410026582479474e+09,'task.running','ada','ada','task-20270104-144820-c775f1','task-20270104-144820-c775f1',NULL,'{"reason":null,"detail":""}',84);
INSERT INTO "events" VALUES(1.79907410029144072534e+09,'task.blocked','hiclaw','hiclaw','task-20270104-144820-c775f1','task-20270104-144820-c775f1',NULL,'{"reason":"budget","detail":"The budget of task task-20270104-144820-c775f1 cannot cover the next model call, which may read 6,207 tokens: 0 of 10 tokens are used. Raise it with `hiclaw task amend task-20270104-144820-c775f1 --tokens 14399`."}',85);
INSERT INTO "events" VALUES(1.79907410029144072534e+09,'message.posted','hiclaw','hiclaw','17',NULL,'worker-ada','{}',86);
INSERT INTO "events" VALUES(1.79907410029144072534e+09,'message.posted','hiclaw','hiclaw','18',NULL,'manager','{}',87);
INSERT INTO "events" VALUES(1.79907410035633707045e+09,'task.created','admin','admin','task-20270104-144820-6ce6b5','task-20270104-144820-6ce6b5',NULL,'{"title":"approval","assignee":"bob"}',88);
INSERT INTO "events" VALUES(1.79907410035633707045e+09,'message.posted','admin','admin','19',NULL,'worker-bob','{}',89);
INSERT INTO "events" VALUES(1.79907410035633707045e+09,'task.queued','admin','admin','task-20270104-144820-6ce6b5','task-20270104-144820-6ce6b5',NULL,'{"reason":null,"detail":""}',90);
INSERT INTO "events" VALUES(1.7990741003699104786e+09,'task.running','bob','bob','task-20270104-144820-6ce6b5','task-20270104-144820-6ce6b5',NULL,'{"reason":null,"detail":""}',91);
INSERT INTO "events" VALUES(1799074100.44931,'message.posted','bob','admin','20',NULL,'worker-bob','{}',92);
INSERT INTO "events" VALUES(1799074100.45688,'approval.requested','bob','admin','ap-f43efa','task-20270104-144820-6ce6b5',NULL,'{"action":"tool"}',93);
INSERT INTO "events" VALUES(1799074100.45688,'task.blocked','bob','admin','task-20270104-144820-6ce6b5','task-20270104-144820-6ce6b5',NULL,'{"reason":"approval","detail":"Approval ap-f43efa."}',94);
INSERT INTO "events" VALUES(1799074100.45688,'message.posted','hiclaw','hiclaw','21',NULL,'manager','{}',95);
INSERT INTO "events" VALUES(1.79907410048786091808e+09,'task.created','admin','admin','task-20270104-144820-8b98fc','task-20270104-144820-8b98fc',NULL,'{"title":"question","assignee":"cy"}',96);
INSERT INTO "events" VALUES(1.79907410048786091808e+09,'message.posted','admin','admin','22',NULL,'worker-cy','{}',97);
INSERT INTO "events" VALUES(1.79907410048786091808e+09,'task.queued','admin','admin','task-20270104-144820-8b98fc','task-20270104-144820-8b98fc',NULL,'{"reason":null,"detail":""}',98);
INSERT INTO "events" VALUES(1.79907410050531411166e+09,'task.running','cy','cy','task-20270104-144820-8b98fc','task-20270104-144820-8b98fc',NULL,'{"reason":null,"detail":""}',99);
INSERT INTO "events" VALUES(1.79907410059003734586e+09,'message.posted','cy','admin','23',NULL,'worker-cy','{}',100);
INSERT INTO "events" VALUES(1.79907410060657334325e+09,'task.blocked','cy','admin','task-20270104-144820-8b98fc','task-20270104-144820-8b98fc',NULL,'{"reason":"question","detail":"Which hue?"}',101);
INSERT INTO "events" VALUES(1.79907410060657334325e+09,'message.posted','hiclaw','hiclaw','24',NULL,'worker-cy','{}',102);
INSERT INTO "events" VALUES(1.79907410060657334325e+09,'message.posted','hiclaw','hiclaw','25',NULL,'manager','{}',103);
INSERT INTO "events" VALUES(1.79907410067913746832e+09,'task.created','admin','admin','task-20270104-144820-42ca96','task-20270104-144820-42ca96',NULL,'{"title":"waiting","assignee":"ada"}',104);
INSERT INTO "events" VALUES(1.79907410067913746832e+09,'message.posted','admin','admin','26',NULL,'worker-ada','{}',105);
INSERT INTO "events" VALUES(1.79907410070440411569e+09,'task.created','admin','admin','task-20270104-144820-0d3ba8','task-20270104-144820-0d3ba8',NULL,'{"title":"cancelled","assignee":"ada"}',106);
INSERT INTO "events" VALUES(1.79907410070440411569e+09,'message.posted','admin','admin','27',NULL,'worker-ada','{}',107);
INSERT INTO "events" VALUES(1.7990741007420482636e+09,'task.cancelled','admin','admin','task-20270104-144820-0d3ba8','task-20270104-144820-0d3ba8',NULL,'{"reason":null,"detail":"By admin."}',108);
INSERT INTO "events" VALUES(1.7990741007420482636e+09,'message.posted','hiclaw','hiclaw','28',NULL,'worker-ada','{}',109);
INSERT INTO "events" VALUES(1.7990741007420482636e+09,'message.posted','hiclaw','hiclaw','29',NULL,'manager','{}',110);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'room.changed','hiclaw','hiclaw','project-proj-20270104-144820-bc04ac',NULL,'project-proj-20270104-144820-bc04ac','{"members":["admin","manager"]}',111);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'project.created','admin','admin','proj-20270104-144820-bc04ac',NULL,NULL,'{"title":"Launch"}',112);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'task.created','admin','admin','task-20270104-144820-d2f008','task-20270104-144820-d2f008',NULL,'{"title":"plan a","assignee":"ada"}',113);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'message.posted','admin','admin','30',NULL,'worker-ada','{}',114);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'room.changed','hiclaw','hiclaw','project-proj-20270104-144820-bc04ac',NULL,'project-proj-20270104-144820-bc04ac','{"members":["ada","admin","manager"]}',115);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'task.created','admin','admin','task-20270104-144820-01ded4','task-20270104-144820-01ded4',NULL,'{"title":"plan b","assignee":"ada"}',116);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'message.posted','admin','admin','31',NULL,'worker-ada','{}',117);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'message.posted','hiclaw','hiclaw','32',NULL,'manager','{}',118);
INSERT INTO "events" VALUES(1.79907410077263689041e+09,'message.posted','hiclaw','hiclaw','33',NULL,'project-proj-20270104-144820-bc04ac','{}',119);
INSERT INTO "events" VALUES(1.7990741008181481361e+09,'message.posted','admin','admin','34',NULL,'manager','{}',120);
INSERT INTO "events" VALUES(1.79907410094139885896e+09,'message.posted','manager','admin','35',NULL,'manager','{}',121);
INSERT INTO "events" VALUES(1.79907410094139885896e+09,'turn.ended','manager','admin','manager',NULL,'manager','{"more":false}',122);
INSERT INTO "events" VALUES(1.79907410098136591914e+09,'task.created','admin','admin','task-20270104-144820-be2307','task-20270104-144820-be2307',NULL,'{"title":"running","assignee":"dee"}',123);
INSERT INTO "events" VALUES(1.79907410098136591914e+09,'message.posted','admin','admin','36',NULL,'worker-dee','{}',124);
INSERT INTO "events" VALUES(1.79907410098136591914e+09,'task.queued','admin','admin','task-20270104-144820-be2307','task-20270104-144820-be2307',NULL,'{"reason":null,"detail":""}',125);
INSERT INTO "events" VALUES(1.79907410099720478061e+09,'task.running','dee','dee','task-20270104-144820-be2307','task-20270104-144820-be2307',NULL,'{"reason":null,"detail":""}',126);
INSERT INTO "events" VALUES(1.79907410103971672054e+09,'message.posted','dee','admin','37',NULL,'worker-dee','{}',127);
INSERT INTO "events" VALUES(1.79907410128187036511e+09,'task.created','admin','admin','task-20270104-144821-cc6058','task-20270104-144821-cc6058',NULL,'{"title":"queued","assignee":"dee"}',128);
INSERT INTO "events" VALUES(1.79907410128187036511e+09,'message.posted','admin','admin','38',NULL,'worker-dee','{}',129);
INSERT INTO "events" VALUES(1.79907410128187036511e+09,'task.queued','admin','admin','task-20270104-144821-cc6058','task-20270104-144821-cc6058',NULL,'{"reason":null,"detail":""}',130);
CREATE TABLE file_leases (
	prefix TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	config JSON NOT NULL, 
	PRIMARY KEY (prefix)
);
CREATE TABLE files (
	"key" TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	hash TEXT, 
	size BIGINT NOT NULL, 
	executable BOOLEAN NOT NULL, 
	author TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	current BOOLEAN NOT NULL, 
	PRIMARY KEY ("key", version)
);
INSERT INTO "files" VALUES('manager/SOUL.md',1,'185894f106ed728c16bf796772eb09321edbc2193fddc6b8973be3571922cc7d',287,0,'hiclaw',1.79907408708813667296e+09,1);
INSERT INTO "files" VALUES('manager/AGENTS.md',1,'0123254a3090e088d0c354ea5195a629dda55259cc62518ee1362d9d0019ccf5',2174,0,'hiclaw',1.79907408708813667296e+09,1);
INSERT INTO "files" VALUES('agents/ada/SOUL.md',1,'cdbc9c01cd9cefd239b6b99de1bb7dc29905adfac8fd7b247a021c6963d13c90',34,0,'hiclaw',1.79907409737346148494e+09,1);
INSERT INTO "files" VALUES('agents/ada/AGENTS.md',1,'7b7769f164a6b57889ec3444288b6c74f5cb92bdd83219668041f86b6b1f3df4',1283,0,'hiclaw',1.79907409737346148494e+09,1);
INSERT INTO "files" VALUES('agents/bob/SOUL.md',1,'92e28e48f7adf7623d7efbbeb3ef9a12a86661729936a68a39a71b08601972d0',162,0,'hiclaw',1.7990740974443492889e+09,1);
INSERT INTO "files" VALUES('agents/bob/AGENTS.md',1,'7b7769f164a6b57889ec3444288b6c74f5cb92bdd83219668041f86b6b1f3df4',1283,0,'hiclaw',1.7990740974443492889e+09,1);
INSERT INTO "files" VALUES('agents/cy/SOUL.md',1,'92e28e48f7adf7623d7efbbeb3ef9a12a86661729936a68a39a71b08601972d0',162,0,'hiclaw',1.79907409747947478291e+09,1);
INSERT INTO "files" VALUES('agents/cy/AGENTS.md',1,'7b7769f164a6b57889ec3444288b6c74f5cb92bdd83219668041f86b6b1f3df4',1283,0,'hiclaw',1.79907409747947478291e+09,1);
INSERT INTO "files" VALUES('agents/dee/SOUL.md',1,'92e28e48f7adf7623d7efbbeb3ef9a12a86661729936a68a39a71b08601972d0',162,0,'hiclaw',1.79907409751397204394e+09,1);
INSERT INTO "files" VALUES('agents/dee/AGENTS.md',1,'7b7769f164a6b57889ec3444288b6c74f5cb92bdd83219668041f86b6b1f3df4',1283,0,'hiclaw',1.79907409751397204394e+09,1);
INSERT INTO "files" VALUES('agents/hal/SOUL.md',1,'92e28e48f7adf7623d7efbbeb3ef9a12a86661729936a68a39a71b08601972d0',162,0,'hiclaw',1.7990740975515422821e+09,1);
INSERT INTO "files" VALUES('agents/hal/AGENTS.md',1,'7b7769f164a6b57889ec3444288b6c74f5cb92bdd83219668041f86b6b1f3df4',1283,0,'hiclaw',1.7990740975515422821e+09,1);
INSERT INTO "files" VALUES('agents/kim/SOUL.md',1,'92e28e48f7adf7623d7efbbeb3ef9a12a86661729936a68a39a71b08601972d0',162,0,'hiclaw',1.79907409761406755451e+09,1);
INSERT INTO "files" VALUES('agents/kim/AGENTS.md',1,'7b7769f164a6b57889ec3444288b6c74f5cb92bdd83219668041f86b6b1f3df4',1283,0,'hiclaw',1.79907409761406755451e+09,1);
INSERT INTO "files" VALUES('agents/lee/SOUL.md',1,'1df6ec00016dcc1a949de7004375b06af950ce0aad06ba45468b068a619fa20c',194,0,'hiclaw',1.79907409761406755451e+09,1);
INSERT INTO "files" VALUES('agents/lee/AGENTS.md',1,'2bc5e78dc5603bcaf1d857f214ebc5d9b32966035767ae6e677dd49c687bb318',1350,0,'hiclaw',1.79907409761406755451e+09,1);
INSERT INTO "files" VALUES('shared/knowledge/prices.md',1,'07aa8f9f929706dc78ac29ecbb79d654b9c818cfc832a1e20690239740c5af68',12,0,'admin',1.79907409804553747182e+09,0);
INSERT INTO "files" VALUES('shared/knowledge/prices.md',2,'9727ea5f7a8cf8da0aea2668944951e6ddd0b2330acd1b0ebfbde3d573a8fd11',21,0,'admin',1.79907409809300804139e+09,1);
INSERT INTO "files" VALUES('shared/knowledge/gone.md',1,'41b43e8c677f2de75896e943ff64f8f6cb82675fcc9188d7a884e2e58fe61f5d',15,0,'admin',1.79907409815340304376e+09,0);
INSERT INTO "files" VALUES('shared/knowledge/gone.md',2,NULL,0,0,'admin',1.79907409818700170516e+09,1);
INSERT INTO "files" VALUES('agents/ada/MEMORY.md',1,'70797490fd70683a643276d395c3b34eefd48b2af5def808dd2939a25081e7ba',35,0,'admin',1.79907409823157358173e+09,1);
INSERT INTO "files" VALUES('shared/tasks/task-20270104-144818-274258/out.txt',1,'78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b',5,0,'ada',1.79907409898558640483e+09,1);
INSERT INTO "files" VALUES('shared/tasks/task-20270104-144819-91c0a6/out.txt',1,'78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b',5,0,'ada',1.79907409962533378598e+09,1);
INSERT INTO "files" VALUES('shared/tasks/task-20270104-144819-baeb91/out.txt',1,'78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b',5,0,'ada',1.79907410013732433316e+09,1);
INSERT INTO "files" VALUES('shared/tasks/task-20270104-144820-be2307/out.txt',1,'78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b',5,0,'dee',1.79907410122018122673e+09,1);
CREATE TABLE folder_uses (
	folder TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	files BIGINT NOT NULL, 
	PRIMARY KEY (folder)
);
INSERT INTO "folder_uses" VALUES('manager/',2461,2);
INSERT INTO "folder_uses" VALUES('agents/ada/',1352,3);
INSERT INTO "folder_uses" VALUES('agents/bob/',1445,2);
INSERT INTO "folder_uses" VALUES('agents/cy/',1445,2);
INSERT INTO "folder_uses" VALUES('agents/dee/',1445,2);
INSERT INTO "folder_uses" VALUES('agents/hal/',1445,2);
INSERT INTO "folder_uses" VALUES('agents/kim/',1445,2);
INSERT INTO "folder_uses" VALUES('agents/lee/',1544,2);
INSERT INTO "folder_uses" VALUES('shared/knowledge/',21,1);
INSERT INTO "folder_uses" VALUES('shared/tasks/task-20270104-144818-274258/',5,1);
INSERT INTO "folder_uses" VALUES('shared/tasks/task-20270104-144819-91c0a6/',5,1);
INSERT INTO "folder_uses" VALUES('shared/tasks/task-20270104-144819-baeb91/',5,1);
INSERT INTO "folder_uses" VALUES('shared/tasks/task-20270104-144820-be2307/',5,1);
CREATE TABLE indexed_files (
	"key" TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	problem TEXT NOT NULL, 
	labels JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "indexed_files" VALUES('shared/knowledge/prices.md',2,'','[""]');
CREATE TABLE jobs (
	name TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE knowledge_limits (
	folder TEXT NOT NULL, 
	agents JSON NOT NULL, 
	teams JSON NOT NULL, 
	people JSON NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (folder)
);
CREATE TABLE leases (
	scope TEXT NOT NULL, 
	token TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	agent TEXT, 
	task TEXT, 
	PRIMARY KEY (scope)
);
INSERT INTO "leases" VALUES('task/task-20270104-144820-be2307/dee','940d0f6a962aa647a841af9e2cb7bf01','11958d9ec91c404a',1.799074199606468916e+09,'dee','task-20270104-144820-be2307');
CREATE TABLE machines (
	agent TEXT NOT NULL, 
	token_hash TEXT NOT NULL, 
	token_expires_at DOUBLE NOT NULL, 
	key_hash TEXT NOT NULL, 
	name TEXT NOT NULL, 
	link TEXT NOT NULL, 
	server TEXT NOT NULL, 
	since DOUBLE NOT NULL, 
	PRIMARY KEY (agent)
);
CREATE TABLE matrix_arrivals (
	event_id TEXT NOT NULL, 
	room TEXT NOT NULL, 
	event JSON, 
	waits BOOLEAN NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
CREATE TABLE matrix_keys (
	owner TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	PRIMARY KEY (owner, kind, name)
);
CREATE TABLE mcp_grants (
	server TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	tools JSON NOT NULL, 
	PRIMARY KEY (server, agent)
);
CREATE TABLE mcp_servers (
	name TEXT NOT NULL, 
	config JSON NOT NULL, 
	sealed TEXT NOT NULL, 
	tools JSON NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE messages (
	room TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	body TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	mentions JSON NOT NULL, 
	task TEXT, 
	attachment JSON, 
	reply_to BIGINT, 
	matrix_id TEXT, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
, thread BIGINT, edited_at DOUBLE, asks TEXT, english TEXT DEFAULT '' NOT NULL);
INSERT INTO "messages" VALUES('manager','manager','Hello admin, I am your Manager. Tell me what you need and I will hand it to a Worker. You can watch and step in from that Worker''s room. The server checks the result, and the files arrive here.

For example: *hire a Python developer and have them write a CSV de-duplicator with tests*

`/help` lists the commands that work at any time, even while a model hangs.

Whenever you like, tell me how to address you, which language you prefer, and what name and manner you want me to have. I will keep to it.',1.79907408708813667296e+09,'text','[]',NULL,NULL,NULL,'$7xK8GdzdrQl-gVql4xo4dHv2QkFX_9XR1gn2JUqRF6M',1,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('dm-pat','manager','Hello pat, I am your Manager. Tell me what you need and I will hand it to a Worker. You can watch and step in from that Worker''s room. The server checks the result, and the files arrive here.

For example: *hire a Python developer and have them write a CSV de-duplicator with tests*

`/help` lists the commands that work at any time, even while a model hangs.',1.79907409772692847248e+09,'text','[]',NULL,NULL,NULL,'$pszocXInW32VayyrfWtCnplMohxHSaLApJ6c-RjLXAc',2,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144818-274258]: done

Do it.

Checks: `test -s out.txt`',1.79907409841827082633e+09,'text','["ada"]','task-20270104-144818-274258',NULL,NULL,'$UKiOAuFHMHcMTtT4wingma_BC2zjpFLAGX1B2g2v_I4',3,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','ada','Working on [task-20270104-144818-274258]
- `bash echo kept > out.txt`
- `submit`',1.79907409877064752576e+09,'progress','[]','task-20270104-144818-274258',NULL,NULL,'$TGAcTww-vR-WD4kQu42CvS_YKj_Qf5pMfB2Sm6HZ4dY',4,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','@admin [Task Completed] task-20270104-144818-274258: done

ada reports:
> Done.

The server ran the requester''s checks, and they passed.

Files in `shared/tasks/task-20270104-144818-274258/`: `out.txt`',1.79907409934209823604e+09,'notice','["admin"]','task-20270104-144818-274258',NULL,NULL,'$QJfw9zAqPtQR0yQfPJ6aUQBFqNqb7ZlqGZx8pkMQ08g',5,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','hiclaw','[task-20270104-144818-274258] done is done (checked).',1.79907409934209823604e+09,'notice','[]','task-20270104-144818-274258',NULL,NULL,'$eFlnrKDi3RtA2Y8wFV72RgI6DrIIcxJ4bzfarkISa5w',6,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','out.txt',1.79907409934209823604e+09,'file','[]','task-20270104-144818-274258','{"name":"out.txt","url":"/api/v1/tasks/task-20270104-144818-274258/files/out.txt","size":5,"hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b"}',NULL,'$Hn2D-KdA0sLqeEP8l2pIr6OiN9Jx_OwOBMOHCvtmyiI',7,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144819-91c0a6]: failed

Do it.

Checks: `false`',1.79907409940679049488e+09,'text','["ada"]','task-20270104-144819-91c0a6',NULL,NULL,'$C8E1QRN3SExdj3Tpue4E-Sd74r5Ba6K5A9GyHAxBGxk',8,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','ada','Working on [task-20270104-144819-91c0a6]
- `bash echo kept > out.txt`
- `submit`',1.79907409946405076987e+09,'progress','[]','task-20270104-144819-91c0a6',NULL,NULL,'$WQ7pOd2yoH_2iecgVkAEaJ-P5WipWRHK19NbCjie18U',9,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','hiclaw','[task-20270104-144819-91c0a6] failed failed. Attempt 1 of 1 was not accepted. The checks failed.

```
$ false
[exit status 1]
```

`/retry task-20270104-144819-91c0a6 <advice>` gives it new attempts.',1.79907409983652400971e+09,'notice','[]','task-20270104-144819-91c0a6',NULL,NULL,'$ZoadeTlVB5R-nDv7XWqIpgdKIpGTottU9rViC25rPt0',10,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','@admin [task-20270104-144819-91c0a6] failed failed. Attempt 1 of 1 was not accepted. The checks failed.

```
$ false
[exit status 1]
```

`/retry task-20270104-144819-91c0a6 <advice>` gives it new attempts.',1.79907409983652400971e+09,'notice','["admin"]','task-20270104-144819-91c0a6',NULL,NULL,'$Hpi00aNGDZl9WEwhVjTP8EdN-oxoetqkci5H6J0sv4o',11,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144819-baeb91]: review

Do it.',1.79907409992486882208e+09,'text','["ada"]','task-20270104-144819-baeb91',NULL,NULL,'$ZytHlcgaEoWRMKRE2tTVlpqy1yjZUlBwNc_a19Ol9PU',12,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','ada','Working on [task-20270104-144819-baeb91]
- `bash echo kept > out.txt`
- `submit`',1.79907410000936341287e+09,'progress','[]','task-20270104-144819-baeb91',NULL,NULL,'$9WgDWAj1G3kovySRXlDAd7Hav_juwRzTL6ra-3DninE',13,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','@admin Review [task-20270104-144819-baeb91] review by ada.

> Done.

Answer `/approve task-20270104-144819-baeb91`, or `/deny task-20270104-144819-baeb91 <what to change>`.',1.79907410020647430416e+09,'notice','["admin"]','task-20270104-144819-baeb91',NULL,NULL,'$xh4hbrkTzrHYymTqCDYh53PNDyUjoFxrb84lrjfiHQU',14,NULL,NULL,'task-20270104-144819-baeb91','');
INSERT INTO "messages" VALUES('manager','hiclaw','out.txt',1.79907410020647430416e+09,'file','[]','task-20270104-144819-baeb91','{"name":"out.txt","url":"/api/v1/tasks/task-20270104-144819-baeb91/files/out.txt","size":5,"hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b"}',NULL,'$cNOQdyFHnSYSMZ0ZjuG8TrBKhvraaPO8C5Fc8HdXfhQ',15,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144820-c775f1]: budget

Do it.',1.79907410024599790569e+09,'text','["ada"]','task-20270104-144820-c775f1',NULL,NULL,'$M3M4VVz2FMsktyPuTGOWPA43Vw4ZJCuExX_HKzsEKaQ',16,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','hiclaw','[task-20270104-144820-c775f1] budget is blocked (budget). The budget of task task-20270104-144820-c775f1 cannot cover the next model call, which may read 6,207 tokens: 0 of 10 tokens are used. Raise it with `hiclaw task amend task-20270104-144820-c775f1 --tokens 14399`.',1.79907410029144072534e+09,'notice','[]','task-20270104-144820-c775f1',NULL,NULL,'$WrCCnk-zr3U5EKeDafAAaexfh92fu_QvJcySkUv9--A',17,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','@admin [task-20270104-144820-c775f1] budget is blocked (budget). The budget of task task-20270104-144820-c775f1 cannot cover the next model call, which may read 6,207 tokens: 0 of 10 tokens are used. Raise it with `hiclaw task amend task-20270104-144820-c775f1 --tokens 14399`.',1.79907410029144072534e+09,'notice','["admin"]','task-20270104-144820-c775f1',NULL,NULL,'$S4QjuzqFY1WrDjobJ53lq7NZf_vx1bhNYd9o04ED22w',18,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-bob','admin','@bob New task [task-20270104-144820-6ce6b5]: approval

Do it.',1.79907410035633707045e+09,'text','["bob"]','task-20270104-144820-6ce6b5',NULL,NULL,'$diiE8ca6qDjquWKTq23GUeLOGIV8edvDByhq6pZAXTE',19,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-bob','bob','Working on [task-20270104-144820-6ce6b5]
- `bash echo deployed >> log.txt`',1799074100.44931,'progress','[]','task-20270104-144820-6ce6b5',NULL,NULL,'$tUvSf8cB2KLZ1l7Wui_u7FdC5li-FBFb40MZd7OsBKY',20,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','@admin Approval ap-f43efa: bob, for admin, asks to call bash with:

```
{
 "command": "echo deployed >> log.txt"
}
```

Answer `/approve ap-f43efa` or `/deny ap-f43efa`.',1799074100.45688,'notice','["admin"]',NULL,NULL,NULL,'$rerXiIASe5ilGAdehMnIAPgXQPCpOTkYIHulr6Ozmuk',21,NULL,NULL,'ap-f43efa','');
INSERT INTO "messages" VALUES('worker-cy','admin','@cy New task [task-20270104-144820-8b98fc]: question

Do it.',1.79907410048786091808e+09,'text','["cy"]','task-20270104-144820-8b98fc',NULL,NULL,'$Kk0oR_BBBqMoyZgJgbDLLEvzyciHqKcg5BIyq8SkgEw',22,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-cy','cy','Working on [task-20270104-144820-8b98fc]
- `ask`',1.79907410059003734586e+09,'progress','[]','task-20270104-144820-8b98fc',NULL,NULL,'$FPVyUfHTnbTHHL9VHhhjiNUWt44OILuJdB9IiaL22ww',23,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-cy','hiclaw','cy has a question about [task-20270104-144820-8b98fc] question

> Which hue?

Reply to this message, or write `/answer task-20270104-144820-8b98fc <text>`.',1.79907410060657334325e+09,'notice','[]','task-20270104-144820-8b98fc',NULL,NULL,'$mXW5EJtQT8X_1hpg85dVUuk5CHRYRPeEK8i6OhBwn1Y',24,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','@admin cy has a question about [task-20270104-144820-8b98fc] question

> Which hue?

Reply to this message, or write `/answer task-20270104-144820-8b98fc <text>`.',1.79907410060657334325e+09,'notice','["admin"]','task-20270104-144820-8b98fc',NULL,NULL,'$9f0EONQRNDAN4KBXiFRAukzuyA2h6VoJvZTOKpjsF8Q',25,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144820-42ca96]: waiting

Do it.

Starts after: task-20270104-144820-8b98fc',1.79907410067913746832e+09,'text','["ada"]','task-20270104-144820-42ca96',NULL,NULL,'$osouma3ZNLuCBmD7wjTubGv7FafHrBCEPV8tbmsoLQ0',26,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144820-0d3ba8]: cancelled

Do it.

Starts after: task-20270104-144820-8b98fc',1.79907410070440411569e+09,'text','["ada"]','task-20270104-144820-0d3ba8',NULL,NULL,'$6vyYxNaGC6fhli-Fi_0hiLeirthv4Ck6XeSeSoNT6JI',27,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','hiclaw','[task-20270104-144820-0d3ba8] cancelled was cancelled. By admin.',1.7990741007420482636e+09,'notice','[]','task-20270104-144820-0d3ba8',NULL,NULL,'$Tyh6DY5-uSVcWg08Ic1UOOWaHlAiGQUzisFXD575M1o',28,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','[task-20270104-144820-0d3ba8] cancelled was cancelled. By admin.',1.7990741007420482636e+09,'notice','[]','task-20270104-144820-0d3ba8',NULL,NULL,'$jYYabMOLVP6wqf1MFfIASwscUxcNzQiUzILoVaRVVBk',29,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144820-d2f008]: plan a

Count the stock.

It is part of proj-20270104-144820-bc04ac, and starts once that plan is confirmed.',1.79907410077263689041e+09,'text','["ada"]','task-20270104-144820-d2f008',NULL,NULL,'$EPOjqUfQakapGJooZNY5fi8pbLt1UVmUN0HLupo3oIo',30,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-ada','admin','@ada New task [task-20270104-144820-01ded4]: plan b

Count the stock.

Starts after: task-20270104-144820-d2f008

It is part of proj-20270104-144820-bc04ac, and starts once that plan is confirmed.',1.79907410077263689041e+09,'text','["ada"]','task-20270104-144820-01ded4',NULL,NULL,'$ygizmi0T6BV8KTHZwhFxCauFmTVyqNUGe7dH97yIaqM',31,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','hiclaw','@admin Plan for proj-20270104-144820-bc04ac: Launch

1. plan a (ada; 0 checks)
2. plan b (ada; 0 checks; after 1)

Write `confirm` or `/approve proj-20270104-144820-bc04ac` to start, or `/deny proj-20270104-144820-bc04ac`.',1.79907410077263689041e+09,'notice','["admin"]',NULL,NULL,NULL,'$6pnxHwNQZWqQz2BSBL9Y6UzGODyfo3pEr-Um-9WiN3w',32,NULL,NULL,'proj-20270104-144820-bc04ac','');
INSERT INTO "messages" VALUES('project-proj-20270104-144820-bc04ac','hiclaw','Plan for proj-20270104-144820-bc04ac: Launch

1. plan a (ada; 0 checks)
2. plan b (ada; 0 checks; after 1)

Write `confirm` or `/approve proj-20270104-144820-bc04ac` to start, or `/deny proj-20270104-144820-bc04ac`.',1.79907410077263689041e+09,'notice','[]',NULL,NULL,NULL,'$W56lNAQLF3YSX2ph1cjqIflHiwFqzwPW7YnNbDrwYVw',33,NULL,NULL,'proj-20270104-144820-bc04ac','');
INSERT INTO "messages" VALUES('manager','admin','Remember the aubergines',1.7990741008181481361e+09,'text','[]',NULL,NULL,NULL,'$AwXJOqGcrsIi0_eIWMnjt9Fat0RWKrSud8du0SOFf9E',34,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('manager','manager','Good morning.',1.79907410094139885896e+09,'text','[]',NULL,NULL,NULL,'$HvZH185uNeaOhXERKaM3myT2Jw97aLXuR81hGUTsT9A',35,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-dee','admin','@dee New task [task-20270104-144820-be2307]: running

Do it.',1.79907410098136591914e+09,'text','["dee"]','task-20270104-144820-be2307',NULL,NULL,'$nwT8fNUN8fLQPOrIeAWhtL8JrVisPiZyia2ONPH2RB0',36,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-dee','dee','Working on [task-20270104-144820-be2307]
- `bash echo kept > out.txt`',1.79907410103971672054e+09,'progress','[]','task-20270104-144820-be2307',NULL,NULL,'$bmIbxiH8fj1W4yNzSMm-CtnP9etmCBEa4jokufKYfLQ',37,NULL,NULL,NULL,'');
INSERT INTO "messages" VALUES('worker-dee','admin','@dee New task [task-20270104-144821-cc6058]: queued

Do it.',1.79907410128187036511e+09,'text','["dee"]','task-20270104-144821-cc6058',NULL,NULL,'$RzwQeZPsMe3RpvuWnocLOmcatGNQnaTXt12ymjqZma8',38,NULL,NULL,NULL,'');
CREATE TABLE meters (
	scope TEXT NOT NULL, 
	token_limit BIGINT, 
	money_limit BIGINT, 
	tokens BIGINT NOT NULL, 
	money BIGINT NOT NULL, 
	reserved_tokens BIGINT NOT NULL, 
	reserved_money BIGINT NOT NULL, 
	unpriced BOOLEAN NOT NULL, 
	PRIMARY KEY (scope)
);
INSERT INTO "meters" VALUES('task:task-20270104-144818-274258',5000000,NULL,2856,0,0,0,1);
INSERT INTO "meters" VALUES('day/2027-01-04/agent:ada',NULL,NULL,8733,0,0,0,1);
INSERT INTO "meters" VALUES('day/2027-01-04/person:admin',NULL,NULL,15182,0,10285,0,1);
INSERT INTO "meters" VALUES('day/2027-01-04/system',NULL,NULL,15182,0,10285,0,1);
INSERT INTO "meters" VALUES('task:task-20270104-144819-91c0a6',5000000,NULL,2906,0,0,0,1);
INSERT INTO "meters" VALUES('task:task-20270104-144819-baeb91',5000000,NULL,2971,0,0,0,1);
INSERT INTO "meters" VALUES('task:task-20270104-144820-c775f1',10,NULL,0,0,0,0,0);
INSERT INTO "meters" VALUES('task:task-20270104-144820-6ce6b5',5000000,NULL,1387,0,0,0,1);
INSERT INTO "meters" VALUES('day/2027-01-04/agent:bob',NULL,NULL,1387,0,0,0,1);
INSERT INTO "meters" VALUES('task:task-20270104-144820-8b98fc',5000000,NULL,1383,0,0,0,1);
INSERT INTO "meters" VALUES('day/2027-01-04/agent:cy',NULL,NULL,1383,0,0,0,1);
INSERT INTO "meters" VALUES('task:task-20270104-144820-42ca96',5000000,NULL,0,0,0,0,0);
INSERT INTO "meters" VALUES('task:task-20270104-144820-0d3ba8',5000000,NULL,0,0,0,0,0);
INSERT INTO "meters" VALUES('task:task-20270104-144820-d2f008',5000000,NULL,0,0,0,0,0);
INSERT INTO "meters" VALUES('task:task-20270104-144820-01ded4',5000000,NULL,0,0,0,0,0);
INSERT INTO "meters" VALUES('day/2027-01-04/agent:manager',NULL,NULL,2293,0,0,0,1);
INSERT INTO "meters" VALUES('task:task-20270104-144820-be2307',5000000,NULL,1386,0,10285,0,1);
INSERT INTO "meters" VALUES('day/2027-01-04/agent:dee',NULL,NULL,1386,0,10285,0,1);
INSERT INTO "meters" VALUES('task:task-20270104-144821-cc6058',5000000,NULL,0,0,0,0,0);
CREATE TABLE model_aliases (
	name TEXT NOT NULL, 
	config JSON NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE model_calls (
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	person TEXT NOT NULL, 
	task TEXT, 
	model TEXT NOT NULL, 
	scopes JSON NOT NULL, 
	at DOUBLE NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	money BIGINT, 
	open BOOLEAN NOT NULL, 
	estimated BOOLEAN NOT NULL, 
	team TEXT, 
	day TEXT NOT NULL, server TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "model_calls" VALUES('18f7985c5db0ca82ba656c90','ada','admin','task-20270104-144818-274258','scripted','["task:task-20270104-144818-274258","day/2027-01-04/agent:ada","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907409863583755494e+09,1367,34,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985c74eac4a7ede6c525','ada','admin','task-20270104-144818-274258','scripted','["task:task-20270104-144818-274258","day/2027-01-04/agent:ada","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907409902900147433e+09,1424,31,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985c8db67bea4c39d0ec','ada','admin','task-20270104-144819-91c0a6','scripted','["task:task-20270104-144819-91c0a6","day/2027-01-04/agent:ada","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907409944515371321e+09,1392,34,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985c996969928fc609ee','ada','admin','task-20270104-144819-91c0a6','scripted','["task:task-20270104-144819-91c0a6","day/2027-01-04/agent:ada","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907409964133691787e+09,1449,31,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985cad29f8edca394553','ada','admin','task-20270104-144819-baeb91','scripted','["task:task-20270104-144819-baeb91","day/2027-01-04/agent:ada","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907409996986627576e+09,1423,35,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985cb847e580741126ed','ada','admin','task-20270104-144819-baeb91','scripted','["task:task-20270104-144819-baeb91","day/2027-01-04/agent:ada","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907410015410661697e+09,1481,32,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985cc6b1b9058ff63d31','bob','admin','task-20270104-144820-6ce6b5','scripted','["task:task-20270104-144820-6ce6b5","day/2027-01-04/agent:bob","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907410039852213865e+09,1351,36,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985ccf959308285ff294','cy','admin','task-20270104-144820-8b98fc','scripted','["task:task-20270104-144820-8b98fc","day/2027-01-04/agent:cy","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907410054782557489e+09,1351,32,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985ce416ee4ede83366f','manager','admin',NULL,'scripted','["day/2027-01-04/agent:manager","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.79907410089720535282e+09,2289,4,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985cec14d704a8b8589b','dee','admin','task-20270104-144820-be2307','scripted','["task:task-20270104-144820-be2307","day/2027-01-04/agent:dee","day/2027-01-04/person:admin","day/2027-01-04/system"]',1799074101.02312,1351,35,NULL,0,0,NULL,'2027-01-04','11958d9ec91c404a');
INSERT INTO "model_calls" VALUES('18f7985cf97e831af8b6c047','dee','admin','task-20270104-144820-be2307','scripted','["task:task-20270104-144820-be2307","day/2027-01-04/agent:dee","day/2027-01-04/person:admin","day/2027-01-04/system"]',1.799074101250934124e+09,2093,8192,NULL,1,1,NULL,'2027-01-04','11958d9ec91c404a');
CREATE TABLE notifications (
	person TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	wording JSON NOT NULL, 
	at DOUBLE NOT NULL, 
	room TEXT, 
	message BIGINT, 
	subject TEXT, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
CREATE TABLE outbox (
	room TEXT NOT NULL, 
	action TEXT NOT NULL, 
	priority BIGINT NOT NULL, 
	message BIGINT, 
	handle TEXT, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
CREATE TABLE package_uses (
	agent TEXT NOT NULL, 
	uri TEXT NOT NULL, 
	state TEXT NOT NULL, 
	config JSON NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (agent)
);
CREATE TABLE packs (
	repo_key TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (repo_key, hash)
);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','passage_words','passage_words',0,'CREATE VIRTUAL TABLE passage_words USING fts5(words, content = passages, content_rowid = seq, tokenize = ascii, detail = none, columnsize = 0)');
CREATE TABLE 'passage_words_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "passage_words_config" VALUES('version',4);
CREATE TABLE 'passage_words_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "passage_words_data" VALUES(1,X'21856D');
INSERT INTO "passage_words_data" VALUES(10,X'0000000002032100031001010101010201010000');
INSERT INTO "passage_words_data" VALUES(137438953473,X'00000047073031343438323020010832303237303130342001066265323330372001036465652002016F20010269742001036E657720010772756E6E696E672001047461736B2004090B09060405060A');
INSERT INTO "passage_words_data" VALUES(274877906945,X'00000046073031343438323121010832303237303130342101066363363035382101036465652102016F21010269742101036E65772101067175657565642101047461736B2104090B090604050609');
INSERT INTO "passage_words_data" VALUES(2199023255553,X'000005DE0230300F010C01020531646564341B02056433626138170101010131090112010201300F010204343339390F010304343831380401010601390801010101050232300E01010102010101010101010101010101321C0102073032373031303404010102010101010201010102010101010101010101010301370F01020537343235380401010106343263613936160101360F010205636536623511010638623938666313010101010106393163306136080101010161010211010502010204626F75741401020763636570746564090102026461040103030102080103010101030564726573730103036D696E010405020402030301030304766963650901020466746572160104010102016D01020303656E640F0102026E6401020215010304737765720C060201030179010202017012030670726F76616C11010701650C060A0102027265020D0103047269766501020203736B73120201740102030574656D70740901080173090102097562657267696E65731E0101621B0101020561656239310B010302736812020563303461631A01010102066C6F636B65640F0102026F621101020575646765740E01010201790C0C0101066337373566310E01010203616C6C0F010203016E0102040663656C6C656417010104036E6F740F01020568616E67650C030565636B65640606017301020101030101120102066F6D6D616E641208017301020406706C657465640503056E6669726D1C01080265641A010303756E741A0103037665720F0102027376010202017913010101066432663030381A01020165010203026E790C060A010306706C6F79656412030776656C6F706572010202016F040403030302030103026E6504010106020975706C696361746F72010201046563686F12020475726F7302020376656E0102020678616D706C650102030269740901010666343365666112020561696C656408010103036C73650801010204696C657301020202026F7201020F0A010203726F6D010201056769766573090102036F6F641F010468616E64010204026773010203017314010302766501020204656C6C6F01020401700102030272650102020569636C61770F0103027265010202026F7701020275651401010169010202016E010101020201730609010A010201740102010401010103010101020301030101046B6565700101086C616E6775616765010304756E63681C010203696B65010303737473010202026F671201076D616E61676572010204036E6572010301790F01020165010203057373616765140102046F64656C01020C010305726E696E671F01046E616D650102036565640102030177040401010103030203010301030278740F0102026F74090101026F66090105010A0102036E63651A010201720C060201070102027574040102060104706172741A01030473736564050301740302036C616E1A01010102057265666572010304696365730203026F6A1A01010102057974686F6E010201087175657374696F6E130101010572616973650F0103016E0502036561640F0103066D656D6265721E0303706C79140104046F7274730503077175657374657205030473756C740102030374727909010304766965770B0102036F6F6D0102010173010201010205657276657201020202056861726564050204746172741C01060173160103010403747573090103026570010203036F636B1A0101047461736B040101020101010102010101020101010101010101050173050203656C6C010203027374040501730102030278741401020368617401021701030165010202040105010A010304016D0102040179050302697314010203696D65010202016F010209060201070103046B656E730F010202787404010206050104757365640F01010777616974696E671603026E740103017309010E010303746368010202036861740102090306656E65766572010303696368010E01040104026C6501020203696C6C01020302746801020C010202036F726B01020502657201020204726974650102110107010103796F75010204017201020407080A0705080908130520050A0905080D0B0A080B10080F080B0507090A05040A070708060509050C0609050B0A060A060B08050B0708080C0905090906070706060A0508090B0B080D0707070A06090A080909070906080605060805060906050605070813070B080607050B060505090A0807070F06060A07090808070409080708090D0904070907070A08070807070A0808070706071B0407050506090D050406070B0809080A05070708090A06070907060C07');
CREATE TABLE 'passage_words_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "passage_words_idx" VALUES(1,X'',2);
INSERT INTO "passage_words_idx" VALUES(2,X'',2);
INSERT INTO "passage_words_idx" VALUES(16,X'',2);
CREATE TABLE passages (
	shelf TEXT NOT NULL, 
	source TEXT NOT NULL, 
	place BIGINT NOT NULL, 
	text TEXT NOT NULL, 
	words TEXT NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
INSERT INTO "passages" VALUES('room:manager','1',1,'','hello admin i am your manager tell me what you need and i will hand it to a worker you can watch and step in from that worker s room the server checks the result and the files arrive here for example hire a python developer and have them write a csv de duplicator with tests help lists the commands that work at any time even while a model hangs whenever you like tell me how to address you which language you prefer and what name and manner you want me to have i will keep to it',1);
INSERT INTO "passages" VALUES('knowledge:shared/knowledge/','shared/knowledge/prices.md',1,'Prices are in euros.','prices are in euros',2);
INSERT INTO "passages" VALUES('room:dm-pat','2',2,'','hello pat i am your manager tell me what you need and i will hand it to a worker you can watch and step in from that worker s room the server checks the result and the files arrive here for example hire a python developer and have them write a csv de duplicator with tests help lists the commands that work at any time even while a model hangs',3);
INSERT INTO "passages" VALUES('room:worker-ada','3',3,'','ada new task task 20270104 144818 274258 done do it checks test s out txt',4);
INSERT INTO "passages" VALUES('room:manager','5',5,'','admin task completed task 20270104 144818 274258 done ada reports done the server ran the requester s checks and they passed files in shared tasks task 20270104 144818 274258 out txt',5);
INSERT INTO "passages" VALUES('room:worker-ada','6',6,'','task 20270104 144818 274258 done is done checked',6);
INSERT INTO "passages" VALUES('room:manager','7',7,'','out txt out txt',7);
INSERT INTO "passages" VALUES('room:worker-ada','8',8,'','ada new task task 20270104 144819 91c0a6 failed do it checks false',8);
INSERT INTO "passages" VALUES('room:worker-ada','10',10,'','task 20270104 144819 91c0a6 failed failed attempt 1 of 1 was not accepted the checks failed false exit status 1 retry task 20270104 144819 91c0a6 advice gives it new attempts',9);
INSERT INTO "passages" VALUES('room:manager','11',11,'','admin task 20270104 144819 91c0a6 failed failed attempt 1 of 1 was not accepted the checks failed false exit status 1 retry task 20270104 144819 91c0a6 advice gives it new attempts',10);
INSERT INTO "passages" VALUES('room:worker-ada','12',12,'','ada new task task 20270104 144819 baeb91 review do it',11);
INSERT INTO "passages" VALUES('room:manager','14',14,'','admin review task 20270104 144819 baeb91 review by ada done answer approve task 20270104 144819 baeb91 or deny task 20270104 144819 baeb91 what to change',12);
INSERT INTO "passages" VALUES('room:manager','15',15,'','out txt out txt',13);
INSERT INTO "passages" VALUES('room:worker-ada','16',16,'','ada new task task 20270104 144820 c775f1 budget do it',14);
INSERT INTO "passages" VALUES('room:worker-ada','17',17,'','task 20270104 144820 c775f1 budget is blocked budget the budget of task task 20270104 144820 c775f1 cannot cover the next model call which may read 6 207 tokens 0 of 10 tokens are used raise it with hiclaw task amend task 20270104 144820 c775f1 tokens 14399',15);
INSERT INTO "passages" VALUES('room:manager','18',18,'','admin task 20270104 144820 c775f1 budget is blocked budget the budget of task task 20270104 144820 c775f1 cannot cover the next model call which may read 6 207 tokens 0 of 10 tokens are used raise it with hiclaw task amend task 20270104 144820 c775f1 tokens 14399',16);
INSERT INTO "passages" VALUES('room:worker-bob','19',19,'','bob new task task 20270104 144820 6ce6b5 approval do it',17);
INSERT INTO "passages" VALUES('room:manager','21',21,'','admin approval ap f43efa bob for admin asks to call bash with command echo deployed log txt answer approve ap f43efa or deny ap f43efa',18);
INSERT INTO "passages" VALUES('room:worker-cy','22',22,'','cy new task task 20270104 144820 8b98fc question do it',19);
INSERT INTO "passages" VALUES('room:worker-cy','24',24,'','cy has a question about task 20270104 144820 8b98fc question which hue reply to this message or write answer task 20270104 144820 8b98fc text',20);
INSERT INTO "passages" VALUES('room:manager','25',25,'','admin cy has a question about task 20270104 144820 8b98fc question which hue reply to this message or write answer task 20270104 144820 8b98fc text',21);
INSERT INTO "passages" VALUES('room:worker-ada','26',26,'','ada new task task 20270104 144820 42ca96 waiting do it starts after task 20270104 144820 8b98fc',22);
INSERT INTO "passages" VALUES('room:worker-ada','27',27,'','ada new task task 20270104 144820 0d3ba8 cancelled do it starts after task 20270104 144820 8b98fc',23);
INSERT INTO "passages" VALUES('room:worker-ada','28',28,'','task 20270104 144820 0d3ba8 cancelled was cancelled by admin',24);
INSERT INTO "passages" VALUES('room:manager','29',29,'','task 20270104 144820 0d3ba8 cancelled was cancelled by admin',25);
INSERT INTO "passages" VALUES('room:worker-ada','30',30,'','ada new task task 20270104 144820 d2f008 plan a count the stock it is part of proj 20270104 144820 bc04ac and starts once that plan is confirmed',26);
INSERT INTO "passages" VALUES('room:worker-ada','31',31,'','ada new task task 20270104 144820 01ded4 plan b count the stock starts after task 20270104 144820 d2f008 it is part of proj 20270104 144820 bc04ac and starts once that plan is confirmed',27);
INSERT INTO "passages" VALUES('room:manager','32',32,'','admin plan for proj 20270104 144820 bc04ac launch 1 plan a ada 0 checks 2 plan b ada 0 checks after 1 write confirm or approve proj 20270104 144820 bc04ac to start or deny proj 20270104 144820 bc04ac',28);
INSERT INTO "passages" VALUES('room:project-proj-20270104-144820-bc04ac','33',33,'','plan for proj 20270104 144820 bc04ac launch 1 plan a ada 0 checks 2 plan b ada 0 checks after 1 write confirm or approve proj 20270104 144820 bc04ac to start or deny proj 20270104 144820 bc04ac',29);
INSERT INTO "passages" VALUES('room:manager','34',34,'','remember the aubergines',30);
INSERT INTO "passages" VALUES('room:manager','35',35,'','good morning',31);
INSERT INTO "passages" VALUES('room:worker-dee','36',36,'','dee new task task 20270104 144820 be2307 running do it',32);
INSERT INTO "passages" VALUES('room:worker-dee','38',38,'','dee new task task 20270104 144821 cc6058 queued do it',33);
CREATE TABLE pending (
	conversation TEXT NOT NULL, 
	text TEXT NOT NULL, 
	person TEXT NOT NULL, 
	wakes BOOLEAN NOT NULL, 
	hops BIGINT NOT NULL, 
	from_person BOOLEAN NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
, image JSON);
INSERT INTO "pending" VALUES('task/task-20270104-144819-91c0a6/ada','[server] Attempt 1 was not accepted. The checks failed.

```
$ false
[exit status 1]
```','admin',0,0,0,1,NULL);
CREATE TABLE projects (
	id TEXT NOT NULL, 
	title TEXT NOT NULL, 
	requester TEXT NOT NULL, 
	person TEXT NOT NULL, 
	report_room TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	origin TEXT, 
	team TEXT, 
	private BOOLEAN NOT NULL, 
	confirmed_at DOUBLE, 
	change_log JSON NOT NULL, repo TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "projects" VALUES('proj-20270104-144820-bc04ac','Launch','admin','admin','manager',1.79907410077263689041e+09,'planning',NULL,NULL,0,NULL,'[]',NULL);
CREATE TABLE providers (
	name TEXT NOT NULL, 
	config JSON NOT NULL, 
	sealed_key TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "providers" VALUES('default','{"profile":{"baseUrl":"MODEL_URL","preset":"","model":"scripted"},"prices":{},"offered":["scripted"]}','gAAAAABrO7Eo1M7v9VNpjXK8f39ZaUAuCXaaF40l_FDpXk8F3vT44INGuzqGnegk10waQ4f1wNUW23qhLmbOUW2gOyQ23oJ9KXiwfXb25SQYOecQGz2XomI=');
INSERT INTO "providers" VALUES('spare','{"profile":{"baseUrl":"MODEL_URL","preset":"","model":"scripted"},"prices":{},"offered":["scripted"]}','gAAAAABrO7ExfTZgMMDCyPBNnpPZ7zJZ8vtkHWVMfSXRPFMvysBs75H6CHXHDikQ8bH9JNEXTNdRf1s61Ybo0XIhrumq5wt10tPsZZm2xumgAAQKEpfw9dE=');
CREATE TABLE read_marks (
	person TEXT NOT NULL, 
	room TEXT NOT NULL, 
	message BIGINT NOT NULL, 
	PRIMARY KEY (person, room)
);
CREATE TABLE repositories (
	name TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	source TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	default_branch TEXT NOT NULL, 
	refs JSON NOT NULL, 
	setup TEXT NOT NULL, 
	checks JSON NOT NULL, 
	agents JSON NOT NULL, 
	people JSON NOT NULL, 
	branches JSON NOT NULL, 
	pull_requests TEXT NOT NULL, 
	api_url TEXT NOT NULL, 
	username TEXT NOT NULL, 
	sealed_token TEXT NOT NULL, 
	sealed_ssh_key TEXT NOT NULL, 
	host_keys TEXT NOT NULL, 
	problem TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE resources (
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	spec JSON NOT NULL, 
	metadata JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	generation BIGINT NOT NULL, 
	owner TEXT, 
	applied BOOLEAN NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "resources" VALUES('Manager','default','{}','{}',1.79907408708813667296e+09,1,NULL,0);
INSERT INTO "resources" VALUES('Worker','ada','{"soul":"You keep the café''s books. 你好"}','{}',1.79907409737346148494e+09,1,NULL,0);
INSERT INTO "resources" VALUES('Worker','bob','{"toolRules":{"bash":"ask"}}','{}',1.7990740974443492889e+09,1,NULL,0);
INSERT INTO "resources" VALUES('Worker','cy','{}','{}',1.79907409747947478291e+09,1,NULL,0);
INSERT INTO "resources" VALUES('Worker','dee','{}','{}',1.79907409751397204394e+09,1,NULL,0);
INSERT INTO "resources" VALUES('Worker','hal','{"runtime":"hermes"}','{}',1.7990740975515422821e+09,1,NULL,0);
INSERT INTO "resources" VALUES('Team','crew','{"leader":{"name":"lee"},"workers":[{"name":"kim"}]}','{}',1.79907409761406755451e+09,1,NULL,0);
INSERT INTO "resources" VALUES('Worker','lee','{}','{}',1.79907409761406755451e+09,1,'crew',0);
INSERT INTO "resources" VALUES('Worker','kim','{}','{}',1.79907409761406755451e+09,1,'crew',0);
INSERT INTO "resources" VALUES('Human','pat','{"displayName":"pat","permissionLevel":2,"accessibleTeams":["crew"],"accessibleWorkers":["ada"]}','{}',1.79907409772692847248e+09,1,NULL,0);
CREATE TABLE rooms (
	id TEXT NOT NULL, 
	title TEXT NOT NULL, 
	alias TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	members JSON NOT NULL, 
	host TEXT, 
	team TEXT, 
	matrix_id TEXT, 
	last_message BIGINT NOT NULL, opened_by TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "rooms" VALUES('manager','Manager: default','hiclaw-manager-default','direct','["admin","manager"]','manager',NULL,'!bfiryXphcmlCbIkhhf:hiclaw.local',35,NULL);
INSERT INTO "rooms" VALUES('worker-ada','Worker: ada','hiclaw-worker-ada','worker','["ada","admin","manager","pat"]','ada',NULL,'!GaqFArzFCfDnVqratT:hiclaw.local',31,NULL);
INSERT INTO "rooms" VALUES('worker-bob','Worker: bob','hiclaw-worker-bob','worker','["admin","bob","manager"]','bob',NULL,'!eAIACkIbKyjhdBMPFO:hiclaw.local',20,NULL);
INSERT INTO "rooms" VALUES('worker-cy','Worker: cy','hiclaw-worker-cy','worker','["admin","cy","manager"]','cy',NULL,'!KtfxszTQWbpckImMRH:hiclaw.local',24,NULL);
INSERT INTO "rooms" VALUES('worker-dee','Worker: dee','hiclaw-worker-dee','worker','["admin","dee","manager"]','dee',NULL,'!tPcHqgnYwTdmoWFlfX:hiclaw.local',38,NULL);
INSERT INTO "rooms" VALUES('worker-hal','Worker: hal','hiclaw-worker-hal','worker','["admin","hal","manager"]','hal',NULL,'!kRmCUiOAbniIoRwqDr:hiclaw.local',0,NULL);
INSERT INTO "rooms" VALUES('worker-kim','Worker: kim','hiclaw-worker-kim','worker','["admin","kim","lee","pat"]','kim','crew','!jjgaZQEvJJEifBEbkm:hiclaw.local',0,NULL);
INSERT INTO "rooms" VALUES('worker-lee','Worker: lee','hiclaw-worker-lee','worker','["admin","lee","manager","pat"]','lee','crew','!CzbBBvjHjJqAGrRzPn:hiclaw.local',0,NULL);
INSERT INTO "rooms" VALUES('team-crew','Team: crew','hiclaw-team-crew','team','["admin","kim","lee","pat"]',NULL,'crew','!wvCSodxTbMyXfJrgqa:hiclaw.local',0,NULL);
INSERT INTO "rooms" VALUES('leader-dm-lee','Leader DM: lee','hiclaw-leader-dm-lee','direct','["admin","lee"]','lee','crew','!YoJCLAkVlIpBPrIBkg:hiclaw.local',0,NULL);
INSERT INTO "rooms" VALUES('dm-pat','Manager: pat','hiclaw-dm-pat','direct','["manager","pat"]','manager',NULL,'!UJLoaxrMVoIEOhtTJS:hiclaw.local',2,NULL);
INSERT INTO "rooms" VALUES('project-proj-20270104-144820-bc04ac','Project: Launch','hiclaw-project-proj-20270104-144820-bc04ac','project','["ada","admin","manager"]','manager',NULL,'!MXPAZzWXlLchCTBiRb:hiclaw.local',33,NULL);
CREATE TABLE schedules (
	name TEXT NOT NULL, 
	cron TEXT NOT NULL, 
	timezone TEXT NOT NULL, 
	request JSON NOT NULL, 
	person TEXT NOT NULL, 
	report_room TEXT NOT NULL, 
	next_at DOUBLE, 
	last_at DOUBLE, 
	last_task TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "schedules" VALUES('weekly','0 9 1 1 *','UTC','{"title":"Weekly","spec":"Count the stock.","assignee":"ada"}','admin','manager',1830330000.0,NULL,NULL);
CREATE TABLE servers (
	id TEXT NOT NULL, 
	place TEXT NOT NULL, 
	timezone TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	peer_host TEXT NOT NULL, 
	peer_port BIGINT NOT NULL, 
	runtimes JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "servers" VALUES('11958d9ec91c404a','host:data','UTC',1.79907408708813667296e+09,'',0,'[]');
CREATE TABLE services (
	name TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	person TEXT NOT NULL, 
	config JSON NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	task TEXT, 
	files JSON NOT NULL, 
	generation BIGINT NOT NULL, 
	status JSON NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE settings (
	name TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "settings" VALUES('matrix','{"domain":"hiclaw.local","ledger":"c642e504b87396c3"}');
INSERT INTO "settings" VALUES('matrix-mode','{"encrypted":false,"prefix":""}');
INSERT INTO "settings" VALUES('provider','{"name":"default","model":"scripted"}');
INSERT INTO "settings" VALUES('provider-key-given','{"key":"4c59b8e76b86284cfec53328d81bc5e7b094551bdee96c9376adb78988bbd2ef","address":"MODEL_URL"}');
INSERT INTO "settings" VALUES('patrol','{"last":{"manager":1799074089.609295},"reported":[]}');
INSERT INTO "settings" VALUES('matrix-sync','{"since":"s1_1_0_1_1_1_1_1_0_1_1_1_1_1"}');
INSERT INTO "settings" VALUES('message_index','{"event":130}');
CREATE TABLE share_copies (
	task TEXT NOT NULL, 
	share TEXT NOT NULL, 
	part TEXT NOT NULL, 
	taken BOOLEAN NOT NULL, 
	hashes JSON NOT NULL, 
	PRIMARY KEY (task, share, part)
);
CREATE TABLE shares (
	name TEXT NOT NULL, 
	path TEXT NOT NULL, 
	agents JSON NOT NULL, 
	teams JSON NOT NULL, 
	people JSON NOT NULL, 
	exclude JSON NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE skill_versions (
	folder TEXT NOT NULL, 
	name TEXT NOT NULL, 
	files JSON NOT NULL, 
	config JSON NOT NULL, 
	author TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
);
CREATE TABLE tasks (
	id TEXT NOT NULL, 
	title TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	assignee TEXT NOT NULL, 
	requester TEXT NOT NULL, 
	person TEXT NOT NULL, 
	report_room TEXT NOT NULL, 
	work_room TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	reason TEXT, 
	detail TEXT NOT NULL, 
	resume_state TEXT, 
	retry_at DOUBLE, 
	team TEXT, 
	asked_of TEXT NOT NULL, 
	origin TEXT, 
	ancestors JSON NOT NULL, 
	parent TEXT, 
	project TEXT, 
	phase TEXT NOT NULL, 
	schedule TEXT, 
	revises TEXT, 
	return_to TEXT, 
	reassign_to TEXT, 
	private BOOLEAN NOT NULL, 
	priority BIGINT NOT NULL, 
	hops BIGINT NOT NULL, 
	setup TEXT NOT NULL, 
	checks JSON NOT NULL, 
	deliverables JSON NOT NULL, 
	reviewer TEXT, 
	briefed BOOLEAN NOT NULL, 
	attempts BIGINT NOT NULL, 
	max_attempts BIGINT NOT NULL, 
	summary TEXT NOT NULL, 
	files JSON NOT NULL, 
	check_output TEXT NOT NULL, 
	verified TEXT, 
	finished_at DOUBLE, 
	idempotency_key TEXT, 
	request_hash TEXT NOT NULL, 
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT
, wording JSON, budget_scope TEXT DEFAULT '' NOT NULL, repo TEXT);
INSERT INTO "tasks" VALUES('task-20270104-144818-274258','done','Do it.','ada','admin','admin','manager','worker-ada',1.79907409841827082633e+09,1.79907409934209823604e+09,'done',NULL,'',NULL,NULL,NULL,'ada',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','["test -s out.txt"]','[]',NULL,1,1,3,'Done.','[{"path":"out.txt","hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b","size":5,"executable":false,"version":1}]','$ test -s out.txt','checked',1.79907409934209823604e+09,'admin/once','fc25338ef5af8b7c1db95c0040cab93876df9bf9f13712921ecc8b6150b6f55f',1,NULL,'',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144819-91c0a6','failed','Do it.','ada','admin','admin','manager','worker-ada',1.79907409940679049488e+09,1.79907409983652400971e+09,'failed',NULL,'Attempt 1 of 1 was not accepted. The checks failed.

```
$ false
[exit status 1]
```',NULL,NULL,NULL,'ada',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','["false"]','[]',NULL,1,1,1,'Done.','[{"path":"out.txt","hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b","size":5,"executable":false,"version":1}]','$ false
[exit status 1]',NULL,1.79907409983652400971e+09,NULL,'',2,'["phrase","Attempt {attempts} of {max_attempts} was not accepted. {why}",{"attempts":"1","max_attempts":"1","why":["phrase","The checks failed.\n\n{output}",{"output":"```\n$ false\n[exit status 1]\n```"}]}]','',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144819-baeb91','review','Do it.','ada','admin','admin','manager','worker-ada',1.79907409992486882208e+09,1.79907410020647430416e+09,'review',NULL,'',NULL,NULL,NULL,'ada',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]','admin',1,1,3,'Done.','[{"path":"out.txt","hash":"78051faade059d70866df6a3fb83ef348721fd74a87e93ef95c493f87d0d236b","size":5,"executable":false,"version":1}]','',NULL,NULL,NULL,'',3,NULL,'',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-c775f1','budget','Do it.','ada','admin','admin','manager','worker-ada',1.79907410024599790569e+09,1.79907410029144072534e+09,'blocked','budget','The budget of task task-20270104-144820-c775f1 cannot cover the next model call, which may read 6,207 tokens: 0 of 10 tokens are used. Raise it with `hiclaw task amend task-20270104-144820-c775f1 --tokens 14399`.','queued',NULL,NULL,'ada',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,1,0,3,'','[]','',NULL,NULL,NULL,'',4,'["phrase","{heading}cannot cover the next model call, which may read {input_tokens} tokens: {used} are used. {way_on}",{"heading":["phrase","The budget of task {name} ",{"name":"task-20270104-144820-c775f1"}],"input_tokens":"6,207","used":["joined"," and ",[["phrase","{tokens} of {token_limit} tokens",{"tokens":"0","token_limit":"10"}]]],"way_on":["phrase","Raise it with `hiclaw task amend {name} {flags}`.",{"name":"task-20270104-144820-c775f1","flags":"--tokens 14399"}]}]','task:task-20270104-144820-c775f1',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-6ce6b5','approval','Do it.','bob','admin','admin','manager','worker-bob',1.79907410035633707045e+09,1799074100.45688,'blocked','approval','Approval ap-f43efa.','queued',NULL,NULL,'bob',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,1,0,3,'','[]','',NULL,NULL,NULL,'',5,'["phrase","Approval {approval}.",{"approval":"ap-f43efa"}]','',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-8b98fc','question','Do it.','cy','admin','admin','manager','worker-cy',1.79907410048786091808e+09,1.79907410060657334325e+09,'blocked','question','Which hue?','queued',NULL,NULL,'cy',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,1,0,3,'','[]','',NULL,NULL,NULL,'',6,NULL,'',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-42ca96','waiting','Do it.','ada','admin','admin','manager','worker-ada',1.79907410067913746832e+09,1.79907410067913746832e+09,'waiting',NULL,'',NULL,NULL,NULL,'ada',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,0,0,3,'','[]','',NULL,NULL,NULL,'',7,NULL,'',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-0d3ba8','cancelled','Do it.','ada','admin','admin','manager','worker-ada',1.79907410070440411569e+09,1.7990741007420482636e+09,'cancelled',NULL,'By admin.',NULL,NULL,NULL,'ada',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,0,0,3,'','[]','',NULL,1.7990741007420482636e+09,NULL,'',8,'["phrase","By {name}. {why}",{"name":"admin","why":""}]','',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-d2f008','plan a','Count the stock.','ada','admin','admin','project-proj-20270104-144820-bc04ac','worker-ada',1.79907410077263689041e+09,1.79907410077263689041e+09,'waiting',NULL,'',NULL,NULL,NULL,'ada',NULL,'[]',NULL,'proj-20270104-144820-bc04ac','',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,0,0,3,'','[]','',NULL,NULL,NULL,'',9,NULL,'',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-01ded4','plan b','Count the stock.','ada','admin','admin','project-proj-20270104-144820-bc04ac','worker-ada',1.79907410077263689041e+09,1.79907410077263689041e+09,'waiting',NULL,'',NULL,NULL,NULL,'ada',NULL,'[]',NULL,'proj-20270104-144820-bc04ac','',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,0,0,3,'','[]','',NULL,NULL,NULL,'',10,NULL,'',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144820-be2307','running','Do it.','dee','admin','admin','manager','worker-dee',1.79907410098136591914e+09,1.79907410099720478061e+09,'running',NULL,'',NULL,NULL,NULL,'dee',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,1,0,3,'','[]','',NULL,NULL,NULL,'',11,NULL,'',NULL);
INSERT INTO "tasks" VALUES('task-20270104-144821-cc6058','queued','Do it.','dee','admin','admin','manager','worker-dee',1.79907410128187036511e+09,1.79907410128187036511e+09,'queued',NULL,'',NULL,NULL,NULL,'dee',NULL,'[]',NULL,NULL,'',NULL,NULL,NULL,NULL,0,0,1,'','[]','[]',NULL,0,0,3,'','[]','',NULL,NULL,NULL,'',12,NULL,'',NULL);
CREATE TABLE uploads (
	owner TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (owner, hash)
);
CREATE UNIQUE INDEX accounts_handle ON accounts (handle);
CREATE INDEX accounts_role ON accounts (role);
CREATE INDEX accounts_team ON accounts (team);
CREATE INDEX approvals_conversation ON approvals (conversation);
CREATE INDEX approvals_state ON approvals (state);
CREATE INDEX conversations_agent_due ON conversations (agent, due);
CREATE INDEX conversations_task ON conversations (task);
CREATE INDEX credentials_account ON credentials (account);
CREATE INDEX dependencies_needs ON dependencies (needs);
CREATE INDEX entries_conversation_seq ON entries (conversation, seq);
CREATE INDEX events_task_seq ON events (task, seq);
CREATE INDEX files_current_key ON files (current, "key");
CREATE INDEX files_hash ON files (hash);
CREATE INDEX leases_agent ON leases (agent);
CREATE INDEX leases_task ON leases (task);
CREATE INDEX mcp_grants_agent ON mcp_grants (agent);
CREATE UNIQUE INDEX messages_matrix_id ON messages (matrix_id);
CREATE INDEX messages_room_seq ON messages (room, seq);
CREATE INDEX model_calls_day ON model_calls (day);
CREATE INDEX model_calls_open ON model_calls (open);
CREATE INDEX model_calls_task ON model_calls (task);
CREATE INDEX outbox_room_seq ON outbox (room, seq);
CREATE INDEX package_uses_state ON package_uses (state);
CREATE INDEX pending_conversation_seq ON pending (conversation, seq);
CREATE INDEX resources_owner ON resources (owner);
CREATE INDEX rooms_host ON rooms (host);
CREATE INDEX rooms_matrix_id ON rooms (matrix_id);
CREATE INDEX schedules_next_at ON schedules (next_at);
CREATE INDEX services_agent ON services (agent);
CREATE INDEX skill_versions_folder_name ON skill_versions (folder, name);
CREATE INDEX tasks_assignee_finished_at ON tasks (assignee, finished_at);
CREATE INDEX tasks_assignee_state ON tasks (assignee, state);
CREATE UNIQUE INDEX tasks_id ON tasks (id);
CREATE UNIQUE INDEX tasks_idempotency_key ON tasks (idempotency_key);
CREATE INDEX tasks_origin_state ON tasks (origin, state);
CREATE INDEX tasks_parent_state ON tasks (parent, state);
CREATE INDEX tasks_project_state ON tasks (project, state);
CREATE INDEX tasks_requester_finished_at ON tasks (requester, finished_at);
CREATE INDEX tasks_revises ON tasks (revises);
CREATE INDEX tasks_state ON tasks (state);
CREATE INDEX branches_due_at ON branches (due_at);
CREATE INDEX branches_project ON branches (project);
CREATE INDEX checkouts_repo_target ON checkouts (repo, target);
CREATE INDEX machines_key_hash ON machines (key_hash);
CREATE INDEX machines_token_hash ON machines (token_hash);
CREATE UNIQUE INDEX matrix_arrivals_event_id ON matrix_arrivals (event_id);
CREATE INDEX matrix_arrivals_waits_room_seq ON matrix_arrivals (waits, room, seq);
CREATE INDEX notifications_person_channel_seq ON notifications (person, channel, seq);
CREATE INDEX passages_shelf_source ON passages (shelf, source);
CREATE INDEX share_copies_taken ON share_copies (taken);
CREATE INDEX uploads_at ON uploads (at);
CREATE INDEX messages_thread_seq ON messages (thread, seq);
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN INSERT INTO passage_words (rowid, words) VALUES (new.seq, new.words); END;
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN INSERT INTO passage_words (passage_words, rowid, words) VALUES ('delete', old.seq, old.words); END;
PRAGMA writable_schema=OFF;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',130);
INSERT INTO "sqlite_sequence" VALUES('outbox',55);
INSERT INTO "sqlite_sequence" VALUES('messages',38);
INSERT INTO "sqlite_sequence" VALUES('passages',33);
INSERT INTO "sqlite_sequence" VALUES('tasks',12);
INSERT INTO "sqlite_sequence" VALUES('entries',33);
INSERT INTO "sqlite_sequence" VALUES('pending',2);
COMMIT;

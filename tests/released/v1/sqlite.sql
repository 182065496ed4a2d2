PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE unit (id integer PRIMARY KEY, code varchar(5));
INSERT INTO unit VALUES(1,'kg');
CREATE TABLE reading (n integer);
INSERT INTO reading VALUES(1);
INSERT INTO reading VALUES(2);
INSERT INTO reading VALUES(3);
INSERT INTO reading VALUES(4);
CREATE TABLE erp_person (id integer PRIMARY KEY, name varchar(20), unit varchar(5));
INSERT INTO erp_person VALUES(1,'one','kg');
INSERT INTO erp_person VALUES(2,'two',NULL);
INSERT INTO erp_person VALUES(3,'three',NULL);
CREATE TABLE erp_log (seq integer PRIMARY KEY, id integer);
INSERT INTO erp_log VALUES(1,1);
CREATE TABLE crm_contact (id integer PRIMARY KEY, name varchar(20));
INSERT INTO crm_contact VALUES(1,'one');
INSERT INTO crm_contact VALUES(2,'two');
CREATE TABLE xmlstage_migrations (
  version integer PRIMARY KEY,
  applied_at timestamp NOT NULL
);
INSERT INTO xmlstage_migrations VALUES(1,'2026-12-26 12:48:28.184550');
CREATE TABLE xmlstage_counters (
  name varchar(20) PRIMARY KEY,
  next_id bigint NOT NULL
);
INSERT INTO xmlstage_counters VALUES('feed',7);
INSERT INTO xmlstage_counters VALUES('load',11);
CREATE TABLE xmlstage_feeds (
  id integer PRIMARY KEY,
  name text NOT NULL,
  next_id bigint NOT NULL,
  revision bigint NOT NULL
);
INSERT INTO xmlstage_feeds VALUES(1,'shop',49,3);
INSERT INTO xmlstage_feeds VALUES(2,'log',5,2);
INSERT INTO xmlstage_feeds VALUES(3,'staff',12,2);
INSERT INTO xmlstage_feeds VALUES(4,'person',7,2);
INSERT INTO xmlstage_feeds VALUES(5,'contact',1,0);
INSERT INTO xmlstage_feeds VALUES(6,'meter',7,1);
CREATE TABLE xmlstage_catalog (
  feed_id bigint NOT NULL,
  piece integer NOT NULL,
  content text NOT NULL,
  PRIMARY KEY (feed_id, piece)
);
INSERT INTO xmlstage_catalog VALUES(1,0,'{"layout":{"prefix":"","roots":[0],"tables":[{"element":"shop","types":[""],"staging_name":"stg_shop","main_name":"shop","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"vendor","type":"text","part":{"attribute":"vendor"}}],"children":[{"table":1,"repeats":true,"folded":false},{"table":2,"repeats":true,"folded":false}]},{"element":"item","types":[""],"staging_name":"stg_item","main_name":"item","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"sku","type":"text","part":{"attribute":"sku"}},{"name":"price","type":"text","part":{"attribute":"price"}},{"name":"changed","type":"text","part":{"attribute":"changed"}},{"name":"unit","type":"text","part":{"attribute":"unit"}},{"name":"part","type":"text","child":"part","part":"text"}],"children":[{"table":3,"repeats":false,"folded":false},{"table":4,"repeats":true,"folded":false}]},{"element":"event","types":[""],"staging_name":"stg_event","main_name":"event","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"value","type":"text","part":"text"},{"name":"seq","type":"text","part":{"attribute":"seq"}}],"children":[]},{"element":"place","types":[""],"staging_name":"stg_place","main_name":"place","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"city","type":"text","part":{"attribute":"city"}}],"children":[]},{"element":"part","types":[""],"staging_name":"stg_part","main_name":"part","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"value","type":"text","part":"text"}],"children":[]}],"main_tables":{"event":{"columns":{},"names_parents":false,"dimension":null},"item":{"columns":{},"names_parents":false,"dimension":null},"part":{"columns":{},"names_parents":false,"dimension":null},"place":{"columns":{},"names_parents":false,"dimension":{"city":["text",true]}}}},"shapes":{"roots":["shop"],"shapes":{"shop":{"attributes":["vendor"],"children":{"item":true,"event":true},"has_text":false,"is_markup":false},"item":{"attributes":["sku","price","changed","unit"],"children":{"place":false,"part":true},"has_text":false,"is_markup":false},"event":{"attributes":["seq"],"children":{},"has_text":true,"is_markup":false},"place":{"attributes":["city"],"children":{},"has_text":false,"is_markup":false},"part":{"attributes":[],"children":{},"has_text":true,"is_markup":false}},"prefixes":{}}}');
INSERT INTO xmlstage_catalog VALUES(2,0,'{"layout":{"prefix":"","roots":[0],"tables":[{"element":"log","types":[""],"staging_name":"stg_log","main_name":"log","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[{"table":1,"repeats":false,"folded":false}]},{"element":"entry","types":[""],"staging_name":"stg_entry","main_name":"entry","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"id","type":"text","part":{"attribute":"id"}},{"name":"text","type":"text","child":"text","part":"text"}],"children":[]}],"main_tables":{"entry":{"columns":{"@id":"id","text/text()":"text"},"names_parents":false,"dimension":null},"log":{"columns":{},"names_parents":false,"dimension":null}}},"shapes":{"roots":["log"],"shapes":{"log":{"attributes":[],"children":{"entry":false},"has_text":false,"is_markup":false},"entry":{"attributes":["id"],"children":{"text":false},"has_text":false,"is_markup":false},"text":{"attributes":[],"children":{},"has_text":true,"is_markup":false}},"prefixes":{}}}');
INSERT INTO xmlstage_catalog VALUES(3,0,'{"layout":{"prefix":"","roots":[0],"tables":[{"element":"staff","types":["/staff"],"staging_name":"stg_staff","main_name":"staff","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"company","type":{"varchar":40},"part":{"attribute":"company"}}],"children":[{"table":1,"repeats":true,"folded":false}]},{"element":"department","types":["Department"],"staging_name":"stg_department","main_name":"department","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"code","type":{"varchar":8},"part":{"attribute":"code"}},{"name":"name","type":{"varchar":40},"child":"name","part":"text"}],"children":[{"table":2,"repeats":true,"folded":false}]},{"element":"employee","types":["Employee"],"staging_name":"stg_employee","main_name":"employee","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"staff_code","type":{"varchar":8},"part":{"attribute":"staffCode"}},{"name":"part_time","type":"boolean","part":{"attribute":"partTime"}},{"name":"role","type":{"varchar":40},"child":"role","part":"text"},{"name":"hired","type":"date","child":"hired","part":"text"}],"children":[{"table":3,"repeats":false,"folded":true}]},{"element":"skills","types":["Employee/skills"],"staging_name":"stg_skills","main_name":"skills","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[{"table":4,"repeats":true,"folded":false}]},{"element":"skill","types":["Skill"],"staging_name":"stg_skill","main_name":"skill","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"name","type":{"varchar":40},"part":{"attribute":"name"}},{"name":"level","type":"integer","part":{"attribute":"level"}}],"children":[]}],"main_tables":{"department":{"columns":{"@code":"code","name/text()":"name"},"names_parents":false,"dimension":null},"employee":{"columns":{"@partTime":"part_time","@staffCode":"staff_code","hired/text()":"hired","role/text()":"role"},"names_parents":false,"dimension":null},"skill":{"columns":{"@level":"level","@name":"name"},"names_parents":false,"dimension":null},"staff":{"columns":{"@company":"company"},"names_parents":false,"dimension":null}}},"shapes":{"roots":[],"shapes":{},"prefixes":{}}}');
INSERT INTO xmlstage_catalog VALUES(4,0,'{"layout":{"prefix":"","roots":[0],"tables":[{"element":"{urn:xmlstage:source}person","types":[],"staging_name":"stg_person","main_name":"person","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"id","type":"big_int","child":"id","part":"text"},{"name":"name","type":"text","child":"name","part":"text"},{"name":"unit","type":"text","child":"unit","part":"text"}],"children":[]}],"main_tables":{"person":{"columns":{},"names_parents":false,"dimension":null}}},"shapes":{"roots":[],"shapes":{},"prefixes":{}}}');
INSERT INTO xmlstage_catalog VALUES(6,0,'{"layout":{"prefix":"","roots":[0],"tables":[{"element":"meter","types":[""],"staging_name":"stg_meter","main_name":"meter","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[{"table":1,"repeats":true,"folded":false}]},{"element":"reading","types":[""],"staging_name":"stg_reading","main_name":"reading","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"n","type":"text","part":{"attribute":"n"}}],"children":[]}],"main_tables":{}},"shapes":{"roots":["meter"],"shapes":{"meter":{"attributes":[],"children":{"reading":true},"has_text":false,"is_markup":false},"reading":{"attributes":["n"],"children":{},"has_text":false,"is_markup":false}},"prefixes":{}}}');
CREATE TABLE xmlstage_tables (
  name varchar(160) PRIMARY KEY,
  feed_id bigint NOT NULL
);
INSERT INTO xmlstage_tables VALUES('stg_shop',1);
INSERT INTO xmlstage_tables VALUES('stg_item',1);
INSERT INTO xmlstage_tables VALUES('stg_event',1);
INSERT INTO xmlstage_tables VALUES('stg_place',1);
INSERT INTO xmlstage_tables VALUES('place',1);
INSERT INTO xmlstage_tables VALUES('item',1);
INSERT INTO xmlstage_tables VALUES('item_history',1);
INSERT INTO xmlstage_tables VALUES('part',1);
INSERT INTO xmlstage_tables VALUES('event',1);
INSERT INTO xmlstage_tables VALUES('stg_part',1);
INSERT INTO xmlstage_tables VALUES('stg_log',2);
INSERT INTO xmlstage_tables VALUES('stg_entry',2);
INSERT INTO xmlstage_tables VALUES('log',2);
INSERT INTO xmlstage_tables VALUES('entry',2);
INSERT INTO xmlstage_tables VALUES('stg_staff',3);
INSERT INTO xmlstage_tables VALUES('stg_department',3);
INSERT INTO xmlstage_tables VALUES('stg_employee',3);
INSERT INTO xmlstage_tables VALUES('stg_skills',3);
INSERT INTO xmlstage_tables VALUES('stg_skill',3);
INSERT INTO xmlstage_tables VALUES('staff',3);
INSERT INTO xmlstage_tables VALUES('department',3);
INSERT INTO xmlstage_tables VALUES('employee',3);
INSERT INTO xmlstage_tables VALUES('skill',3);
INSERT INTO xmlstage_tables VALUES('stg_person',4);
INSERT INTO xmlstage_tables VALUES('person',4);
INSERT INTO xmlstage_tables VALUES('stg_meter',6);
INSERT INTO xmlstage_tables VALUES('stg_reading',6);
CREATE TABLE xmlstage_settings (
  feed_id bigint NOT NULL,
  hash varchar(64) NOT NULL,
  content text NOT NULL,
  PRIMARY KEY (feed_id, hash)
);
INSERT INTO xmlstage_settings VALUES(1,'bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774','{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":"reject-record","record":"/shop/item","empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null},"feed_path":"shop.toml","feed_text":"record = \"/shop/item\"\non_error = \"reject-record\"\n\n[tables.place]\nfrom = \"/shop/item/place\"\nmode = \"dimension\"\ncolumns = { city = \"@city\" }\n\n[tables.item]\nfrom = \"/shop/item\"\nmode = \"upsert\"\nkey = \"sku\"\nscope = \"vendor\"\ndelete_missing = \"soft\"\nhistory = true\n\n[tables.item.columns]\nsku = \"@sku\"\nvendor = \"../@vendor\"\nprice = { path = \"@price\", type = \"decimal\" }\nchanged = { path = \"@changed\", type = \"timestamp\" }\nunit_id = { lookup = \"unit\", match = { code = \"@unit\" }, value = \"id\" }\nplace_id = { ref = \"place\", at = \"place\" }\n\n[tables.part]\nfrom = \"/shop/item/part\"\nparent = \"item\"\nkey = \"name\"\ncolumns = { name = \".\" }\n\n[tables.event]\nfrom = \"/shop/event\"\nwatermark = \"seq\"\ncolumns = { seq = { path = \"@seq\", type = \"integer\" }, what = \".\" }\n","allow_mass_delete":false,"since":null}');
INSERT INTO xmlstage_settings VALUES(2,'6316981231fd3d554e1b295878c9d2eacb02580b53bc7fcf0987366a4e5cc7d5','{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null},"feed_path":"","feed_text":"","allow_mass_delete":false,"since":null}');
INSERT INTO xmlstage_settings VALUES(3,'6a02b629477ed2bf51af68daa95a00d355e3573a90b901c0d7e1418c48516d4e','{"keys":{"name":null,"prefix":null,"xsd":["staff.xsd"],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null},"feed_path":"","feed_text":"","allow_mass_delete":false,"since":null}');
INSERT INTO xmlstage_settings VALUES(4,'07f73855e300591a12d6cbde4462127f0781a19769ba4335fd5b93cd2569ac84','{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null},"feed_path":"audit.toml","feed_text":"[tables.person]\nsource_table = \"erp_person\"\nmode = \"upsert\"\nkey = \"id\"\nchanges = { table = \"erp_log\", key = \"id\", watermark = \"seq\" }\nignore_changes = \"loaded_by\"\n\n[tables.person.columns]\nid = { path = \"id\", type = \"integer\" }\nname = \"name\"\norigin = { const = ''the \"ERP\" \\ Köln'' }\nloaded_by = { meta = \"load_id\" }\nunit_id = { lookup = \"unit\", match = { code = \"unit\" }, value = \"id\", missing = \"null\" }\n","allow_mass_delete":false,"since":null}');
INSERT INTO xmlstage_settings VALUES(5,'b9670b5f57977f72d0e64c41988f76b7fc50b5c1f83b42d835fe78d2c4622a79','{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null},"feed_path":"two_way.toml","feed_text":"[tables.contact]\nsource_table = \"crm_contact\"\nmode = \"upsert\"\nkey = \"id\"\n","allow_mass_delete":false,"since":null}');
INSERT INTO xmlstage_settings VALUES(6,'5768602809db3388805e57f0c527741cabb22bb14de89e3d9376a0406632a706','{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null},"feed_path":"meter.toml","feed_text":"[tables.reading]\nfrom = \"/meter/reading\"\nchunk_rows = 2\ncolumns = { n = \"@n\" }\n","allow_mass_delete":false,"since":null}');
CREATE TABLE xmlstage_loads (
  id integer PRIMARY KEY,
  feed_id bigint,
  file_name text NOT NULL,
  file_path text NOT NULL,
  file_size bigint NOT NULL,
  file_modified_ns bigint,
  content_hash varchar(64),
  status varchar(10) NOT NULL,
  reason text,
  problems text,
  staged_rows bigint NOT NULL,
  rejected_records bigint NOT NULL,
  started_at timestamp NOT NULL,
  staged_at timestamp,
  finished_at timestamp,
  settings_hash varchar(64),
  repeat_of bigint,
  retry_of bigint,
  stager bigint,
  in_staging integer NOT NULL,
  first_id bigint NOT NULL,
  end_id bigint NOT NULL,
  tally text
);
INSERT INTO xmlstage_loads VALUES(1,1,'day1.xml','day1.xml',333,1798289308007346479,'64e2ca1b9b47143e182929dacfaa2fc70bcddc92fcf0374c00529161449ab084','loaded',NULL,NULL,8,0,'2026-12-26 12:48:28.200540','2026-12-26 12:48:28.504077','2026-12-26 12:48:28.792350','bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,1,0,1,9,NULL);
INSERT INTO xmlstage_loads VALUES(2,1,'day2.xml','day2.xml',319,1798289308007412643,'f571f2e44abdcce0370a44139fe7676ee7c4cf04b6329f112420c8a4e39aaf6f','loaded',NULL,NULL,9,0,'2026-12-26 12:48:28.799118','2026-12-26 12:48:28.944670','2026-12-26 12:48:29.106083','bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,2,0,19,28,NULL);
INSERT INTO xmlstage_loads VALUES(3,1,'day3.xml','day3.xml',67,1798289308007472725,'f37a993b06f2ec3f49a9891144956b06b5f1356f36093939fb95fff4e91f7736','loaded',NULL,'{"problems":[{"line":2,"column":0,"path":"/shop/item/@unit","rule":"lookup","message":"unit has no row with code = \"m\" (for item.unit_id)","hint":"missing = \"null\" or \"insert\", in the lookup, loads such a row"}],"problem_count":1}',2,1,'2026-12-26 12:48:29.118153','2026-12-26 12:48:29.230096','2026-12-26 12:48:29.334295','bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,3,0,36,38,NULL);
INSERT INTO xmlstage_loads VALUES(4,1,'day4.xml','day4.xml',347,1798289308007534851,'a4b8ef19e81e46180bc26de05f5aa17a4fd4e5da9860112d4ddf683aac95f6bc','staged',NULL,NULL,10,0,'2026-12-26 12:48:29.410149','2026-12-26 12:48:29.558334',NULL,'bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,4,1,39,49,'{"0":{"rows":1,"parents":[null],"filled":[2]},"1":{"rows":3,"parents":[0],"filled":[2,3,4,5,6]},"2":{"rows":2,"parents":[0],"filled":[2,3]},"3":{"rows":2,"parents":[1],"filled":[2]},"4":{"rows":2,"parents":[1],"filled":[2]}}');
INSERT INTO xmlstage_loads VALUES(5,2,'log1.xml','log1.xml',52,1798289308007598090,'11765ec5c02395bb114977dac0aef6e06d63c8dda2a4c1d1b45c823a4319573f','loaded',NULL,NULL,2,0,'2026-12-26 12:48:29.595339','2026-12-26 12:48:29.686140','2026-12-26 12:48:29.705982','6316981231fd3d554e1b295878c9d2eacb02580b53bc7fcf0987366a4e5cc7d5',NULL,NULL,5,0,1,3,NULL);
INSERT INTO xmlstage_loads VALUES(6,2,'log2.xml','log2.xml',53,1798289308007656529,'1be6551ac9736e5fa473a9abc1186e5e02710c9164978c7bc1f2fce60f2cc193','staged',NULL,NULL,2,0,'2026-12-26 12:48:29.730399','2026-12-26 12:48:29.766223',NULL,'6316981231fd3d554e1b295878c9d2eacb02580b53bc7fcf0987366a4e5cc7d5',NULL,NULL,6,1,3,5,'{"0":{"rows":1,"parents":[null],"filled":[]},"1":{"rows":1,"parents":[0],"filled":[2,3]}}');
INSERT INTO xmlstage_loads VALUES(7,3,'staff.xml','staff.xml',765,1798289308008040097,'88609d89b5b22031a32b8b24d78177cb101ffcb70a0f5bd74e8c95fa37f85bd5','loaded',NULL,NULL,11,0,'2026-12-26 12:48:29.814835','2026-12-26 12:48:29.917236','2026-12-26 12:48:29.948649','6a02b629477ed2bf51af68daa95a00d355e3573a90b901c0d7e1418c48516d4e',NULL,NULL,7,1,1,12,'{"0":{"rows":1,"parents":[null],"filled":[2]},"1":{"rows":2,"parents":[0],"filled":[2,3]},"2":{"rows":3,"parents":[1],"filled":[2,3,4,5]},"3":{"rows":2,"parents":[2],"filled":[]},"4":{"rows":3,"parents":[3],"filled":[2,3]}}');
INSERT INTO xmlstage_loads VALUES(8,4,'released.db','released.db',0,NULL,NULL,'loaded',NULL,NULL,3,0,'2026-12-26 12:48:30.124735','2026-12-26 12:48:30.192533','2026-12-26 12:48:30.240405','07f73855e300591a12d6cbde4462127f0781a19769ba4335fd5b93cd2569ac84',NULL,NULL,8,1,1,4,'{"0":{"rows":3,"parents":[null],"filled":[2,3,4]}}');
INSERT INTO xmlstage_loads VALUES(9,5,'released.db','released.db',0,NULL,NULL,'loaded',NULL,NULL,2,0,'2026-12-26 12:48:30.329429',NULL,'2026-12-26 12:48:30.358782','b9670b5f57977f72d0e64c41988f76b7fc50b5c1f83b42d835fe78d2c4622a79',NULL,NULL,9,0,0,0,NULL);
INSERT INTO xmlstage_loads VALUES(10,6,'meter.xml','meter.xml',96,1798289308007769901,'f10dc2372724bbc40c61cae289c0c773142ea4ccff252d4ea3c035ab2401fdd1','staged',NULL,NULL,6,0,'2026-12-26 12:48:30.416802','2026-12-26 12:48:30.627184',NULL,'5768602809db3388805e57f0c527741cabb22bb14de89e3d9376a0406632a706',NULL,NULL,10,1,1,7,'{"0":{"rows":1,"parents":[null],"filled":[]},"1":{"rows":5,"parents":[0],"filled":[2]}}');
CREATE TABLE xmlstage_rejects (
  load_id bigint NOT NULL,
  ordinal bigint NOT NULL,
  line bigint NOT NULL,
  path text NOT NULL,
  reason text NOT NULL,
  record_xml text,
  parent_id bigint,
  retried_by bigint,
  PRIMARY KEY (load_id, ordinal)
);
INSERT INTO xmlstage_rejects VALUES(3,1,2,'/shop/item/@unit','unit has no row with code = "m" (for item.unit_id)',NULL,NULL,NULL);
CREATE TABLE xmlstage_watermarks (
  feed_id bigint NOT NULL,
  table_name varchar(160) NOT NULL,
  scope_hash varchar(64) NOT NULL,
  scope text NOT NULL,
  mark text NOT NULL,
  load_id bigint NOT NULL,
  PRIMARY KEY (feed_id, table_name, scope_hash)
);
INSERT INTO xmlstage_watermarks VALUES(1,'event','7301251ef005742e73a02723a14516bb948d9a4fcb90ec99149875ec43e08019','','3',2);
INSERT INTO xmlstage_watermarks VALUES(4,'person','changes 9e9a6f4bbee706ec23f254e4b09e1f13','changes in erp_log','1',8);
CREATE TABLE xmlstage_merges (
  load_id bigint PRIMARY KEY,
  content text NOT NULL
);
INSERT INTO xmlstage_merges VALUES(10,'{"now":1798289310642644,"merged":{"tables":{"reading":{"inserted":5,"updated":0,"deleted":0,"unchanged":0,"stale":0}},"marks":[]},"columns":[["n"]]}');
CREATE TABLE xmlstage_chunks (
  load_id bigint NOT NULL,
  family integer NOT NULL,
  part integer NOT NULL,
  chunk bigint NOT NULL,
  deleted text,
  PRIMARY KEY (load_id, family, part, chunk)
);
INSERT INTO xmlstage_chunks VALUES(10,0,0,0,'[0]');
INSERT INTO xmlstage_chunks VALUES(10,0,0,1,'[0]');
INSERT INTO xmlstage_chunks VALUES(10,0,0,2,NULL);
CREATE TABLE xmlstage_pairs (
  feed_id bigint NOT NULL,
  table_name text NOT NULL,
  key_hash blob NOT NULL,
  target_hash blob,
  source_hash blob,
  sent_by bigint,
  sent_target_hash blob,
  sent_source_hash blob,
  PRIMARY KEY (feed_id, table_name, key_hash)
);
INSERT INTO xmlstage_pairs VALUES(5,'contact',X'66fb39840e698f66e1b6d56c8049df818a149401e34d7af8451ebf18257e0108',X'aaeb231b50943de01caafdb72bbcc730e8b9d5371f1dce6926ca2f56402d8b15',X'aaeb231b50943de01caafdb72bbcc730e8b9d5371f1dce6926ca2f56402d8b15',NULL,NULL,NULL);
INSERT INTO xmlstage_pairs VALUES(5,'contact',X'9d409cfc641ceac12dd26ab88763c4975c69f10366158e40bf61b247826650b8',X'02fdd0e16b3f9214139e91b462f4202950d56c85ba7636434ecce3ffd3f7db72',X'02fdd0e16b3f9214139e91b462f4202950d56c85ba7636434ecce3ffd3f7db72',NULL,NULL,NULL);
CREATE TABLE IF NOT EXISTS "stg_shop" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "vendor" text NULL
);
INSERT INTO stg_shop VALUES(39,NULL,4,1,1,'north');
CREATE TABLE IF NOT EXISTS "stg_item" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "sku" text NULL,
  "price" text NULL,
  "changed" text NULL,
  "unit" text NULL,
  "part" text NULL
);
INSERT INTO stg_item VALUES(40,39,4,1,2,'a','10.50','2026-03-01T10:00:00.25+01:00','kg','lid');
INSERT INTO stg_item VALUES(44,39,4,2,3,'b','0.1234567890123456789',NULL,'kg',NULL);
INSERT INTO stg_item VALUES(46,39,4,3,4,'d','4',NULL,NULL,NULL);
CREATE TABLE IF NOT EXISTS "stg_event" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "value" text NULL,
  "seq" text NULL
);
INSERT INTO stg_event VALUES(47,39,4,1,5,'step 3','3');
INSERT INTO stg_event VALUES(48,39,4,2,6,'step 4','4');
CREATE TABLE IF NOT EXISTS "stg_place" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "city" text NULL
);
INSERT INTO stg_place VALUES(41,40,4,1,2,'Köln');
INSERT INTO stg_place VALUES(45,44,4,1,3,'Leeds');
CREATE TABLE IF NOT EXISTS "place" (
  "_id" integer PRIMARY KEY,
  "_load_id" bigint NULL,
  "_hash" blob NULL,
  "city" text NULL
);
INSERT INTO place VALUES(9,1,X'dc8d38ab881d8b29c88e7697fac0c3e5037ab465c7517a952214d8b314d2a1af','Köln');
INSERT INTO place VALUES(10,1,X'716c7d275dbb189061124b9b493ebabf476f1435c81f1d4ff2fab117da5e8486','Leeds');
CREATE TABLE IF NOT EXISTS "item" (
  "_id" integer PRIMARY KEY,
  "_load_id" bigint NULL,
  "_hash" blob NULL,
  "_deleted_at" timestamp NULL,
  "sku" text NULL,
  "vendor" text NULL,
  "price" NULL,
  "changed" timestamp NULL,
  "unit_id" bigint NULL,
  "place_id" bigint NULL
);
INSERT INTO item VALUES(11,2,X'ac23d5e6555f8530fa9859d7a5e45aaa5242954df9f17d402a3c94252236fa8b',NULL,'a','north',10.499999999999999999,'2026-03-01 09:00:00.250000',1,9);
INSERT INTO item VALUES(12,1,X'23ce84c5b9cad2ba1f1f973db136c66310f9f61212c94d981567e5777e38cdc8',NULL,'b','north','0.1234567890123456789',NULL,1,10);
INSERT INTO item VALUES(13,2,X'be85119a930b29dd9560fb61b3835b2ad931175ea7ae24ec4da8fa87f04563fd','2026-12-26 12:48:29.008775','gone','north',1,NULL,NULL,NULL);
CREATE TABLE IF NOT EXISTS "item_history" (
  "_id" bigint NULL,
  "_load_id" bigint NULL,
  "_valid_from" timestamp NULL,
  "_valid_to" timestamp NULL,
  "sku" text NULL,
  "vendor" text NULL,
  "price" NULL,
  "changed" timestamp NULL,
  "unit_id" bigint NULL,
  "place_id" bigint NULL
);
INSERT INTO item_history VALUES(11,1,'2026-12-26 12:48:28.586731','2026-12-26 12:48:29.008775','a','north',9.9000000000000003552,'2026-03-01 09:00:00.250000',1,9);
INSERT INTO item_history VALUES(12,1,'2026-12-26 12:48:28.586731',NULL,'b','north','0.1234567890123456789',NULL,1,10);
INSERT INTO item_history VALUES(13,1,'2026-12-26 12:48:28.586731','2026-12-26 12:48:29.008775','gone','north',1,NULL,NULL,NULL);
INSERT INTO item_history VALUES(11,2,'2026-12-26 12:48:29.008775',NULL,'a','north',10.499999999999999999,'2026-03-01 09:00:00.250000',1,9);
CREATE TABLE IF NOT EXISTS "part" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_hash" blob NULL,
  "name" text NULL
);
INSERT INTO part VALUES(14,11,1,1,X'8a8e3490a451b4397cc2b2c0296395d8253d43937a9675cd7604595469aef6cd','lid');
INSERT INTO part VALUES(33,11,2,2,X'db6c2ee3faedf74505d21dc22ece6e60e121012a6da148fae02ae14a9b7207b8','jar');
CREATE TABLE IF NOT EXISTS "event" (
  "_id" integer PRIMARY KEY,
  "_load_id" bigint NULL,
  "seq" integer NULL,
  "what" text NULL
);
INSERT INTO event VALUES(17,1,1,'step 1');
INSERT INTO event VALUES(18,1,2,'step 2');
INSERT INTO event VALUES(35,2,3,'step 3');
CREATE TABLE IF NOT EXISTS "stg_part" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "value" text NULL
);
INSERT INTO stg_part VALUES(42,40,4,1,2,'lid');
INSERT INTO stg_part VALUES(43,40,4,2,2,'jar');
CREATE TABLE IF NOT EXISTS "stg_log" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL
);
INSERT INTO stg_log VALUES(3,NULL,6,1,1);
CREATE TABLE IF NOT EXISTS "stg_entry" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "id" text NULL,
  "text" text NULL
);
INSERT INTO stg_entry VALUES(4,3,6,1,1,'2','second');
CREATE TABLE IF NOT EXISTS "log" (
  "_id" integer PRIMARY KEY,
  "_load_id" bigint NULL
);
INSERT INTO log VALUES(1,5);
CREATE TABLE IF NOT EXISTS "entry" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "id" text NULL,
  "text" text NULL
);
INSERT INTO entry VALUES(2,1,5,1,'1','first');
CREATE TABLE IF NOT EXISTS "stg_staff" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "company" varchar(40) NULL
);
INSERT INTO stg_staff VALUES(1,NULL,7,1,2,'Quillon Freight');
CREATE TABLE IF NOT EXISTS "stg_department" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "code" varchar(8) NULL,
  "name" varchar(40) NULL
);
INSERT INTO stg_department VALUES(2,1,7,1,3,'OPS','Operations');
INSERT INTO stg_department VALUES(10,1,7,2,21,'FIN','Finance & Audit');
CREATE TABLE IF NOT EXISTS "stg_employee" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "staff_code" varchar(8) NULL,
  "part_time" boolean NULL,
  "role" varchar(40) NULL,
  "hired" date NULL
);
INSERT INTO stg_employee VALUES(3,2,7,1,5,'S-001',0,'Dispatcher','2019-04-01');
INSERT INTO stg_employee VALUES(7,2,7,2,13,'S-002',1,'Driver','2023-09-18');
INSERT INTO stg_employee VALUES(11,10,7,1,23,'S-003',0,'Controller','2021-01-11');
CREATE TABLE IF NOT EXISTS "stg_skills" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL
);
INSERT INTO stg_skills VALUES(4,3,7,1,8);
INSERT INTO stg_skills VALUES(8,7,7,1,16);
CREATE TABLE IF NOT EXISTS "stg_skill" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "name" varchar(40) NULL,
  "level" integer NULL
);
INSERT INTO stg_skill VALUES(5,4,7,1,9,'routing',3);
INSERT INTO stg_skill VALUES(6,4,7,2,10,'customs',2);
INSERT INTO stg_skill VALUES(9,8,7,1,17,'forklift',1);
CREATE TABLE IF NOT EXISTS "staff" (
  "_id" integer PRIMARY KEY,
  "_load_id" bigint NULL,
  "company" varchar(40) NULL
);
INSERT INTO staff VALUES(1,7,'Quillon Freight');
CREATE TABLE IF NOT EXISTS "department" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "code" varchar(8) NULL,
  "name" varchar(40) NULL
);
INSERT INTO department VALUES(2,1,7,1,'OPS','Operations');
INSERT INTO department VALUES(10,1,7,2,'FIN','Finance & Audit');
CREATE TABLE IF NOT EXISTS "employee" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "staff_code" varchar(8) NULL,
  "part_time" boolean NULL,
  "role" varchar(40) NULL,
  "hired" date NULL
);
INSERT INTO employee VALUES(3,2,7,1,'S-001',0,'Dispatcher','2019-04-01');
INSERT INTO employee VALUES(7,2,7,2,'S-002',1,'Driver','2023-09-18');
INSERT INTO employee VALUES(11,10,7,1,'S-003',0,'Controller','2021-01-11');
CREATE TABLE IF NOT EXISTS "skill" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "name" varchar(40) NULL,
  "level" integer NULL
);
INSERT INTO skill VALUES(5,3,7,1,'routing',3);
INSERT INTO skill VALUES(6,3,7,2,'customs',2);
INSERT INTO skill VALUES(9,7,7,1,'forklift',1);
CREATE TABLE IF NOT EXISTS "stg_person" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "id" bigint NULL,
  "name" text NULL,
  "unit" text NULL
);
INSERT INTO stg_person VALUES(1,NULL,8,NULL,1,1,'one','kg');
INSERT INTO stg_person VALUES(2,NULL,8,NULL,2,2,'two',NULL);
INSERT INTO stg_person VALUES(3,NULL,8,NULL,3,3,'three',NULL);
CREATE TABLE IF NOT EXISTS "person" (
  "_id" integer PRIMARY KEY,
  "_load_id" bigint NULL,
  "_hash" blob NULL,
  "id" integer NULL,
  "name" text NULL,
  "origin" text NULL,
  "loaded_by" bigint NULL,
  "unit_id" bigint NULL
);
INSERT INTO person VALUES(4,8,X'a70149ddf8e3034c99bd9c8b36952d78d728dfc4732dc2ccff6f542c1b4b54b6',1,'one','the "ERP" \ Köln',8,1);
INSERT INTO person VALUES(5,8,X'317ec837cc18bcebe2563d154df8f4e645a75153953564aa1eaeb085bd7b0c67',2,'two','the "ERP" \ Köln',8,NULL);
INSERT INTO person VALUES(6,8,X'99f90e24631ccea1e724a5cc860720c5d20e507f7cd5afdc9023c3b96817b1c5',3,'three','the "ERP" \ Köln',8,NULL);
CREATE TABLE IF NOT EXISTS "contact" (
  "id" bigint NULL,
  "name" text NULL,
  PRIMARY KEY ("id")
);
INSERT INTO contact VALUES(1,'one');
INSERT INTO contact VALUES(2,'two');
CREATE TABLE IF NOT EXISTS "stg_meter" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL
);
INSERT INTO stg_meter VALUES(1,NULL,10,1,1);
CREATE TABLE IF NOT EXISTS "stg_reading" (
  "_id" integer PRIMARY KEY,
  "_parent_id" bigint NULL,
  "_load_id" bigint NULL,
  "_pos" integer NULL,
  "_line" bigint NULL,
  "n" text NULL
);
INSERT INTO stg_reading VALUES(2,1,10,1,1,'1');
INSERT INTO stg_reading VALUES(3,1,10,2,1,'2');
INSERT INTO stg_reading VALUES(4,1,10,3,1,'3');
INSERT INTO stg_reading VALUES(5,1,10,4,1,'4');
INSERT INTO stg_reading VALUES(6,1,10,5,1,'5');
CREATE TABLE IF NOT EXISTS "xmlstage_work_6_0" (
  "_id" integer PRIMARY KEY,
  "_src" bigint NULL,
  "_leaf" integer NULL,
  "_line" bigint NULL,
  "_skip" integer NULL,
  "_chunk" bigint NULL,
  "c0" bigint NULL
);
INSERT INTO xmlstage_work_6_0 VALUES(1,2,0,1,0,0,1);
INSERT INTO xmlstage_work_6_0 VALUES(2,3,0,1,0,0,2);
INSERT INTO xmlstage_work_6_0 VALUES(3,4,0,1,0,1,3);
INSERT INTO xmlstage_work_6_0 VALUES(4,5,0,1,0,1,4);
INSERT INTO xmlstage_work_6_0 VALUES(5,6,0,1,0,2,5);
CREATE TABLE IF NOT EXISTS "xmlstage_work_6_0_state" (
  "_id" bigint NULL,
  "_src" bigint NULL,
  "_leaf" integer NULL,
  "_state" integer NULL,
  "_target" bigint NULL,
  "_chunk" bigint NULL
);
INSERT INTO xmlstage_work_6_0_state VALUES(1,2,0,1,NULL,0);
INSERT INTO xmlstage_work_6_0_state VALUES(2,3,0,1,NULL,0);
INSERT INTO xmlstage_work_6_0_state VALUES(3,4,0,1,NULL,1);
INSERT INTO xmlstage_work_6_0_state VALUES(4,5,0,1,NULL,1);
INSERT INTO xmlstage_work_6_0_state VALUES(5,6,0,1,NULL,2);
CREATE INDEX xmlstage_loads_content ON xmlstage_loads (content_hash);
CREATE INDEX xmlstage_loads_status ON xmlstage_loads (feed_id, status, id);
CREATE INDEX xmlstage_loads_staging ON xmlstage_loads (feed_id, in_staging);
CREATE INDEX "xmlstage_ix_c2d2236cd741a2b5" ON "stg_shop" ("_parent_id");
CREATE INDEX "xmlstage_ix_3227ccbabf725280" ON "stg_item" ("_parent_id");
CREATE INDEX "xmlstage_ix_0c9f6a8371d6d68d" ON "stg_event" ("_parent_id");
CREATE INDEX "xmlstage_ix_74232ecf584271ce" ON "stg_place" ("_parent_id");
CREATE INDEX "xmlstage_ix_02ccb4bd66622637" ON "place" ("_hash");
CREATE INDEX "xmlstage_ix_e3c40c958f4d60de" ON "item" ("sku");
CREATE INDEX "xmlstage_ix_af3af621e6e75877" ON "item" ("vendor");
CREATE INDEX "xmlstage_ix_ebc3eabf9db307e5" ON "item" ("place_id");
CREATE INDEX "xmlstage_ix_a30dc56214e0aff4" ON "item_history" ("_id");
CREATE INDEX "xmlstage_ix_1d4c873dfc0c76ed" ON "part" ("_parent_id");
CREATE INDEX "xmlstage_ix_165324d55dd49c40" ON "event" ("seq");
CREATE INDEX "xmlstage_ix_84e6300e4dfe8ab7" ON "stg_part" ("_parent_id");
CREATE INDEX "xmlstage_ix_a0578edc38d6ffe3" ON "stg_log" ("_parent_id");
CREATE INDEX "xmlstage_ix_2a1f4e64875c2d91" ON "stg_entry" ("_parent_id");
CREATE INDEX "xmlstage_ix_ab6cf694d43a2f5d" ON "entry" ("_parent_id");
CREATE INDEX "xmlstage_ix_b907878ebe64fe16" ON "stg_staff" ("_parent_id");
CREATE INDEX "xmlstage_ix_297a5083e6b69ebe" ON "stg_department" ("_parent_id");
CREATE INDEX "xmlstage_ix_1352869d615764b6" ON "stg_employee" ("_parent_id");
CREATE INDEX "xmlstage_ix_3b68d82ad4f5d247" ON "stg_skills" ("_parent_id");
CREATE INDEX "xmlstage_ix_e2755a022be96271" ON "stg_skill" ("_parent_id");
CREATE INDEX "xmlstage_ix_6fac818d7435a5ea" ON "department" ("_parent_id");
CREATE INDEX "xmlstage_ix_d9bca9772ff8aa7a" ON "employee" ("_parent_id");
CREATE INDEX "xmlstage_ix_8ea347e39cc2e892" ON "skill" ("_parent_id");
CREATE INDEX "xmlstage_ix_1976300fb8daf27f" ON "stg_person" ("_parent_id");
CREATE INDEX "xmlstage_ix_52f3e744f2a7957c" ON "person" ("id");
CREATE INDEX "xmlstage_ix_62c4bc2ecbfd018f" ON "stg_meter" ("_parent_id");
CREATE INDEX "xmlstage_ix_5285fad5c135ad15" ON "stg_reading" ("_parent_id");
CREATE INDEX "xmlstage_ix_34a74305f7e0ca1f" ON "xmlstage_work_6_0" ("_chunk");
CREATE INDEX "xmlstage_ix_0f2e1b227a5d4fcd" ON "xmlstage_work_6_0_state" ("_target");
CREATE INDEX "xmlstage_ix_948df2e42bf9b80b" ON "xmlstage_work_6_0_state" ("_id");
CREATE INDEX "xmlstage_ix_ad360a835898805d" ON "xmlstage_work_6_0_state" ("_chunk");
COMMIT;

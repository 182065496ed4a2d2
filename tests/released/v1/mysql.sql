CREATE TABLE `contact` (
  `id` int(11) NOT NULL,
  `name` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `contact` VALUES
(1,'one'),
(2,'two');
CREATE TABLE `crm_contact` (
  `id` int(11) NOT NULL,
  `name` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `crm_contact` VALUES
(1,'one'),
(2,'two');
CREATE TABLE `department` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `code` varchar(8) DEFAULT NULL,
  `name` varchar(40) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_6fac818d7435a5ea` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `department` VALUES
(2,1,7,1,'OPS','Operations'),
(10,1,7,2,'FIN','Finance & Audit');
CREATE TABLE `employee` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `staff_code` varchar(8) DEFAULT NULL,
  `part_time` tinyint(1) DEFAULT NULL,
  `role` varchar(40) DEFAULT NULL,
  `hired` date DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_d9bca9772ff8aa7a` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `employee` VALUES
(3,2,7,1,'S-001',0,'Dispatcher','2019-04-01'),
(7,2,7,2,'S-002',1,'Driver','2023-09-18'),
(11,10,7,1,'S-003',0,'Controller','2021-01-11');
CREATE TABLE `entry` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `id` longtext DEFAULT NULL,
  `text` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_ab6cf694d43a2f5d` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `entry` VALUES
(2,1,5,1,'1','first');
CREATE TABLE `erp_log` (
  `seq` int(11) NOT NULL,
  `id` int(11) DEFAULT NULL,
  PRIMARY KEY (`seq`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `erp_log` VALUES
(1,1);
CREATE TABLE `erp_person` (
  `id` int(11) NOT NULL,
  `name` varchar(20) DEFAULT NULL,
  `unit` varchar(5) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `erp_person` VALUES
(1,'one','kg'),
(2,'two',NULL),
(3,'three',NULL);
CREATE TABLE `event` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `seq` int(11) DEFAULT NULL,
  `what` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_165324d55dd49c40` (`seq`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `event` VALUES
(17,1,1,'step 1'),
(18,1,2,'step 2'),
(35,2,3,'step 3');
CREATE TABLE `item` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `_deleted_at` datetime(6) DEFAULT NULL,
  `sku` longtext DEFAULT NULL,
  `vendor` longtext DEFAULT NULL,
  `price` decimal(65,30) DEFAULT NULL,
  `changed` datetime(6) DEFAULT NULL,
  `unit_id` int(11) DEFAULT NULL,
  `place_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_e3c40c958f4d60de` (`sku`(255)),
  KEY `xmlstage_ix_af3af621e6e75877` (`vendor`(255)),
  KEY `xmlstage_ix_ebc3eabf9db307e5` (`place_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `item` VALUES
(11,2,0xAC23D5E6555F8530FA9859D7A5E45AAA5242954DF9F17D402A3C94252236FA8B,NULL,'a','north',10.500000000000000000000000000000,'2026-03-01 09:00:00.250000',1,9),
(12,1,0x23CE84C5B9CAD2BA1F1F973DB136C66310F9F61212C94D981567E5777E38CDC8,NULL,'b','north',0.123456789012345678900000000000,NULL,1,10),
(13,2,0xBE85119A930B29DD9560FB61B3835B2AD931175EA7AE24EC4DA8FA87F04563FD,'2026-12-26 12:48:43.743226','gone','north',1.000000000000000000000000000000,NULL,NULL,NULL);
CREATE TABLE `item_history` (
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_valid_from` datetime(6) DEFAULT NULL,
  `_valid_to` datetime(6) DEFAULT NULL,
  `sku` longtext DEFAULT NULL,
  `vendor` longtext DEFAULT NULL,
  `price` decimal(65,30) DEFAULT NULL,
  `changed` datetime(6) DEFAULT NULL,
  `unit_id` int(11) DEFAULT NULL,
  `place_id` bigint(20) DEFAULT NULL,
  KEY `xmlstage_ix_a30dc56214e0aff4` (`_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `item_history` VALUES
(11,1,'2026-12-26 12:48:41.968417','2026-12-26 12:48:43.743226','a','north',9.900000000000000000000000000000,'2026-03-01 09:00:00.250000',1,9),
(12,1,'2026-12-26 12:48:41.968417',NULL,'b','north',0.123456789012345678900000000000,NULL,1,10),
(13,1,'2026-12-26 12:48:41.968417','2026-12-26 12:48:43.743226','gone','north',1.000000000000000000000000000000,NULL,NULL,NULL),
(11,2,'2026-12-26 12:48:43.743226',NULL,'a','north',10.500000000000000000000000000000,'2026-03-01 09:00:00.250000',1,9);
CREATE TABLE `log` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `log` VALUES
(1,5);
CREATE TABLE `part` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `name` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_1d4c873dfc0c76ed` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `part` VALUES
(14,11,1,1,0x8A8E3490A451B4397CC2B2C0296395D8253D43937A9675CD7604595469AEF6CD,'lid'),
(33,11,2,2,0xDB6C2EE3FAEDF74505D21DC22ECE6E60E121012A6DA148FAE02AE14A9B7207B8,'jar');
CREATE TABLE `person` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `id` int(11) DEFAULT NULL,
  `name` varchar(20) DEFAULT NULL,
  `origin` longtext DEFAULT NULL,
  `loaded_by` bigint(20) DEFAULT NULL,
  `unit_id` int(11) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_52f3e744f2a7957c` (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `person` VALUES
(4,8,0xA70149DDF8E3034C99BD9C8B36952D78D728DFC4732DC2CCFF6F542C1B4B54B6,1,'one','the \"ERP\" \\ Köln',8,1),
(5,8,0x317EC837CC18BCEBE2563D154DF8F4E645A75153953564AA1EAEB085BD7B0C67,2,'two','the \"ERP\" \\ Köln',8,NULL),
(6,8,0x99F90E24631CCEA1E724A5CC860720C5D20E507F7CD5AFDC9023C3B96817B1C5,3,'three','the \"ERP\" \\ Köln',8,NULL);
CREATE TABLE `place` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `city` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_02ccb4bd66622637` (`_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `place` VALUES
(9,1,0xDC8D38AB881D8B29C88E7697FAC0C3E5037AB465C7517A952214D8B314D2A1AF,'Köln'),
(10,1,0x716C7D275DBB189061124B9B493EBABF476F1435C81F1D4FF2FAB117DA5E8486,'Leeds');
CREATE TABLE `reading` (
  `n` int(11) DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `reading` VALUES
(1),
(2),
(3),
(4);
CREATE TABLE `skill` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `name` varchar(40) DEFAULT NULL,
  `level` int(11) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_8ea347e39cc2e892` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `skill` VALUES
(5,3,7,1,'routing',3),
(6,3,7,2,'customs',2),
(9,7,7,1,'forklift',1);
CREATE TABLE `staff` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `company` varchar(40) DEFAULT NULL,
  PRIMARY KEY (`_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `staff` VALUES
(1,7,'Quillon Freight');
CREATE TABLE `stg_department` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `code` varchar(8) DEFAULT NULL,
  `name` varchar(40) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_297a5083e6b69ebe` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_department` VALUES
(2,1,7,1,3,'OPS','Operations'),
(10,1,7,2,21,'FIN','Finance & Audit');
CREATE TABLE `stg_employee` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `staff_code` varchar(8) DEFAULT NULL,
  `part_time` tinyint(1) DEFAULT NULL,
  `role` varchar(40) DEFAULT NULL,
  `hired` date DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_1352869d615764b6` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_employee` VALUES
(3,2,7,1,5,'S-001',0,'Dispatcher','2019-04-01'),
(7,2,7,2,13,'S-002',1,'Driver','2023-09-18'),
(11,10,7,1,23,'S-003',0,'Controller','2021-01-11');
CREATE TABLE `stg_entry` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `id` longtext DEFAULT NULL,
  `text` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_2a1f4e64875c2d91` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_entry` VALUES
(4,3,6,1,1,'2','second');
CREATE TABLE `stg_event` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `value` longtext DEFAULT NULL,
  `seq` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_0c9f6a8371d6d68d` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_event` VALUES
(47,39,4,1,5,'step 3','3'),
(48,39,4,2,6,'step 4','4');
CREATE TABLE `stg_item` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `sku` longtext DEFAULT NULL,
  `price` longtext DEFAULT NULL,
  `changed` longtext DEFAULT NULL,
  `unit` longtext DEFAULT NULL,
  `part` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_3227ccbabf725280` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_item` VALUES
(40,39,4,1,2,'a','10.50','2026-03-01T10:00:00.25+01:00','kg','lid'),
(44,39,4,2,3,'b','0.1234567890123456789',NULL,'kg',NULL),
(46,39,4,3,4,'d','4',NULL,NULL,NULL);
CREATE TABLE `stg_log` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_a0578edc38d6ffe3` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_log` VALUES
(3,NULL,6,1,1);
CREATE TABLE `stg_meter` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_62c4bc2ecbfd018f` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_meter` VALUES
(1,NULL,10,1,1);
CREATE TABLE `stg_part` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `value` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_84e6300e4dfe8ab7` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_part` VALUES
(42,40,4,1,2,'lid'),
(43,40,4,2,2,'jar');
CREATE TABLE `stg_person` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `id` int(11) DEFAULT NULL,
  `name` varchar(20) DEFAULT NULL,
  `unit` varchar(5) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_1976300fb8daf27f` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_person` VALUES
(1,NULL,8,NULL,1,1,'one','kg'),
(2,NULL,8,NULL,2,2,'two',NULL),
(3,NULL,8,NULL,3,3,'three',NULL);
CREATE TABLE `stg_place` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `city` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_74232ecf584271ce` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_place` VALUES
(41,40,4,1,2,'Köln'),
(45,44,4,1,3,'Leeds');
CREATE TABLE `stg_reading` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `n` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_5285fad5c135ad15` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_reading` VALUES
(2,1,10,1,1,'1'),
(3,1,10,2,1,'2'),
(4,1,10,3,1,'3'),
(5,1,10,4,1,'4'),
(6,1,10,5,1,'5');
CREATE TABLE `stg_shop` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `vendor` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_c2d2236cd741a2b5` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_shop` VALUES
(39,NULL,4,1,1,'north');
CREATE TABLE `stg_skill` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `name` varchar(40) DEFAULT NULL,
  `level` int(11) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_e2755a022be96271` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_skill` VALUES
(5,4,7,1,9,'routing',3),
(6,4,7,2,10,'customs',2),
(9,8,7,1,17,'forklift',1);
CREATE TABLE `stg_skills` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_3b68d82ad4f5d247` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_skills` VALUES
(4,3,7,1,8),
(8,7,7,1,16);
CREATE TABLE `stg_staff` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `company` varchar(40) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_b907878ebe64fe16` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_staff` VALUES
(1,NULL,7,1,2,'Quillon Freight');
CREATE TABLE `unit` (
  `id` int(11) NOT NULL,
  `code` varchar(5) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `unit` VALUES
(1,'kg');
CREATE TABLE `xmlstage_catalog` (
  `feed_id` bigint(20) NOT NULL,
  `piece` int(11) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`feed_id`,`piece`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_catalog` VALUES
(1,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"shop\",\"types\":[\"\"],\"staging_name\":\"stg_shop\",\"main_name\":\"shop\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"vendor\",\"type\":\"text\",\"part\":{\"attribute\":\"vendor\"}}],\"children\":[{\"table\":1,\"repeats\":true,\"folded\":false},{\"table\":2,\"repeats\":true,\"folded\":false}]},{\"element\":\"item\",\"types\":[\"\"],\"staging_name\":\"stg_item\",\"main_name\":\"item\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"sku\",\"type\":\"text\",\"part\":{\"attribute\":\"sku\"}},{\"name\":\"price\",\"type\":\"text\",\"part\":{\"attribute\":\"price\"}},{\"name\":\"changed\",\"type\":\"text\",\"part\":{\"attribute\":\"changed\"}},{\"name\":\"unit\",\"type\":\"text\",\"part\":{\"attribute\":\"unit\"}},{\"name\":\"part\",\"type\":\"text\",\"child\":\"part\",\"part\":\"text\"}],\"children\":[{\"table\":3,\"repeats\":false,\"folded\":false},{\"table\":4,\"repeats\":true,\"folded\":false}]},{\"element\":\"event\",\"types\":[\"\"],\"staging_name\":\"stg_event\",\"main_name\":\"event\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"value\",\"type\":\"text\",\"part\":\"text\"},{\"name\":\"seq\",\"type\":\"text\",\"part\":{\"attribute\":\"seq\"}}],\"children\":[]},{\"element\":\"place\",\"types\":[\"\"],\"staging_name\":\"stg_place\",\"main_name\":\"place\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"city\",\"type\":\"text\",\"part\":{\"attribute\":\"city\"}}],\"children\":[]},{\"element\":\"part\",\"types\":[\"\"],\"staging_name\":\"stg_part\",\"main_name\":\"part\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"value\",\"type\":\"text\",\"part\":\"text\"}],\"children\":[]}],\"main_tables\":{\"event\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"item\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"part\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"place\":{\"columns\":{},\"names_parents\":false,\"dimension\":{\"city\":[\"text\",true]}}}},\"shapes\":{\"roots\":[\"shop\"],\"shapes\":{\"shop\":{\"attributes\":[\"vendor\"],\"children\":{\"item\":true,\"event\":true},\"has_text\":false,\"is_markup\":false},\"item\":{\"attributes\":[\"sku\",\"price\",\"changed\",\"unit\"],\"children\":{\"place\":false,\"part\":true},\"has_text\":false,\"is_markup\":false},\"event\":{\"attributes\":[\"seq\"],\"children\":{},\"has_text\":true,\"is_markup\":false},\"place\":{\"attributes\":[\"city\"],\"children\":{},\"has_text\":false,\"is_markup\":false},\"part\":{\"attributes\":[],\"children\":{},\"has_text\":true,\"is_markup\":false}},\"prefixes\":{}}}'),
(2,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"log\",\"types\":[\"\"],\"staging_name\":\"stg_log\",\"main_name\":\"log\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[{\"table\":1,\"repeats\":false,\"folded\":false}]},{\"element\":\"entry\",\"types\":[\"\"],\"staging_name\":\"stg_entry\",\"main_name\":\"entry\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"id\",\"type\":\"text\",\"part\":{\"attribute\":\"id\"}},{\"name\":\"text\",\"type\":\"text\",\"child\":\"text\",\"part\":\"text\"}],\"children\":[]}],\"main_tables\":{\"entry\":{\"columns\":{\"@id\":\"id\",\"text/text()\":\"text\"},\"names_parents\":false,\"dimension\":null},\"log\":{\"columns\":{},\"names_parents\":false,\"dimension\":null}}},\"shapes\":{\"roots\":[\"log\"],\"shapes\":{\"log\":{\"attributes\":[],\"children\":{\"entry\":false},\"has_text\":false,\"is_markup\":false},\"entry\":{\"attributes\":[\"id\"],\"children\":{\"text\":false},\"has_text\":false,\"is_markup\":false},\"text\":{\"attributes\":[],\"children\":{},\"has_text\":true,\"is_markup\":false}},\"prefixes\":{}}}'),
(3,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"staff\",\"types\":[\"/staff\"],\"staging_name\":\"stg_staff\",\"main_name\":\"staff\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"company\",\"type\":{\"varchar\":40},\"part\":{\"attribute\":\"company\"}}],\"children\":[{\"table\":1,\"repeats\":true,\"folded\":false}]},{\"element\":\"department\",\"types\":[\"Department\"],\"staging_name\":\"stg_department\",\"main_name\":\"department\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"code\",\"type\":{\"varchar\":8},\"part\":{\"attribute\":\"code\"}},{\"name\":\"name\",\"type\":{\"varchar\":40},\"child\":\"name\",\"part\":\"text\"}],\"children\":[{\"table\":2,\"repeats\":true,\"folded\":false}]},{\"element\":\"employee\",\"types\":[\"Employee\"],\"staging_name\":\"stg_employee\",\"main_name\":\"employee\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"staff_code\",\"type\":{\"varchar\":8},\"part\":{\"attribute\":\"staffCode\"}},{\"name\":\"part_time\",\"type\":\"boolean\",\"part\":{\"attribute\":\"partTime\"}},{\"name\":\"role\",\"type\":{\"varchar\":40},\"child\":\"role\",\"part\":\"text\"},{\"name\":\"hired\",\"type\":\"date\",\"child\":\"hired\",\"part\":\"text\"}],\"children\":[{\"table\":3,\"repeats\":false,\"folded\":true}]},{\"element\":\"skills\",\"types\":[\"Employee/skills\"],\"staging_name\":\"stg_skills\",\"main_name\":\"skills\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[{\"table\":4,\"repeats\":true,\"folded\":false}]},{\"element\":\"skill\",\"types\":[\"Skill\"],\"staging_name\":\"stg_skill\",\"main_name\":\"skill\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"name\",\"type\":{\"varchar\":40},\"part\":{\"attribute\":\"name\"}},{\"name\":\"level\",\"type\":\"integer\",\"part\":{\"attribute\":\"level\"}}],\"children\":[]}],\"main_tables\":{\"department\":{\"columns\":{\"@code\":\"code\",\"name/text()\":\"name\"},\"names_parents\":false,\"dimension\":null},\"employee\":{\"columns\":{\"@partTime\":\"part_time\",\"@staffCode\":\"staff_code\",\"hired/text()\":\"hired\",\"role/text()\":\"role\"},\"names_parents\":false,\"dimension\":null},\"skill\":{\"columns\":{\"@level\":\"level\",\"@name\":\"name\"},\"names_parents\":false,\"dimension\":null},\"staff\":{\"columns\":{\"@company\":\"company\"},\"names_parents\":false,\"dimension\":null}}},\"shapes\":{\"roots\":[],\"shapes\":{},\"prefixes\":{}}}'),
(4,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"{urn:xmlstage:source}person\",\"types\":[],\"staging_name\":\"stg_person\",\"main_name\":\"person\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"id\",\"type\":\"integer\",\"child\":\"id\",\"part\":\"text\"},{\"name\":\"name\",\"type\":{\"varchar\":20},\"child\":\"name\",\"part\":\"text\"},{\"name\":\"unit\",\"type\":{\"varchar\":5},\"child\":\"unit\",\"part\":\"text\"}],\"children\":[]}],\"main_tables\":{\"person\":{\"columns\":{},\"names_parents\":false,\"dimension\":null}}},\"shapes\":{\"roots\":[],\"shapes\":{},\"prefixes\":{}}}'),
(6,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"meter\",\"types\":[\"\"],\"staging_name\":\"stg_meter\",\"main_name\":\"meter\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[{\"table\":1,\"repeats\":true,\"folded\":false}]},{\"element\":\"reading\",\"types\":[\"\"],\"staging_name\":\"stg_reading\",\"main_name\":\"reading\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"n\",\"type\":\"text\",\"part\":{\"attribute\":\"n\"}}],\"children\":[]}],\"main_tables\":{}},\"shapes\":{\"roots\":[\"meter\"],\"shapes\":{\"meter\":{\"attributes\":[],\"children\":{\"reading\":true},\"has_text\":false,\"is_markup\":false},\"reading\":{\"attributes\":[\"n\"],\"children\":{},\"has_text\":false,\"is_markup\":false}},\"prefixes\":{}}}');
CREATE TABLE `xmlstage_chunks` (
  `load_id` bigint(20) NOT NULL,
  `family` int(11) NOT NULL,
  `part` int(11) NOT NULL,
  `chunk` bigint(20) NOT NULL,
  `deleted` text DEFAULT NULL,
  PRIMARY KEY (`load_id`,`family`,`part`,`chunk`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_chunks` VALUES
(10,0,0,0,'[0]'),
(10,0,0,1,'[0]'),
(10,0,0,2,NULL);
CREATE TABLE `xmlstage_counters` (
  `name` varchar(20) NOT NULL,
  `next_id` bigint(20) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_counters` VALUES
('feed',7),
('load',11);
CREATE TABLE `xmlstage_feeds` (
  `id` bigint(20) NOT NULL,
  `name` longtext NOT NULL,
  `next_id` bigint(20) NOT NULL,
  `revision` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_feeds` VALUES
(1,'shop',49,3),
(2,'log',5,2),
(3,'staff',12,2),
(4,'person',7,2),
(5,'contact',1,0),
(6,'meter',7,1);
CREATE TABLE `xmlstage_loads` (
  `id` bigint(20) NOT NULL,
  `feed_id` bigint(20) DEFAULT NULL,
  `file_name` longtext NOT NULL,
  `file_path` longtext NOT NULL,
  `file_size` bigint(20) NOT NULL,
  `file_modified_ns` bigint(20) DEFAULT NULL,
  `content_hash` varchar(64) DEFAULT NULL,
  `status` varchar(10) NOT NULL,
  `reason` longtext DEFAULT NULL,
  `problems` longtext DEFAULT NULL,
  `staged_rows` bigint(20) NOT NULL,
  `rejected_records` bigint(20) NOT NULL,
  `started_at` datetime(6) NOT NULL,
  `staged_at` datetime(6) DEFAULT NULL,
  `finished_at` datetime(6) DEFAULT NULL,
  `settings_hash` varchar(64) DEFAULT NULL,
  `repeat_of` bigint(20) DEFAULT NULL,
  `retry_of` bigint(20) DEFAULT NULL,
  `stager` bigint(20) DEFAULT NULL,
  `in_staging` int(11) NOT NULL,
  `first_id` bigint(20) NOT NULL,
  `end_id` bigint(20) NOT NULL,
  `tally` longtext DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `xmlstage_loads_content` (`content_hash`),
  KEY `xmlstage_loads_status` (`feed_id`,`status`,`id`),
  KEY `xmlstage_loads_staging` (`feed_id`,`in_staging`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_loads` VALUES
(1,1,'day1.xml','day1.xml',333,1798289308007346479,'64e2ca1b9b47143e182929dacfaa2fc70bcddc92fcf0374c00529161449ab084','loaded',NULL,NULL,8,0,'2026-12-26 12:48:40.997746','2026-12-26 12:48:41.858804','2026-12-26 12:48:42.832389','bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,1,0,1,9,NULL),
(2,1,'day2.xml','day2.xml',319,1798289308007412643,'f571f2e44abdcce0370a44139fe7676ee7c4cf04b6329f112420c8a4e39aaf6f','loaded',NULL,NULL,9,0,'2026-12-26 12:48:43.086463','2026-12-26 12:48:43.498401','2026-12-26 12:48:44.564360','bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,2,0,19,28,NULL),
(3,1,'day3.xml','day3.xml',67,1798289308007472725,'f37a993b06f2ec3f49a9891144956b06b5f1356f36093939fb95fff4e91f7736','loaded',NULL,'{\"problems\":[{\"line\":2,\"column\":0,\"path\":\"/shop/item/@unit\",\"rule\":\"lookup\",\"message\":\"unit has no row with code = \\\"m\\\" (for item.unit_id)\",\"hint\":\"missing = \\\"null\\\" or \\\"insert\\\", in the lookup, loads such a row\"}],\"problem_count\":1}',2,1,'2026-12-26 12:48:44.823204','2026-12-26 12:48:45.121846','2026-12-26 12:48:46.085079','bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,3,0,36,38,NULL),
(4,1,'day4.xml','day4.xml',347,1798289308007534851,'a4b8ef19e81e46180bc26de05f5aa17a4fd4e5da9860112d4ddf683aac95f6bc','staged',NULL,NULL,10,0,'2026-12-26 12:48:46.332581','2026-12-26 12:48:46.952323',NULL,'bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774',NULL,NULL,4,1,39,49,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[2]},\"1\":{\"rows\":3,\"parents\":[0],\"filled\":[2,3,4,5,6]},\"2\":{\"rows\":2,\"parents\":[0],\"filled\":[2,3]},\"3\":{\"rows\":2,\"parents\":[1],\"filled\":[2]},\"4\":{\"rows\":2,\"parents\":[1],\"filled\":[2]}}'),
(5,2,'log1.xml','log1.xml',52,1798289308007598090,'11765ec5c02395bb114977dac0aef6e06d63c8dda2a4c1d1b45c823a4319573f','loaded',NULL,NULL,2,0,'2026-12-26 12:48:47.060539','2026-12-26 12:48:47.439664','2026-12-26 12:48:47.685805','6316981231fd3d554e1b295878c9d2eacb02580b53bc7fcf0987366a4e5cc7d5',NULL,NULL,5,0,1,3,NULL),
(6,2,'log2.xml','log2.xml',53,1798289308007656529,'1be6551ac9736e5fa473a9abc1186e5e02710c9164978c7bc1f2fce60f2cc193','staged',NULL,NULL,2,0,'2026-12-26 12:48:47.806514','2026-12-26 12:48:48.031955',NULL,'6316981231fd3d554e1b295878c9d2eacb02580b53bc7fcf0987366a4e5cc7d5',NULL,NULL,6,1,3,5,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]},\"1\":{\"rows\":1,\"parents\":[0],\"filled\":[2,3]}}'),
(7,3,'staff.xml','staff.xml',765,1798289308008040097,'88609d89b5b22031a32b8b24d78177cb101ffcb70a0f5bd74e8c95fa37f85bd5','loaded',NULL,NULL,11,0,'2026-12-26 12:48:48.137099','2026-12-26 12:48:48.840050','2026-12-26 12:48:49.253042','6a02b629477ed2bf51af68daa95a00d355e3573a90b901c0d7e1418c48516d4e',NULL,NULL,7,1,1,12,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[2]},\"1\":{\"rows\":2,\"parents\":[0],\"filled\":[2,3]},\"2\":{\"rows\":3,\"parents\":[1],\"filled\":[2,3,4,5]},\"3\":{\"rows\":2,\"parents\":[2],\"filled\":[]},\"4\":{\"rows\":3,\"parents\":[3],\"filled\":[2,3]}}'),
(8,4,'mysql://root@127.0.0.1/xmlstage_test_dump','mysql://root@127.0.0.1/xmlstage_test_dump',0,NULL,NULL,'loaded',NULL,NULL,3,0,'2026-12-26 12:48:49.685538','2026-12-26 12:48:49.847682','2026-12-26 12:48:50.101241','07f73855e300591a12d6cbde4462127f0781a19769ba4335fd5b93cd2569ac84',NULL,NULL,8,1,1,4,'{\"0\":{\"rows\":3,\"parents\":[null],\"filled\":[2,3,4]}}'),
(9,5,'mysql://root@127.0.0.1/xmlstage_test_dump','mysql://root@127.0.0.1/xmlstage_test_dump',0,NULL,NULL,'loaded',NULL,NULL,2,0,'2026-12-26 12:48:50.456470',NULL,'2026-12-26 12:48:50.616825','b9670b5f57977f72d0e64c41988f76b7fc50b5c1f83b42d835fe78d2c4622a79',NULL,NULL,9,0,0,0,NULL),
(10,6,'meter.xml','meter.xml',96,1798289308007769901,'f10dc2372724bbc40c61cae289c0c773142ea4ccff252d4ea3c035ab2401fdd1','staged',NULL,NULL,6,0,'2026-12-26 12:48:50.771922','2026-12-26 12:48:51.045366',NULL,'5768602809db3388805e57f0c527741cabb22bb14de89e3d9376a0406632a706',NULL,NULL,10,1,1,7,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]},\"1\":{\"rows\":5,\"parents\":[0],\"filled\":[2]}}');
CREATE TABLE `xmlstage_merges` (
  `load_id` bigint(20) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_merges` VALUES
(10,'{\"now\":1798289331134402,\"merged\":{\"tables\":{\"reading\":{\"inserted\":5,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}},\"marks\":[]},\"columns\":[[\"n\"]]}');
CREATE TABLE `xmlstage_migrations` (
  `version` int(11) NOT NULL,
  `applied_at` datetime(6) NOT NULL,
  PRIMARY KEY (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_migrations` VALUES
(1,'2026-12-26 12:48:40.865988');
CREATE TABLE `xmlstage_pairs` (
  `feed_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `key_hash` binary(32) NOT NULL,
  `target_hash` binary(32) DEFAULT NULL,
  `source_hash` binary(32) DEFAULT NULL,
  `sent_by` bigint(20) DEFAULT NULL,
  `sent_target_hash` binary(32) DEFAULT NULL,
  `sent_source_hash` binary(32) DEFAULT NULL,
  PRIMARY KEY (`feed_id`,`table_name`,`key_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_pairs` VALUES
(5,'contact',0x66FB39840E698F66E1B6D56C8049DF818A149401E34D7AF8451EBF18257E0108,0xAAEB231B50943DE01CAAFDB72BBCC730E8B9D5371F1DCE6926CA2F56402D8B15,0xAAEB231B50943DE01CAAFDB72BBCC730E8B9D5371F1DCE6926CA2F56402D8B15,NULL,NULL,NULL),
(5,'contact',0x9D409CFC641CEAC12DD26AB88763C4975C69F10366158E40BF61B247826650B8,0x02FDD0E16B3F9214139E91B462F4202950D56C85BA7636434ECCE3FFD3F7DB72,0x02FDD0E16B3F9214139E91B462F4202950D56C85BA7636434ECCE3FFD3F7DB72,NULL,NULL,NULL);
CREATE TABLE `xmlstage_rejects` (
  `load_id` bigint(20) NOT NULL,
  `ordinal` bigint(20) NOT NULL,
  `line` bigint(20) NOT NULL,
  `path` longtext NOT NULL,
  `reason` longtext NOT NULL,
  `record_xml` longtext DEFAULT NULL,
  `parent_id` bigint(20) DEFAULT NULL,
  `retried_by` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`load_id`,`ordinal`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_rejects` VALUES
(3,1,2,'/shop/item/@unit','unit has no row with code = \"m\" (for item.unit_id)',NULL,NULL,NULL);
CREATE TABLE `xmlstage_settings` (
  `feed_id` bigint(20) NOT NULL,
  `hash` varchar(64) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`feed_id`,`hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_settings` VALUES
(1,'bc226870abbfb97a44aeb9333a57077479e65412a38bb12b22e65b70f5097774','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":\"reject-record\",\"record\":\"/shop/item\",\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null},\"feed_path\":\"shop.toml\",\"feed_text\":\"record = \\\"/shop/item\\\"\\non_error = \\\"reject-record\\\"\\n\\n[tables.place]\\nfrom = \\\"/shop/item/place\\\"\\nmode = \\\"dimension\\\"\\ncolumns = { city = \\\"@city\\\" }\\n\\n[tables.item]\\nfrom = \\\"/shop/item\\\"\\nmode = \\\"upsert\\\"\\nkey = \\\"sku\\\"\\nscope = \\\"vendor\\\"\\ndelete_missing = \\\"soft\\\"\\nhistory = true\\n\\n[tables.item.columns]\\nsku = \\\"@sku\\\"\\nvendor = \\\"../@vendor\\\"\\nprice = { path = \\\"@price\\\", type = \\\"decimal\\\" }\\nchanged = { path = \\\"@changed\\\", type = \\\"timestamp\\\" }\\nunit_id = { lookup = \\\"unit\\\", match = { code = \\\"@unit\\\" }, value = \\\"id\\\" }\\nplace_id = { ref = \\\"place\\\", at = \\\"place\\\" }\\n\\n[tables.part]\\nfrom = \\\"/shop/item/part\\\"\\nparent = \\\"item\\\"\\nkey = \\\"name\\\"\\ncolumns = { name = \\\".\\\" }\\n\\n[tables.event]\\nfrom = \\\"/shop/event\\\"\\nwatermark = \\\"seq\\\"\\ncolumns = { seq = { path = \\\"@seq\\\", type = \\\"integer\\\" }, what = \\\".\\\" }\\n\",\"allow_mass_delete\":false,\"since\":null}'),
(2,'6316981231fd3d554e1b295878c9d2eacb02580b53bc7fcf0987366a4e5cc7d5','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null},\"feed_path\":\"\",\"feed_text\":\"\",\"allow_mass_delete\":false,\"since\":null}'),
(3,'6a02b629477ed2bf51af68daa95a00d355e3573a90b901c0d7e1418c48516d4e','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[\"staff.xsd\"],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null},\"feed_path\":\"\",\"feed_text\":\"\",\"allow_mass_delete\":false,\"since\":null}'),
(4,'07f73855e300591a12d6cbde4462127f0781a19769ba4335fd5b93cd2569ac84','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null},\"feed_path\":\"audit.toml\",\"feed_text\":\"[tables.person]\\nsource_table = \\\"erp_person\\\"\\nmode = \\\"upsert\\\"\\nkey = \\\"id\\\"\\nchanges = { table = \\\"erp_log\\\", key = \\\"id\\\", watermark = \\\"seq\\\" }\\nignore_changes = \\\"loaded_by\\\"\\n\\n[tables.person.columns]\\nid = { path = \\\"id\\\", type = \\\"integer\\\" }\\nname = \\\"name\\\"\\norigin = { const = \'the \\\"ERP\\\" \\\\ Köln\' }\\nloaded_by = { meta = \\\"load_id\\\" }\\nunit_id = { lookup = \\\"unit\\\", match = { code = \\\"unit\\\" }, value = \\\"id\\\", missing = \\\"null\\\" }\\n\",\"allow_mass_delete\":false,\"since\":null}'),
(5,'b9670b5f57977f72d0e64c41988f76b7fc50b5c1f83b42d835fe78d2c4622a79','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null},\"feed_path\":\"two_way.toml\",\"feed_text\":\"[tables.contact]\\nsource_table = \\\"crm_contact\\\"\\nmode = \\\"upsert\\\"\\nkey = \\\"id\\\"\\n\",\"allow_mass_delete\":false,\"since\":null}'),
(6,'5768602809db3388805e57f0c527741cabb22bb14de89e3d9376a0406632a706','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null},\"feed_path\":\"meter.toml\",\"feed_text\":\"[tables.reading]\\nfrom = \\\"/meter/reading\\\"\\nchunk_rows = 2\\ncolumns = { n = \\\"@n\\\" }\\n\",\"allow_mass_delete\":false,\"since\":null}');
CREATE TABLE `xmlstage_tables` (
  `name` varchar(160) NOT NULL,
  `feed_id` bigint(20) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_tables` VALUES
('department',3),
('employee',3),
('entry',2),
('event',1),
('item',1),
('item_history',1),
('log',2),
('part',1),
('person',4),
('place',1),
('skill',3),
('staff',3),
('stg_department',3),
('stg_employee',3),
('stg_entry',2),
('stg_event',1),
('stg_item',1),
('stg_log',2),
('stg_meter',6),
('stg_part',1),
('stg_person',4),
('stg_place',1),
('stg_reading',6),
('stg_shop',1),
('stg_skill',3),
('stg_skills',3),
('stg_staff',3);
CREATE TABLE `xmlstage_watermarks` (
  `feed_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `scope_hash` varchar(64) NOT NULL,
  `scope` longtext NOT NULL,
  `mark` longtext NOT NULL,
  `load_id` bigint(20) NOT NULL,
  PRIMARY KEY (`feed_id`,`table_name`,`scope_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_watermarks` VALUES
(1,'event','7301251ef005742e73a02723a14516bb948d9a4fcb90ec99149875ec43e08019','','3',2),
(4,'person','changes 9e9a6f4bbee706ec23f254e4b09e1f13','changes in erp_log','1',8);
CREATE TABLE `xmlstage_work_6_0` (
  `_id` bigint(20) NOT NULL,
  `_src` bigint(20) DEFAULT NULL,
  `_leaf` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `_skip` int(11) DEFAULT NULL,
  `_chunk` bigint(20) DEFAULT NULL,
  `c0` int(11) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_34a74305f7e0ca1f` (`_chunk`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_work_6_0` VALUES
(1,2,0,1,0,0,1),
(2,3,0,1,0,0,2),
(3,4,0,1,0,1,3),
(4,5,0,1,0,1,4),
(5,6,0,1,0,2,5);
CREATE TABLE `xmlstage_work_6_0_state` (
  `_id` bigint(20) DEFAULT NULL,
  `_src` bigint(20) DEFAULT NULL,
  `_leaf` int(11) DEFAULT NULL,
  `_state` int(11) DEFAULT NULL,
  `_target` bigint(20) DEFAULT NULL,
  `_chunk` bigint(20) DEFAULT NULL,
  KEY `xmlstage_ix_0f2e1b227a5d4fcd` (`_target`),
  KEY `xmlstage_ix_948df2e42bf9b80b` (`_id`),
  KEY `xmlstage_ix_ad360a835898805d` (`_chunk`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_work_6_0_state` VALUES
(1,2,0,1,NULL,0),
(2,3,0,1,NULL,0),
(3,4,0,1,NULL,1),
(4,5,0,1,NULL,1),
(5,6,0,1,NULL,2);

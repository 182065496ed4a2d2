CREATE TABLE `address` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `street` longtext DEFAULT NULL,
  `additional_street` longtext DEFAULT NULL,
  `postcode` longtext DEFAULT NULL,
  `city` longtext DEFAULT NULL,
  `region` longtext DEFAULT NULL,
  `country` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_7f9c578e327c4afa` (`_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `attachment` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `document_id` longtext DEFAULT NULL,
  `description` longtext DEFAULT NULL,
  `file_name` longtext DEFAULT NULL,
  `mime_type` longtext DEFAULT NULL,
  `uri` longtext DEFAULT NULL,
  `content` longblob DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_caca1053e846e859` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `balance` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `type` longtext DEFAULT NULL,
  `sub_type` longtext DEFAULT NULL,
  `amount` decimal(23,5) DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `balance_date` date DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_277f8a07d05509ab` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `balance` VALUES
(2,1,5,1,0x6F3CEEE93504501CA97D997C060702B5151BD3FEF990B8F5E24B523EFF37A558,'CLBD',NULL,500.00000,'EUR','2026-04-06'),
(7,5,6,1,0x6F3CEEE93504501CA97D997C060702B5151BD3FEF990B8F5E24B523EFF37A558,'CLBD',NULL,500.00000,'EUR','2026-04-06'),
(8,6,7,1,0x6F3CEEE93504501CA97D997C060702B5151BD3FEF990B8F5E24B523EFF37A558,'CLBD',NULL,500.00000,'EUR','2026-04-06');
CREATE TABLE `entry` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `amount` decimal(23,5) DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `status` longtext DEFAULT NULL,
  `booking_date` date DEFAULT NULL,
  `value_date` date DEFAULT NULL,
  `is_reversal` tinyint(1) DEFAULT NULL,
  `reference` longtext DEFAULT NULL,
  `bank_reference` longtext DEFAULT NULL,
  `domain_code` longtext DEFAULT NULL,
  `family_code` longtext DEFAULT NULL,
  `sub_family_code` longtext DEFAULT NULL,
  `proprietary_code` longtext DEFAULT NULL,
  `information` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_ab6cf694d43a2f5d` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `entry` VALUES
(3,1,5,1,0xFE66212A410DA4576FB3555430094BB35DDD6407E108D6258B6CAEF734DF05E7,12.50000,'EUR','BOOK',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL),
(9,5,6,1,0xC87CA9FC14475AF57E49271B9EB68E9561422E48DF492D2C974DF7BB0306B70E,30.00000,'EUR','BOOK',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL),
(10,6,7,1,0x65A3832618C39DCCCCA57BD38743F1B28EC19F547B29E3A5B33DDDED019BD6E7,7.25000,'EUR','BOOK',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `entry_transaction` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `end_to_end_id` longtext DEFAULT NULL,
  `transaction_id` longtext DEFAULT NULL,
  `instruction_id` longtext DEFAULT NULL,
  `payment_information_id` longtext DEFAULT NULL,
  `mandate_id` longtext DEFAULT NULL,
  `bank_reference` longtext DEFAULT NULL,
  `uetr` longtext DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `instructed_amount` decimal(23,5) DEFAULT NULL,
  `instructed_currency` longtext DEFAULT NULL,
  `remittance` longtext DEFAULT NULL,
  `creditor_reference` longtext DEFAULT NULL,
  `document_number` longtext DEFAULT NULL,
  `purpose` longtext DEFAULT NULL,
  `return_reason` longtext DEFAULT NULL,
  `information` longtext DEFAULT NULL,
  `counterparty` longtext DEFAULT NULL,
  `counterparty_account` longtext DEFAULT NULL,
  `counterparty_bic` longtext DEFAULT NULL,
  `ultimate_debtor` longtext DEFAULT NULL,
  `ultimate_creditor` longtext DEFAULT NULL,
  `amount` decimal(23,5) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_a7c3a89f46996a10` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `entry_transaction` VALUES
(4,3,5,1,0xD01D963D951E46CE8C2DEFF5A4A38D87C720C4F9ACFB7595161E7410BCB47C65,'E-S1',NULL,NULL,NULL,NULL,NULL,NULL,'EUR',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,12.50000),
(11,9,6,1,0x1809880A9D2FF76CDB6E2D185D1D56779940E5FF3457780A27690463EF612278,'E-S2',NULL,NULL,NULL,NULL,NULL,NULL,'EUR',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,30.00000),
(12,10,7,1,0x5439113107EE776E36B5A4FDD0CFF164C468E5BD5D80C04CF89732B228052868,'E-S3',NULL,NULL,NULL,NULL,NULL,NULL,'EUR',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,7.25000);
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
CREATE TABLE `invoice` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `kind` longtext DEFAULT NULL,
  `number` longtext DEFAULT NULL,
  `issue_year` int(11) DEFAULT NULL,
  `syntax` longtext DEFAULT NULL,
  `file_name` longtext DEFAULT NULL,
  `type_code` longtext DEFAULT NULL,
  `issue_date` date DEFAULT NULL,
  `due_date` date DEFAULT NULL,
  `delivery_date` date DEFAULT NULL,
  `period_start` date DEFAULT NULL,
  `period_end` date DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `line_total` decimal(65,30) DEFAULT NULL,
  `allowance_total` decimal(65,30) DEFAULT NULL,
  `charge_total` decimal(65,30) DEFAULT NULL,
  `net_amount` decimal(65,30) DEFAULT NULL,
  `tax_amount` decimal(65,30) DEFAULT NULL,
  `gross_amount` decimal(65,30) DEFAULT NULL,
  `prepaid_amount` decimal(65,30) DEFAULT NULL,
  `rounding_amount` decimal(65,30) DEFAULT NULL,
  `payable_amount` decimal(65,30) DEFAULT NULL,
  `seller_key` longtext DEFAULT NULL,
  `seller_id` bigint(20) DEFAULT NULL,
  `buyer_id` bigint(20) DEFAULT NULL,
  `seller_address_id` bigint(20) DEFAULT NULL,
  `buyer_address_id` bigint(20) DEFAULT NULL,
  `seller_registration` longtext DEFAULT NULL,
  `buyer_registration` longtext DEFAULT NULL,
  `seller_endpoint` longtext DEFAULT NULL,
  `buyer_endpoint` longtext DEFAULT NULL,
  `buyer_reference` longtext DEFAULT NULL,
  `order_number` longtext DEFAULT NULL,
  `contract_number` longtext DEFAULT NULL,
  `preceding_number` longtext DEFAULT NULL,
  `payment_means` longtext DEFAULT NULL,
  `payment_reference` longtext DEFAULT NULL,
  `payee_account` longtext DEFAULT NULL,
  `payment_terms` longtext DEFAULT NULL,
  `note` longtext DEFAULT NULL,
  `specification` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_f92edf57a08a0be6` (`number`(160),`seller_key`(160),`issue_year`,`kind`(160)),
  KEY `xmlstage_ix_fbb394b224f3fe09` (`seller_id`),
  KEY `xmlstage_ix_d455f279a0ab8e0d` (`buyer_id`),
  KEY `xmlstage_ix_441ebeb2a67fa726` (`seller_address_id`),
  KEY `xmlstage_ix_e951a99669979d14` (`buyer_address_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `invoice` VALUES
(3,8,0x123A3F13656EAE9047220D2F0A22C939478757AD242B0E43BB815E1D383FAEF8,'invoice','R-1',2026,'ubl','invoice.xml','380','2026-04-01',NULL,NULL,NULL,NULL,'EUR',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,100.000000000000000000000000000000,'Example Press',1,2,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL),
(9,9,0xD844493641006FACEFDB5EB9D35921F494FCE987717CB3E76712C30C8DB0BB25,'invoice','SB-1',2026,'ubl','invoice-self-billed.xml','389','2026-04-01',NULL,NULL,NULL,NULL,'EUR',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,250.000000000000000000000000000000,'Example Orchard',5,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL),
(10,10,0x8EAAC33C13669E4D37739C2717D47FA20A6268BD187773E63BF76731464A8967,'invoice','C-1',2026,'ubl','invoice-502.xml','502','2026-04-01',NULL,NULL,NULL,NULL,'EUR',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,20.000000000000000000000000000000,'Example Orchard',5,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `invoice_line` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `line_id` longtext DEFAULT NULL,
  `item_name` longtext DEFAULT NULL,
  `description` longtext DEFAULT NULL,
  `seller_item_id` longtext DEFAULT NULL,
  `standard_item_id` longtext DEFAULT NULL,
  `quantity` decimal(65,30) DEFAULT NULL,
  `unit` longtext DEFAULT NULL,
  `price` decimal(65,30) DEFAULT NULL,
  `price_quantity` decimal(65,30) DEFAULT NULL,
  `net_amount` decimal(65,30) DEFAULT NULL,
  `tax_category` longtext DEFAULT NULL,
  `tax_percent` decimal(65,30) DEFAULT NULL,
  `order_line_id` longtext DEFAULT NULL,
  `note` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_70d6a62544e9206c` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `invoice_line` VALUES
(4,3,8,1,0x3552B37404F86C62E605F06A67A424D420D1369C20403EA8EDCD1B59A667BC72,'1','Apples',NULL,NULL,NULL,NULL,NULL,NULL,NULL,100.000000000000000000000000000000,NULL,NULL,NULL,NULL),
(11,9,9,1,0xD8D584B2509C489325237689F852071EA2CE8ACB1DBEEC92731FDC3223B5252D,'1','Apples',NULL,NULL,NULL,NULL,NULL,NULL,NULL,250.000000000000000000000000000000,NULL,NULL,NULL,NULL),
(12,10,10,1,0xB28FFFBFFCD98855F490D7B60255A555B4CC9046CDB86A34601AE97AF6D4D5C4,'1','Apples',NULL,NULL,NULL,NULL,NULL,NULL,NULL,20.000000000000000000000000000000,NULL,NULL,NULL,NULL);
CREATE TABLE `invoice_tax` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `category` longtext DEFAULT NULL,
  `percent` decimal(65,30) DEFAULT NULL,
  `taxable_amount` decimal(65,30) DEFAULT NULL,
  `tax_amount` decimal(65,30) DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `exemption_reason` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_96dccf34c083e005` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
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
(13,2,0xBE85119A930B29DD9560FB61B3835B2AD931175EA7AE24EC4DA8FA87F04563FD,'2026-12-31 23:30:38.857879','gone','north',1.000000000000000000000000000000,NULL,NULL,NULL);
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
(11,1,'2026-12-31 23:30:38.734072','2026-12-31 23:30:38.857879','a','north',9.900000000000000000000000000000,'2026-03-01 09:00:00.250000',1,9),
(12,1,'2026-12-31 23:30:38.734072',NULL,'b','north',0.123456789012345678900000000000,NULL,1,10),
(13,1,'2026-12-31 23:30:38.734072','2026-12-31 23:30:38.857879','gone','north',1.000000000000000000000000000000,NULL,NULL,NULL),
(11,2,'2026-12-31 23:30:38.857879',NULL,'a','north',10.500000000000000000000000000000,'2026-03-01 09:00:00.250000',1,9);
CREATE TABLE `part` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `name` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_98f6fe302fd3509a` (`_parent_id`,`name`(255))
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `part` VALUES
(14,11,1,1,0x8A8E3490A451B4397CC2B2C0296395D8253D43937A9675CD7604595469AEF6CD,'lid'),
(33,11,2,2,0xDB6C2EE3FAEDF74505D21DC22ECE6E60E121012A6DA148FAE02AE14A9B7207B8,'jar');
CREATE TABLE `party` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `name` longtext DEFAULT NULL,
  `vat_id` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_56b3e6127b907f78` (`_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `party` VALUES
(1,8,0x724F15C959B7E12ECED11E66FFA7245D792DE821A23BC5319B4A286F7511B899,'Example Press',NULL),
(2,8,0xA1C51D19C13CA2ED4DACE283C31797F74DC2D5A351300AD0FFD797079F6117DC,'Example Grocer',NULL),
(5,9,0x0EAC9BF4822D3ECEB24D507E0214132691DAEFE87D7EEC7E64CDAC2E08E43C0B,'Example Orchard',NULL);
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
CREATE TABLE `statement` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `kind` longtext DEFAULT NULL,
  `account` longtext DEFAULT NULL,
  `statement_id` longtext DEFAULT NULL,
  `page` int(11) DEFAULT NULL,
  `is_last_page` tinyint(1) DEFAULT NULL,
  `sequence_number` longtext DEFAULT NULL,
  `year` longtext DEFAULT NULL,
  `legal_sequence_number` longtext DEFAULT NULL,
  `account_name` longtext DEFAULT NULL,
  `owner` longtext DEFAULT NULL,
  `bank_bic` longtext DEFAULT NULL,
  `bank_name` longtext DEFAULT NULL,
  `created_at` datetime(6) DEFAULT NULL,
  `from_date` date DEFAULT NULL,
  `to_date` date DEFAULT NULL,
  `information` longtext DEFAULT NULL,
  `message_id` longtext DEFAULT NULL,
  `message_created_at` datetime(6) DEFAULT NULL,
  `opening_balance` decimal(23,5) DEFAULT NULL,
  `closing_balance` decimal(23,5) DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_069d110d883ea976` (`account`(91),`statement_id`(91),`page`,`kind`(91),`currency`(91),`sequence_number`(91),`year`(91))
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `statement` VALUES
(1,5,0x9E4FD55BB60A718657BBCB2161CE1083FF4C7B19FEBEA0B1BFC51539CB737007,'statement','XX00BANK0007','S1',1,1,'','2026',NULL,NULL,NULL,'BANKXX11',NULL,'2026-04-07 06:00:00.000000',NULL,NULL,NULL,'M-S1','2026-04-07 06:00:00.000000',NULL,500.00000,'EUR'),
(5,6,0x27F6FF744F9D17E204D69681EBE94672B648A8DE3039C655164309F4754E87FE,'statement','4471-09','S2',1,1,'','2026',NULL,NULL,NULL,'BANKXX22',NULL,'2026-04-07 06:00:00.000000',NULL,NULL,NULL,'M-S2','2026-04-07 06:00:00.000000',NULL,500.00000,'EUR'),
(6,7,0x21B8B0FA1D832B71AB1CB30486C33DC436F9EC0D26D1FF44F479E77E74CD60EF,'statement','5580-12','S3',1,1,'','2026',NULL,NULL,NULL,NULL,NULL,'2026-04-07 06:00:00.000000',NULL,NULL,NULL,'M-S3','2026-04-07 06:00:00.000000',NULL,500.00000,'EUR');
CREATE TABLE `stg_bin` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `code` longtext DEFAULT NULL,
  `amount` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_fccd868cdcc588fb` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_bin` VALUES
(6,5,4,1,1,'a','10'),
(7,5,4,2,1,'c','3'),
(8,5,4,3,1,'d','4');
CREATE TABLE `stg_driver` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `name` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_f963a1bcb9e44df6` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_driver` VALUES
(8,7,15,1,1,'Cy');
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
(44,36,13,1,5,'step 3','3'),
(45,36,13,2,6,'step 4','4');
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
(37,36,13,1,2,'a','10.50','2026-03-01T10:00:00.25+01:00','kg','lid'),
(41,36,13,2,3,'b','0.1234567890123456789',NULL,'kg',NULL),
(43,36,13,3,4,'d','4',NULL,NULL,NULL);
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
(39,37,13,1,2,'lid'),
(40,37,13,2,2,'jar');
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
(38,37,13,1,2,'Köln'),
(42,41,13,1,3,'Leeds');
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
(36,NULL,13,1,1,'north');
CREATE TABLE `stg_stock` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_68069fd107afbe0e` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_stock` VALUES
(5,NULL,4,1,1);
CREATE TABLE `stg_trip` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  `no` bigint(20) DEFAULT NULL,
  `paid` tinyint(1) DEFAULT NULL,
  `day` date DEFAULT NULL,
  `km` decimal(65,30) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_fe434928356e21fc` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_trip` VALUES
(7,6,15,1,1,3,1,'2026-04-03',1.250000000000000000000000000000),
(9,6,15,2,1,4,1,'2026-04-04',3.000000000000000000000000000000);
CREATE TABLE `stg_trips` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_line` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_5402a66d50f0939b` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `stg_trips` VALUES
(6,NULL,15,1,1);
CREATE TABLE `stock` (
  `code` varchar(5) NOT NULL,
  `amount` int(11) DEFAULT NULL,
  `remark` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`code`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `stock` VALUES
('a',10,'by hand'),
('c',3,'by hand'),
('d',4,NULL);
CREATE TABLE `trip` (
  `_id` bigint(20) NOT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `no` bigint(20) DEFAULT NULL,
  `paid` tinyint(1) DEFAULT NULL,
  `day` date DEFAULT NULL,
  `km` decimal(65,30) DEFAULT NULL,
  `driver_name` longtext DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_c3e3cb32aba3a9c6` (`_parent_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `trip` VALUES
(2,1,11,1,1,1,'2026-04-01',12.500000000000000000000000000000,'Ana'),
(4,1,11,2,2,0,'2026-04-02',7.000000000000000000000000000000,'Bo');
CREATE TABLE `trips` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `trips` VALUES
(1,11);
CREATE TABLE `unit` (
  `id` int(11) NOT NULL,
  `code` varchar(5) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `unit` VALUES
(1,'kg');
CREATE TABLE `visit` (
  `_id` bigint(20) NOT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `no` int(11) DEFAULT NULL,
  `day` date DEFAULT NULL,
  `seen` datetime(6) DEFAULT NULL,
  `fee` decimal(8,2) DEFAULT NULL,
  PRIMARY KEY (`_id`),
  KEY `xmlstage_ix_ed2d3f69a9eed9d2` (`no`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `visit` VALUES
(3,12,0x330A83C088A540FF151F2AEA2764AD3D4366FF75682305B5B8DA989E9FCFFA22,1,'2026-04-01','2026-04-01 08:00:00.000000',9.90);
CREATE TABLE `xmlstage_appended` (
  `load_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `number` bigint(20) NOT NULL,
  `row_hash` binary(32) NOT NULL,
  PRIMARY KEY (`load_id`,`table_name`,`number`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_catalog` (
  `feed_id` bigint(20) NOT NULL,
  `piece` int(11) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`feed_id`,`piece`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_catalog` VALUES
(1,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"shop\",\"types\":[\"\"],\"staging_name\":\"stg_shop\",\"main_name\":\"shop\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"vendor\",\"type\":\"text\",\"part\":{\"attribute\":\"vendor\"}}],\"children\":[{\"table\":1,\"repeats\":true,\"folded\":false},{\"table\":2,\"repeats\":true,\"folded\":false}]},{\"element\":\"item\",\"types\":[\"\"],\"staging_name\":\"stg_item\",\"main_name\":\"item\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"sku\",\"type\":\"text\",\"part\":{\"attribute\":\"sku\"}},{\"name\":\"price\",\"type\":\"text\",\"part\":{\"attribute\":\"price\"}},{\"name\":\"changed\",\"type\":\"text\",\"part\":{\"attribute\":\"changed\"}},{\"name\":\"unit\",\"type\":\"text\",\"part\":{\"attribute\":\"unit\"}},{\"name\":\"part\",\"type\":\"text\",\"child\":\"part\",\"part\":\"text\"}],\"children\":[{\"table\":3,\"repeats\":false,\"folded\":false},{\"table\":4,\"repeats\":true,\"folded\":false}]},{\"element\":\"event\",\"types\":[\"\"],\"staging_name\":\"stg_event\",\"main_name\":\"event\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"value\",\"type\":\"text\",\"part\":\"text\"},{\"name\":\"seq\",\"type\":\"text\",\"part\":{\"attribute\":\"seq\"}}],\"children\":[]},{\"element\":\"place\",\"types\":[\"\"],\"staging_name\":\"stg_place\",\"main_name\":\"place\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"city\",\"type\":\"text\",\"part\":{\"attribute\":\"city\"}}],\"children\":[]},{\"element\":\"part\",\"types\":[\"\"],\"staging_name\":\"stg_part\",\"main_name\":\"part\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"value\",\"type\":\"text\",\"part\":\"text\"}],\"children\":[]}],\"main_tables\":{\"event\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"item\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"part\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"place\":{\"columns\":{},\"names_parents\":false,\"dimension\":{\"city\":[\"text\",true]}}}},\"shapes\":{\"roots\":[\"shop\"],\"shapes\":{\"shop\":{\"attributes\":[\"vendor\"],\"children\":{\"item\":true,\"event\":true},\"has_text\":false,\"is_markup\":false},\"item\":{\"attributes\":[\"sku\",\"price\",\"changed\",\"unit\"],\"children\":{\"place\":false,\"part\":true},\"has_text\":false,\"is_markup\":false},\"event\":{\"attributes\":[\"seq\"],\"children\":{},\"has_text\":true,\"is_markup\":false},\"place\":{\"attributes\":[\"city\"],\"children\":{},\"has_text\":false,\"is_markup\":false},\"part\":{\"attributes\":[],\"children\":{},\"has_text\":true,\"is_markup\":false}},\"prefixes\":{}}}'),
(2,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"stock\",\"types\":[\"\"],\"staging_name\":\"stg_stock\",\"main_name\":\"stock\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[{\"table\":1,\"repeats\":true,\"folded\":false}]},{\"element\":\"bin\",\"types\":[\"\"],\"staging_name\":\"stg_bin\",\"main_name\":\"bin\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"code\",\"type\":\"text\",\"part\":{\"attribute\":\"code\"}},{\"name\":\"amount\",\"type\":\"text\",\"part\":{\"attribute\":\"amount\"}}],\"children\":[]}],\"main_tables\":{}},\"shapes\":{\"roots\":[\"stock\"],\"shapes\":{\"stock\":{\"attributes\":[],\"children\":{\"bin\":true},\"has_text\":false,\"is_markup\":false},\"bin\":{\"attributes\":[\"code\",\"amount\"],\"children\":{},\"has_text\":false,\"is_markup\":false}},\"prefixes\":{}}}'),
(3,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"{urn:iso:std:iso:20022:tech:xsd:camt.053.001.02}Document\",\"types\":[\"\"],\"staging_name\":\"stg_document\",\"main_name\":\"document\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[]}],\"main_tables\":{\"balance\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"entry\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"entry_transaction\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"statement\":{\"columns\":{},\"names_parents\":false,\"dimension\":null}}},\"shapes\":{\"roots\":[],\"shapes\":{},\"prefixes\":{}}}'),
(4,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"Invoice\",\"types\":[\"\"],\"staging_name\":\"stg_invoice\",\"main_name\":\"invoice\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[]}],\"main_tables\":{\"address\":{\"columns\":{},\"names_parents\":false,\"dimension\":{\"additional_street\":[\"text\",true],\"city\":[\"text\",true],\"country\":[\"text\",true],\"postcode\":[\"text\",true],\"region\":[\"text\",true],\"street\":[\"text\",true]}},\"attachment\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"invoice\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"invoice_line\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"invoice_tax\":{\"columns\":{},\"names_parents\":false,\"dimension\":null},\"party\":{\"columns\":{},\"names_parents\":false,\"dimension\":{\"name\":[\"text\",true],\"vat_id\":[\"text\",true]}}}},\"shapes\":{\"roots\":[],\"shapes\":{},\"prefixes\":{}}}'),
(5,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"trips\",\"types\":[\"\"],\"staging_name\":\"stg_trips\",\"main_name\":\"trips\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[{\"table\":1,\"repeats\":true,\"folded\":false}]},{\"element\":\"trip\",\"types\":[\"\"],\"staging_name\":\"stg_trip\",\"main_name\":\"trip\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"no\",\"type\":\"big_int\",\"part\":{\"attribute\":\"no\"}},{\"name\":\"paid\",\"type\":\"boolean\",\"part\":{\"attribute\":\"paid\"}},{\"name\":\"day\",\"type\":\"date\",\"part\":{\"attribute\":\"day\"}},{\"name\":\"km\",\"type\":\"numeric\",\"part\":{\"attribute\":\"km\"}}],\"children\":[{\"table\":2,\"repeats\":false,\"folded\":true}]},{\"element\":\"driver\",\"types\":[\"\"],\"staging_name\":\"stg_driver\",\"main_name\":\"driver\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"name\",\"type\":\"text\",\"child\":\"name\",\"part\":\"text\"}],\"children\":[]}],\"main_tables\":{\"trip\":{\"columns\":{\"@day\":\"day\",\"@km\":\"km\",\"@no\":\"no\",\"@paid\":\"paid\",\"driver/name/text()\":\"driver_name\"},\"names_parents\":false,\"dimension\":null},\"trips\":{\"columns\":{},\"names_parents\":false,\"dimension\":null}}},\"shapes\":{\"roots\":[\"trips\"],\"shapes\":{\"trips\":{\"attributes\":[],\"children\":{\"trip\":true},\"has_text\":false,\"is_markup\":false},\"trip\\u0000trips\":{\"attributes\":[\"no\",\"paid\",\"day\",\"km\"],\"children\":{\"driver\":false},\"has_text\":false,\"is_markup\":false,\"attribute_kinds\":{\"no\":\"integer\",\"paid\":\"boolean\",\"day\":\"date\",\"km\":\"decimal\"}},\"driver\\u0000trip\":{\"attributes\":[],\"children\":{\"name\":false},\"has_text\":false,\"is_markup\":false},\"name\\u0000driver\":{\"attributes\":[],\"children\":{},\"has_text\":true,\"is_markup\":false,\"text_kind\":\"text\"}},\"prefixes\":{}}}'),
(6,0,'{\"layout\":{\"prefix\":\"\",\"roots\":[0],\"tables\":[{\"element\":\"visits\",\"types\":[\"\"],\"staging_name\":\"stg_visits\",\"main_name\":\"visits\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true}],\"children\":[{\"table\":1,\"repeats\":true,\"folded\":false}]},{\"element\":\"visit\",\"types\":[\"\"],\"staging_name\":\"stg_visit\",\"main_name\":\"visit\",\"columns\":[{\"name\":\"_type\",\"type\":\"text\",\"part\":\"type\",\"on_demand\":true},{\"name\":\"_extra\",\"type\":\"text\",\"part\":\"extra\",\"on_demand\":true},{\"name\":\"no\",\"type\":\"text\",\"part\":{\"attribute\":\"no\"}},{\"name\":\"day\",\"type\":\"text\",\"part\":{\"attribute\":\"day\"}},{\"name\":\"seen\",\"type\":\"text\",\"part\":{\"attribute\":\"seen\"}},{\"name\":\"fee\",\"type\":\"text\",\"part\":{\"attribute\":\"fee\"}}],\"children\":[]}],\"main_tables\":{\"visit\":{\"columns\":{},\"names_parents\":false,\"dimension\":null}}},\"shapes\":{\"roots\":[\"visits\"],\"shapes\":{\"visits\":{\"attributes\":[],\"children\":{\"visit\":true},\"has_text\":false,\"is_markup\":false},\"visit\":{\"attributes\":[\"no\",\"day\",\"seen\",\"fee\"],\"children\":{},\"has_text\":false,\"is_markup\":false}},\"prefixes\":{}}}');
CREATE TABLE `xmlstage_chunks` (
  `load_id` bigint(20) NOT NULL,
  `family` int(11) NOT NULL,
  `part` int(11) NOT NULL,
  `chunk` bigint(20) NOT NULL,
  `deleted` text DEFAULT NULL,
  PRIMARY KEY (`load_id`,`family`,`part`,`chunk`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_counters` (
  `name` varchar(20) NOT NULL,
  `next_id` bigint(20) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_counters` VALUES
('feed',7),
('load',17);
CREATE TABLE `xmlstage_counts` (
  `load_id` bigint(20) NOT NULL,
  `content` longtext NOT NULL,
  `no_undo` longtext DEFAULT NULL,
  PRIMARY KEY (`load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_counts` VALUES
(1,'{\"place\":{\"inserted\":2,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"item\":{\"inserted\":3,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"part\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"event\":{\"inserted\":2,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(2,'{\"place\":{\"inserted\":0,\"updated\":0,\"deleted\":0,\"unchanged\":2,\"stale\":0},\"item\":{\"inserted\":0,\"updated\":1,\"deleted\":1,\"unchanged\":1,\"stale\":0},\"part\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":1,\"stale\":0},\"event\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":1,\"stale\":0}}',NULL),
(3,'{\"stock\":{\"inserted\":3,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(4,'{\"stock\":{\"inserted\":1,\"updated\":1,\"deleted\":1,\"unchanged\":1,\"stale\":0}}',NULL),
(5,'{\"statement\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"balance\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"entry\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"entry_transaction\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(6,'{\"statement\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"balance\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"entry\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"entry_transaction\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(7,'{\"statement\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"balance\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"entry\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"entry_transaction\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(8,'{\"party\":{\"inserted\":2,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"address\":{\"inserted\":0,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"invoice\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"invoice_line\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"invoice_tax\":{\"inserted\":0,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"attachment\":{\"inserted\":0,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(9,'{\"party\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":1,\"stale\":0},\"invoice\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"invoice_line\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(10,'{\"party\":{\"inserted\":0,\"updated\":0,\"deleted\":0,\"unchanged\":2,\"stale\":0},\"invoice\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"invoice_line\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(11,'{\"trips\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0},\"trip\":{\"inserted\":2,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL),
(12,'{\"visit\":{\"inserted\":1,\"updated\":0,\"deleted\":0,\"unchanged\":0,\"stale\":0}}',NULL);
CREATE TABLE `xmlstage_feeds` (
  `id` bigint(20) NOT NULL,
  `name` longtext NOT NULL,
  `next_id` bigint(20) NOT NULL,
  `revision` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_feeds` VALUES
(1,'shop',46,3),
(2,'stock',9,1),
(3,'camt',13,2),
(4,'einvoice',13,2),
(5,'trips',10,2),
(6,'visits',7,3);
CREATE TABLE `xmlstage_journal` (
  `feed_id` bigint(20) NOT NULL,
  `id` bigint(20) NOT NULL,
  `last_load_id` bigint(20) NOT NULL,
  `written_at` datetime(6) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`feed_id`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_journal` VALUES
(1,1,1,'2026-12-31 23:30:38.794126','{\"loads\":[1],\"now\":1798759838734072,\"plan\":{\"written\":{\"tables\":[{\"name\":\"place\",\"new_ids\":{\"start\":9,\"end\":11},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"city\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"item\",\"new_ids\":{\"start\":11,\"end\":14},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"sku\",\"vendor\",\"price\",\"changed\",\"unit_id\",\"place_id\"],\"key\":[\"sku\"],\"parent\":null,\"history\":{\"name\":\"item_history\",\"was_empty\":true,\"stopped_at\":null},\"edit\":{\"old_mapping\":null},\"looked_up\":[{\"column\":\"unit_id\",\"table\":\"unit\",\"value\":\"id\"}]},{\"name\":\"part\",\"new_ids\":{\"start\":14,\"end\":17},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"name\"],\"key\":[\"name\"],\"parent\":{\"table\":1,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"event\",\"new_ids\":{\"start\":17,\"end\":19},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"seq\",\"what\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}}],\"lookups\":[]}}}'),
(1,2,2,'2026-12-31 23:30:38.908714','{\"loads\":[2],\"now\":1798759838857879,\"plan\":{\"written\":{\"tables\":[{\"name\":\"place\",\"new_ids\":{\"start\":28,\"end\":30},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"city\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":null},{\"name\":\"item\",\"new_ids\":{\"start\":30,\"end\":32},\"shadows\":[\"xmlstage_undo_1_c71174ba9c0d67ac\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"sku\",\"vendor\",\"price\",\"changed\",\"unit_id\",\"place_id\"],\"key\":[\"sku\"],\"parent\":null,\"history\":{\"name\":\"item_history\",\"was_empty\":false,\"stopped_at\":null},\"edit\":null,\"looked_up\":[{\"column\":\"unit_id\",\"table\":\"unit\",\"value\":\"id\"}]},{\"name\":\"part\",\"new_ids\":{\"start\":32,\"end\":34},\"shadows\":[\"xmlstage_undo_1_0faa9b149da25dc3\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"name\"],\"key\":[\"name\"],\"parent\":{\"table\":1,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":null},{\"name\":\"event\",\"new_ids\":{\"start\":34,\"end\":36},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"seq\",\"what\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":null}],\"lookups\":[]}}}'),
(2,3,3,'2026-12-31 23:30:38.982789','{\"loads\":[3],\"now\":1798759838967945,\"plan\":{\"written\":{\"tables\":[{\"name\":\"stock\",\"new_ids\":null,\"shadows\":[\"xmlstage_undo_2_6ae210f07a8bcd48\"],\"identity\":[\"code\"],\"shares_identity\":false,\"columns\":[\"code\",\"amount\"],\"key\":[\"code\"],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}}],\"lookups\":[]}}}'),
(2,4,4,'2026-12-31 23:30:39.039324','{\"loads\":[4],\"now\":1798759839027357,\"plan\":{\"written\":{\"tables\":[{\"name\":\"stock\",\"new_ids\":null,\"shadows\":[\"xmlstage_undo_2_6ae210f07a8bcd48\"],\"identity\":[\"code\"],\"shares_identity\":false,\"columns\":[\"code\",\"amount\"],\"key\":[\"code\"],\"parent\":null,\"history\":null,\"edit\":null}],\"lookups\":[]}}}'),
(3,5,5,'2026-12-31 23:30:39.188777','{\"loads\":[5],\"now\":1798759839131475,\"plan\":{\"written\":{\"tables\":[{\"name\":\"statement\",\"new_ids\":{\"start\":1,\"end\":2},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"kind\",\"account\",\"statement_id\",\"page\",\"is_last_page\",\"sequence_number\",\"year\",\"legal_sequence_number\",\"account_name\",\"owner\",\"bank_bic\",\"bank_name\",\"created_at\",\"from_date\",\"to_date\",\"information\",\"message_id\",\"message_created_at\",\"opening_balance\",\"closing_balance\",\"currency\"],\"key\":[\"account\",\"statement_id\",\"page\",\"kind\",\"currency\",\"sequence_number\",\"year\"],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"balance\",\"new_ids\":{\"start\":2,\"end\":3},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"type\",\"sub_type\",\"amount\",\"currency\",\"balance_date\"],\"key\":[],\"parent\":{\"table\":0,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"entry\",\"new_ids\":{\"start\":3,\"end\":4},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"amount\",\"currency\",\"status\",\"booking_date\",\"value_date\",\"is_reversal\",\"reference\",\"bank_reference\",\"domain_code\",\"family_code\",\"sub_family_code\",\"proprietary_code\",\"information\"],\"key\":[],\"parent\":{\"table\":0,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"entry_transaction\",\"new_ids\":{\"start\":4,\"end\":5},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"end_to_end_id\",\"transaction_id\",\"instruction_id\",\"payment_information_id\",\"mandate_id\",\"bank_reference\",\"uetr\",\"currency\",\"instructed_amount\",\"instructed_currency\",\"remittance\",\"creditor_reference\",\"document_number\",\"purpose\",\"return_reason\",\"information\",\"counterparty\",\"counterparty_account\",\"counterparty_bic\",\"ultimate_debtor\",\"ultimate_creditor\",\"amount\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":{\"old_mapping\":null}}],\"lookups\":[]}}}'),
(3,6,7,'2026-12-31 23:30:39.344488','{\"loads\":[6,7],\"now\":1798759839280734,\"plan\":{\"written\":{\"tables\":[{\"name\":\"statement\",\"new_ids\":{\"start\":5,\"end\":7},\"shadows\":[\"xmlstage_undo_3_d4fb23036f416112\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"kind\",\"account\",\"statement_id\",\"page\",\"is_last_page\",\"sequence_number\",\"year\",\"legal_sequence_number\",\"account_name\",\"owner\",\"bank_bic\",\"bank_name\",\"created_at\",\"from_date\",\"to_date\",\"information\",\"message_id\",\"message_created_at\",\"opening_balance\",\"closing_balance\",\"currency\"],\"key\":[\"account\",\"statement_id\",\"page\",\"kind\",\"currency\",\"sequence_number\",\"year\"],\"parent\":null,\"history\":null,\"edit\":null},{\"name\":\"balance\",\"new_ids\":{\"start\":7,\"end\":9},\"shadows\":[\"xmlstage_undo_3_31833231ca4a6e1d\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"type\",\"sub_type\",\"amount\",\"currency\",\"balance_date\"],\"key\":[],\"parent\":{\"table\":0,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":null},{\"name\":\"entry\",\"new_ids\":{\"start\":9,\"end\":11},\"shadows\":[\"xmlstage_undo_3_83c3144dc20a1693\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"amount\",\"currency\",\"status\",\"booking_date\",\"value_date\",\"is_reversal\",\"reference\",\"bank_reference\",\"domain_code\",\"family_code\",\"sub_family_code\",\"proprietary_code\",\"information\"],\"key\":[],\"parent\":{\"table\":0,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":null},{\"name\":\"entry_transaction\",\"new_ids\":{\"start\":11,\"end\":13},\"shadows\":[\"xmlstage_undo_3_f3fae79e4e78a0d8\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"end_to_end_id\",\"transaction_id\",\"instruction_id\",\"payment_information_id\",\"mandate_id\",\"bank_reference\",\"uetr\",\"currency\",\"instructed_amount\",\"instructed_currency\",\"remittance\",\"creditor_reference\",\"document_number\",\"purpose\",\"return_reason\",\"information\",\"counterparty\",\"counterparty_account\",\"counterparty_bic\",\"ultimate_debtor\",\"ultimate_creditor\",\"amount\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":null}],\"lookups\":[]}}}'),
(4,8,8,'2026-12-31 23:30:39.514401','{\"loads\":[8],\"now\":1798759839431036,\"plan\":{\"written\":{\"tables\":[{\"name\":\"party\",\"new_ids\":{\"start\":1,\"end\":3},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"name\",\"vat_id\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"address\",\"new_ids\":{\"start\":1,\"end\":1},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"street\",\"additional_street\",\"postcode\",\"city\",\"region\",\"country\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"invoice\",\"new_ids\":{\"start\":3,\"end\":4},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"kind\",\"number\",\"issue_year\",\"syntax\",\"file_name\",\"type_code\",\"issue_date\",\"due_date\",\"delivery_date\",\"period_start\",\"period_end\",\"currency\",\"line_total\",\"allowance_total\",\"charge_total\",\"net_amount\",\"tax_amount\",\"gross_amount\",\"prepaid_amount\",\"rounding_amount\",\"payable_amount\",\"seller_key\",\"seller_id\",\"buyer_id\",\"seller_address_id\",\"buyer_address_id\",\"seller_registration\",\"buyer_registration\",\"seller_endpoint\",\"buyer_endpoint\",\"buyer_reference\",\"order_number\",\"contract_number\",\"preceding_number\",\"payment_means\",\"payment_reference\",\"payee_account\",\"payment_terms\",\"note\",\"specification\"],\"key\":[\"number\",\"seller_key\",\"issue_year\",\"kind\"],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"invoice_line\",\"new_ids\":{\"start\":4,\"end\":5},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"line_id\",\"item_name\",\"description\",\"seller_item_id\",\"standard_item_id\",\"quantity\",\"unit\",\"price\",\"price_quantity\",\"net_amount\",\"tax_category\",\"tax_percent\",\"order_line_id\",\"note\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"invoice_tax\",\"new_ids\":{\"start\":1,\"end\":1},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"category\",\"percent\",\"taxable_amount\",\"tax_amount\",\"currency\",\"exemption_reason\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":{\"old_mapping\":null}},{\"name\":\"attachment\",\"new_ids\":{\"start\":1,\"end\":1},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"document_id\",\"description\",\"file_name\",\"mime_type\",\"uri\",\"content\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":{\"old_mapping\":null}}],\"lookups\":[]}}}'),
(4,9,10,'2026-12-31 23:30:39.660445','{\"loads\":[9,10],\"now\":1798759839596017,\"plan\":{\"written\":{\"tables\":[{\"name\":\"party\",\"new_ids\":{\"start\":5,\"end\":9},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"name\",\"vat_id\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":null},{\"name\":\"address\",\"new_ids\":{\"start\":1,\"end\":1},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"street\",\"additional_street\",\"postcode\",\"city\",\"region\",\"country\"],\"key\":[],\"parent\":null,\"history\":null,\"edit\":null},{\"name\":\"invoice\",\"new_ids\":{\"start\":9,\"end\":11},\"shadows\":[\"xmlstage_undo_4_97fa272ab052e3a5\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"kind\",\"number\",\"issue_year\",\"syntax\",\"file_name\",\"type_code\",\"issue_date\",\"due_date\",\"delivery_date\",\"period_start\",\"period_end\",\"currency\",\"line_total\",\"allowance_total\",\"charge_total\",\"net_amount\",\"tax_amount\",\"gross_amount\",\"prepaid_amount\",\"rounding_amount\",\"payable_amount\",\"seller_key\",\"seller_id\",\"buyer_id\",\"seller_address_id\",\"buyer_address_id\",\"seller_registration\",\"buyer_registration\",\"seller_endpoint\",\"buyer_endpoint\",\"buyer_reference\",\"order_number\",\"contract_number\",\"preceding_number\",\"payment_means\",\"payment_reference\",\"payee_account\",\"payment_terms\",\"note\",\"specification\"],\"key\":[\"number\",\"seller_key\",\"issue_year\",\"kind\"],\"parent\":null,\"history\":null,\"edit\":null},{\"name\":\"invoice_line\",\"new_ids\":{\"start\":11,\"end\":13},\"shadows\":[\"xmlstage_undo_4_0613f0a4fd8085d7\"],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"line_id\",\"item_name\",\"description\",\"seller_item_id\",\"standard_item_id\",\"quantity\",\"unit\",\"price\",\"price_quantity\",\"net_amount\",\"tax_category\",\"tax_percent\",\"order_line_id\",\"note\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":null},{\"name\":\"invoice_tax\",\"new_ids\":{\"start\":1,\"end\":1},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"category\",\"percent\",\"taxable_amount\",\"tax_amount\",\"currency\",\"exemption_reason\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":null},{\"name\":\"attachment\",\"new_ids\":{\"start\":1,\"end\":1},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"document_id\",\"description\",\"file_name\",\"mime_type\",\"uri\",\"content\"],\"key\":[],\"parent\":{\"table\":2,\"link\":\"_parent_id\",\"id\":\"_id\"},\"history\":null,\"edit\":null}],\"lookups\":[]}}}'),
(5,11,11,'2026-12-31 23:30:39.724789','{\"loads\":[11],\"now\":1798759839713565,\"plan\":{\"default\":{\"first_id\":1}}}'),
(6,12,12,'2026-12-31 23:30:39.764000','{\"loads\":[12],\"now\":1798759839753140,\"plan\":{\"written\":{\"tables\":[{\"name\":\"visit\",\"new_ids\":{\"start\":3,\"end\":4},\"shadows\":[],\"identity\":[\"_id\"],\"shares_identity\":false,\"columns\":[\"no\",\"day\",\"seen\",\"fee\"],\"key\":[\"no\"],\"parent\":null,\"history\":null,\"edit\":{\"old_mapping\":null}}],\"lookups\":[]}}}');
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
(1,1,'day1.xml','day1.xml',333,1798759836212907943,'64e2ca1b9b47143e182929dacfaa2fc70bcddc92fcf0374c00529161449ab084','loaded',NULL,NULL,8,0,'2026-12-31 23:30:38.684994','2026-12-31 23:30:38.728230','2026-12-31 23:30:38.801552','901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844',NULL,NULL,1,0,1,9,NULL),
(2,1,'day2.xml','day2.xml',319,1798759836212969095,'f571f2e44abdcce0370a44139fe7676ee7c4cf04b6329f112420c8a4e39aaf6f','loaded',NULL,NULL,9,0,'2026-12-31 23:30:38.812324','2026-12-31 23:30:38.846875','2026-12-31 23:30:38.920091','901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844',NULL,NULL,2,0,19,28,NULL),
(3,2,'stock1.xml','stock1.xml',94,1798759836213676497,'0b0e3fab49adebc3e934bc3b7b4bdd03a871d6cad2256b0aff195b014042b9df','loaded',NULL,NULL,4,0,'2026-12-31 23:30:38.942359','2026-12-31 23:30:38.965939','2026-12-31 23:30:38.986677','5908a43123041a54b773fd9a0c11bbdc6759786613fe971d341ca52abb641882',NULL,NULL,3,0,1,5,NULL),
(4,2,'stock2.xml','stock2.xml',95,1798759836213699181,'cf8918b2293282deb290f96b32ba6f86269f249ec0c7bfc5fdc77127944f0295','loaded',NULL,NULL,4,0,'2026-12-31 23:30:39.008844','2026-12-31 23:30:39.025465','2026-12-31 23:30:39.044407','5908a43123041a54b773fd9a0c11bbdc6759786613fe971d341ca52abb641882',NULL,NULL,4,1,5,9,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]},\"1\":{\"rows\":3,\"parents\":[0],\"filled\":[2,3]}}'),
(5,3,'statement-iban.xml','statement-iban.xml',698,1798759836213541394,'626dcd843fbf46949222e99ddce565fd9aebfd6b960a7dba3ed3a1d61bfd998c','loaded',NULL,NULL,4,0,'2026-12-31 23:30:39.072824','2026-12-31 23:30:39.115186','2026-12-31 23:30:39.192636','938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94',NULL,NULL,5,1,0,0,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]}}'),
(6,3,'statement-other.xml','statement-other.xml',702,1798759836213622456,'a431b0a8bc9701e2a3ad9497fe4c43b524bfa4bcb752d3eb5385112e83494de7','loaded',NULL,NULL,4,0,'2026-12-31 23:30:39.073079','2026-12-31 23:30:39.259604','2026-12-31 23:30:39.349745','938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94',NULL,NULL,6,1,0,0,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]}}'),
(7,3,'statement-no-bank.xml','statement-no-bank.xml',644,1798759836213565961,'4bc2a920ea888eb8096c4d1e569d393cdd14d06c2ca672ef887e36ba8f1c3b87','loaded',NULL,NULL,4,0,'2026-12-31 23:30:39.073103','2026-12-31 23:30:39.259606','2026-12-31 23:30:39.349746','938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94',NULL,NULL,6,1,0,0,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]}}'),
(8,4,'invoice.xml','invoice.xml',707,1798759836213187493,'2ccfbfb4df7e08e62866d722331fd0cf8d84d19a3645ed85a279329f6f542336','loaded',NULL,NULL,4,0,'2026-12-31 23:30:39.381446','2026-12-31 23:30:39.415754','2026-12-31 23:30:39.518762','10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05',NULL,NULL,8,0,0,0,NULL),
(9,4,'invoice-self-billed.xml','invoice-self-billed.xml',709,1798759836213137748,'bafb86c02fca492acc745c0b8d68a80b5d808c20c56c79cd8b69df35ba92961c','loaded',NULL,NULL,4,0,'2026-12-31 23:30:39.381694','2026-12-31 23:30:39.575005','2026-12-31 23:30:39.665842','10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05',NULL,NULL,9,0,0,0,NULL),
(10,4,'invoice-502.xml','invoice-502.xml',706,1798759836213114363,'8cc90145be06b7f27c539ab45c30db655ea9dc222e9d8322db4fa9e3389821ca','loaded',NULL,NULL,4,0,'2026-12-31 23:30:39.381717','2026-12-31 23:30:39.575006','2026-12-31 23:30:39.665843','10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05',NULL,NULL,9,0,0,0,NULL),
(11,5,'trips1.xml','trips1.xml',197,1798759836213910177,'7f99828b7a12283c5510d2ec05d5506917a0e91535e338f8184e638f657f038c','loaded',NULL,NULL,5,0,'2026-12-31 23:30:39.688605','2026-12-31 23:30:39.711953','2026-12-31 23:30:39.725040','f6fed08eece7da162e1cfaad5139e3a8ec986e0890f6153d2e6c5e21d5fd09e3',NULL,NULL,11,0,1,6,NULL),
(12,6,'visits1.xml','visits1.xml',83,1798759836214199021,'86ef09310387560dabc6e91450fe54718805212f5743a8aed3ee65668e86a3af','loaded',NULL,NULL,1,0,'2026-12-31 23:30:39.737813','2026-12-31 23:30:39.751420','2026-12-31 23:30:39.765474','496286ed2c419d8ed3dcf0959efcfd01a9e8aeb2e73e7450609d39332cd8f9e4',NULL,NULL,12,0,1,3,NULL),
(13,1,'day4.xml','day4.xml',347,1798759836213087242,'a4b8ef19e81e46180bc26de05f5aa17a4fd4e5da9860112d4ddf683aac95f6bc','staged',NULL,NULL,10,0,'2026-12-31 23:30:39.780494','2026-12-31 23:30:39.815482',NULL,'901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844',NULL,NULL,13,1,36,46,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[2]},\"1\":{\"rows\":3,\"parents\":[0],\"filled\":[2,3,4,5,6]},\"2\":{\"rows\":2,\"parents\":[0],\"filled\":[2,3]},\"3\":{\"rows\":2,\"parents\":[1],\"filled\":[2]},\"4\":{\"rows\":2,\"parents\":[1],\"filled\":[2]}}'),
(14,4,'invoice-staged.xml','invoice-staged.xml',707,1798759836213161684,'aa5ad0b11f4b92ee4f6b009e1e2deeed7759f2197cd769d4dee4a8021666d6b5','staged',NULL,NULL,4,0,'2026-12-31 23:30:39.837971','2026-12-31 23:30:39.877223',NULL,'10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05',NULL,NULL,14,1,0,0,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]}}'),
(15,5,'trips2.xml','trips2.xml',157,1798759836214066392,'bc836d2beb1c0d3076eff66982607d9ab8c28903f534959d9aae8a0a09ea587e','staged',NULL,NULL,4,0,'2026-12-31 23:30:39.891916','2026-12-31 23:30:39.907834',NULL,'f6fed08eece7da162e1cfaad5139e3a8ec986e0890f6153d2e6c5e21d5fd09e3',NULL,NULL,15,1,6,10,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]},\"1\":{\"rows\":2,\"parents\":[0],\"filled\":[2,3,4,5]},\"2\":{\"rows\":1,\"parents\":[1],\"filled\":[2]}}'),
(16,6,'visits2.xml','visits2.xml',148,1798759836214222316,'daef38dd0696b14c923d118107859ff20d36fda35f83c813b2ab8ae647dd53cc','staged',NULL,NULL,2,0,'2026-12-31 23:30:39.919573','2026-12-31 23:30:39.933045',NULL,'496286ed2c419d8ed3dcf0959efcfd01a9e8aeb2e73e7450609d39332cd8f9e4',NULL,NULL,16,1,4,7,'{\"0\":{\"rows\":1,\"parents\":[null],\"filled\":[]},\"1\":{\"rows\":2,\"parents\":[0],\"filled\":[2,3,4,5]}}');
CREATE TABLE `xmlstage_mapped_1` (
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `content` longblob DEFAULT NULL,
  KEY `xmlstage_ix_39d92f95eff41dbc` (`_load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_mapped_1` VALUES
(0,13,0x4896010000000000005B7B226E616D65223A22706C6163652066726F6D202F73686F702F6974656D2F706C616365222C226669656C6473223A5B2276616C7565204063697479225D7D2C7B226E616D65223A226974656D2066726F6D202F73686F702F6974656D222C226669656C6473223A5B2276616C75652040736B75222C2276616C7565202E2E2F4076656E646F72222C2276616C756520407072696365222C2276616C756520406368616E676564222C2276616C75652040756E6974222C226B657920706C616365225D7D2C7B226E616D65223A2273636F706573206F66206974656D2066726F6D202F73686F702F6974656D222C226669656C6473223A5B2276616C7565202E2E2F4076656E646F72225D7D2C7B226E616D65223A22706172742066726F6D202F73686F702F6974656D2F70617274222C226669656C6473223A5B22706172656E7420222C2276616C7565202E225D7D2C7B226E616D65223A226576656E742066726F6D202F73686F702F6576656E74222C226669656C6473223A5B2276616C75652040736571222C2276616C7565202E225D7D5D500000000000000000070000000000000027000000000000000A0000000000000000000000000000000E02888080808034021A0204020202020001000502908080808034021A020602040202000105054BC3B66C6E4C656564735001000000000000000C0000000000000067000000000000004D0000000000000000000000000000002402868080808034021A02040202020200010001010105010605010B1C01270202888080808034028E8080808034021A02060204020400012901012A05012F15000144020290808080803402928080808034021A02080206020600014601014705014C01000000616E6F72746831302E3530323032362D30332D30315431303A30303A30302E32352B30313A30306B67626E6F727468302E313233343536373839303132333435363738396B67646E6F7274683450020000000000000007000000000000001400000000000000050000000000000000000000000000000702848080808034021A020202010202000100056E6F727468500300000000000000080000000000000035000000000000000600000000000000000000000000000010028A8080808034021A0204020202020002868080808034010003028C8080808034021A02040202020400028680808080340103036C69646A617250040000000000000008000000000000002D000000000000000E0000000000000000000000000000001002948080808034021A020A020702020001000101010602968080808034021A020C02070204000107010108063373746570203334737465702034450B000000000000005B322C332C312C322C325D);
CREATE TABLE `xmlstage_mapped_2` (
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `content` longblob DEFAULT NULL,
  KEY `xmlstage_ix_41577466d6fa4be5` (`_load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_mapped_3` (
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `content` longblob DEFAULT NULL,
  KEY `xmlstage_ix_a38fdccb9cd07c8d` (`_load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_mapped_4` (
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `content` longblob DEFAULT NULL,
  KEY `xmlstage_ix_866ae7529aede24c` (`_load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_mapped_4` VALUES
(0,14,0x4805280000000000005B7B226E616D65223A2270617274792066726F6D202F28496E766F696365207C204372656469744E6F7465292F284163636F756E74696E67537570706C6965725061727479207C204163636F756E74696E67437573746F6D65725061727479292F5061727479222C226669656C6473223A5B2276616C7565202850617274794C6567616C456E746974792F526567697374726174696F6E4E616D652C2050617274794E616D652F4E616D65295B2E20213D2027275D5B315D2F6E6F726D616C697A652D73706163652829222C2276616C7565205061727479546178536368656D655B546178536368656D652F75707065722D6361736528494429203D2027564154275D5B315D2F436F6D70616E7949442F7472616E736C617465286E6F726D616C697A652D737061636528292C202720272C202727295B2E20213D2027275D225D7D2C7B226E616D65223A2270617274792066726F6D202F43726F7373496E647573747279496E766F6963652F2A2F4170706C696361626C65486561646572547261646541677265656D656E742F2853656C6C657254726164655061727479207C2042757965725472616465506172747929222C226669656C6473223A5B2276616C7565204E616D655B2E20213D2027275D2F6E6F726D616C697A652D73706163652829222C2276616C75652028537065636966696564546178526567697374726174696F6E2F49445B40736368656D654944203D2028275641272C202756415427295D295B315D2F7472616E736C617465286E6F726D616C697A652D737061636528292C202720272C202727295B2E20213D2027275D225D7D2C7B226E616D65223A22616464726573732066726F6D202F28496E766F696365207C204372656469744E6F7465292F284163636F756E74696E67537570706C6965725061727479207C204163636F756E74696E67437573746F6D65725061727479292F50617274792F506F7374616C41646472657373222C226669656C6473223A5B2276616C756520737472696E672D6A6F696E28285374726565744E616D652C204275696C64696E674E756D626572292C20272027295B2E20213D2027275D222C2276616C756520737472696E672D6A6F696E28284164646974696F6E616C5374726565744E616D652C20416464726573734C696E652F4C696E65292C20272C2027295B2E20213D2027275D222C2276616C756520506F7374616C5A6F6E65222C2276616C756520436974794E616D65222C2276616C756520436F756E747279537562656E74697479222C2276616C756520436F756E7472792F4964656E74696669636174696F6E436F6465225D7D2C7B226E616D65223A22616464726573732066726F6D202F43726F7373496E647573747279496E766F6963652F2A2F4170706C696361626C65486561646572547261646541677265656D656E742F2853656C6C657254726164655061727479207C20427579657254726164655061727479292F506F7374616C547261646541646472657373222C226669656C6473223A5B2276616C7565204C696E654F6E65222C2276616C756520737472696E672D6A6F696E28284C696E6554776F2C204C696E655468726565292C20272C2027295B2E20213D2027275D222C2276616C756520506F7374636F6465436F6465222C2276616C756520436974794E616D65222C2276616C756520436F756E7472795375624469766973696F6E4E616D655B315D222C2276616C756520436F756E7472794944225D7D2C7B226E616D65223A22696E766F6963652066726F6D202F28496E766F696365207C204372656469744E6F746529222C226669656C6473223A5B2276616C756520696620286C6F63616C2D6E616D652829203D20274372656469744E6F7465275C6E202020206F722028496E766F69636554797065436F6465207C2045786368616E676564446F63756D656E742F54797065436F6465292F6E6F726D616C697A652D737061636528295C6E2020202020203D2028273831272C20273833272C2027323631272C2027323632272C2027323936272C2027333038272C2027333831272C2027333936272C2027343230272C2027343538272C20273533322729295C6E20207468656E20276372656469745F6E6F74652720656C73652027696E766F69636527222C2276616C756520284944207C2045786368616E676564446F63756D656E742F4944292F6E6F726D616C697A652D737061636528295B2E20213D2027275D222C2276616C756520737562737472696E67286E6F726D616C697A652D737061636528497373756544617465207C2045786368616E676564446F63756D656E742F49737375654461746554696D652F2A292C20312C203429222C2276616C756520696620286C6F63616C2D6E616D652829203D202743726F7373496E647573747279496E766F6963652729207468656E20276369692720656C7365202775626C27222C2276616C756520496E766F69636554797065436F6465207C204372656469744E6F746554797065436F6465222C2276616C756520497373756544617465222C2276616C75652028447565446174652C205061796D656E744D65616E732F5061796D656E7444756544617465295B315D222C2276616C7565202844656C69766572792F41637475616C44656C697665727944617465295B315D222C2276616C756520496E766F696365506572696F645B315D2F537461727444617465222C2276616C756520496E766F696365506572696F645B315D2F456E6444617465222C2276616C75652028446F63756D656E7443757272656E6379436F64652C204C6567616C4D6F6E6574617279546F74616C2F50617961626C65416D6F756E742F4063757272656E63794944295B315D222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F4C696E65457874656E73696F6E416D6F756E74222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F416C6C6F77616E6365546F74616C416D6F756E74222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F436861726765546F74616C416D6F756E74222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F5461784578636C7573697665416D6F756E74222C2276616C75652028546178546F74616C2F546178416D6F756E745B4063757272656E63794944203D202E2E2F2E2E2F446F63756D656E7443757272656E6379436F64655D2C20546178546F74616C2F546178416D6F756E74295B315D222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F546178496E636C7573697665416D6F756E74222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F50726570616964416D6F756E74222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F50617961626C65526F756E64696E67416D6F756E74222C2276616C7565204C6567616C4D6F6E6574617279546F74616C2F50617961626C65416D6F756E74222C2276616C756520737472696E67284163636F756E74696E67537570706C69657250617274792F50617274792F285C6E20205061727479546178536368656D655B546178536368656D652F75707065722D6361736528494429203D2027564154275D2F436F6D70616E7949442F7472616E736C617465286E6F726D616C697A652D737061636528292C202720272C202727292C5C6E202050617274794C6567616C456E746974792F436F6D70616E7949442F6E6F726D616C697A652D737061636528292C2050617274794C6567616C456E746974792F526567697374726174696F6E4E616D652F6E6F726D616C697A652D737061636528292C5C6E202050617274794E616D652F4E616D652F6E6F726D616C697A652D737061636528292C20456E64706F696E7449442F6E6F726D616C697A652D737061636528292C5C6E202050617274794964656E74696669636174696F6E2F49442F6E6F726D616C697A652D737061636528292C205061727479546178536368656D652F436F6D70616E7949442F6E6F726D616C697A652D73706163652829295B2E20213D2027275D5B315D29222C226B6579204163636F756E74696E67537570706C69657250617274792F5061727479222C226B6579204163636F756E74696E67437573746F6D657250617274792F5061727479222C226B6579204163636F756E74696E67537570706C69657250617274792F50617274792F506F7374616C41646472657373222C226B6579204163636F756E74696E67437573746F6D657250617274792F50617274792F506F7374616C41646472657373222C2276616C756520284163636F756E74696E67537570706C69657250617274792F50617274792F50617274794C6567616C456E746974792F436F6D70616E794944295B315D222C2276616C756520284163636F756E74696E67437573746F6D657250617274792F50617274792F50617274794C6567616C456E746974792F436F6D70616E794944295B315D222C2276616C7565204163636F756E74696E67537570706C69657250617274792F50617274792F456E64706F696E744944222C2276616C7565204163636F756E74696E67437573746F6D657250617274792F50617274792F456E64706F696E744944222C2276616C75652042757965725265666572656E6365222C2276616C7565204F726465725265666572656E63652F4944222C2276616C756520436F6E7472616374446F63756D656E745265666572656E63655B315D2F4944222C2276616C756520737472696E672D6A6F696E2842696C6C696E675265666572656E63652F496E766F696365446F63756D656E745265666572656E63652F49442C20272C2027295B2E20213D2027275D222C2276616C7565205061796D656E744D65616E735B315D2F5061796D656E744D65616E73436F6465222C2276616C756520285061796D656E744D65616E732F5061796D656E744944295B315D222C2276616C756520285061796D656E744D65616E732F506179656546696E616E6369616C4163636F756E742F4944295B315D222C2276616C756520737472696E672D6A6F696E285061796D656E745465726D732F4E6F74652C20275C6E27295B2E20213D2027275D222C2276616C756520737472696E672D6A6F696E284E6F74652C20275C6E27295B2E20213D2027275D222C2276616C756520437573746F6D697A6174696F6E4944225D7D2C7B226E616D65223A22696E766F6963652066726F6D202F43726F7373496E647573747279496E766F696365222C226669656C6473223A5B2276616C756520696620286C6F63616C2D6E616D652829203D20274372656469744E6F7465275C6E202020206F722028496E766F69636554797065436F6465207C2045786368616E676564446F63756D656E742F54797065436F6465292F6E6F726D616C697A652D737061636528295C6E2020202020203D2028273831272C20273833272C2027323631272C2027323632272C2027323936272C2027333038272C2027333831272C2027333936272C2027343230272C2027343538272C20273533322729295C6E20207468656E20276372656469745F6E6F74652720656C73652027696E766F69636527222C2276616C756520284944207C2045786368616E676564446F63756D656E742F4944292F6E6F726D616C697A652D737061636528295B2E20213D2027275D222C2276616C756520737562737472696E67286E6F726D616C697A652D737061636528497373756544617465207C2045786368616E676564446F63756D656E742F49737375654461746554696D652F2A292C20312C203429222C2276616C756520696620286C6F63616C2D6E616D652829203D202743726F7373496E647573747279496E766F6963652729207468656E20276369692720656C7365202775626C27222C2276616C75652045786368616E676564446F63756D656E742F54797065436F6465222C2276616C75652045786368616E676564446F63756D656E742F49737375654461746554696D652F2A222C2276616C756520282A2F4170706C696361626C654865616465725472616465536574746C656D656E742F2A2F447565446174654461746554696D652F2A295B315D222C2276616C7565202A2F2A2F41637475616C44656C6976657279537570706C79436861696E4576656E742F4F6363757272656E63654461746554696D652F2A222C2276616C7565202A2F2A2F42696C6C696E67537065636966696564506572696F642F53746172744461746554696D652F2A222C2276616C7565202A2F2A2F42696C6C696E67537065636966696564506572696F642F456E644461746554696D652F2A222C2276616C7565202A2F4170706C696361626C654865616465725472616465536574746C656D656E742F496E766F69636543757272656E6379436F6465222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F4C696E65546F74616C416D6F756E74222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F416C6C6F77616E6365546F74616C416D6F756E74222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F436861726765546F74616C416D6F756E74222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F5461784261736973546F74616C416D6F756E745B315D222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F5C6E202028546178546F74616C416D6F756E745B4063757272656E63794944203D202E2E2F2E2E2F496E766F69636543757272656E6379436F64655D2C20546178546F74616C416D6F756E74295B315D222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F4772616E64546F74616C416D6F756E745B315D222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F546F74616C50726570616964416D6F756E74222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F526F756E64696E67416D6F756E74222C2276616C7565202A2F2A2F5370656369666965645472616465536574746C656D656E744865616465724D6F6E657461727953756D6D6174696F6E2F44756550617961626C65416D6F756E74222C2276616C756520737472696E67282A2F4170706C696361626C65486561646572547261646541677265656D656E742F53656C6C6572547261646550617274792F285C6E2020537065636966696564546178526567697374726174696F6E2F49445B40736368656D654944203D2028275641272C202756415427295D2F7472616E736C617465286E6F726D616C697A652D737061636528292C202720272C202727292C5C6E20205370656369666965644C6567616C4F7267616E697A6174696F6E2F49442F6E6F726D616C697A652D737061636528292C204E616D652F6E6F726D616C697A652D737061636528292C5C6E2020284944207C20476C6F62616C4944207C20537065636966696564546178526567697374726174696F6E2F4944292F6E6F726D616C697A652D73706163652829295B2E20213D2027275D5B315D29222C226B6579202A2F4170706C696361626C65486561646572547261646541677265656D656E742F53656C6C657254726164655061727479222C226B6579202A2F4170706C696361626C65486561646572547261646541677265656D656E742F427579657254726164655061727479222C226B6579202A2F4170706C696361626C65486561646572547261646541677265656D656E742F53656C6C6572547261646550617274792F506F7374616C547261646541646472657373222C226B6579202A2F4170706C696361626C65486561646572547261646541677265656D656E742F4275796572547261646550617274792F506F7374616C547261646541646472657373222C2276616C7565202A2F4170706C696361626C65486561646572547261646541677265656D656E742F53656C6C6572547261646550617274792F5370656369666965644C6567616C4F7267616E697A6174696F6E2F4944222C2276616C7565202A2F4170706C696361626C65486561646572547261646541677265656D656E742F4275796572547261646550617274792F5370656369666965644C6567616C4F7267616E697A6174696F6E2F4944222C2276616C7565202A2F4170706C696361626C65486561646572547261646541677265656D656E742F53656C6C6572547261646550617274792F555249556E6976657273616C436F6D6D756E69636174696F6E5B315D2F5552494944222C2276616C7565202A2F4170706C696361626C65486561646572547261646541677265656D656E742F4275796572547261646550617274792F555249556E6976657273616C436F6D6D756E69636174696F6E5B315D2F5552494944222C2276616C7565202A2F4170706C696361626C65486561646572547261646541677265656D656E742F42757965725265666572656E6365222C2276616C7565202A2F4170706C696361626C65486561646572547261646541677265656D656E742F42757965724F726465725265666572656E636564446F63756D656E742F49737375657241737369676E65644944222C2276616C7565202A2F4170706C696361626C65486561646572547261646541677265656D656E742F436F6E74726163745265666572656E636564446F63756D656E745B315D2F49737375657241737369676E65644944222C2276616C756520737472696E672D6A6F696E282A2F4170706C696361626C654865616465725472616465536574746C656D656E742F496E766F6963655265666572656E636564446F63756D656E742F49737375657241737369676E656449442C20272C2027295B2E20213D2027275D222C2276616C7565202A2F4170706C696361626C654865616465725472616465536574746C656D656E742F5370656369666965645472616465536574746C656D656E745061796D656E744D65616E735B315D2F54797065436F6465222C2276616C7565202A2F4170706C696361626C654865616465725472616465536574746C656D656E742F5061796D656E745265666572656E63655B315D222C2276616C756520282A2F4170706C696361626C654865616465725472616465536574746C656D656E742F2A2F506179656550617274794372656469746F7246696E616E6369616C4163636F756E742F284942414E4944207C2050726F7072696574617279494429295B315D222C2276616C756520737472696E672D6A6F696E282A2F4170706C696361626C654865616465725472616465536574746C656D656E742F53706563696669656454726164655061796D656E745465726D732F4465736372697074696F6E2C20275C6E27295B2E20213D2027275D222C2276616C756520737472696E672D6A6F696E2845786368616E676564446F63756D656E742F496E636C756465644E6F74652F436F6E74656E742C20275C6E27295B2E20213D2027275D222C2276616C75652045786368616E676564446F63756D656E74436F6E746578742F47756964656C696E65537065636966696564446F63756D656E74436F6E74657874506172616D657465725B315D2F4944225D7D2C7B226E616D65223A22696E766F6963655F6C696E652066726F6D202F28496E766F696365207C204372656469744E6F7465292F28496E766F6963654C696E65207C204372656469744E6F74654C696E6529222C226669656C6473223A5B22706172656E7420222C2276616C7565204944222C2276616C7565204974656D2F4E616D65222C2276616C756520737472696E672D6A6F696E284974656D2F4465736372697074696F6E2C20275C6E27295B2E20213D2027275D222C2276616C7565204974656D2F53656C6C6572734974656D4964656E74696669636174696F6E2F4944222C2276616C7565204974656D2F5374616E646172644974656D4964656E74696669636174696F6E2F4944222C2276616C756520496E766F696365645175616E74697479207C2043726564697465645175616E74697479222C2276616C75652028496E766F696365645175616E74697479207C2043726564697465645175616E74697479292F40756E6974436F6465222C2276616C75652050726963652F5072696365416D6F756E74222C2276616C75652050726963652F426173655175616E74697479222C2276616C7565204C696E65457874656E73696F6E416D6F756E74222C2276616C7565204974656D2F436C617373696669656454617843617465676F72795B315D2F4944222C2276616C7565204974656D2F436C617373696669656454617843617465676F72795B315D2F50657263656E74222C2276616C7565204F726465724C696E655265666572656E63655B315D2F4C696E654944222C2276616C756520737472696E672D6A6F696E284E6F74652C20275C6E27295B2E20213D2027275D225D7D2C7B226E616D65223A22696E766F6963655F6C696E652066726F6D202F43726F7373496E647573747279496E766F6963652F2A2F496E636C75646564537570706C79436861696E54726164654C696E654974656D222C226669656C6473223A5B22706172656E7420222C2276616C7565204173736F636961746564446F63756D656E744C696E65446F63756D656E742F4C696E654944222C2276616C756520537065636966696564547261646550726F647563742F4E616D655B315D222C2276616C756520737472696E672D6A6F696E28537065636966696564547261646550726F647563742F4465736372697074696F6E2C20275C6E27295B2E20213D2027275D222C2276616C756520537065636966696564547261646550726F647563742F53656C6C657241737369676E65644944222C2276616C756520537065636966696564547261646550726F647563742F476C6F62616C49445B315D222C2276616C7565205370656369666965644C696E65547261646544656C69766572792F42696C6C65645175616E74697479222C2276616C7565205370656369666965644C696E65547261646544656C69766572792F42696C6C65645175616E746974792F40756E6974436F6465222C2276616C7565205370656369666965644C696E65547261646541677265656D656E742F4E6574507269636550726F64756374547261646550726963652F436861726765416D6F756E74222C2276616C7565205370656369666965644C696E65547261646541677265656D656E742F4E6574507269636550726F64756374547261646550726963652F42617369735175616E74697479222C2276616C7565205370656369666965644C696E655472616465536574746C656D656E742F5370656369666965645472616465536574746C656D656E744C696E654D6F6E657461727953756D6D6174696F6E2F4C696E65546F74616C416D6F756E74222C2276616C7565205370656369666965644C696E655472616465536574746C656D656E742F4170706C696361626C6554726164655461785B315D2F43617465676F7279436F6465222C2276616C7565205370656369666965644C696E655472616465536574746C656D656E742F4170706C696361626C6554726164655461785B315D2F526174654170706C696361626C6550657263656E74222C2276616C7565205370656369666965644C696E65547261646541677265656D656E742F42757965724F726465725265666572656E636564446F63756D656E742F4C696E654944222C2276616C756520737472696E672D6A6F696E284173736F636961746564446F63756D656E744C696E65446F63756D656E742F496E636C756465644E6F74652F436F6E74656E742C20275C6E27295B2E20213D2027275D225D7D2C7B226E616D65223A22696E766F6963655F7461782066726F6D202F28496E766F696365207C204372656469744E6F7465292F546178546F74616C2F546178537562746F74616C222C226669656C6473223A5B22706172656E7420222C2276616C75652054617843617465676F72792F4944222C2276616C7565202854617843617465676F72792F50657263656E742C2050657263656E74295B315D222C2276616C75652054617861626C65416D6F756E74222C2276616C756520546178416D6F756E74222C2276616C75652028546178416D6F756E742F4063757272656E637949442C202E2E2F2E2E2F446F63756D656E7443757272656E6379436F6465295B315D222C2276616C75652054617843617465676F72792F5461784578656D7074696F6E526561736F6E5B315D225D7D2C7B226E616D65223A22696E766F6963655F7461782066726F6D202F43726F7373496E647573747279496E766F6963652F2A2F4170706C696361626C654865616465725472616465536574746C656D656E742F4170706C696361626C655472616465546178222C226669656C6473223A5B22706172656E7420222C2276616C75652043617465676F7279436F6465222C2276616C756520526174654170706C696361626C6550657263656E74222C2276616C7565204261736973416D6F756E74222C2276616C75652043616C63756C61746564416D6F756E74222C2276616C7565202843616C63756C61746564416D6F756E742F4063757272656E637949442C202E2E2F496E766F69636543757272656E6379436F6465295B315D222C2276616C7565204578656D7074696F6E526561736F6E225D7D2C7B226E616D65223A226174746163686D656E742066726F6D202F28496E766F696365207C204372656469744E6F7465292F4164646974696F6E616C446F63756D656E745265666572656E63655B4174746163686D656E745D222C226669656C6473223A5B22706172656E7420222C2276616C7565204944222C2276616C75652028446F63756D656E744465736372697074696F6E2C20446F63756D656E7454797065295B315D222C2276616C7565204174746163686D656E742F456D626564646564446F63756D656E7442696E6172794F626A6563742F4066696C656E616D65222C2276616C7565204174746163686D656E742F456D626564646564446F63756D656E7442696E6172794F626A6563742F406D696D65436F6465222C2276616C7565204174746163686D656E742F45787465726E616C5265666572656E63652F555249222C226279746573204174746163686D656E742F456D626564646564446F63756D656E7442696E6172794F626A656374225D7D2C7B226E616D65223A226174746163686D656E742066726F6D202F43726F7373496E647573747279496E766F6963652F2A2F4170706C696361626C65486561646572547261646541677265656D656E742F4164646974696F6E616C5265666572656E636564446F63756D656E745B4174746163686D656E7442696E6172794F626A656374207C2055524949445D222C226669656C6473223A5B22706172656E7420222C2276616C75652049737375657241737369676E65644944222C2276616C7565204E616D655B315D222C2276616C7565204174746163686D656E7442696E6172794F626A6563745B315D2F4066696C656E616D65222C2276616C7565204174746163686D656E7442696E6172794F626A6563745B315D2F406D696D65436F6465222C2276616C7565205552494944222C226279746573204174746163686D656E7442696E6172794F626A6563745B315D225D7D5D500000000000000000080000000000000029000000000000001C0000000000000000000000000000001002908080808038021C0208020102020001000F0002988080808038021C020A0201020200010F0D004578616D706C65204F7263686172644578616D706C652050726573735004000000000000002D000000000000005600000000000000360000000000000000000000000000002D02848080808038021C02020201020200010007010704010B04010F0301120301150A00000000011F03000000000000000001220501270F029080808080380298808080803800000000000000000000000000000000696E766F69636553422D323230323675626C333839323032362D30342D303145555237352E30304578616D706C65204F72636861726450060000000000000015000000000000002C000000000000000C0000000000000000000000000000001502A28080808038021C020E0201020200028480808080380100010101060000000000000001070500000000314170706C657337352E30304519000000000000005B322C302C302C302C312C302C312C302C302C302C302C305D);
CREATE TABLE `xmlstage_mapped_6` (
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `content` longblob DEFAULT NULL,
  KEY `xmlstage_ix_a2efb54b724c8e47` (`_load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_mapped_6` VALUES
(0,16,0x4862000000000000005B7B226E616D65223A2276697369742066726F6D202F7669736974732F7669736974222C226669656C6473223A5B2276616C756520406E6F222C226461792040646179222C2276616C756520407365656E222C2276616C75652040666565225D7D5D5000000000000000000A0000000000000039000000000000003A000000000000000000000000000000140286808080804002200202020102020001000101010801091001190402888080808040022002020201020400011D01011E080126100136043130312E30342E323630312E30342E323032362031303A3030392C39303233312E31322E393930322E30342E323032362030303A3330302C30354503000000000000005B325D);
CREATE TABLE `xmlstage_mappings` (
  `feed_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`feed_id`,`table_name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_mappings` VALUES
(1,'event','{\"mode\":\"append\",\"parent\":null,\"key\":[],\"scope\":[],\"watermark\":[\"seq\"],\"history\":false,\"columns\":{\"seq\":{\"family\":\"numeric\",\"is_checksummed\":true},\"what\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(1,'item','{\"mode\":\"upsert\",\"parent\":null,\"key\":[\"sku\"],\"scope\":[\"vendor\"],\"watermark\":[],\"history\":true,\"columns\":{\"changed\":{\"family\":\"timestamp\",\"is_checksummed\":true},\"place_id\":{\"family\":\"numeric\",\"is_checksummed\":true},\"price\":{\"family\":\"numeric\",\"is_checksummed\":true},\"sku\":{\"family\":\"text\",\"is_checksummed\":true},\"unit_id\":{\"family\":\"numeric\",\"is_checksummed\":true},\"vendor\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(1,'part','{\"mode\":\"child\",\"parent\":\"item\",\"key\":[\"name\"],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"name\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(1,'place','{\"mode\":\"dimension\",\"parent\":null,\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"city\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(2,'stock','{\"mode\":\"upsert\",\"parent\":null,\"key\":[\"code\"],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"code\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(3,'balance','{\"mode\":\"child\",\"parent\":\"statement\",\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"balance_date\":{\"family\":\"date\",\"is_checksummed\":true},\"currency\":{\"family\":\"text\",\"is_checksummed\":true},\"sub_type\":{\"family\":\"text\",\"is_checksummed\":true},\"type\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(3,'entry','{\"mode\":\"child\",\"parent\":\"statement\",\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"bank_reference\":{\"family\":\"text\",\"is_checksummed\":true},\"booking_date\":{\"family\":\"date\",\"is_checksummed\":true},\"currency\":{\"family\":\"text\",\"is_checksummed\":true},\"domain_code\":{\"family\":\"text\",\"is_checksummed\":true},\"family_code\":{\"family\":\"text\",\"is_checksummed\":true},\"information\":{\"family\":\"text\",\"is_checksummed\":true},\"is_reversal\":{\"family\":\"boolean\",\"is_checksummed\":true},\"proprietary_code\":{\"family\":\"text\",\"is_checksummed\":true},\"reference\":{\"family\":\"text\",\"is_checksummed\":true},\"status\":{\"family\":\"text\",\"is_checksummed\":true},\"sub_family_code\":{\"family\":\"text\",\"is_checksummed\":true},\"value_date\":{\"family\":\"date\",\"is_checksummed\":true}}}'),
(3,'entry_transaction','{\"mode\":\"child\",\"parent\":\"entry\",\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"bank_reference\":{\"family\":\"text\",\"is_checksummed\":true},\"counterparty\":{\"family\":\"text\",\"is_checksummed\":true},\"counterparty_account\":{\"family\":\"text\",\"is_checksummed\":true},\"counterparty_bic\":{\"family\":\"text\",\"is_checksummed\":true},\"creditor_reference\":{\"family\":\"text\",\"is_checksummed\":true},\"currency\":{\"family\":\"text\",\"is_checksummed\":true},\"document_number\":{\"family\":\"text\",\"is_checksummed\":true},\"end_to_end_id\":{\"family\":\"text\",\"is_checksummed\":true},\"information\":{\"family\":\"text\",\"is_checksummed\":true},\"instructed_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"instructed_currency\":{\"family\":\"text\",\"is_checksummed\":true},\"instruction_id\":{\"family\":\"text\",\"is_checksummed\":true},\"mandate_id\":{\"family\":\"text\",\"is_checksummed\":true},\"payment_information_id\":{\"family\":\"text\",\"is_checksummed\":true},\"purpose\":{\"family\":\"text\",\"is_checksummed\":true},\"remittance\":{\"family\":\"text\",\"is_checksummed\":true},\"return_reason\":{\"family\":\"text\",\"is_checksummed\":true},\"transaction_id\":{\"family\":\"text\",\"is_checksummed\":true},\"uetr\":{\"family\":\"text\",\"is_checksummed\":true},\"ultimate_creditor\":{\"family\":\"text\",\"is_checksummed\":true},\"ultimate_debtor\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(3,'statement','{\"mode\":\"upsert\",\"parent\":null,\"key\":[\"account\",\"statement_id\",\"page\",\"kind\",\"currency\",\"sequence_number\",\"year\"],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"account\":{\"family\":\"text\",\"is_checksummed\":true},\"account_name\":{\"family\":\"text\",\"is_checksummed\":true},\"bank_bic\":{\"family\":\"text\",\"is_checksummed\":true},\"bank_name\":{\"family\":\"text\",\"is_checksummed\":true},\"closing_balance\":{\"family\":\"numeric\",\"is_checksummed\":true},\"created_at\":{\"family\":\"timestamp\",\"is_checksummed\":true},\"currency\":{\"family\":\"text\",\"is_checksummed\":true},\"from_date\":{\"family\":\"date\",\"is_checksummed\":true},\"information\":{\"family\":\"text\",\"is_checksummed\":true},\"is_last_page\":{\"family\":\"boolean\",\"is_checksummed\":true},\"kind\":{\"family\":\"text\",\"is_checksummed\":true},\"legal_sequence_number\":{\"family\":\"text\",\"is_checksummed\":true},\"message_created_at\":{\"family\":\"timestamp\",\"is_checksummed\":false},\"message_id\":{\"family\":\"text\",\"is_checksummed\":false},\"opening_balance\":{\"family\":\"numeric\",\"is_checksummed\":true},\"owner\":{\"family\":\"text\",\"is_checksummed\":true},\"page\":{\"family\":\"numeric\",\"is_checksummed\":true},\"sequence_number\":{\"family\":\"text\",\"is_checksummed\":true},\"statement_id\":{\"family\":\"text\",\"is_checksummed\":true},\"to_date\":{\"family\":\"date\",\"is_checksummed\":true},\"year\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(4,'address','{\"mode\":\"dimension\",\"parent\":null,\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"additional_street\":{\"family\":\"text\",\"is_checksummed\":true},\"city\":{\"family\":\"text\",\"is_checksummed\":true},\"country\":{\"family\":\"text\",\"is_checksummed\":true},\"postcode\":{\"family\":\"text\",\"is_checksummed\":true},\"region\":{\"family\":\"text\",\"is_checksummed\":true},\"street\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(4,'attachment','{\"mode\":\"child\",\"parent\":\"invoice\",\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"content\":{\"family\":\"binary\",\"is_checksummed\":true},\"description\":{\"family\":\"text\",\"is_checksummed\":true},\"document_id\":{\"family\":\"text\",\"is_checksummed\":true},\"file_name\":{\"family\":\"text\",\"is_checksummed\":true},\"mime_type\":{\"family\":\"text\",\"is_checksummed\":true},\"uri\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(4,'invoice','{\"mode\":\"upsert\",\"parent\":null,\"key\":[\"number\",\"seller_key\",\"issue_year\",\"kind\"],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"allowance_total\":{\"family\":\"numeric\",\"is_checksummed\":true},\"buyer_address_id\":{\"family\":\"numeric\",\"is_checksummed\":true},\"buyer_endpoint\":{\"family\":\"text\",\"is_checksummed\":true},\"buyer_id\":{\"family\":\"numeric\",\"is_checksummed\":true},\"buyer_reference\":{\"family\":\"text\",\"is_checksummed\":true},\"buyer_registration\":{\"family\":\"text\",\"is_checksummed\":true},\"charge_total\":{\"family\":\"numeric\",\"is_checksummed\":true},\"contract_number\":{\"family\":\"text\",\"is_checksummed\":true},\"currency\":{\"family\":\"text\",\"is_checksummed\":true},\"delivery_date\":{\"family\":\"date\",\"is_checksummed\":true},\"due_date\":{\"family\":\"date\",\"is_checksummed\":true},\"file_name\":{\"family\":\"text\",\"is_checksummed\":false},\"gross_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"issue_date\":{\"family\":\"date\",\"is_checksummed\":true},\"issue_year\":{\"family\":\"numeric\",\"is_checksummed\":true},\"kind\":{\"family\":\"text\",\"is_checksummed\":true},\"line_total\":{\"family\":\"numeric\",\"is_checksummed\":true},\"net_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"note\":{\"family\":\"text\",\"is_checksummed\":true},\"number\":{\"family\":\"text\",\"is_checksummed\":true},\"order_number\":{\"family\":\"text\",\"is_checksummed\":true},\"payable_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"payee_account\":{\"family\":\"text\",\"is_checksummed\":true},\"payment_means\":{\"family\":\"text\",\"is_checksummed\":true},\"payment_reference\":{\"family\":\"text\",\"is_checksummed\":true},\"payment_terms\":{\"family\":\"text\",\"is_checksummed\":true},\"period_end\":{\"family\":\"date\",\"is_checksummed\":true},\"period_start\":{\"family\":\"date\",\"is_checksummed\":true},\"preceding_number\":{\"family\":\"text\",\"is_checksummed\":true},\"prepaid_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"rounding_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"seller_address_id\":{\"family\":\"numeric\",\"is_checksummed\":true},\"seller_endpoint\":{\"family\":\"text\",\"is_checksummed\":true},\"seller_id\":{\"family\":\"numeric\",\"is_checksummed\":true},\"seller_key\":{\"family\":\"text\",\"is_checksummed\":true},\"seller_registration\":{\"family\":\"text\",\"is_checksummed\":true},\"specification\":{\"family\":\"text\",\"is_checksummed\":true},\"syntax\":{\"family\":\"text\",\"is_checksummed\":true},\"tax_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"type_code\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(4,'invoice_line','{\"mode\":\"child\",\"parent\":\"invoice\",\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"description\":{\"family\":\"text\",\"is_checksummed\":true},\"item_name\":{\"family\":\"text\",\"is_checksummed\":true},\"line_id\":{\"family\":\"text\",\"is_checksummed\":true},\"net_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"note\":{\"family\":\"text\",\"is_checksummed\":true},\"order_line_id\":{\"family\":\"text\",\"is_checksummed\":true},\"price\":{\"family\":\"numeric\",\"is_checksummed\":true},\"price_quantity\":{\"family\":\"numeric\",\"is_checksummed\":true},\"quantity\":{\"family\":\"numeric\",\"is_checksummed\":true},\"seller_item_id\":{\"family\":\"text\",\"is_checksummed\":true},\"standard_item_id\":{\"family\":\"text\",\"is_checksummed\":true},\"tax_category\":{\"family\":\"text\",\"is_checksummed\":true},\"tax_percent\":{\"family\":\"numeric\",\"is_checksummed\":true},\"unit\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(4,'invoice_tax','{\"mode\":\"child\",\"parent\":\"invoice\",\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"category\":{\"family\":\"text\",\"is_checksummed\":true},\"currency\":{\"family\":\"text\",\"is_checksummed\":true},\"exemption_reason\":{\"family\":\"text\",\"is_checksummed\":true},\"percent\":{\"family\":\"numeric\",\"is_checksummed\":true},\"tax_amount\":{\"family\":\"numeric\",\"is_checksummed\":true},\"taxable_amount\":{\"family\":\"numeric\",\"is_checksummed\":true}}}'),
(4,'party','{\"mode\":\"dimension\",\"parent\":null,\"key\":[],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"name\":{\"family\":\"text\",\"is_checksummed\":true},\"vat_id\":{\"family\":\"text\",\"is_checksummed\":true}}}'),
(6,'visit','{\"mode\":\"upsert\",\"parent\":null,\"key\":[\"no\"],\"scope\":[],\"watermark\":[],\"history\":false,\"columns\":{\"day\":{\"family\":\"date\",\"is_checksummed\":true},\"fee\":{\"family\":\"numeric\",\"is_checksummed\":true},\"no\":{\"family\":\"numeric\",\"is_checksummed\":true},\"seen\":{\"family\":\"timestamp\",\"is_checksummed\":true}}}');
CREATE TABLE `xmlstage_members` (
  `load_id` bigint(20) NOT NULL,
  `first_row` bigint(20) NOT NULL,
  `name` longtext NOT NULL,
  PRIMARY KEY (`load_id`,`first_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_merges` (
  `load_id` bigint(20) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_migrations` (
  `version` int(11) NOT NULL,
  `applied_at` datetime(6) NOT NULL,
  PRIMARY KEY (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_migrations` VALUES
(1,'2026-12-31 23:30:38.635667'),
(2,'2026-12-31 23:30:38.673343'),
(3,'2026-12-31 23:30:38.677104');
CREATE TABLE `xmlstage_old_appended` (
  `entry_id` bigint(20) NOT NULL,
  `load_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `number` bigint(20) NOT NULL,
  `row_hash` binary(32) NOT NULL,
  PRIMARY KEY (`entry_id`,`load_id`,`table_name`,`number`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_old_reject_keys` (
  `entry_id` bigint(20) NOT NULL,
  `feed_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `load_id` bigint(20) NOT NULL,
  `number` bigint(20) NOT NULL,
  `input` bigint(20) NOT NULL,
  `ordinal` bigint(20) NOT NULL,
  `nth` bigint(20) NOT NULL,
  `key_hash` binary(16) DEFAULT NULL,
  `scope_hash` binary(16) DEFAULT NULL,
  `mark` longtext DEFAULT NULL,
  `twins` bigint(20) NOT NULL,
  `superseded_by` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`entry_id`,`table_name`,`load_id`,`number`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_old_watermarks` (
  `entry_id` bigint(20) NOT NULL,
  `feed_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `scope_hash` varchar(64) NOT NULL,
  `scope` longtext NOT NULL,
  `mark` longtext NOT NULL,
  `load_id` bigint(20) NOT NULL,
  PRIMARY KEY (`entry_id`,`table_name`,`scope_hash`,`load_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_old_watermarks` VALUES
(2,1,'event','7301251ef005742e73a02723a14516bb948d9a4fcb90ec99149875ec43e08019','','2',1);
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
CREATE TABLE `xmlstage_reject_keys` (
  `feed_id` bigint(20) NOT NULL,
  `table_name` varchar(160) NOT NULL,
  `load_id` bigint(20) NOT NULL,
  `number` bigint(20) NOT NULL,
  `input` bigint(20) NOT NULL,
  `ordinal` bigint(20) NOT NULL,
  `nth` bigint(20) NOT NULL,
  `key_hash` binary(16) DEFAULT NULL,
  `scope_hash` binary(16) DEFAULT NULL,
  `mark` longtext DEFAULT NULL,
  `twins` bigint(20) NOT NULL,
  `superseded_by` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`feed_id`,`table_name`,`load_id`,`number`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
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
CREATE TABLE `xmlstage_settings` (
  `feed_id` bigint(20) NOT NULL,
  `hash` varchar(64) NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`feed_id`,`hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_settings` VALUES
(1,'901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":\"reject-record\",\"record\":\"/shop/item\",\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null,\"keep_undo\":\"36500d\"},\"feed_path\":\"shop.toml\",\"feed_text\":\"record = \\\"/shop/item\\\"\\non_error = \\\"reject-record\\\"\\n\\n[tables.place]\\nfrom = \\\"/shop/item/place\\\"\\nmode = \\\"dimension\\\"\\ncolumns = { city = \\\"@city\\\" }\\n\\n[tables.item]\\nfrom = \\\"/shop/item\\\"\\nmode = \\\"upsert\\\"\\nkey = \\\"sku\\\"\\nscope = \\\"vendor\\\"\\ndelete_missing = \\\"soft\\\"\\nhistory = true\\n\\n[tables.item.columns]\\nsku = \\\"@sku\\\"\\nvendor = \\\"../@vendor\\\"\\nprice = { path = \\\"@price\\\", type = \\\"decimal\\\" }\\nchanged = { path = \\\"@changed\\\", type = \\\"timestamp\\\" }\\nunit_id = { lookup = \\\"unit\\\", match = { code = \\\"@unit\\\" }, value = \\\"id\\\" }\\nplace_id = { ref = \\\"place\\\", at = \\\"place\\\" }\\n\\n[tables.part]\\nfrom = \\\"/shop/item/part\\\"\\nparent = \\\"item\\\"\\nkey = \\\"name\\\"\\ncolumns = { name = \\\".\\\" }\\n\\n[tables.event]\\nfrom = \\\"/shop/event\\\"\\nwatermark = \\\"seq\\\"\\ncolumns = { seq = { path = \\\"@seq\\\", type = \\\"integer\\\" }, what = \\\".\\\" }\\n\",\"allow_mass_delete\":false,\"since\":null}'),
(2,'5908a43123041a54b773fd9a0c11bbdc6759786613fe971d341ca52abb641882','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null,\"keep_undo\":\"36500d\"},\"feed_path\":\"stock.toml\",\"feed_text\":\"[tables.stock]\\nfrom = \\\"/stock/bin\\\"\\nmode = \\\"upsert\\\"\\nkey = \\\"code\\\"\\ndelete_missing = \\\"hard\\\"\\ncolumns = { code = \\\"@code\\\", amount = \\\"@amount\\\" }\\n\",\"allow_mass_delete\":false,\"since\":null}'),
(3,'938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94','{\"keys\":{\"name\":\"camt\",\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":true,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null,\"staging\":\"mapped\",\"preset\":\"camt\",\"loose_paths\":true,\"keep_undo\":\"36500d\"},\"feed_path\":\"presets/camt.toml\",\"feed_text\":\"# ISO 20022 bank statements (camt.053), intraday reports (camt.052) and notifications (camt.054), in every version.\\nname = \\\"camt\\\"\\nstaging = \\\"mapped\\\"\\n# No path is checked, since the versions differ. So a misspelt one gives NULL.\\nloose_paths = true\\nempty_as_null = true\\n\\n# One row for each page of a statement. A page that is sent again takes the place of the stored one, with its entries.\\n[tables.statement]\\nmode = \\\"upsert\\\"\\nkey = [\\\"account\\\", \\\"statement_id\\\", \\\"page\\\", \\\"kind\\\", \\\"currency\\\", \\\"sequence_number\\\", \\\"year\\\"]\\nignore_changes = [\\\"message_id\\\", \\\"message_created_at\\\"]\\n\\n[tables.statement.columns]\\nkind = \\\"if (local-name() = \'Stmt\') then \'statement\' else if (local-name() = \'Rpt\') then \'report\' else \'notification\'\\\"\\naccount = \\\"(Acct/Id/IBAN, Acct/Id/Othr/Id, Acct/Id/(BBAN | UPIC), Acct/Id/PrtryAcct/Id, Acct/Prxy/Id)[1]\\\"\\nstatement_id = \\\"Id\\\"\\npage = { path = \\\"((StmtPgntn | RptPgntn | NtfctnPgntn)/PgNb, ../GrpHdr/MsgPgntn/PgNb, 1)[1]\\\", type = \\\"integer\\\" }\\nis_last_page = { path = \\\"((StmtPgntn | RptPgntn | NtfctnPgntn)/LastPgInd, ../GrpHdr/MsgPgntn/LastPgInd, true())[1]\\\", type = \\\"boolean\\\" }\\nsequence_number = \\\"string(ElctrncSeqNb)\\\"\\n# Many banks start their numbers again each year.\\nyear = \\\"substring(normalize-space((FrToDt/FrDtTm, Bal/Dt/*, CreDtTm, ../GrpHdr/CreDtTm)[1]), 1, 4)\\\"\\nlegal_sequence_number = \\\"LglSeqNb\\\"\\naccount_name = \\\"Acct/Nm\\\"\\nowner = \\\"Acct/Ownr/Nm\\\"\\nbank_bic = \\\"Acct/Svcr/FinInstnId/(BIC | BICFI)\\\"\\nbank_name = \\\"Acct/Svcr/FinInstnId/Nm\\\"\\ncreated_at = { path = \\\"CreDtTm\\\", type = \\\"timestamp\\\" }\\nfrom_date = { path = \\\"FrToDt/FrDtTm\\\", type = \\\"date\\\" }\\nto_date = { path = \\\"FrToDt/ToDtTm\\\", type = \\\"date\\\" }\\ninformation = \\\"AddtlStmtInf | AddtlRptInf | AddtlNtfctnInf\\\"\\nmessage_id = \\\"../GrpHdr/MsgId\\\"\\nmessage_created_at = { path = \\\"../GrpHdr/CreDtTm\\\", type = \\\"timestamp\\\" }\\n\\n[tables.statement.columns.opening_balance]\\npath = \\\"(Bal[Tp/(Cd | CdOrPrtry/Cd) = \'OPBD\'], Bal[Tp/(Cd | CdOrPrtry/Cd) = \'PRCD\'])[1]/(if (CdtDbtInd = \'DBIT\') then -Amt else Amt)\\\"\\ntype = \\\"decimal(23,5)\\\"\\n\\n[tables.statement.columns.closing_balance]\\npath = \\\"Bal[Tp/(Cd | CdOrPrtry/Cd) = \'CLBD\'][last()]/(if (CdtDbtInd = \'DBIT\') then -Amt else Amt)\\\"\\ntype = \\\"decimal(23,5)\\\"\\n\\n[[tables.statement.sources]]\\nfrom = \\\"/Document/*/Stmt\\\"\\ncolumns.currency = \\\"string((Acct/Ccy, Bal/Amt/@Ccy)[1])\\\"\\n\\n# These need have no balance.\\n[[tables.statement.sources]]\\nfrom = \\\"/Document/*/(Rpt | Ntfctn)\\\"\\ncolumns.currency = \\\"string((Acct/Ccy, Bal/Amt/@Ccy, Ntry/Amt/@Ccy)[1])\\\"\\n\\n[tables.balance]\\nfrom = \\\"/Document/*/(Stmt | Rpt)/Bal\\\"\\nparent = \\\"statement\\\"\\nrequire.known_direction = \\\"not(CdtDbtInd) or CdtDbtInd = (\'CRDT\', \'DBIT\')\\\"\\n\\n[tables.balance.columns]\\ntype = \\\"Tp/(Cd | Prtry | CdOrPrtry/*)\\\"\\nsub_type = \\\"Tp/SubTp/*\\\"\\namount = { path = \\\"if (CdtDbtInd = \'DBIT\') then -Amt else Amt\\\", type = \\\"decimal(23,5)\\\" }\\ncurrency = \\\"Amt/@Ccy\\\"\\nbalance_date = { path = \\\"Dt/(Dt | DtTm)\\\", type = \\\"date\\\" }\\n\\n[tables.entry]\\nfrom = \\\"/Document/*/(Stmt | Rpt | Ntfctn)/Ntry\\\"\\nparent = \\\"statement\\\"\\nrequire.known_direction = \\\"not(CdtDbtInd) or CdtDbtInd = (\'CRDT\', \'DBIT\')\\\"\\n\\n[tables.entry.columns]\\namount = { path = \\\"if (CdtDbtInd = \'DBIT\') then -Amt else Amt\\\", type = \\\"decimal(23,5)\\\" }\\ncurrency = \\\"Amt/@Ccy\\\"\\nstatus = \\\"(Sts/*, Sts)[1]\\\"\\nbooking_date = { path = \\\"BookgDt/(Dt | DtTm)\\\", type = \\\"date\\\" }\\nvalue_date = { path = \\\"ValDt/(Dt | DtTm)\\\", type = \\\"date\\\" }\\nis_reversal = { path = \\\"(RvslInd, false())[1]\\\", type = \\\"boolean\\\" }\\nreference = \\\"NtryRef\\\"\\nbank_reference = \\\"AcctSvcrRef\\\"\\ndomain_code = \\\"BkTxCd/Domn/Cd\\\"\\nfamily_code = \\\"BkTxCd/Domn/Fmly/Cd\\\"\\nsub_family_code = \\\"BkTxCd/Domn/Fmly/SubFmlyCd\\\"\\nproprietary_code = \\\"BkTxCd/Prtry/Cd\\\"\\ninformation = \\\"AddtlNtryInf\\\"\\n\\n# Version 01 has no NtryDtls.\\n[tables.entry_transaction]\\nfrom = \\\"/Document/*/(Stmt | Rpt | Ntfctn)/Ntry/(TxDtls | NtryDtls/TxDtls)\\\"\\nparent = \\\"entry\\\"\\nrequire.known_direction = \\\"not(CdtDbtInd) or CdtDbtInd = (\'CRDT\', \'DBIT\')\\\"\\n\\n[tables.entry_transaction.columns]\\nend_to_end_id = \\\"Refs/EndToEndId\\\"\\ntransaction_id = \\\"Refs/TxId\\\"\\ninstruction_id = \\\"Refs/InstrId\\\"\\npayment_information_id = \\\"Refs/PmtInfId\\\"\\nmandate_id = \\\"Refs/MndtId\\\"\\nbank_reference = \\\"Refs/AcctSvcrRef\\\"\\nuetr = \\\"Refs/UETR\\\"\\ncurrency = \\\"(Amt, AmtDtls/TxAmt/Amt, ancestor::Ntry/Amt)[1]/@Ccy\\\"\\ninstructed_amount = { path = \\\"AmtDtls/InstdAmt/Amt\\\", type = \\\"decimal(23,5)\\\" }\\ninstructed_currency = \\\"AmtDtls/InstdAmt/Amt/@Ccy\\\"\\nremittance = \\\"string-join(RmtInf/Ustrd, \' \')[. != \'\']\\\"\\ncreditor_reference = \\\"string-join(RmtInf/Strd/CdtrRefInf/(Ref | CdtrRef), \' \')[. != \'\']\\\"\\ndocument_number = \\\"string-join(RmtInf/Strd/RfrdDocInf/(Nb | RfrdDocNb), \' \')[. != \'\']\\\"\\npurpose = \\\"Purp/*\\\"\\nreturn_reason = \\\"RtrInf/(Rsn | RtrRsn)/*\\\"\\ninformation = \\\"AddtlTxInf\\\"\\n# A reversal or a return keeps the roles of the payment that it takes back.\\ncounterparty = \\\"\\\"\\\"RltdPties/(\\n  if (((../CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = \'CRDT\') != (../RtrInf or ancestor::Ntry/RvslInd = (\'true\', \'1\')))\\n  then Dbtr else Cdtr)/(Nm | Pty/Nm | Agt/FinInstnId/Nm)\\\"\\\"\\\"\\ncounterparty_account = \\\"\\\"\\\"RltdPties/(\\n  if (((../CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = \'CRDT\') != (../RtrInf or ancestor::Ntry/RvslInd = (\'true\', \'1\')))\\n  then DbtrAcct else CdtrAcct)/Id/(IBAN | Othr/Id | BBAN | PrtryAcct/Id)\\\"\\\"\\\"\\ncounterparty_bic = \\\"\\\"\\\"RltdAgts/(\\n  if (((../CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = \'CRDT\') != (../RtrInf or ancestor::Ntry/RvslInd = (\'true\', \'1\')))\\n  then DbtrAgt else CdtrAgt)/FinInstnId/(BIC | BICFI)\\\"\\\"\\\"\\nultimate_debtor = \\\"RltdPties/UltmtDbtr/(Nm | Pty/Nm)\\\"\\nultimate_creditor = \\\"RltdPties/UltmtCdtr/(Nm | Pty/Nm)\\\"\\n\\n# The only transaction of an entry need not repeat its amount.\\n[tables.entry_transaction.columns.amount]\\npath = \\\"\\\"\\\"(Amt, AmtDtls/TxAmt/Amt, ancestor::Ntry[count(TxDtls | NtryDtls/TxDtls) = 1]/Amt)[1]\\n  * (if ((CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = \'DBIT\') then -1 else 1)\\\"\\\"\\\"\\ntype = \\\"decimal(23,5)\\\"\\n\",\"allow_mass_delete\":false,\"since\":null}'),
(4,'10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05','{\"keys\":{\"name\":\"einvoice\",\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":true,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null,\"staging\":\"mapped\",\"preset\":\"einvoice\",\"payload\":[\"/(StandardBusinessDocument | Envelope)//(Invoice | CreditNote | CrossIndustryInvoice)\"],\"loose_paths\":true,\"keep_undo\":\"36500d\"},\"feed_path\":\"presets/einvoice.toml\",\"feed_text\":\"# Invoices and credit notes in UBL 2 or UN/CEFACT CII, as in EN 16931, Peppol, XRechnung and Factur-X.\\nname = \\\"einvoice\\\"\\nstaging = \\\"mapped\\\"\\nloose_paths = true\\nempty_as_null = true\\npayload = \\\"/(StandardBusinessDocument | Envelope)//(Invoice | CreditNote | CrossIndustryInvoice)\\\"\\n\\n# A party is its name and VAT number. What may differ from one invoice to the next stands in the invoice.\\n[tables.party]\\nmode = \\\"dimension\\\"\\n\\n[[tables.party.sources]]\\nfrom = \\\"/(Invoice | CreditNote)/(AccountingSupplierParty | AccountingCustomerParty)/Party\\\"\\ncolumns.name = \\\"(PartyLegalEntity/RegistrationName, PartyName/Name)[. != \'\'][1]/normalize-space()\\\"\\ncolumns.vat_id = \\\"PartyTaxScheme[TaxScheme/upper-case(ID) = \'VAT\'][1]/CompanyID/translate(normalize-space(), \' \', \'\')[. != \'\']\\\"\\n\\n[[tables.party.sources]]\\nfrom = \\\"/CrossIndustryInvoice/*/ApplicableHeaderTradeAgreement/(SellerTradeParty | BuyerTradeParty)\\\"\\ncolumns.name = \\\"Name[. != \'\']/normalize-space()\\\"\\ncolumns.vat_id = \\\"(SpecifiedTaxRegistration/ID[@schemeID = (\'VA\', \'VAT\')])[1]/translate(normalize-space(), \' \', \'\')[. != \'\']\\\"\\n\\n[tables.address]\\nmode = \\\"dimension\\\"\\n\\n[[tables.address.sources]]\\nfrom = \\\"/(Invoice | CreditNote)/(AccountingSupplierParty | AccountingCustomerParty)/Party/PostalAddress\\\"\\ncolumns.street = \\\"string-join((StreetName, BuildingNumber), \' \')[. != \'\']\\\"\\ncolumns.additional_street = \\\"string-join((AdditionalStreetName, AddressLine/Line), \', \')[. != \'\']\\\"\\ncolumns.postcode = \\\"PostalZone\\\"\\ncolumns.city = \\\"CityName\\\"\\ncolumns.region = \\\"CountrySubentity\\\"\\ncolumns.country = \\\"Country/IdentificationCode\\\"\\n\\n[[tables.address.sources]]\\nfrom = \\\"/CrossIndustryInvoice/*/ApplicableHeaderTradeAgreement/(SellerTradeParty | BuyerTradeParty)/PostalTradeAddress\\\"\\ncolumns.street = \\\"LineOne\\\"\\ncolumns.additional_street = \\\"string-join((LineTwo, LineThree), \', \')[. != \'\']\\\"\\ncolumns.postcode = \\\"PostcodeCode\\\"\\ncolumns.city = \\\"CityName\\\"\\ncolumns.region = \\\"CountrySubDivisionName[1]\\\"\\ncolumns.country = \\\"CountryID\\\"\\n\\n# A number is unique only for one seller, and some start again each year. Amounts keep the sign that they were sent with.\\n[tables.invoice]\\nmode = \\\"upsert\\\"\\nkey = [\\\"number\\\", \\\"seller_key\\\", \\\"issue_year\\\", \\\"kind\\\"]\\nignore_changes = \\\"file_name\\\"\\n\\n[tables.invoice.columns]\\nkind = \\\"\\\"\\\"\\n  if (local-name() = \'CreditNote\'\\n    or (InvoiceTypeCode | ExchangedDocument/TypeCode)/normalize-space()\\n      = (\'81\', \'83\', \'261\', \'262\', \'296\', \'308\', \'381\', \'396\', \'420\', \'458\', \'532\'))\\n  then \'credit_note\' else \'invoice\'\\\"\\\"\\\"\\nnumber = \\\"(ID | ExchangedDocument/ID)/normalize-space()[. != \'\']\\\"\\nissue_year = { path = \\\"substring(normalize-space(IssueDate | ExchangedDocument/IssueDateTime/*), 1, 4)\\\", type = \\\"integer\\\" }\\nsyntax = \\\"if (local-name() = \'CrossIndustryInvoice\') then \'cii\' else \'ubl\'\\\"\\nfile_name = { meta = \\\"file_name\\\" }\\n\\n[[tables.invoice.sources]]\\nfrom = \\\"/(Invoice | CreditNote)\\\"\\n\\n[tables.invoice.sources.columns]\\ntype_code = \\\"InvoiceTypeCode | CreditNoteTypeCode\\\"\\nissue_date = { path = \\\"IssueDate\\\", type = \\\"date\\\" }\\ndue_date = { path = \\\"(DueDate, PaymentMeans/PaymentDueDate)[1]\\\", type = \\\"date\\\" }\\ndelivery_date = { path = \\\"(Delivery/ActualDeliveryDate)[1]\\\", type = \\\"date\\\" }\\nperiod_start = { path = \\\"InvoicePeriod[1]/StartDate\\\", type = \\\"date\\\" }\\nperiod_end = { path = \\\"InvoicePeriod[1]/EndDate\\\", type = \\\"date\\\" }\\ncurrency = \\\"(DocumentCurrencyCode, LegalMonetaryTotal/PayableAmount/@currencyID)[1]\\\"\\nline_total = { path = \\\"LegalMonetaryTotal/LineExtensionAmount\\\", type = \\\"decimal\\\" }\\nallowance_total = { path = \\\"LegalMonetaryTotal/AllowanceTotalAmount\\\", type = \\\"decimal\\\" }\\ncharge_total = { path = \\\"LegalMonetaryTotal/ChargeTotalAmount\\\", type = \\\"decimal\\\" }\\nnet_amount = { path = \\\"LegalMonetaryTotal/TaxExclusiveAmount\\\", type = \\\"decimal\\\" }\\ntax_amount = { path = \\\"(TaxTotal/TaxAmount[@currencyID = ../../DocumentCurrencyCode], TaxTotal/TaxAmount)[1]\\\", type = \\\"decimal\\\" }\\ngross_amount = { path = \\\"LegalMonetaryTotal/TaxInclusiveAmount\\\", type = \\\"decimal\\\" }\\nprepaid_amount = { path = \\\"LegalMonetaryTotal/PrepaidAmount\\\", type = \\\"decimal\\\" }\\nrounding_amount = { path = \\\"LegalMonetaryTotal/PayableRoundingAmount\\\", type = \\\"decimal\\\" }\\npayable_amount = { path = \\\"LegalMonetaryTotal/PayableAmount\\\", type = \\\"decimal\\\" }\\nseller_key = \\\"\\\"\\\"string(AccountingSupplierParty/Party/(\\n  PartyTaxScheme[TaxScheme/upper-case(ID) = \'VAT\']/CompanyID/translate(normalize-space(), \' \', \'\'),\\n  PartyLegalEntity/CompanyID/normalize-space(), PartyLegalEntity/RegistrationName/normalize-space(),\\n  PartyName/Name/normalize-space(), EndpointID/normalize-space(),\\n  PartyIdentification/ID/normalize-space(), PartyTaxScheme/CompanyID/normalize-space())[. != \'\'][1])\\\"\\\"\\\"\\nseller_id = { ref = \\\"party\\\", at = \\\"AccountingSupplierParty/Party\\\" }\\nbuyer_id = { ref = \\\"party\\\", at = \\\"AccountingCustomerParty/Party\\\" }\\nseller_address_id = { ref = \\\"address\\\", at = \\\"AccountingSupplierParty/Party/PostalAddress\\\" }\\nbuyer_address_id = { ref = \\\"address\\\", at = \\\"AccountingCustomerParty/Party/PostalAddress\\\" }\\nseller_registration = \\\"(AccountingSupplierParty/Party/PartyLegalEntity/CompanyID)[1]\\\"\\nbuyer_registration = \\\"(AccountingCustomerParty/Party/PartyLegalEntity/CompanyID)[1]\\\"\\nseller_endpoint = \\\"AccountingSupplierParty/Party/EndpointID\\\"\\nbuyer_endpoint = \\\"AccountingCustomerParty/Party/EndpointID\\\"\\nbuyer_reference = \\\"BuyerReference\\\"\\norder_number = \\\"OrderReference/ID\\\"\\ncontract_number = \\\"ContractDocumentReference[1]/ID\\\"\\npreceding_number = \\\"string-join(BillingReference/InvoiceDocumentReference/ID, \', \')[. != \'\']\\\"\\npayment_means = \\\"PaymentMeans[1]/PaymentMeansCode\\\"\\npayment_reference = \\\"(PaymentMeans/PaymentID)[1]\\\"\\npayee_account = \\\"(PaymentMeans/PayeeFinancialAccount/ID)[1]\\\"\\npayment_terms = \\\"string-join(PaymentTerms/Note, \'\\\\n\')[. != \'\']\\\"\\nnote = \\\"string-join(Note, \'\\\\n\')[. != \'\']\\\"\\nspecification = \\\"CustomizationID\\\"\\n\\n[[tables.invoice.sources]]\\nfrom = \\\"/CrossIndustryInvoice\\\"\\n\\n[tables.invoice.sources.columns]\\ntype_code = \\\"ExchangedDocument/TypeCode\\\"\\nissue_date = { path = \\\"ExchangedDocument/IssueDateTime/*\\\", type = \\\"date\\\", format = [\\\"%Y%m%d\\\", \\\"%F\\\", \\\"%Y%m%d%H%M\\\", \\\"%Y%m%d%H%M%S\\\"] }\\ndue_date = { path = \\\"(*/ApplicableHeaderTradeSettlement/*/DueDateDateTime/*)[1]\\\", type = \\\"date\\\", format = [\\\"%Y%m%d\\\", \\\"%F\\\"] }\\ndelivery_date = { path = \\\"*/*/ActualDeliverySupplyChainEvent/OccurrenceDateTime/*\\\", type = \\\"date\\\", format = [\\\"%Y%m%d\\\", \\\"%F\\\"] }\\nperiod_start = { path = \\\"*/*/BillingSpecifiedPeriod/StartDateTime/*\\\", type = \\\"date\\\", format = [\\\"%Y%m%d\\\", \\\"%F\\\"] }\\nperiod_end = { path = \\\"*/*/BillingSpecifiedPeriod/EndDateTime/*\\\", type = \\\"date\\\", format = [\\\"%Y%m%d\\\", \\\"%F\\\"] }\\ncurrency = \\\"*/ApplicableHeaderTradeSettlement/InvoiceCurrencyCode\\\"\\nline_total = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/LineTotalAmount\\\"\\nallowance_total = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/AllowanceTotalAmount\\\"\\ncharge_total = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/ChargeTotalAmount\\\"\\nnet_amount = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/TaxBasisTotalAmount[1]\\\"\\ntax_amount = \\\"\\\"\\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/\\n  (TaxTotalAmount[@currencyID = ../../InvoiceCurrencyCode], TaxTotalAmount)[1]\\\"\\\"\\\"\\ngross_amount = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/GrandTotalAmount[1]\\\"\\nprepaid_amount = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/TotalPrepaidAmount\\\"\\nrounding_amount = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/RoundingAmount\\\"\\npayable_amount = \\\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/DuePayableAmount\\\"\\nseller_key = \\\"\\\"\\\"string(*/ApplicableHeaderTradeAgreement/SellerTradeParty/(\\n  SpecifiedTaxRegistration/ID[@schemeID = (\'VA\', \'VAT\')]/translate(normalize-space(), \' \', \'\'),\\n  SpecifiedLegalOrganization/ID/normalize-space(), Name/normalize-space(),\\n  (ID | GlobalID | SpecifiedTaxRegistration/ID)/normalize-space())[. != \'\'][1])\\\"\\\"\\\"\\nseller_id = { ref = \\\"party\\\", at = \\\"*/ApplicableHeaderTradeAgreement/SellerTradeParty\\\" }\\nbuyer_id = { ref = \\\"party\\\", at = \\\"*/ApplicableHeaderTradeAgreement/BuyerTradeParty\\\" }\\nseller_address_id = { ref = \\\"address\\\", at = \\\"*/ApplicableHeaderTradeAgreement/SellerTradeParty/PostalTradeAddress\\\" }\\nbuyer_address_id = { ref = \\\"address\\\", at = \\\"*/ApplicableHeaderTradeAgreement/BuyerTradeParty/PostalTradeAddress\\\" }\\nseller_registration = \\\"*/ApplicableHeaderTradeAgreement/SellerTradeParty/SpecifiedLegalOrganization/ID\\\"\\nbuyer_registration = \\\"*/ApplicableHeaderTradeAgreement/BuyerTradeParty/SpecifiedLegalOrganization/ID\\\"\\nseller_endpoint = \\\"*/ApplicableHeaderTradeAgreement/SellerTradeParty/URIUniversalCommunication[1]/URIID\\\"\\nbuyer_endpoint = \\\"*/ApplicableHeaderTradeAgreement/BuyerTradeParty/URIUniversalCommunication[1]/URIID\\\"\\nbuyer_reference = \\\"*/ApplicableHeaderTradeAgreement/BuyerReference\\\"\\norder_number = \\\"*/ApplicableHeaderTradeAgreement/BuyerOrderReferencedDocument/IssuerAssignedID\\\"\\ncontract_number = \\\"*/ApplicableHeaderTradeAgreement/ContractReferencedDocument[1]/IssuerAssignedID\\\"\\npreceding_number = \\\"string-join(*/ApplicableHeaderTradeSettlement/InvoiceReferencedDocument/IssuerAssignedID, \', \')[. != \'\']\\\"\\npayment_means = \\\"*/ApplicableHeaderTradeSettlement/SpecifiedTradeSettlementPaymentMeans[1]/TypeCode\\\"\\npayment_reference = \\\"*/ApplicableHeaderTradeSettlement/PaymentReference[1]\\\"\\npayee_account = \\\"(*/ApplicableHeaderTradeSettlement/*/PayeePartyCreditorFinancialAccount/(IBANID | ProprietaryID))[1]\\\"\\npayment_terms = \\\"string-join(*/ApplicableHeaderTradeSettlement/SpecifiedTradePaymentTerms/Description, \'\\\\n\')[. != \'\']\\\"\\nnote = \\\"string-join(ExchangedDocument/IncludedNote/Content, \'\\\\n\')[. != \'\']\\\"\\nspecification = \\\"ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter[1]/ID\\\"\\n\\n[tables.invoice_line]\\nparent = \\\"invoice\\\"\\n\\n[[tables.invoice_line.sources]]\\nfrom = \\\"/(Invoice | CreditNote)/(InvoiceLine | CreditNoteLine)\\\"\\n\\n[tables.invoice_line.sources.columns]\\nline_id = \\\"ID\\\"\\nitem_name = \\\"Item/Name\\\"\\ndescription = \\\"string-join(Item/Description, \'\\\\n\')[. != \'\']\\\"\\nseller_item_id = \\\"Item/SellersItemIdentification/ID\\\"\\nstandard_item_id = \\\"Item/StandardItemIdentification/ID\\\"\\nquantity = { path = \\\"InvoicedQuantity | CreditedQuantity\\\", type = \\\"decimal\\\" }\\nunit = \\\"(InvoicedQuantity | CreditedQuantity)/@unitCode\\\"\\nprice = { path = \\\"Price/PriceAmount\\\", type = \\\"decimal\\\" }\\nprice_quantity = { path = \\\"Price/BaseQuantity\\\", type = \\\"decimal\\\" }\\nnet_amount = { path = \\\"LineExtensionAmount\\\", type = \\\"decimal\\\" }\\ntax_category = \\\"Item/ClassifiedTaxCategory[1]/ID\\\"\\ntax_percent = { path = \\\"Item/ClassifiedTaxCategory[1]/Percent\\\", type = \\\"decimal\\\" }\\norder_line_id = \\\"OrderLineReference[1]/LineID\\\"\\nnote = \\\"string-join(Note, \'\\\\n\')[. != \'\']\\\"\\n\\n[[tables.invoice_line.sources]]\\nfrom = \\\"/CrossIndustryInvoice/*/IncludedSupplyChainTradeLineItem\\\"\\n\\n[tables.invoice_line.sources.columns]\\nline_id = \\\"AssociatedDocumentLineDocument/LineID\\\"\\nitem_name = \\\"SpecifiedTradeProduct/Name[1]\\\"\\ndescription = \\\"string-join(SpecifiedTradeProduct/Description, \'\\\\n\')[. != \'\']\\\"\\nseller_item_id = \\\"SpecifiedTradeProduct/SellerAssignedID\\\"\\nstandard_item_id = \\\"SpecifiedTradeProduct/GlobalID[1]\\\"\\nquantity = \\\"SpecifiedLineTradeDelivery/BilledQuantity\\\"\\nunit = \\\"SpecifiedLineTradeDelivery/BilledQuantity/@unitCode\\\"\\nprice = \\\"SpecifiedLineTradeAgreement/NetPriceProductTradePrice/ChargeAmount\\\"\\nprice_quantity = \\\"SpecifiedLineTradeAgreement/NetPriceProductTradePrice/BasisQuantity\\\"\\nnet_amount = \\\"SpecifiedLineTradeSettlement/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount\\\"\\ntax_category = \\\"SpecifiedLineTradeSettlement/ApplicableTradeTax[1]/CategoryCode\\\"\\ntax_percent = \\\"SpecifiedLineTradeSettlement/ApplicableTradeTax[1]/RateApplicablePercent\\\"\\norder_line_id = \\\"SpecifiedLineTradeAgreement/BuyerOrderReferencedDocument/LineID\\\"\\nnote = \\\"string-join(AssociatedDocumentLineDocument/IncludedNote/Content, \'\\\\n\')[. != \'\']\\\"\\n\\n[tables.invoice_tax]\\nparent = \\\"invoice\\\"\\n\\n[[tables.invoice_tax.sources]]\\nfrom = \\\"/(Invoice | CreditNote)/TaxTotal/TaxSubtotal\\\"\\ncolumns.category = \\\"TaxCategory/ID\\\"\\ncolumns.percent = { path = \\\"(TaxCategory/Percent, Percent)[1]\\\", type = \\\"decimal\\\" }\\ncolumns.taxable_amount = { path = \\\"TaxableAmount\\\", type = \\\"decimal\\\" }\\ncolumns.tax_amount = { path = \\\"TaxAmount\\\", type = \\\"decimal\\\" }\\ncolumns.currency = \\\"(TaxAmount/@currencyID, ../../DocumentCurrencyCode)[1]\\\"\\ncolumns.exemption_reason = \\\"TaxCategory/TaxExemptionReason[1]\\\"\\n\\n[[tables.invoice_tax.sources]]\\nfrom = \\\"/CrossIndustryInvoice/*/ApplicableHeaderTradeSettlement/ApplicableTradeTax\\\"\\ncolumns.category = \\\"CategoryCode\\\"\\ncolumns.percent = \\\"RateApplicablePercent\\\"\\ncolumns.taxable_amount = \\\"BasisAmount\\\"\\ncolumns.tax_amount = \\\"CalculatedAmount\\\"\\ncolumns.currency = \\\"(CalculatedAmount/@currencyID, ../InvoiceCurrencyCode)[1]\\\"\\ncolumns.exemption_reason = \\\"ExemptionReason\\\"\\n\\n[tables.attachment]\\nparent = \\\"invoice\\\"\\n\\n[[tables.attachment.sources]]\\nfrom = \\\"/(Invoice | CreditNote)/AdditionalDocumentReference[Attachment]\\\"\\ncolumns.document_id = \\\"ID\\\"\\ncolumns.description = \\\"(DocumentDescription, DocumentType)[1]\\\"\\ncolumns.file_name = \\\"Attachment/EmbeddedDocumentBinaryObject/@filename\\\"\\ncolumns.mime_type = \\\"Attachment/EmbeddedDocumentBinaryObject/@mimeCode\\\"\\ncolumns.uri = \\\"Attachment/ExternalReference/URI\\\"\\ncolumns.content = { path = \\\"Attachment/EmbeddedDocumentBinaryObject\\\", type = \\\"binary\\\" }\\n\\n[[tables.attachment.sources]]\\nfrom = \\\"/CrossIndustryInvoice/*/ApplicableHeaderTradeAgreement/AdditionalReferencedDocument[AttachmentBinaryObject | URIID]\\\"\\ncolumns.document_id = \\\"IssuerAssignedID\\\"\\ncolumns.description = \\\"Name[1]\\\"\\ncolumns.file_name = \\\"AttachmentBinaryObject[1]/@filename\\\"\\ncolumns.mime_type = \\\"AttachmentBinaryObject[1]/@mimeCode\\\"\\ncolumns.uri = \\\"URIID\\\"\\ncolumns.content = \\\"AttachmentBinaryObject[1]\\\"\\n\",\"allow_mass_delete\":false,\"since\":null}'),
(5,'f6fed08eece7da162e1cfaad5139e3a8ec986e0890f6153d2e6c5e21d5fd09e3','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":null,\"foreign_keys\":null,\"infer\":true,\"keep_undo\":\"36500d\"},\"feed_path\":\"\",\"feed_text\":\"\",\"allow_mass_delete\":false,\"since\":null}'),
(6,'496286ed2c419d8ed3dcf0959efcfd01a9e8aeb2e73e7450609d39332cd8f9e4','{\"keys\":{\"name\":null,\"prefix\":null,\"xsd\":[],\"validate\":null,\"on_unknown\":null,\"on_error\":null,\"record\":null,\"empty_as_null\":null,\"ignore_namespaces\":null,\"encoding\":null,\"dtd\":null,\"timezone\":\"+02:00\",\"foreign_keys\":null,\"staging\":\"mapped\",\"keep_undo\":\"36500d\"},\"feed_path\":\"visits.toml\",\"feed_text\":\"staging = \\\"mapped\\\"\\ntimezone = \\\"+02:00\\\"\\n\\n[tables.visit]\\nfrom = \\\"/visits/visit\\\"\\nmode = \\\"upsert\\\"\\nkey = \\\"no\\\"\\n\\n[tables.visit.columns]\\nno = { path = \\\"@no\\\", type = \\\"integer\\\" }\\n# The second format can never match. Release 0.2 took it.\\nday = { path = \\\"@day\\\", type = \\\"date\\\", format = [\\\"%d.%m.%y\\\", \\\"%x\\\"] }\\nseen = { path = \\\"@seen\\\", type = \\\"timestamp\\\", format = \\\"%d.%m.%Y %H:%M\\\" }\\nfee = { path = \\\"@fee\\\", type = \\\"decimal(8,2)\\\", decimal_mark = \\\",\\\" }\\n\",\"allow_mass_delete\":false,\"since\":null}');
CREATE TABLE `xmlstage_tables` (
  `name` varchar(160) NOT NULL,
  `feed_id` bigint(20) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_tables` VALUES
('address',4),
('attachment',4),
('balance',3),
('entry',3),
('entry_transaction',3),
('event',1),
('invoice',4),
('invoice_line',4),
('invoice_tax',4),
('item',1),
('item_history',1),
('part',1),
('party',4),
('place',1),
('statement',3),
('stg_bin',2),
('stg_driver',5),
('stg_event',1),
('stg_item',1),
('stg_part',1),
('stg_place',1),
('stg_shop',1),
('stg_stock',2),
('stg_trip',5),
('stg_trips',5),
('trip',5),
('trips',5),
('visit',6),
('xmlstage_mapped_1',1),
('xmlstage_mapped_2',2),
('xmlstage_mapped_3',3),
('xmlstage_mapped_4',4),
('xmlstage_mapped_6',6);
CREATE TABLE `xmlstage_undo_1_0faa9b149da25dc3` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `name` longtext DEFAULT NULL,
  KEY `xmlstage_ix_56f60dc4cd243205` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_undo_1_c71174ba9c0d67ac` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `_deleted_at` datetime(6) DEFAULT NULL,
  `sku` longtext DEFAULT NULL,
  `vendor` longtext DEFAULT NULL,
  `price` decimal(65,30) DEFAULT NULL,
  `changed` datetime(6) DEFAULT NULL,
  `unit_id` int(11) DEFAULT NULL,
  `place_id` bigint(20) DEFAULT NULL,
  KEY `xmlstage_ix_d0689860ac1dac89` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_undo_1_c71174ba9c0d67ac` VALUES
(2,2,0,13,1,0xBE85119A930B29DD9560FB61B3835B2AD931175EA7AE24EC4DA8FA87F04563FD,NULL,'gone','north',1.000000000000000000000000000000,NULL,NULL,NULL),
(2,3,1,11,1,0x39B0685D010CDD4D1ED5D4B01ACB99BE1B669DE2A3966290B7CCB7E66AAD88C8,NULL,'a','north',9.900000000000000000000000000000,'2026-03-01 09:00:00.250000',1,9),
(2,4,1,11,2,0xAC23D5E6555F8530FA9859D7A5E45AAA5242954DF9F17D402A3C94252236FA8B,NULL,'a','north',10.500000000000000000000000000000,'2026-03-01 09:00:00.250000',1,9);
CREATE TABLE `xmlstage_undo_2_6ae210f07a8bcd48` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `code` longtext DEFAULT NULL,
  `amount` int(11) DEFAULT NULL,
  `remark` longtext DEFAULT NULL,
  KEY `xmlstage_ix_3f7e3468a5ffdc1d` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `xmlstage_undo_2_6ae210f07a8bcd48` VALUES
(3,7,0,'a',1,NULL),
(3,7,0,'b',2,NULL),
(3,7,0,'c',3,NULL),
(4,1,0,'b',2,'by hand'),
(4,3,1,'a',1,'by hand'),
(4,4,1,'a',10,'by hand'),
(4,7,3,'d',4,NULL);
CREATE TABLE `xmlstage_undo_3_31833231ca4a6e1d` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `type` longtext DEFAULT NULL,
  `sub_type` longtext DEFAULT NULL,
  `amount` decimal(23,5) DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `balance_date` date DEFAULT NULL,
  KEY `xmlstage_ix_eba483ce46cffefb` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_undo_3_83c3144dc20a1693` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `amount` decimal(23,5) DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `status` longtext DEFAULT NULL,
  `booking_date` date DEFAULT NULL,
  `value_date` date DEFAULT NULL,
  `is_reversal` tinyint(1) DEFAULT NULL,
  `reference` longtext DEFAULT NULL,
  `bank_reference` longtext DEFAULT NULL,
  `domain_code` longtext DEFAULT NULL,
  `family_code` longtext DEFAULT NULL,
  `sub_family_code` longtext DEFAULT NULL,
  `proprietary_code` longtext DEFAULT NULL,
  `information` longtext DEFAULT NULL,
  KEY `xmlstage_ix_7b03f15a08550f70` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_undo_3_d4fb23036f416112` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `kind` longtext DEFAULT NULL,
  `account` longtext DEFAULT NULL,
  `statement_id` longtext DEFAULT NULL,
  `page` int(11) DEFAULT NULL,
  `is_last_page` tinyint(1) DEFAULT NULL,
  `sequence_number` longtext DEFAULT NULL,
  `year` longtext DEFAULT NULL,
  `legal_sequence_number` longtext DEFAULT NULL,
  `account_name` longtext DEFAULT NULL,
  `owner` longtext DEFAULT NULL,
  `bank_bic` longtext DEFAULT NULL,
  `bank_name` longtext DEFAULT NULL,
  `created_at` datetime(6) DEFAULT NULL,
  `from_date` date DEFAULT NULL,
  `to_date` date DEFAULT NULL,
  `information` longtext DEFAULT NULL,
  `message_id` longtext DEFAULT NULL,
  `message_created_at` datetime(6) DEFAULT NULL,
  `opening_balance` decimal(23,5) DEFAULT NULL,
  `closing_balance` decimal(23,5) DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  KEY `xmlstage_ix_8b49acaefe695b79` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_undo_3_f3fae79e4e78a0d8` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `end_to_end_id` longtext DEFAULT NULL,
  `transaction_id` longtext DEFAULT NULL,
  `instruction_id` longtext DEFAULT NULL,
  `payment_information_id` longtext DEFAULT NULL,
  `mandate_id` longtext DEFAULT NULL,
  `bank_reference` longtext DEFAULT NULL,
  `uetr` longtext DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `instructed_amount` decimal(23,5) DEFAULT NULL,
  `instructed_currency` longtext DEFAULT NULL,
  `remittance` longtext DEFAULT NULL,
  `creditor_reference` longtext DEFAULT NULL,
  `document_number` longtext DEFAULT NULL,
  `purpose` longtext DEFAULT NULL,
  `return_reason` longtext DEFAULT NULL,
  `information` longtext DEFAULT NULL,
  `counterparty` longtext DEFAULT NULL,
  `counterparty_account` longtext DEFAULT NULL,
  `counterparty_bic` longtext DEFAULT NULL,
  `ultimate_debtor` longtext DEFAULT NULL,
  `ultimate_creditor` longtext DEFAULT NULL,
  `amount` decimal(23,5) DEFAULT NULL,
  KEY `xmlstage_ix_9c30c3e20c3326d2` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_undo_4_0613f0a4fd8085d7` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_parent_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_pos` int(11) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `line_id` longtext DEFAULT NULL,
  `item_name` longtext DEFAULT NULL,
  `description` longtext DEFAULT NULL,
  `seller_item_id` longtext DEFAULT NULL,
  `standard_item_id` longtext DEFAULT NULL,
  `quantity` decimal(65,30) DEFAULT NULL,
  `unit` longtext DEFAULT NULL,
  `price` decimal(65,30) DEFAULT NULL,
  `price_quantity` decimal(65,30) DEFAULT NULL,
  `net_amount` decimal(65,30) DEFAULT NULL,
  `tax_category` longtext DEFAULT NULL,
  `tax_percent` decimal(65,30) DEFAULT NULL,
  `order_line_id` longtext DEFAULT NULL,
  `note` longtext DEFAULT NULL,
  KEY `xmlstage_ix_03da22480ea7588a` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE `xmlstage_undo_4_97fa272ab052e3a5` (
  `_undo_load` bigint(20) DEFAULT NULL,
  `_undo_kind` bigint(20) DEFAULT NULL,
  `_undo_row` bigint(20) DEFAULT NULL,
  `_id` bigint(20) DEFAULT NULL,
  `_load_id` bigint(20) DEFAULT NULL,
  `_hash` binary(32) DEFAULT NULL,
  `kind` longtext DEFAULT NULL,
  `number` longtext DEFAULT NULL,
  `issue_year` int(11) DEFAULT NULL,
  `syntax` longtext DEFAULT NULL,
  `file_name` longtext DEFAULT NULL,
  `type_code` longtext DEFAULT NULL,
  `issue_date` date DEFAULT NULL,
  `due_date` date DEFAULT NULL,
  `delivery_date` date DEFAULT NULL,
  `period_start` date DEFAULT NULL,
  `period_end` date DEFAULT NULL,
  `currency` longtext DEFAULT NULL,
  `line_total` decimal(65,30) DEFAULT NULL,
  `allowance_total` decimal(65,30) DEFAULT NULL,
  `charge_total` decimal(65,30) DEFAULT NULL,
  `net_amount` decimal(65,30) DEFAULT NULL,
  `tax_amount` decimal(65,30) DEFAULT NULL,
  `gross_amount` decimal(65,30) DEFAULT NULL,
  `prepaid_amount` decimal(65,30) DEFAULT NULL,
  `rounding_amount` decimal(65,30) DEFAULT NULL,
  `payable_amount` decimal(65,30) DEFAULT NULL,
  `seller_key` longtext DEFAULT NULL,
  `seller_id` bigint(20) DEFAULT NULL,
  `buyer_id` bigint(20) DEFAULT NULL,
  `seller_address_id` bigint(20) DEFAULT NULL,
  `buyer_address_id` bigint(20) DEFAULT NULL,
  `seller_registration` longtext DEFAULT NULL,
  `buyer_registration` longtext DEFAULT NULL,
  `seller_endpoint` longtext DEFAULT NULL,
  `buyer_endpoint` longtext DEFAULT NULL,
  `buyer_reference` longtext DEFAULT NULL,
  `order_number` longtext DEFAULT NULL,
  `contract_number` longtext DEFAULT NULL,
  `preceding_number` longtext DEFAULT NULL,
  `payment_means` longtext DEFAULT NULL,
  `payment_reference` longtext DEFAULT NULL,
  `payee_account` longtext DEFAULT NULL,
  `payment_terms` longtext DEFAULT NULL,
  `note` longtext DEFAULT NULL,
  `specification` longtext DEFAULT NULL,
  KEY `xmlstage_ix_c4b2a256dc154f74` (`_undo_load`,`_undo_kind`,`_undo_row`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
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
(1,'event','7301251ef005742e73a02723a14516bb948d9a4fcb90ec99149875ec43e08019','','3',2);

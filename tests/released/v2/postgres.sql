CREATE TABLE public.address (
    _id bigint NOT NULL,
    _load_id bigint,
    _hash bytea,
    street text,
    additional_street text,
    postcode text,
    city text,
    region text,
    country text
);
CREATE TABLE public.attachment (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    document_id text,
    description text,
    file_name text,
    mime_type text,
    uri text,
    content bytea
);
CREATE TABLE public.balance (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    type text,
    sub_type text,
    amount numeric(23,5),
    currency text,
    balance_date date
);
CREATE TABLE public.entry (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    amount numeric(23,5),
    currency text,
    status text,
    booking_date date,
    value_date date,
    is_reversal boolean,
    reference text,
    bank_reference text,
    domain_code text,
    family_code text,
    sub_family_code text,
    proprietary_code text,
    information text
);
CREATE TABLE public.entry_transaction (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    end_to_end_id text,
    transaction_id text,
    instruction_id text,
    payment_information_id text,
    mandate_id text,
    bank_reference text,
    uetr text,
    currency text,
    instructed_amount numeric(23,5),
    instructed_currency text,
    remittance text,
    creditor_reference text,
    document_number text,
    purpose text,
    return_reason text,
    information text,
    counterparty text,
    counterparty_account text,
    counterparty_bic text,
    ultimate_debtor text,
    ultimate_creditor text,
    amount numeric(23,5)
);
CREATE TABLE public.event (
    _id bigint NOT NULL,
    _load_id bigint,
    seq integer,
    what text
);
CREATE TABLE public.invoice (
    _id bigint NOT NULL,
    _load_id bigint,
    _hash bytea,
    kind text,
    number text,
    issue_year integer,
    syntax text,
    file_name text,
    type_code text,
    issue_date date,
    due_date date,
    delivery_date date,
    period_start date,
    period_end date,
    currency text,
    line_total numeric,
    allowance_total numeric,
    charge_total numeric,
    net_amount numeric,
    tax_amount numeric,
    gross_amount numeric,
    prepaid_amount numeric,
    rounding_amount numeric,
    payable_amount numeric,
    seller_key text,
    seller_id bigint,
    buyer_id bigint,
    seller_address_id bigint,
    buyer_address_id bigint,
    seller_registration text,
    buyer_registration text,
    seller_endpoint text,
    buyer_endpoint text,
    buyer_reference text,
    order_number text,
    contract_number text,
    preceding_number text,
    payment_means text,
    payment_reference text,
    payee_account text,
    payment_terms text,
    note text,
    specification text
);
CREATE TABLE public.invoice_line (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    line_id text,
    item_name text,
    description text,
    seller_item_id text,
    standard_item_id text,
    quantity numeric,
    unit text,
    price numeric,
    price_quantity numeric,
    net_amount numeric,
    tax_category text,
    tax_percent numeric,
    order_line_id text,
    note text
);
CREATE TABLE public.invoice_tax (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    category text,
    percent numeric,
    taxable_amount numeric,
    tax_amount numeric,
    currency text,
    exemption_reason text
);
CREATE TABLE public.item (
    _id bigint NOT NULL,
    _load_id bigint,
    _hash bytea,
    _deleted_at timestamp with time zone,
    sku text,
    vendor text,
    price numeric,
    changed timestamp with time zone,
    unit_id integer,
    place_id bigint
);
CREATE TABLE public.item_history (
    _id bigint,
    _load_id bigint,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone,
    sku text,
    vendor text,
    price numeric,
    changed timestamp with time zone,
    unit_id integer,
    place_id bigint
);
CREATE TABLE public.part (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    name text
);
CREATE TABLE public.party (
    _id bigint NOT NULL,
    _load_id bigint,
    _hash bytea,
    name text,
    vat_id text
);
CREATE TABLE public.place (
    _id bigint NOT NULL,
    _load_id bigint,
    _hash bytea,
    city text
);
CREATE TABLE public.statement (
    _id bigint NOT NULL,
    _load_id bigint,
    _hash bytea,
    kind text,
    account text,
    statement_id text,
    page integer,
    is_last_page boolean,
    sequence_number text,
    year text,
    legal_sequence_number text,
    account_name text,
    owner text,
    bank_bic text,
    bank_name text,
    created_at timestamp with time zone,
    from_date date,
    to_date date,
    information text,
    message_id text,
    message_created_at timestamp with time zone,
    opening_balance numeric(23,5),
    closing_balance numeric(23,5),
    currency text
);
CREATE TABLE public.stg_bin (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    code text,
    amount text
);
CREATE TABLE public.stg_driver (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    name text
);
CREATE TABLE public.stg_event (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    value text,
    seq text
);
CREATE TABLE public.stg_item (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    sku text,
    price text,
    changed text,
    unit text,
    part text
);
CREATE TABLE public.stg_part (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    value text
);
CREATE TABLE public.stg_place (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    city text
);
CREATE TABLE public.stg_shop (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    vendor text
);
CREATE TABLE public.stg_stock (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint
);
CREATE TABLE public.stg_trip (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint,
    no bigint,
    paid boolean,
    day date,
    km numeric
);
CREATE TABLE public.stg_trips (
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _line bigint
);
CREATE TABLE public.stock (
    code character varying(5) NOT NULL,
    amount integer,
    remark character varying(20)
);
CREATE TABLE public.trip (
    _id bigint NOT NULL,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    no bigint,
    paid boolean,
    day date,
    km numeric,
    driver_name text
);
CREATE TABLE public.trips (
    _id bigint NOT NULL,
    _load_id bigint
);
CREATE TABLE public.unit (
    id integer NOT NULL,
    code character varying(5)
);
CREATE TABLE public.visit (
    _id bigint NOT NULL,
    _load_id bigint,
    _hash bytea,
    no integer,
    day date,
    seen timestamp with time zone,
    fee numeric(8,2)
);
CREATE TABLE public.xmlstage_appended (
    load_id bigint NOT NULL,
    table_name character varying(160) NOT NULL,
    number bigint NOT NULL,
    row_hash bytea NOT NULL
);
CREATE TABLE public.xmlstage_catalog (
    feed_id bigint NOT NULL,
    piece integer NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.xmlstage_chunks (
    load_id bigint NOT NULL,
    family integer NOT NULL,
    part integer NOT NULL,
    chunk bigint NOT NULL,
    deleted text
);
CREATE TABLE public.xmlstage_counters (
    name character varying(20) NOT NULL,
    next_id bigint NOT NULL
);
CREATE TABLE public.xmlstage_counts (
    load_id bigint NOT NULL,
    content text NOT NULL,
    no_undo text
);
CREATE TABLE public.xmlstage_feeds (
    id bigint NOT NULL,
    name text NOT NULL,
    next_id bigint NOT NULL,
    revision bigint NOT NULL
);
CREATE TABLE public.xmlstage_journal (
    feed_id bigint NOT NULL,
    id bigint NOT NULL,
    last_load_id bigint NOT NULL,
    written_at timestamp with time zone NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.xmlstage_loads (
    id bigint NOT NULL,
    feed_id bigint,
    file_name text NOT NULL,
    file_path text NOT NULL,
    file_size bigint NOT NULL,
    file_modified_ns bigint,
    content_hash character varying(64),
    status character varying(10) NOT NULL,
    reason text,
    problems text,
    staged_rows bigint NOT NULL,
    rejected_records bigint NOT NULL,
    started_at timestamp with time zone NOT NULL,
    staged_at timestamp with time zone,
    finished_at timestamp with time zone,
    settings_hash character varying(64),
    repeat_of bigint,
    retry_of bigint,
    stager bigint,
    in_staging integer NOT NULL,
    first_id bigint NOT NULL,
    end_id bigint NOT NULL,
    tally text
);
CREATE TABLE public.xmlstage_mapped_1 (
    _id bigint,
    _load_id bigint,
    content bytea
);
ALTER TABLE ONLY public.xmlstage_mapped_1 ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE public.xmlstage_mapped_2 (
    _id bigint,
    _load_id bigint,
    content bytea
);
ALTER TABLE ONLY public.xmlstage_mapped_2 ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE public.xmlstage_mapped_3 (
    _id bigint,
    _load_id bigint,
    content bytea
);
ALTER TABLE ONLY public.xmlstage_mapped_3 ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE public.xmlstage_mapped_4 (
    _id bigint,
    _load_id bigint,
    content bytea
);
ALTER TABLE ONLY public.xmlstage_mapped_4 ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE public.xmlstage_mapped_6 (
    _id bigint,
    _load_id bigint,
    content bytea
);
ALTER TABLE ONLY public.xmlstage_mapped_6 ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE public.xmlstage_mappings (
    feed_id bigint NOT NULL,
    table_name character varying(160) NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.xmlstage_members (
    load_id bigint NOT NULL,
    first_row bigint NOT NULL,
    name text NOT NULL
);
CREATE TABLE public.xmlstage_merges (
    load_id bigint NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.xmlstage_migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone NOT NULL
);
CREATE TABLE public.xmlstage_old_appended (
    entry_id bigint NOT NULL,
    load_id bigint NOT NULL,
    table_name character varying(160) NOT NULL,
    number bigint NOT NULL,
    row_hash bytea NOT NULL
);
CREATE TABLE public.xmlstage_old_reject_keys (
    entry_id bigint NOT NULL,
    feed_id bigint NOT NULL,
    table_name character varying(160) NOT NULL,
    load_id bigint NOT NULL,
    number bigint NOT NULL,
    input bigint NOT NULL,
    ordinal bigint NOT NULL,
    nth bigint NOT NULL,
    key_hash bytea,
    scope_hash bytea,
    mark text,
    twins bigint NOT NULL,
    superseded_by bigint
);
CREATE TABLE public.xmlstage_old_watermarks (
    entry_id bigint NOT NULL,
    feed_id bigint NOT NULL,
    table_name character varying(160) NOT NULL,
    scope_hash character varying(64) NOT NULL,
    scope text NOT NULL,
    mark text NOT NULL,
    load_id bigint NOT NULL
);
CREATE TABLE public.xmlstage_pairs (
    feed_id bigint NOT NULL,
    table_name text NOT NULL,
    key_hash bytea NOT NULL,
    target_hash bytea,
    source_hash bytea,
    sent_by bigint,
    sent_target_hash bytea,
    sent_source_hash bytea
);
CREATE TABLE public.xmlstage_reject_keys (
    feed_id bigint NOT NULL,
    table_name character varying(160) NOT NULL,
    load_id bigint NOT NULL,
    number bigint NOT NULL,
    input bigint NOT NULL,
    ordinal bigint NOT NULL,
    nth bigint NOT NULL,
    key_hash bytea,
    scope_hash bytea,
    mark text,
    twins bigint NOT NULL,
    superseded_by bigint
);
CREATE TABLE public.xmlstage_rejects (
    load_id bigint NOT NULL,
    ordinal bigint NOT NULL,
    line bigint NOT NULL,
    path text NOT NULL,
    reason text NOT NULL,
    record_xml text,
    parent_id bigint,
    retried_by bigint
);
CREATE TABLE public.xmlstage_settings (
    feed_id bigint NOT NULL,
    hash character varying(64) NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.xmlstage_tables (
    name character varying(160) NOT NULL,
    feed_id bigint NOT NULL
);
CREATE TABLE public.xmlstage_undo_1_17b5156b539f0413 (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _load_id bigint,
    _hash bytea,
    _deleted_at timestamp with time zone,
    sku text,
    vendor text,
    price numeric,
    changed timestamp with time zone,
    unit_id integer,
    place_id bigint
);
CREATE TABLE public.xmlstage_undo_1_be78089b16acfb89 (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    name text
);
CREATE TABLE public.xmlstage_undo_2_c7cc1b834d0f493a (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    code text,
    amount integer,
    remark text
);
CREATE TABLE public.xmlstage_undo_3_13a6f569357ab2d8 (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    type text,
    sub_type text,
    amount numeric(23,5),
    currency text,
    balance_date date
);
CREATE TABLE public.xmlstage_undo_3_8a266e65550f2460 (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    end_to_end_id text,
    transaction_id text,
    instruction_id text,
    payment_information_id text,
    mandate_id text,
    bank_reference text,
    uetr text,
    currency text,
    instructed_amount numeric(23,5),
    instructed_currency text,
    remittance text,
    creditor_reference text,
    document_number text,
    purpose text,
    return_reason text,
    information text,
    counterparty text,
    counterparty_account text,
    counterparty_bic text,
    ultimate_debtor text,
    ultimate_creditor text,
    amount numeric(23,5)
);
CREATE TABLE public.xmlstage_undo_3_92ce58c40cb7735e (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    amount numeric(23,5),
    currency text,
    status text,
    booking_date date,
    value_date date,
    is_reversal boolean,
    reference text,
    bank_reference text,
    domain_code text,
    family_code text,
    sub_family_code text,
    proprietary_code text,
    information text
);
CREATE TABLE public.xmlstage_undo_3_bdf8bca702a603eb (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _load_id bigint,
    _hash bytea,
    kind text,
    account text,
    statement_id text,
    page integer,
    is_last_page boolean,
    sequence_number text,
    year text,
    legal_sequence_number text,
    account_name text,
    owner text,
    bank_bic text,
    bank_name text,
    created_at timestamp with time zone,
    from_date date,
    to_date date,
    information text,
    message_id text,
    message_created_at timestamp with time zone,
    opening_balance numeric(23,5),
    closing_balance numeric(23,5),
    currency text
);
CREATE TABLE public.xmlstage_undo_4_0407f1dc9da9a402 (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _parent_id bigint,
    _load_id bigint,
    _pos integer,
    _hash bytea,
    line_id text,
    item_name text,
    description text,
    seller_item_id text,
    standard_item_id text,
    quantity numeric,
    unit text,
    price numeric,
    price_quantity numeric,
    net_amount numeric,
    tax_category text,
    tax_percent numeric,
    order_line_id text,
    note text
);
CREATE TABLE public.xmlstage_undo_4_93f82a727ecb6157 (
    _undo_load bigint,
    _undo_kind bigint,
    _undo_row bigint,
    _id bigint,
    _load_id bigint,
    _hash bytea,
    kind text,
    number text,
    issue_year integer,
    syntax text,
    file_name text,
    type_code text,
    issue_date date,
    due_date date,
    delivery_date date,
    period_start date,
    period_end date,
    currency text,
    line_total numeric,
    allowance_total numeric,
    charge_total numeric,
    net_amount numeric,
    tax_amount numeric,
    gross_amount numeric,
    prepaid_amount numeric,
    rounding_amount numeric,
    payable_amount numeric,
    seller_key text,
    seller_id bigint,
    buyer_id bigint,
    seller_address_id bigint,
    buyer_address_id bigint,
    seller_registration text,
    buyer_registration text,
    seller_endpoint text,
    buyer_endpoint text,
    buyer_reference text,
    order_number text,
    contract_number text,
    preceding_number text,
    payment_means text,
    payment_reference text,
    payee_account text,
    payment_terms text,
    note text,
    specification text
);
CREATE TABLE public.xmlstage_watermarks (
    feed_id bigint NOT NULL,
    table_name character varying(160) NOT NULL,
    scope_hash character varying(64) NOT NULL,
    scope text NOT NULL,
    mark text NOT NULL,
    load_id bigint NOT NULL
);
INSERT INTO public.balance VALUES (2, 1, 5, 1, '\x6f3ceee93504501ca97d997c060702b5151bd3fef990b8f5e24b523eff37a558', 'CLBD', NULL, 500.00000, 'EUR', '2026-04-06');
INSERT INTO public.balance VALUES (7, 5, 6, 1, '\x6f3ceee93504501ca97d997c060702b5151bd3fef990b8f5e24b523eff37a558', 'CLBD', NULL, 500.00000, 'EUR', '2026-04-06');
INSERT INTO public.balance VALUES (8, 6, 7, 1, '\x6f3ceee93504501ca97d997c060702b5151bd3fef990b8f5e24b523eff37a558', 'CLBD', NULL, 500.00000, 'EUR', '2026-04-06');
INSERT INTO public.entry VALUES (3, 1, 5, 1, '\xfe66212a410da4576fb3555430094bb35ddd6407e108d6258b6caef734df05e7', 12.50000, 'EUR', 'BOOK', NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.entry VALUES (9, 5, 6, 1, '\xc87ca9fc14475af57e49271b9eb68e9561422e48df492d2c974df7bb0306b70e', 30.00000, 'EUR', 'BOOK', NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.entry VALUES (10, 6, 7, 1, '\x65a3832618c39dcccca57bd38743f1b28ec19f547b29e3a5b33ddded019bd6e7', 7.25000, 'EUR', 'BOOK', NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.entry_transaction VALUES (4, 3, 5, 1, '\xd01d963d951e46ce8c2deff5a4a38d87c720c4f9acfb7595161e7410bcb47c65', 'E-S1', NULL, NULL, NULL, NULL, NULL, NULL, 'EUR', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 12.50000);
INSERT INTO public.entry_transaction VALUES (11, 9, 6, 1, '\x1809880a9d2ff76cdb6e2d185d1d56779940e5ff3457780a27690463ef612278', 'E-S2', NULL, NULL, NULL, NULL, NULL, NULL, 'EUR', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 30.00000);
INSERT INTO public.entry_transaction VALUES (12, 10, 7, 1, '\x5439113107ee776e36b5a4fdd0cff164c468e5bd5d80c04cf89732b228052868', 'E-S3', NULL, NULL, NULL, NULL, NULL, NULL, 'EUR', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 7.25000);
INSERT INTO public.event VALUES (17, 1, 1, 'step 1');
INSERT INTO public.event VALUES (18, 1, 2, 'step 2');
INSERT INTO public.event VALUES (35, 2, 3, 'step 3');
INSERT INTO public.invoice VALUES (3, 8, '\x123a3f13656eae9047220d2f0a22c939478757ad242b0e43bb815e1d383faef8', 'invoice', 'R-1', 2026, 'ubl', 'invoice.xml', '380', '2026-04-01', NULL, NULL, NULL, NULL, 'EUR', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 100, 'Example Press', 1, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.invoice VALUES (9, 9, '\xd844493641006facefdb5eb9d35921f494fce987717cb3e76712c30c8db0bb25', 'invoice', 'SB-1', 2026, 'ubl', 'invoice-self-billed.xml', '389', '2026-04-01', NULL, NULL, NULL, NULL, 'EUR', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 250, 'Example Orchard', 5, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.invoice VALUES (10, 10, '\x8eaac33c13669e4d37739c2717d47fa20a6268bd187773e63bf76731464a8967', 'invoice', 'C-1', 2026, 'ubl', 'invoice-502.xml', '502', '2026-04-01', NULL, NULL, NULL, NULL, 'EUR', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 20, 'Example Orchard', 5, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.invoice_line VALUES (4, 3, 8, 1, '\x3552b37404f86c62e605f06a67a424d420d1369c20403ea8edcd1b59a667bc72', '1', 'Apples', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 100, NULL, NULL, NULL, NULL);
INSERT INTO public.invoice_line VALUES (11, 9, 9, 1, '\xd8d584b2509c489325237689f852071ea2ce8acb1dbeec92731fdc3223b5252d', '1', 'Apples', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 250, NULL, NULL, NULL, NULL);
INSERT INTO public.invoice_line VALUES (12, 10, 10, 1, '\xb28fffbffcd98855f490d7b60255a555b4cc9046cdb86a34601ae97af6d4d5c4', '1', 'Apples', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 20, NULL, NULL, NULL, NULL);
INSERT INTO public.item VALUES (12, 1, '\x23ce84c5b9cad2ba1f1f973db136c66310f9f61212c94d981567e5777e38cdc8', NULL, 'b', 'north', 0.1234567890123456789, NULL, 1, 10);
INSERT INTO public.item VALUES (13, 2, '\xbe85119a930b29dd9560fb61b3835b2ad931175ea7ae24ec4da8fa87f04563fd', '2026-12-31 23:30:37.263783+00', 'gone', 'north', 1, NULL, NULL, NULL);
INSERT INTO public.item VALUES (11, 2, '\xac23d5e6555f8530fa9859d7a5e45aaa5242954df9f17d402a3c94252236fa8b', NULL, 'a', 'north', 10.5, '2026-03-01 09:00:00.25+00', 1, 9);
INSERT INTO public.item_history VALUES (12, 1, '2026-12-31 23:30:37.140683+00', NULL, 'b', 'north', 0.1234567890123456789, NULL, 1, 10);
INSERT INTO public.item_history VALUES (13, 1, '2026-12-31 23:30:37.140683+00', '2026-12-31 23:30:37.263783+00', 'gone', 'north', 1, NULL, NULL, NULL);
INSERT INTO public.item_history VALUES (11, 1, '2026-12-31 23:30:37.140683+00', '2026-12-31 23:30:37.263783+00', 'a', 'north', 9.9, '2026-03-01 09:00:00.25+00', 1, 9);
INSERT INTO public.item_history VALUES (11, 2, '2026-12-31 23:30:37.263783+00', NULL, 'a', 'north', 10.5, '2026-03-01 09:00:00.25+00', 1, 9);
INSERT INTO public.part VALUES (14, 11, 1, 1, '\x8a8e3490a451b4397cc2b2c0296395d8253d43937a9675cd7604595469aef6cd', 'lid');
INSERT INTO public.part VALUES (33, 11, 2, 2, '\xdb6c2ee3faedf74505d21dc22ece6e60e121012a6da148fae02ae14a9b7207b8', 'jar');
INSERT INTO public.party VALUES (1, 8, '\x724f15c959b7e12eced11e66ffa7245d792de821a23bc5319b4a286f7511b899', 'Example Press', NULL);
INSERT INTO public.party VALUES (2, 8, '\xa1c51d19c13ca2ed4dace283c31797f74dc2d5a351300ad0ffd797079f6117dc', 'Example Grocer', NULL);
INSERT INTO public.party VALUES (5, 9, '\x0eac9bf4822d3eceb24d507e0214132691daefe87d7eec7e64cdac2e08e43c0b', 'Example Orchard', NULL);
INSERT INTO public.place VALUES (9, 1, '\xdc8d38ab881d8b29c88e7697fac0c3e5037ab465c7517a952214d8b314d2a1af', 'Köln');
INSERT INTO public.place VALUES (10, 1, '\x716c7d275dbb189061124b9b493ebabf476f1435c81f1d4ff2fab117da5e8486', 'Leeds');
INSERT INTO public.statement VALUES (1, 5, '\x9e4fd55bb60a718657bbcb2161ce1083ff4c7b19febea0b1bfc51539cb737007', 'statement', 'XX00BANK0007', 'S1', 1, true, '', '2026', NULL, NULL, NULL, 'BANKXX11', NULL, '2026-04-07 06:00:00+00', NULL, NULL, NULL, 'M-S1', '2026-04-07 06:00:00+00', NULL, 500.00000, 'EUR');
INSERT INTO public.statement VALUES (5, 6, '\x27f6ff744f9d17e204d69681ebe94672b648a8de3039c655164309f4754e87fe', 'statement', '4471-09', 'S2', 1, true, '', '2026', NULL, NULL, NULL, 'BANKXX22', NULL, '2026-04-07 06:00:00+00', NULL, NULL, NULL, 'M-S2', '2026-04-07 06:00:00+00', NULL, 500.00000, 'EUR');
INSERT INTO public.statement VALUES (6, 7, '\x21b8b0fa1d832b71ab1cb30486c33dc436f9ec0d26d1ff44f479e77e74cd60ef', 'statement', '5580-12', 'S3', 1, true, '', '2026', NULL, NULL, NULL, NULL, NULL, '2026-04-07 06:00:00+00', NULL, NULL, NULL, 'M-S3', '2026-04-07 06:00:00+00', NULL, 500.00000, 'EUR');
INSERT INTO public.stg_bin VALUES (6, 5, 4, 1, 1, 'a', '10');
INSERT INTO public.stg_bin VALUES (7, 5, 4, 2, 1, 'c', '3');
INSERT INTO public.stg_bin VALUES (8, 5, 4, 3, 1, 'd', '4');
INSERT INTO public.stg_driver VALUES (8, 7, 15, 1, 1, 'Cy');
INSERT INTO public.stg_event VALUES (44, 36, 13, 1, 5, 'step 3', '3');
INSERT INTO public.stg_event VALUES (45, 36, 13, 2, 6, 'step 4', '4');
INSERT INTO public.stg_item VALUES (37, 36, 13, 1, 2, 'a', '10.50', '2026-03-01T10:00:00.25+01:00', 'kg', 'lid');
INSERT INTO public.stg_item VALUES (41, 36, 13, 2, 3, 'b', '0.1234567890123456789', NULL, 'kg', NULL);
INSERT INTO public.stg_item VALUES (43, 36, 13, 3, 4, 'd', '4', NULL, NULL, NULL);
INSERT INTO public.stg_part VALUES (39, 37, 13, 1, 2, 'lid');
INSERT INTO public.stg_part VALUES (40, 37, 13, 2, 2, 'jar');
INSERT INTO public.stg_place VALUES (38, 37, 13, 1, 2, 'Köln');
INSERT INTO public.stg_place VALUES (42, 41, 13, 1, 3, 'Leeds');
INSERT INTO public.stg_shop VALUES (36, NULL, 13, 1, 1, 'north');
INSERT INTO public.stg_stock VALUES (5, NULL, 4, 1, 1);
INSERT INTO public.stg_trip VALUES (7, 6, 15, 1, 1, 3, true, '2026-04-03', 1.25);
INSERT INTO public.stg_trip VALUES (9, 6, 15, 2, 1, 4, true, '2026-04-04', 3);
INSERT INTO public.stg_trips VALUES (6, NULL, 15, 1, 1);
INSERT INTO public.stock VALUES ('c', 3, 'by hand');
INSERT INTO public.stock VALUES ('a', 10, 'by hand');
INSERT INTO public.stock VALUES ('d', 4, NULL);
INSERT INTO public.trip VALUES (2, 1, 11, 1, 1, true, '2026-04-01', 12.5, 'Ana');
INSERT INTO public.trip VALUES (4, 1, 11, 2, 2, false, '2026-04-02', 7, 'Bo');
INSERT INTO public.trips VALUES (1, 11);
INSERT INTO public.unit VALUES (1, 'kg');
INSERT INTO public.visit VALUES (3, 12, '\x330a83c088a540ff151f2aea2764ad3d4366ff75682305b5b8da989e9fcffa22', 1, '2026-04-01', '2026-04-01 08:00:00+00', 9.90);
INSERT INTO public.xmlstage_catalog VALUES (1, 0, '{"layout":{"prefix":"","roots":[0],"tables":[{"element":"shop","types":[""],"staging_name":"stg_shop","main_name":"shop","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"vendor","type":"text","part":{"attribute":"vendor"}}],"children":[{"table":1,"repeats":true,"folded":false},{"table":2,"repeats":true,"folded":false}]},{"element":"item","types":[""],"staging_name":"stg_item","main_name":"item","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"sku","type":"text","part":{"attribute":"sku"}},{"name":"price","type":"text","part":{"attribute":"price"}},{"name":"changed","type":"text","part":{"attribute":"changed"}},{"name":"unit","type":"text","part":{"attribute":"unit"}},{"name":"part","type":"text","child":"part","part":"text"}],"children":[{"table":3,"repeats":false,"folded":false},{"table":4,"repeats":true,"folded":false}]},{"element":"event","types":[""],"staging_name":"stg_event","main_name":"event","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"value","type":"text","part":"text"},{"name":"seq","type":"text","part":{"attribute":"seq"}}],"children":[]},{"element":"place","types":[""],"staging_name":"stg_place","main_name":"place","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"city","type":"text","part":{"attribute":"city"}}],"children":[]},{"element":"part","types":[""],"staging_name":"stg_part","main_name":"part","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"value","type":"text","part":"text"}],"children":[]}],"main_tables":{"event":{"columns":{},"names_parents":false,"dimension":null},"item":{"columns":{},"names_parents":false,"dimension":null},"part":{"columns":{},"names_parents":false,"dimension":null},"place":{"columns":{},"names_parents":false,"dimension":{"city":["text",true]}}}},"shapes":{"roots":["shop"],"shapes":{"shop":{"attributes":["vendor"],"children":{"item":true,"event":true},"has_text":false,"is_markup":false},"item":{"attributes":["sku","price","changed","unit"],"children":{"place":false,"part":true},"has_text":false,"is_markup":false},"event":{"attributes":["seq"],"children":{},"has_text":true,"is_markup":false},"place":{"attributes":["city"],"children":{},"has_text":false,"is_markup":false},"part":{"attributes":[],"children":{},"has_text":true,"is_markup":false}},"prefixes":{}}}');
INSERT INTO public.xmlstage_catalog VALUES (2, 0, '{"layout":{"prefix":"","roots":[0],"tables":[{"element":"stock","types":[""],"staging_name":"stg_stock","main_name":"stock","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[{"table":1,"repeats":true,"folded":false}]},{"element":"bin","types":[""],"staging_name":"stg_bin","main_name":"bin","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"code","type":"text","part":{"attribute":"code"}},{"name":"amount","type":"text","part":{"attribute":"amount"}}],"children":[]}],"main_tables":{}},"shapes":{"roots":["stock"],"shapes":{"stock":{"attributes":[],"children":{"bin":true},"has_text":false,"is_markup":false},"bin":{"attributes":["code","amount"],"children":{},"has_text":false,"is_markup":false}},"prefixes":{}}}');
INSERT INTO public.xmlstage_catalog VALUES (3, 0, '{"layout":{"prefix":"","roots":[0],"tables":[{"element":"{urn:iso:std:iso:20022:tech:xsd:camt.053.001.02}Document","types":[""],"staging_name":"stg_document","main_name":"document","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[]}],"main_tables":{"balance":{"columns":{},"names_parents":false,"dimension":null},"entry":{"columns":{},"names_parents":false,"dimension":null},"entry_transaction":{"columns":{},"names_parents":false,"dimension":null},"statement":{"columns":{},"names_parents":false,"dimension":null}}},"shapes":{"roots":[],"shapes":{},"prefixes":{}}}');
INSERT INTO public.xmlstage_catalog VALUES (4, 0, '{"layout":{"prefix":"","roots":[0],"tables":[{"element":"Invoice","types":[""],"staging_name":"stg_invoice","main_name":"invoice","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[]}],"main_tables":{"address":{"columns":{},"names_parents":false,"dimension":{"additional_street":["text",true],"city":["text",true],"country":["text",true],"postcode":["text",true],"region":["text",true],"street":["text",true]}},"attachment":{"columns":{},"names_parents":false,"dimension":null},"invoice":{"columns":{},"names_parents":false,"dimension":null},"invoice_line":{"columns":{},"names_parents":false,"dimension":null},"invoice_tax":{"columns":{},"names_parents":false,"dimension":null},"party":{"columns":{},"names_parents":false,"dimension":{"name":["text",true],"vat_id":["text",true]}}}},"shapes":{"roots":[],"shapes":{},"prefixes":{}}}');
INSERT INTO public.xmlstage_catalog VALUES (5, 0, '{"layout":{"prefix":"","roots":[0],"tables":[{"element":"trips","types":[""],"staging_name":"stg_trips","main_name":"trips","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[{"table":1,"repeats":true,"folded":false}]},{"element":"trip","types":[""],"staging_name":"stg_trip","main_name":"trip","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"no","type":"big_int","part":{"attribute":"no"}},{"name":"paid","type":"boolean","part":{"attribute":"paid"}},{"name":"day","type":"date","part":{"attribute":"day"}},{"name":"km","type":"numeric","part":{"attribute":"km"}}],"children":[{"table":2,"repeats":false,"folded":true}]},{"element":"driver","types":[""],"staging_name":"stg_driver","main_name":"driver","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"name","type":"text","child":"name","part":"text"}],"children":[]}],"main_tables":{"trip":{"columns":{"@day":"day","@km":"km","@no":"no","@paid":"paid","driver/name/text()":"driver_name"},"names_parents":false,"dimension":null},"trips":{"columns":{},"names_parents":false,"dimension":null}}},"shapes":{"roots":["trips"],"shapes":{"trips":{"attributes":[],"children":{"trip":true},"has_text":false,"is_markup":false},"trip\u0000trips":{"attributes":["no","paid","day","km"],"children":{"driver":false},"has_text":false,"is_markup":false,"attribute_kinds":{"no":"integer","paid":"boolean","day":"date","km":"decimal"}},"driver\u0000trip":{"attributes":[],"children":{"name":false},"has_text":false,"is_markup":false},"name\u0000driver":{"attributes":[],"children":{},"has_text":true,"is_markup":false,"text_kind":"text"}},"prefixes":{}}}');
INSERT INTO public.xmlstage_catalog VALUES (6, 0, '{"layout":{"prefix":"","roots":[0],"tables":[{"element":"visits","types":[""],"staging_name":"stg_visits","main_name":"visits","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true}],"children":[{"table":1,"repeats":true,"folded":false}]},{"element":"visit","types":[""],"staging_name":"stg_visit","main_name":"visit","columns":[{"name":"_type","type":"text","part":"type","on_demand":true},{"name":"_extra","type":"text","part":"extra","on_demand":true},{"name":"no","type":"text","part":{"attribute":"no"}},{"name":"day","type":"text","part":{"attribute":"day"}},{"name":"seen","type":"text","part":{"attribute":"seen"}},{"name":"fee","type":"text","part":{"attribute":"fee"}}],"children":[]}],"main_tables":{"visit":{"columns":{},"names_parents":false,"dimension":null}}},"shapes":{"roots":["visits"],"shapes":{"visits":{"attributes":[],"children":{"visit":true},"has_text":false,"is_markup":false},"visit":{"attributes":["no","day","seen","fee"],"children":{},"has_text":false,"is_markup":false}},"prefixes":{}}}');
INSERT INTO public.xmlstage_counters VALUES ('feed', 7);
INSERT INTO public.xmlstage_counters VALUES ('load', 17);
INSERT INTO public.xmlstage_counts VALUES (1, '{"place":{"inserted":2,"updated":0,"deleted":0,"unchanged":0,"stale":0},"item":{"inserted":3,"updated":0,"deleted":0,"unchanged":0,"stale":0},"part":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"event":{"inserted":2,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (2, '{"place":{"inserted":0,"updated":0,"deleted":0,"unchanged":2,"stale":0},"item":{"inserted":0,"updated":1,"deleted":1,"unchanged":1,"stale":0},"part":{"inserted":1,"updated":0,"deleted":0,"unchanged":1,"stale":0},"event":{"inserted":1,"updated":0,"deleted":0,"unchanged":1,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (3, '{"stock":{"inserted":3,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (4, '{"stock":{"inserted":1,"updated":1,"deleted":1,"unchanged":1,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (5, '{"statement":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"balance":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"entry":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"entry_transaction":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (6, '{"statement":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"balance":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"entry":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"entry_transaction":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (7, '{"statement":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"balance":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"entry":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"entry_transaction":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (8, '{"party":{"inserted":2,"updated":0,"deleted":0,"unchanged":0,"stale":0},"address":{"inserted":0,"updated":0,"deleted":0,"unchanged":0,"stale":0},"invoice":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"invoice_line":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"invoice_tax":{"inserted":0,"updated":0,"deleted":0,"unchanged":0,"stale":0},"attachment":{"inserted":0,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (9, '{"party":{"inserted":1,"updated":0,"deleted":0,"unchanged":1,"stale":0},"invoice":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"invoice_line":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (10, '{"party":{"inserted":0,"updated":0,"deleted":0,"unchanged":2,"stale":0},"invoice":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"invoice_line":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (11, '{"trips":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0},"trip":{"inserted":2,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_counts VALUES (12, '{"visit":{"inserted":1,"updated":0,"deleted":0,"unchanged":0,"stale":0}}', NULL);
INSERT INTO public.xmlstage_feeds VALUES (2, 'stock', 9, 1);
INSERT INTO public.xmlstage_feeds VALUES (3, 'camt', 13, 2);
INSERT INTO public.xmlstage_feeds VALUES (4, 'einvoice', 13, 2);
INSERT INTO public.xmlstage_feeds VALUES (1, 'shop', 46, 3);
INSERT INTO public.xmlstage_feeds VALUES (5, 'trips', 10, 2);
INSERT INTO public.xmlstage_feeds VALUES (6, 'visits', 7, 3);
INSERT INTO public.xmlstage_journal VALUES (1, 1, 1, '2026-12-31 23:30:37.179413+00', '{"loads":[1],"now":1798759837140683,"plan":{"written":{"tables":[{"name":"place","new_ids":{"start":9,"end":11},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["city"],"key":[],"parent":null,"history":null,"edit":{"old_mapping":null}},{"name":"item","new_ids":{"start":11,"end":14},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["sku","vendor","price","changed","unit_id","place_id"],"key":["sku"],"parent":null,"history":{"name":"item_history","was_empty":true,"stopped_at":null},"edit":{"old_mapping":null},"looked_up":[{"column":"unit_id","table":"unit","value":"id"}]},{"name":"part","new_ids":{"start":14,"end":17},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["name"],"key":["name"],"parent":{"table":1,"link":"_parent_id","id":"_id"},"history":null,"edit":{"old_mapping":null}},{"name":"event","new_ids":{"start":17,"end":19},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["seq","what"],"key":[],"parent":null,"history":null,"edit":{"old_mapping":null}}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (1, 2, 2, '2026-12-31 23:30:37.30662+00', '{"loads":[2],"now":1798759837263783,"plan":{"written":{"tables":[{"name":"place","new_ids":{"start":28,"end":30},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["city"],"key":[],"parent":null,"history":null,"edit":null},{"name":"item","new_ids":{"start":30,"end":32},"shadows":["xmlstage_undo_1_17b5156b539f0413"],"identity":["_id"],"shares_identity":false,"columns":["sku","vendor","price","changed","unit_id","place_id"],"key":["sku"],"parent":null,"history":{"name":"item_history","was_empty":false,"stopped_at":null},"edit":null,"looked_up":[{"column":"unit_id","table":"unit","value":"id"}]},{"name":"part","new_ids":{"start":32,"end":34},"shadows":["xmlstage_undo_1_be78089b16acfb89"],"identity":["_id"],"shares_identity":false,"columns":["name"],"key":["name"],"parent":{"table":1,"link":"_parent_id","id":"_id"},"history":null,"edit":null},{"name":"event","new_ids":{"start":34,"end":36},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["seq","what"],"key":[],"parent":null,"history":null,"edit":null}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (2, 3, 3, '2026-12-31 23:30:37.392211+00', '{"loads":[3],"now":1798759837382551,"plan":{"written":{"tables":[{"name":"stock","new_ids":null,"shadows":["xmlstage_undo_2_c7cc1b834d0f493a"],"identity":["code"],"shares_identity":false,"columns":["code","amount"],"key":["code"],"parent":null,"history":null,"edit":{"old_mapping":null}}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (2, 4, 4, '2026-12-31 23:30:37.479304+00', '{"loads":[4],"now":1798759837471112,"plan":{"written":{"tables":[{"name":"stock","new_ids":null,"shadows":["xmlstage_undo_2_c7cc1b834d0f493a"],"identity":["code"],"shares_identity":false,"columns":["code","amount"],"key":["code"],"parent":null,"history":null,"edit":null}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (3, 5, 5, '2026-12-31 23:30:37.63521+00', '{"loads":[5],"now":1798759837589297,"plan":{"written":{"tables":[{"name":"statement","new_ids":{"start":1,"end":2},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["kind","account","statement_id","page","is_last_page","sequence_number","year","legal_sequence_number","account_name","owner","bank_bic","bank_name","created_at","from_date","to_date","information","message_id","message_created_at","opening_balance","closing_balance","currency"],"key":["account","statement_id","page","kind","currency","sequence_number","year"],"parent":null,"history":null,"edit":{"old_mapping":null}},{"name":"balance","new_ids":{"start":2,"end":3},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["type","sub_type","amount","currency","balance_date"],"key":[],"parent":{"table":0,"link":"_parent_id","id":"_id"},"history":null,"edit":{"old_mapping":null}},{"name":"entry","new_ids":{"start":3,"end":4},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["amount","currency","status","booking_date","value_date","is_reversal","reference","bank_reference","domain_code","family_code","sub_family_code","proprietary_code","information"],"key":[],"parent":{"table":0,"link":"_parent_id","id":"_id"},"history":null,"edit":{"old_mapping":null}},{"name":"entry_transaction","new_ids":{"start":4,"end":5},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["end_to_end_id","transaction_id","instruction_id","payment_information_id","mandate_id","bank_reference","uetr","currency","instructed_amount","instructed_currency","remittance","creditor_reference","document_number","purpose","return_reason","information","counterparty","counterparty_account","counterparty_bic","ultimate_debtor","ultimate_creditor","amount"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":{"old_mapping":null}}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (3, 6, 7, '2026-12-31 23:30:37.79979+00', '{"loads":[6,7],"now":1798759837745575,"plan":{"written":{"tables":[{"name":"statement","new_ids":{"start":5,"end":7},"shadows":["xmlstage_undo_3_bdf8bca702a603eb"],"identity":["_id"],"shares_identity":false,"columns":["kind","account","statement_id","page","is_last_page","sequence_number","year","legal_sequence_number","account_name","owner","bank_bic","bank_name","created_at","from_date","to_date","information","message_id","message_created_at","opening_balance","closing_balance","currency"],"key":["account","statement_id","page","kind","currency","sequence_number","year"],"parent":null,"history":null,"edit":null},{"name":"balance","new_ids":{"start":7,"end":9},"shadows":["xmlstage_undo_3_13a6f569357ab2d8"],"identity":["_id"],"shares_identity":false,"columns":["type","sub_type","amount","currency","balance_date"],"key":[],"parent":{"table":0,"link":"_parent_id","id":"_id"},"history":null,"edit":null},{"name":"entry","new_ids":{"start":9,"end":11},"shadows":["xmlstage_undo_3_92ce58c40cb7735e"],"identity":["_id"],"shares_identity":false,"columns":["amount","currency","status","booking_date","value_date","is_reversal","reference","bank_reference","domain_code","family_code","sub_family_code","proprietary_code","information"],"key":[],"parent":{"table":0,"link":"_parent_id","id":"_id"},"history":null,"edit":null},{"name":"entry_transaction","new_ids":{"start":11,"end":13},"shadows":["xmlstage_undo_3_8a266e65550f2460"],"identity":["_id"],"shares_identity":false,"columns":["end_to_end_id","transaction_id","instruction_id","payment_information_id","mandate_id","bank_reference","uetr","currency","instructed_amount","instructed_currency","remittance","creditor_reference","document_number","purpose","return_reason","information","counterparty","counterparty_account","counterparty_bic","ultimate_debtor","ultimate_creditor","amount"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":null}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (4, 8, 8, '2026-12-31 23:30:37.95511+00', '{"loads":[8],"now":1798759837902699,"plan":{"written":{"tables":[{"name":"party","new_ids":{"start":1,"end":3},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["name","vat_id"],"key":[],"parent":null,"history":null,"edit":{"old_mapping":null}},{"name":"address","new_ids":{"start":1,"end":1},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["street","additional_street","postcode","city","region","country"],"key":[],"parent":null,"history":null,"edit":{"old_mapping":null}},{"name":"invoice","new_ids":{"start":3,"end":4},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["kind","number","issue_year","syntax","file_name","type_code","issue_date","due_date","delivery_date","period_start","period_end","currency","line_total","allowance_total","charge_total","net_amount","tax_amount","gross_amount","prepaid_amount","rounding_amount","payable_amount","seller_key","seller_id","buyer_id","seller_address_id","buyer_address_id","seller_registration","buyer_registration","seller_endpoint","buyer_endpoint","buyer_reference","order_number","contract_number","preceding_number","payment_means","payment_reference","payee_account","payment_terms","note","specification"],"key":["number","seller_key","issue_year","kind"],"parent":null,"history":null,"edit":{"old_mapping":null}},{"name":"invoice_line","new_ids":{"start":4,"end":5},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["line_id","item_name","description","seller_item_id","standard_item_id","quantity","unit","price","price_quantity","net_amount","tax_category","tax_percent","order_line_id","note"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":{"old_mapping":null}},{"name":"invoice_tax","new_ids":{"start":1,"end":1},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["category","percent","taxable_amount","tax_amount","currency","exemption_reason"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":{"old_mapping":null}},{"name":"attachment","new_ids":{"start":1,"end":1},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["document_id","description","file_name","mime_type","uri","content"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":{"old_mapping":null}}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (4, 9, 10, '2026-12-31 23:30:38.116138+00', '{"loads":[9,10],"now":1798759838058444,"plan":{"written":{"tables":[{"name":"party","new_ids":{"start":5,"end":9},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["name","vat_id"],"key":[],"parent":null,"history":null,"edit":null},{"name":"address","new_ids":{"start":1,"end":1},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["street","additional_street","postcode","city","region","country"],"key":[],"parent":null,"history":null,"edit":null},{"name":"invoice","new_ids":{"start":9,"end":11},"shadows":["xmlstage_undo_4_93f82a727ecb6157"],"identity":["_id"],"shares_identity":false,"columns":["kind","number","issue_year","syntax","file_name","type_code","issue_date","due_date","delivery_date","period_start","period_end","currency","line_total","allowance_total","charge_total","net_amount","tax_amount","gross_amount","prepaid_amount","rounding_amount","payable_amount","seller_key","seller_id","buyer_id","seller_address_id","buyer_address_id","seller_registration","buyer_registration","seller_endpoint","buyer_endpoint","buyer_reference","order_number","contract_number","preceding_number","payment_means","payment_reference","payee_account","payment_terms","note","specification"],"key":["number","seller_key","issue_year","kind"],"parent":null,"history":null,"edit":null},{"name":"invoice_line","new_ids":{"start":11,"end":13},"shadows":["xmlstage_undo_4_0407f1dc9da9a402"],"identity":["_id"],"shares_identity":false,"columns":["line_id","item_name","description","seller_item_id","standard_item_id","quantity","unit","price","price_quantity","net_amount","tax_category","tax_percent","order_line_id","note"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":null},{"name":"invoice_tax","new_ids":{"start":1,"end":1},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["category","percent","taxable_amount","tax_amount","currency","exemption_reason"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":null},{"name":"attachment","new_ids":{"start":1,"end":1},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["document_id","description","file_name","mime_type","uri","content"],"key":[],"parent":{"table":2,"link":"_parent_id","id":"_id"},"history":null,"edit":null}],"lookups":[]}}}');
INSERT INTO public.xmlstage_journal VALUES (5, 11, 11, '2026-12-31 23:30:38.193517+00', '{"loads":[11],"now":1798759838177456,"plan":{"default":{"first_id":1}}}');
INSERT INTO public.xmlstage_journal VALUES (6, 12, 12, '2026-12-31 23:30:38.24531+00', '{"loads":[12],"now":1798759838235549,"plan":{"written":{"tables":[{"name":"visit","new_ids":{"start":3,"end":4},"shadows":[],"identity":["_id"],"shares_identity":false,"columns":["no","day","seen","fee"],"key":["no"],"parent":null,"history":null,"edit":{"old_mapping":null}}],"lookups":[]}}}');
INSERT INTO public.xmlstage_loads VALUES (3, 2, 'stock1.xml', 'stock1.xml', 94, 1798759836213676497, '0b0e3fab49adebc3e934bc3b7b4bdd03a871d6cad2256b0aff195b014042b9df', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.352051+00', '2026-12-31 23:30:37.378643+00', '2026-12-31 23:30:37.39839+00', '5908a43123041a54b773fd9a0c11bbdc6759786613fe971d341ca52abb641882', NULL, NULL, 3, 0, 1, 5, NULL);
INSERT INTO public.xmlstage_loads VALUES (4, 2, 'stock2.xml', 'stock2.xml', 95, 1798759836213699181, 'cf8918b2293282deb290f96b32ba6f86269f249ec0c7bfc5fdc77127944f0295', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.444378+00', '2026-12-31 23:30:37.46759+00', '2026-12-31 23:30:37.48634+00', '5908a43123041a54b773fd9a0c11bbdc6759786613fe971d341ca52abb641882', NULL, NULL, 4, 1, 5, 9, '{"0":{"rows":1,"parents":[null],"filled":[]},"1":{"rows":3,"parents":[0],"filled":[2,3]}}');
INSERT INTO public.xmlstage_loads VALUES (5, 3, 'statement-iban.xml', 'statement-iban.xml', 698, 1798759836213541394, '626dcd843fbf46949222e99ddce565fd9aebfd6b960a7dba3ed3a1d61bfd998c', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.520444+00', '2026-12-31 23:30:37.570728+00', '2026-12-31 23:30:37.64681+00', '938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94', NULL, NULL, 5, 1, 0, 0, '{"0":{"rows":1,"parents":[null],"filled":[]}}');
INSERT INTO public.xmlstage_loads VALUES (6, 3, 'statement-other.xml', 'statement-other.xml', 702, 1798759836213622456, 'a431b0a8bc9701e2a3ad9497fe4c43b524bfa4bcb752d3eb5385112e83494de7', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.52072+00', '2026-12-31 23:30:37.72074+00', '2026-12-31 23:30:37.808487+00', '938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94', NULL, NULL, 6, 1, 0, 0, '{"0":{"rows":1,"parents":[null],"filled":[]}}');
INSERT INTO public.xmlstage_loads VALUES (7, 3, 'statement-no-bank.xml', 'statement-no-bank.xml', 644, 1798759836213565961, '4bc2a920ea888eb8096c4d1e569d393cdd14d06c2ca672ef887e36ba8f1c3b87', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.520747+00', '2026-12-31 23:30:37.720741+00', '2026-12-31 23:30:37.808488+00', '938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94', NULL, NULL, 6, 1, 0, 0, '{"0":{"rows":1,"parents":[null],"filled":[]}}');
INSERT INTO public.xmlstage_loads VALUES (1, 1, 'day1.xml', 'day1.xml', 333, 1798759836212907943, '64e2ca1b9b47143e182929dacfaa2fc70bcddc92fcf0374c00529161449ab084', 'loaded', NULL, NULL, 8, 0, '2026-12-31 23:30:37.090407+00', '2026-12-31 23:30:37.131286+00', '2026-12-31 23:30:37.199826+00', '901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844', NULL, NULL, 1, 0, 1, 9, NULL);
INSERT INTO public.xmlstage_loads VALUES (2, 1, 'day2.xml', 'day2.xml', 319, 1798759836212969095, 'f571f2e44abdcce0370a44139fe7676ee7c4cf04b6329f112420c8a4e39aaf6f', 'loaded', NULL, NULL, 9, 0, '2026-12-31 23:30:37.208697+00', '2026-12-31 23:30:37.248353+00', '2026-12-31 23:30:37.325276+00', '901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844', NULL, NULL, 2, 0, 19, 28, NULL);
INSERT INTO public.xmlstage_loads VALUES (13, 1, 'day4.xml', 'day4.xml', 347, 1798759836213087242, 'a4b8ef19e81e46180bc26de05f5aa17a4fd4e5da9860112d4ddf683aac95f6bc', 'staged', NULL, NULL, 10, 0, '2026-12-31 23:30:38.270896+00', '2026-12-31 23:30:38.318283+00', NULL, '901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844', NULL, NULL, 13, 1, 36, 46, '{"0":{"rows":1,"parents":[null],"filled":[2]},"1":{"rows":3,"parents":[0],"filled":[2,3,4,5,6]},"2":{"rows":2,"parents":[0],"filled":[2,3]},"3":{"rows":2,"parents":[1],"filled":[2]},"4":{"rows":2,"parents":[1],"filled":[2]}}');
INSERT INTO public.xmlstage_loads VALUES (8, 4, 'invoice.xml', 'invoice.xml', 707, 1798759836213187493, '2ccfbfb4df7e08e62866d722331fd0cf8d84d19a3645ed85a279329f6f542336', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.845268+00', '2026-12-31 23:30:37.885116+00', '2026-12-31 23:30:37.972706+00', '10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05', NULL, NULL, 8, 0, 0, 0, NULL);
INSERT INTO public.xmlstage_loads VALUES (9, 4, 'invoice-self-billed.xml', 'invoice-self-billed.xml', 709, 1798759836213137748, 'bafb86c02fca492acc745c0b8d68a80b5d808c20c56c79cd8b69df35ba92961c', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.845525+00', '2026-12-31 23:30:38.032341+00', '2026-12-31 23:30:38.127747+00', '10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05', NULL, NULL, 9, 0, 0, 0, NULL);
INSERT INTO public.xmlstage_loads VALUES (10, 4, 'invoice-502.xml', 'invoice-502.xml', 706, 1798759836213114363, '8cc90145be06b7f27c539ab45c30db655ea9dc222e9d8322db4fa9e3389821ca', 'loaded', NULL, NULL, 4, 0, '2026-12-31 23:30:37.84555+00', '2026-12-31 23:30:38.032342+00', '2026-12-31 23:30:38.127748+00', '10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05', NULL, NULL, 9, 0, 0, 0, NULL);
INSERT INTO public.xmlstage_loads VALUES (14, 4, 'invoice-staged.xml', 'invoice-staged.xml', 707, 1798759836213161684, 'aa5ad0b11f4b92ee4f6b009e1e2deeed7759f2197cd769d4dee4a8021666d6b5', 'staged', NULL, NULL, 4, 0, '2026-12-31 23:30:38.346926+00', '2026-12-31 23:30:38.395902+00', NULL, '10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05', NULL, NULL, 14, 1, 0, 0, '{"0":{"rows":1,"parents":[null],"filled":[]}}');
INSERT INTO public.xmlstage_loads VALUES (11, 5, 'trips1.xml', 'trips1.xml', 197, 1798759836213910177, '7f99828b7a12283c5510d2ec05d5506917a0e91535e338f8184e638f657f038c', 'loaded', NULL, NULL, 5, 0, '2026-12-31 23:30:38.152826+00', '2026-12-31 23:30:38.175419+00', '2026-12-31 23:30:38.193813+00', 'f6fed08eece7da162e1cfaad5139e3a8ec986e0890f6153d2e6c5e21d5fd09e3', NULL, NULL, 11, 0, 1, 6, NULL);
INSERT INTO public.xmlstage_loads VALUES (15, 5, 'trips2.xml', 'trips2.xml', 157, 1798759836214066392, 'bc836d2beb1c0d3076eff66982607d9ab8c28903f534959d9aae8a0a09ea587e', 'staged', NULL, NULL, 4, 0, '2026-12-31 23:30:38.412503+00', '2026-12-31 23:30:38.433148+00', NULL, 'f6fed08eece7da162e1cfaad5139e3a8ec986e0890f6153d2e6c5e21d5fd09e3', NULL, NULL, 15, 1, 6, 10, '{"0":{"rows":1,"parents":[null],"filled":[]},"1":{"rows":2,"parents":[0],"filled":[2,3,4,5]},"2":{"rows":1,"parents":[1],"filled":[2]}}');
INSERT INTO public.xmlstage_loads VALUES (12, 6, 'visits1.xml', 'visits1.xml', 83, 1798759836214199021, '86ef09310387560dabc6e91450fe54718805212f5743a8aed3ee65668e86a3af', 'loaded', NULL, NULL, 1, 0, '2026-12-31 23:30:38.213356+00', '2026-12-31 23:30:38.232741+00', '2026-12-31 23:30:38.249184+00', '496286ed2c419d8ed3dcf0959efcfd01a9e8aeb2e73e7450609d39332cd8f9e4', NULL, NULL, 12, 0, 1, 3, NULL);
INSERT INTO public.xmlstage_loads VALUES (16, 6, 'visits2.xml', 'visits2.xml', 148, 1798759836214222316, 'daef38dd0696b14c923d118107859ff20d36fda35f83c813b2ab8ae647dd53cc', 'staged', NULL, NULL, 2, 0, '2026-12-31 23:30:38.451983+00', '2026-12-31 23:30:38.473316+00', NULL, '496286ed2c419d8ed3dcf0959efcfd01a9e8aeb2e73e7450609d39332cd8f9e4', NULL, NULL, 16, 1, 4, 7, '{"0":{"rows":1,"parents":[null],"filled":[]},"1":{"rows":2,"parents":[0],"filled":[2,3,4,5]}}');
INSERT INTO public.xmlstage_mapped_1 VALUES (0, 13, '\x4896010000000000005b7b226e616d65223a22706c6163652066726f6d202f73686f702f6974656d2f706c616365222c226669656c6473223a5b2276616c7565204063697479225d7d2c7b226e616d65223a226974656d2066726f6d202f73686f702f6974656d222c226669656c6473223a5b2276616c75652040736b75222c2276616c7565202e2e2f4076656e646f72222c2276616c756520407072696365222c2276616c756520406368616e676564222c2276616c75652040756e6974222c226b657920706c616365225d7d2c7b226e616d65223a2273636f706573206f66206974656d2066726f6d202f73686f702f6974656d222c226669656c6473223a5b2276616c7565202e2e2f4076656e646f72225d7d2c7b226e616d65223a22706172742066726f6d202f73686f702f6974656d2f70617274222c226669656c6473223a5b22706172656e7420222c2276616c7565202e225d7d2c7b226e616d65223a226576656e742066726f6d202f73686f702f6576656e74222c226669656c6473223a5b2276616c75652040736571222c2276616c7565202e225d7d5d500000000000000000070000000000000027000000000000000a0000000000000000000000000000000e02888080808034021a0204020202020001000502908080808034021a020602040202000105054bc3b66c6e4c656564735001000000000000000c0000000000000067000000000000004d0000000000000000000000000000002402868080808034021a02040202020200010001010105010605010b1c01270202888080808034028e8080808034021a02060204020400012901012a05012f15000144020290808080803402928080808034021a02080206020600014601014705014c01000000616e6f72746831302e3530323032362d30332d30315431303a30303a30302e32352b30313a30306b67626e6f727468302e313233343536373839303132333435363738396b67646e6f7274683450020000000000000007000000000000001400000000000000050000000000000000000000000000000702848080808034021a020202010202000100056e6f727468500300000000000000080000000000000035000000000000000600000000000000000000000000000010028a8080808034021a0204020202020002868080808034010003028c8080808034021a02040202020400028680808080340103036c69646a617250040000000000000008000000000000002d000000000000000e0000000000000000000000000000001002948080808034021a020a020702020001000101010602968080808034021a020c02070204000107010108063373746570203334737465702034450b000000000000005b322c332c312c322c325d');
INSERT INTO public.xmlstage_mapped_4 VALUES (0, 14, '\x4805280000000000005b7b226e616d65223a2270617274792066726f6d202f28496e766f696365207c204372656469744e6f7465292f284163636f756e74696e67537570706c6965725061727479207c204163636f756e74696e67437573746f6d65725061727479292f5061727479222c226669656c6473223a5b2276616c7565202850617274794c6567616c456e746974792f526567697374726174696f6e4e616d652c2050617274794e616d652f4e616d65295b2e20213d2027275d5b315d2f6e6f726d616c697a652d73706163652829222c2276616c7565205061727479546178536368656d655b546178536368656d652f75707065722d6361736528494429203d2027564154275d5b315d2f436f6d70616e7949442f7472616e736c617465286e6f726d616c697a652d737061636528292c202720272c202727295b2e20213d2027275d225d7d2c7b226e616d65223a2270617274792066726f6d202f43726f7373496e647573747279496e766f6963652f2a2f4170706c696361626c65486561646572547261646541677265656d656e742f2853656c6c657254726164655061727479207c2042757965725472616465506172747929222c226669656c6473223a5b2276616c7565204e616d655b2e20213d2027275d2f6e6f726d616c697a652d73706163652829222c2276616c75652028537065636966696564546178526567697374726174696f6e2f49445b40736368656d654944203d2028275641272c202756415427295d295b315d2f7472616e736c617465286e6f726d616c697a652d737061636528292c202720272c202727295b2e20213d2027275d225d7d2c7b226e616d65223a22616464726573732066726f6d202f28496e766f696365207c204372656469744e6f7465292f284163636f756e74696e67537570706c6965725061727479207c204163636f756e74696e67437573746f6d65725061727479292f50617274792f506f7374616c41646472657373222c226669656c6473223a5b2276616c756520737472696e672d6a6f696e28285374726565744e616d652c204275696c64696e674e756d626572292c20272027295b2e20213d2027275d222c2276616c756520737472696e672d6a6f696e28284164646974696f6e616c5374726565744e616d652c20416464726573734c696e652f4c696e65292c20272c2027295b2e20213d2027275d222c2276616c756520506f7374616c5a6f6e65222c2276616c756520436974794e616d65222c2276616c756520436f756e747279537562656e74697479222c2276616c756520436f756e7472792f4964656e74696669636174696f6e436f6465225d7d2c7b226e616d65223a22616464726573732066726f6d202f43726f7373496e647573747279496e766f6963652f2a2f4170706c696361626c65486561646572547261646541677265656d656e742f2853656c6c657254726164655061727479207c20427579657254726164655061727479292f506f7374616c547261646541646472657373222c226669656c6473223a5b2276616c7565204c696e654f6e65222c2276616c756520737472696e672d6a6f696e28284c696e6554776f2c204c696e655468726565292c20272c2027295b2e20213d2027275d222c2276616c756520506f7374636f6465436f6465222c2276616c756520436974794e616d65222c2276616c756520436f756e7472795375624469766973696f6e4e616d655b315d222c2276616c756520436f756e7472794944225d7d2c7b226e616d65223a22696e766f6963652066726f6d202f28496e766f696365207c204372656469744e6f746529222c226669656c6473223a5b2276616c756520696620286c6f63616c2d6e616d652829203d20274372656469744e6f7465275c6e202020206f722028496e766f69636554797065436f6465207c2045786368616e676564446f63756d656e742f54797065436f6465292f6e6f726d616c697a652d737061636528295c6e2020202020203d2028273831272c20273833272c2027323631272c2027323632272c2027323936272c2027333038272c2027333831272c2027333936272c2027343230272c2027343538272c20273533322729295c6e20207468656e20276372656469745f6e6f74652720656c73652027696e766f69636527222c2276616c756520284944207c2045786368616e676564446f63756d656e742f4944292f6e6f726d616c697a652d737061636528295b2e20213d2027275d222c2276616c756520737562737472696e67286e6f726d616c697a652d737061636528497373756544617465207c2045786368616e676564446f63756d656e742f49737375654461746554696d652f2a292c20312c203429222c2276616c756520696620286c6f63616c2d6e616d652829203d202743726f7373496e647573747279496e766f6963652729207468656e20276369692720656c7365202775626c27222c2276616c756520496e766f69636554797065436f6465207c204372656469744e6f746554797065436f6465222c2276616c756520497373756544617465222c2276616c75652028447565446174652c205061796d656e744d65616e732f5061796d656e7444756544617465295b315d222c2276616c7565202844656c69766572792f41637475616c44656c697665727944617465295b315d222c2276616c756520496e766f696365506572696f645b315d2f537461727444617465222c2276616c756520496e766f696365506572696f645b315d2f456e6444617465222c2276616c75652028446f63756d656e7443757272656e6379436f64652c204c6567616c4d6f6e6574617279546f74616c2f50617961626c65416d6f756e742f4063757272656e63794944295b315d222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f4c696e65457874656e73696f6e416d6f756e74222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f416c6c6f77616e6365546f74616c416d6f756e74222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f436861726765546f74616c416d6f756e74222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f5461784578636c7573697665416d6f756e74222c2276616c75652028546178546f74616c2f546178416d6f756e745b4063757272656e63794944203d202e2e2f2e2e2f446f63756d656e7443757272656e6379436f64655d2c20546178546f74616c2f546178416d6f756e74295b315d222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f546178496e636c7573697665416d6f756e74222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f50726570616964416d6f756e74222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f50617961626c65526f756e64696e67416d6f756e74222c2276616c7565204c6567616c4d6f6e6574617279546f74616c2f50617961626c65416d6f756e74222c2276616c756520737472696e67284163636f756e74696e67537570706c69657250617274792f50617274792f285c6e20205061727479546178536368656d655b546178536368656d652f75707065722d6361736528494429203d2027564154275d2f436f6d70616e7949442f7472616e736c617465286e6f726d616c697a652d737061636528292c202720272c202727292c5c6e202050617274794c6567616c456e746974792f436f6d70616e7949442f6e6f726d616c697a652d737061636528292c2050617274794c6567616c456e746974792f526567697374726174696f6e4e616d652f6e6f726d616c697a652d737061636528292c5c6e202050617274794e616d652f4e616d652f6e6f726d616c697a652d737061636528292c20456e64706f696e7449442f6e6f726d616c697a652d737061636528292c5c6e202050617274794964656e74696669636174696f6e2f49442f6e6f726d616c697a652d737061636528292c205061727479546178536368656d652f436f6d70616e7949442f6e6f726d616c697a652d73706163652829295b2e20213d2027275d5b315d29222c226b6579204163636f756e74696e67537570706c69657250617274792f5061727479222c226b6579204163636f756e74696e67437573746f6d657250617274792f5061727479222c226b6579204163636f756e74696e67537570706c69657250617274792f50617274792f506f7374616c41646472657373222c226b6579204163636f756e74696e67437573746f6d657250617274792f50617274792f506f7374616c41646472657373222c2276616c756520284163636f756e74696e67537570706c69657250617274792f50617274792f50617274794c6567616c456e746974792f436f6d70616e794944295b315d222c2276616c756520284163636f756e74696e67437573746f6d657250617274792f50617274792f50617274794c6567616c456e746974792f436f6d70616e794944295b315d222c2276616c7565204163636f756e74696e67537570706c69657250617274792f50617274792f456e64706f696e744944222c2276616c7565204163636f756e74696e67437573746f6d657250617274792f50617274792f456e64706f696e744944222c2276616c75652042757965725265666572656e6365222c2276616c7565204f726465725265666572656e63652f4944222c2276616c756520436f6e7472616374446f63756d656e745265666572656e63655b315d2f4944222c2276616c756520737472696e672d6a6f696e2842696c6c696e675265666572656e63652f496e766f696365446f63756d656e745265666572656e63652f49442c20272c2027295b2e20213d2027275d222c2276616c7565205061796d656e744d65616e735b315d2f5061796d656e744d65616e73436f6465222c2276616c756520285061796d656e744d65616e732f5061796d656e744944295b315d222c2276616c756520285061796d656e744d65616e732f506179656546696e616e6369616c4163636f756e742f4944295b315d222c2276616c756520737472696e672d6a6f696e285061796d656e745465726d732f4e6f74652c20275c6e27295b2e20213d2027275d222c2276616c756520737472696e672d6a6f696e284e6f74652c20275c6e27295b2e20213d2027275d222c2276616c756520437573746f6d697a6174696f6e4944225d7d2c7b226e616d65223a22696e766f6963652066726f6d202f43726f7373496e647573747279496e766f696365222c226669656c6473223a5b2276616c756520696620286c6f63616c2d6e616d652829203d20274372656469744e6f7465275c6e202020206f722028496e766f69636554797065436f6465207c2045786368616e676564446f63756d656e742f54797065436f6465292f6e6f726d616c697a652d737061636528295c6e2020202020203d2028273831272c20273833272c2027323631272c2027323632272c2027323936272c2027333038272c2027333831272c2027333936272c2027343230272c2027343538272c20273533322729295c6e20207468656e20276372656469745f6e6f74652720656c73652027696e766f69636527222c2276616c756520284944207c2045786368616e676564446f63756d656e742f4944292f6e6f726d616c697a652d737061636528295b2e20213d2027275d222c2276616c756520737562737472696e67286e6f726d616c697a652d737061636528497373756544617465207c2045786368616e676564446f63756d656e742f49737375654461746554696d652f2a292c20312c203429222c2276616c756520696620286c6f63616c2d6e616d652829203d202743726f7373496e647573747279496e766f6963652729207468656e20276369692720656c7365202775626c27222c2276616c75652045786368616e676564446f63756d656e742f54797065436f6465222c2276616c75652045786368616e676564446f63756d656e742f49737375654461746554696d652f2a222c2276616c756520282a2f4170706c696361626c654865616465725472616465536574746c656d656e742f2a2f447565446174654461746554696d652f2a295b315d222c2276616c7565202a2f2a2f41637475616c44656c6976657279537570706c79436861696e4576656e742f4f6363757272656e63654461746554696d652f2a222c2276616c7565202a2f2a2f42696c6c696e67537065636966696564506572696f642f53746172744461746554696d652f2a222c2276616c7565202a2f2a2f42696c6c696e67537065636966696564506572696f642f456e644461746554696d652f2a222c2276616c7565202a2f4170706c696361626c654865616465725472616465536574746c656d656e742f496e766f69636543757272656e6379436f6465222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f4c696e65546f74616c416d6f756e74222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f416c6c6f77616e6365546f74616c416d6f756e74222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f436861726765546f74616c416d6f756e74222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f5461784261736973546f74616c416d6f756e745b315d222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f5c6e202028546178546f74616c416d6f756e745b4063757272656e63794944203d202e2e2f2e2e2f496e766f69636543757272656e6379436f64655d2c20546178546f74616c416d6f756e74295b315d222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f4772616e64546f74616c416d6f756e745b315d222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f546f74616c50726570616964416d6f756e74222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f526f756e64696e67416d6f756e74222c2276616c7565202a2f2a2f5370656369666965645472616465536574746c656d656e744865616465724d6f6e657461727953756d6d6174696f6e2f44756550617961626c65416d6f756e74222c2276616c756520737472696e67282a2f4170706c696361626c65486561646572547261646541677265656d656e742f53656c6c6572547261646550617274792f285c6e2020537065636966696564546178526567697374726174696f6e2f49445b40736368656d654944203d2028275641272c202756415427295d2f7472616e736c617465286e6f726d616c697a652d737061636528292c202720272c202727292c5c6e20205370656369666965644c6567616c4f7267616e697a6174696f6e2f49442f6e6f726d616c697a652d737061636528292c204e616d652f6e6f726d616c697a652d737061636528292c5c6e2020284944207c20476c6f62616c4944207c20537065636966696564546178526567697374726174696f6e2f4944292f6e6f726d616c697a652d73706163652829295b2e20213d2027275d5b315d29222c226b6579202a2f4170706c696361626c65486561646572547261646541677265656d656e742f53656c6c657254726164655061727479222c226b6579202a2f4170706c696361626c65486561646572547261646541677265656d656e742f427579657254726164655061727479222c226b6579202a2f4170706c696361626c65486561646572547261646541677265656d656e742f53656c6c6572547261646550617274792f506f7374616c547261646541646472657373222c226b6579202a2f4170706c696361626c65486561646572547261646541677265656d656e742f4275796572547261646550617274792f506f7374616c547261646541646472657373222c2276616c7565202a2f4170706c696361626c65486561646572547261646541677265656d656e742f53656c6c6572547261646550617274792f5370656369666965644c6567616c4f7267616e697a6174696f6e2f4944222c2276616c7565202a2f4170706c696361626c65486561646572547261646541677265656d656e742f4275796572547261646550617274792f5370656369666965644c6567616c4f7267616e697a6174696f6e2f4944222c2276616c7565202a2f4170706c696361626c65486561646572547261646541677265656d656e742f53656c6c6572547261646550617274792f555249556e6976657273616c436f6d6d756e69636174696f6e5b315d2f5552494944222c2276616c7565202a2f4170706c696361626c65486561646572547261646541677265656d656e742f4275796572547261646550617274792f555249556e6976657273616c436f6d6d756e69636174696f6e5b315d2f5552494944222c2276616c7565202a2f4170706c696361626c65486561646572547261646541677265656d656e742f42757965725265666572656e6365222c2276616c7565202a2f4170706c696361626c65486561646572547261646541677265656d656e742f42757965724f726465725265666572656e636564446f63756d656e742f49737375657241737369676e65644944222c2276616c7565202a2f4170706c696361626c65486561646572547261646541677265656d656e742f436f6e74726163745265666572656e636564446f63756d656e745b315d2f49737375657241737369676e65644944222c2276616c756520737472696e672d6a6f696e282a2f4170706c696361626c654865616465725472616465536574746c656d656e742f496e766f6963655265666572656e636564446f63756d656e742f49737375657241737369676e656449442c20272c2027295b2e20213d2027275d222c2276616c7565202a2f4170706c696361626c654865616465725472616465536574746c656d656e742f5370656369666965645472616465536574746c656d656e745061796d656e744d65616e735b315d2f54797065436f6465222c2276616c7565202a2f4170706c696361626c654865616465725472616465536574746c656d656e742f5061796d656e745265666572656e63655b315d222c2276616c756520282a2f4170706c696361626c654865616465725472616465536574746c656d656e742f2a2f506179656550617274794372656469746f7246696e616e6369616c4163636f756e742f284942414e4944207c2050726f7072696574617279494429295b315d222c2276616c756520737472696e672d6a6f696e282a2f4170706c696361626c654865616465725472616465536574746c656d656e742f53706563696669656454726164655061796d656e745465726d732f4465736372697074696f6e2c20275c6e27295b2e20213d2027275d222c2276616c756520737472696e672d6a6f696e2845786368616e676564446f63756d656e742f496e636c756465644e6f74652f436f6e74656e742c20275c6e27295b2e20213d2027275d222c2276616c75652045786368616e676564446f63756d656e74436f6e746578742f47756964656c696e65537065636966696564446f63756d656e74436f6e74657874506172616d657465725b315d2f4944225d7d2c7b226e616d65223a22696e766f6963655f6c696e652066726f6d202f28496e766f696365207c204372656469744e6f7465292f28496e766f6963654c696e65207c204372656469744e6f74654c696e6529222c226669656c6473223a5b22706172656e7420222c2276616c7565204944222c2276616c7565204974656d2f4e616d65222c2276616c756520737472696e672d6a6f696e284974656d2f4465736372697074696f6e2c20275c6e27295b2e20213d2027275d222c2276616c7565204974656d2f53656c6c6572734974656d4964656e74696669636174696f6e2f4944222c2276616c7565204974656d2f5374616e646172644974656d4964656e74696669636174696f6e2f4944222c2276616c756520496e766f696365645175616e74697479207c2043726564697465645175616e74697479222c2276616c75652028496e766f696365645175616e74697479207c2043726564697465645175616e74697479292f40756e6974436f6465222c2276616c75652050726963652f5072696365416d6f756e74222c2276616c75652050726963652f426173655175616e74697479222c2276616c7565204c696e65457874656e73696f6e416d6f756e74222c2276616c7565204974656d2f436c617373696669656454617843617465676f72795b315d2f4944222c2276616c7565204974656d2f436c617373696669656454617843617465676f72795b315d2f50657263656e74222c2276616c7565204f726465724c696e655265666572656e63655b315d2f4c696e654944222c2276616c756520737472696e672d6a6f696e284e6f74652c20275c6e27295b2e20213d2027275d225d7d2c7b226e616d65223a22696e766f6963655f6c696e652066726f6d202f43726f7373496e647573747279496e766f6963652f2a2f496e636c75646564537570706c79436861696e54726164654c696e654974656d222c226669656c6473223a5b22706172656e7420222c2276616c7565204173736f636961746564446f63756d656e744c696e65446f63756d656e742f4c696e654944222c2276616c756520537065636966696564547261646550726f647563742f4e616d655b315d222c2276616c756520737472696e672d6a6f696e28537065636966696564547261646550726f647563742f4465736372697074696f6e2c20275c6e27295b2e20213d2027275d222c2276616c756520537065636966696564547261646550726f647563742f53656c6c657241737369676e65644944222c2276616c756520537065636966696564547261646550726f647563742f476c6f62616c49445b315d222c2276616c7565205370656369666965644c696e65547261646544656c69766572792f42696c6c65645175616e74697479222c2276616c7565205370656369666965644c696e65547261646544656c69766572792f42696c6c65645175616e746974792f40756e6974436f6465222c2276616c7565205370656369666965644c696e65547261646541677265656d656e742f4e6574507269636550726f64756374547261646550726963652f436861726765416d6f756e74222c2276616c7565205370656369666965644c696e65547261646541677265656d656e742f4e6574507269636550726f64756374547261646550726963652f42617369735175616e74697479222c2276616c7565205370656369666965644c696e655472616465536574746c656d656e742f5370656369666965645472616465536574746c656d656e744c696e654d6f6e657461727953756d6d6174696f6e2f4c696e65546f74616c416d6f756e74222c2276616c7565205370656369666965644c696e655472616465536574746c656d656e742f4170706c696361626c6554726164655461785b315d2f43617465676f7279436f6465222c2276616c7565205370656369666965644c696e655472616465536574746c656d656e742f4170706c696361626c6554726164655461785b315d2f526174654170706c696361626c6550657263656e74222c2276616c7565205370656369666965644c696e65547261646541677265656d656e742f42757965724f726465725265666572656e636564446f63756d656e742f4c696e654944222c2276616c756520737472696e672d6a6f696e284173736f636961746564446f63756d656e744c696e65446f63756d656e742f496e636c756465644e6f74652f436f6e74656e742c20275c6e27295b2e20213d2027275d225d7d2c7b226e616d65223a22696e766f6963655f7461782066726f6d202f28496e766f696365207c204372656469744e6f7465292f546178546f74616c2f546178537562746f74616c222c226669656c6473223a5b22706172656e7420222c2276616c75652054617843617465676f72792f4944222c2276616c7565202854617843617465676f72792f50657263656e742c2050657263656e74295b315d222c2276616c75652054617861626c65416d6f756e74222c2276616c756520546178416d6f756e74222c2276616c75652028546178416d6f756e742f4063757272656e637949442c202e2e2f2e2e2f446f63756d656e7443757272656e6379436f6465295b315d222c2276616c75652054617843617465676f72792f5461784578656d7074696f6e526561736f6e5b315d225d7d2c7b226e616d65223a22696e766f6963655f7461782066726f6d202f43726f7373496e647573747279496e766f6963652f2a2f4170706c696361626c654865616465725472616465536574746c656d656e742f4170706c696361626c655472616465546178222c226669656c6473223a5b22706172656e7420222c2276616c75652043617465676f7279436f6465222c2276616c756520526174654170706c696361626c6550657263656e74222c2276616c7565204261736973416d6f756e74222c2276616c75652043616c63756c61746564416d6f756e74222c2276616c7565202843616c63756c61746564416d6f756e742f4063757272656e637949442c202e2e2f496e766f69636543757272656e6379436f6465295b315d222c2276616c7565204578656d7074696f6e526561736f6e225d7d2c7b226e616d65223a226174746163686d656e742066726f6d202f28496e766f696365207c204372656469744e6f7465292f4164646974696f6e616c446f63756d656e745265666572656e63655b4174746163686d656e745d222c226669656c6473223a5b22706172656e7420222c2276616c7565204944222c2276616c75652028446f63756d656e744465736372697074696f6e2c20446f63756d656e7454797065295b315d222c2276616c7565204174746163686d656e742f456d626564646564446f63756d656e7442696e6172794f626a6563742f4066696c656e616d65222c2276616c7565204174746163686d656e742f456d626564646564446f63756d656e7442696e6172794f626a6563742f406d696d65436f6465222c2276616c7565204174746163686d656e742f45787465726e616c5265666572656e63652f555249222c226279746573204174746163686d656e742f456d626564646564446f63756d656e7442696e6172794f626a656374225d7d2c7b226e616d65223a226174746163686d656e742066726f6d202f43726f7373496e647573747279496e766f6963652f2a2f4170706c696361626c65486561646572547261646541677265656d656e742f4164646974696f6e616c5265666572656e636564446f63756d656e745b4174746163686d656e7442696e6172794f626a656374207c2055524949445d222c226669656c6473223a5b22706172656e7420222c2276616c75652049737375657241737369676e65644944222c2276616c7565204e616d655b315d222c2276616c7565204174746163686d656e7442696e6172794f626a6563745b315d2f4066696c656e616d65222c2276616c7565204174746163686d656e7442696e6172794f626a6563745b315d2f406d696d65436f6465222c2276616c7565205552494944222c226279746573204174746163686d656e7442696e6172794f626a6563745b315d225d7d5d500000000000000000080000000000000029000000000000001c0000000000000000000000000000001002908080808038021c0208020102020001000f0002988080808038021c020a0201020200010f0d004578616d706c65204f7263686172644578616d706c652050726573735004000000000000002d000000000000005600000000000000360000000000000000000000000000002d02848080808038021c02020201020200010007010704010b04010f0301120301150a00000000011f03000000000000000001220501270f029080808080380298808080803800000000000000000000000000000000696e766f69636553422d323230323675626c333839323032362d30342d303145555237352e30304578616d706c65204f72636861726450060000000000000015000000000000002c000000000000000c0000000000000000000000000000001502a28080808038021c020e0201020200028480808080380100010101060000000000000001070500000000314170706c657337352e30304519000000000000005b322c302c302c302c312c302c312c302c302c302c302c305d');
INSERT INTO public.xmlstage_mapped_6 VALUES (0, 16, '\x4862000000000000005b7b226e616d65223a2276697369742066726f6d202f7669736974732f7669736974222c226669656c6473223a5b2276616c756520406e6f222c226461792040646179222c2276616c756520407365656e222c2276616c75652040666565225d7d5d5000000000000000000a0000000000000039000000000000003a000000000000000000000000000000140286808080804002200202020102020001000101010801091001190402888080808040022002020201020400011d01011e080126100136043130312e30342e323630312e30342e323032362031303a3030392c39303233312e31322e393930322e30342e323032362030303a3330302c30354503000000000000005b325d');
INSERT INTO public.xmlstage_mappings VALUES (1, 'place', '{"mode":"dimension","parent":null,"key":[],"scope":[],"watermark":[],"history":false,"columns":{"city":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (1, 'item', '{"mode":"upsert","parent":null,"key":["sku"],"scope":["vendor"],"watermark":[],"history":true,"columns":{"changed":{"family":"timestamp","is_checksummed":true},"place_id":{"family":"numeric","is_checksummed":true},"price":{"family":"numeric","is_checksummed":true},"sku":{"family":"text","is_checksummed":true},"unit_id":{"family":"numeric","is_checksummed":true},"vendor":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (1, 'part', '{"mode":"child","parent":"item","key":["name"],"scope":[],"watermark":[],"history":false,"columns":{"name":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (1, 'event', '{"mode":"append","parent":null,"key":[],"scope":[],"watermark":["seq"],"history":false,"columns":{"seq":{"family":"numeric","is_checksummed":true},"what":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (2, 'stock', '{"mode":"upsert","parent":null,"key":["code"],"scope":[],"watermark":[],"history":false,"columns":{"amount":{"family":"numeric","is_checksummed":true},"code":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (3, 'statement', '{"mode":"upsert","parent":null,"key":["account","statement_id","page","kind","currency","sequence_number","year"],"scope":[],"watermark":[],"history":false,"columns":{"account":{"family":"text","is_checksummed":true},"account_name":{"family":"text","is_checksummed":true},"bank_bic":{"family":"text","is_checksummed":true},"bank_name":{"family":"text","is_checksummed":true},"closing_balance":{"family":"numeric","is_checksummed":true},"created_at":{"family":"timestamp","is_checksummed":true},"currency":{"family":"text","is_checksummed":true},"from_date":{"family":"date","is_checksummed":true},"information":{"family":"text","is_checksummed":true},"is_last_page":{"family":"boolean","is_checksummed":true},"kind":{"family":"text","is_checksummed":true},"legal_sequence_number":{"family":"text","is_checksummed":true},"message_created_at":{"family":"timestamp","is_checksummed":false},"message_id":{"family":"text","is_checksummed":false},"opening_balance":{"family":"numeric","is_checksummed":true},"owner":{"family":"text","is_checksummed":true},"page":{"family":"numeric","is_checksummed":true},"sequence_number":{"family":"text","is_checksummed":true},"statement_id":{"family":"text","is_checksummed":true},"to_date":{"family":"date","is_checksummed":true},"year":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (3, 'balance', '{"mode":"child","parent":"statement","key":[],"scope":[],"watermark":[],"history":false,"columns":{"amount":{"family":"numeric","is_checksummed":true},"balance_date":{"family":"date","is_checksummed":true},"currency":{"family":"text","is_checksummed":true},"sub_type":{"family":"text","is_checksummed":true},"type":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (3, 'entry', '{"mode":"child","parent":"statement","key":[],"scope":[],"watermark":[],"history":false,"columns":{"amount":{"family":"numeric","is_checksummed":true},"bank_reference":{"family":"text","is_checksummed":true},"booking_date":{"family":"date","is_checksummed":true},"currency":{"family":"text","is_checksummed":true},"domain_code":{"family":"text","is_checksummed":true},"family_code":{"family":"text","is_checksummed":true},"information":{"family":"text","is_checksummed":true},"is_reversal":{"family":"boolean","is_checksummed":true},"proprietary_code":{"family":"text","is_checksummed":true},"reference":{"family":"text","is_checksummed":true},"status":{"family":"text","is_checksummed":true},"sub_family_code":{"family":"text","is_checksummed":true},"value_date":{"family":"date","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (3, 'entry_transaction', '{"mode":"child","parent":"entry","key":[],"scope":[],"watermark":[],"history":false,"columns":{"amount":{"family":"numeric","is_checksummed":true},"bank_reference":{"family":"text","is_checksummed":true},"counterparty":{"family":"text","is_checksummed":true},"counterparty_account":{"family":"text","is_checksummed":true},"counterparty_bic":{"family":"text","is_checksummed":true},"creditor_reference":{"family":"text","is_checksummed":true},"currency":{"family":"text","is_checksummed":true},"document_number":{"family":"text","is_checksummed":true},"end_to_end_id":{"family":"text","is_checksummed":true},"information":{"family":"text","is_checksummed":true},"instructed_amount":{"family":"numeric","is_checksummed":true},"instructed_currency":{"family":"text","is_checksummed":true},"instruction_id":{"family":"text","is_checksummed":true},"mandate_id":{"family":"text","is_checksummed":true},"payment_information_id":{"family":"text","is_checksummed":true},"purpose":{"family":"text","is_checksummed":true},"remittance":{"family":"text","is_checksummed":true},"return_reason":{"family":"text","is_checksummed":true},"transaction_id":{"family":"text","is_checksummed":true},"uetr":{"family":"text","is_checksummed":true},"ultimate_creditor":{"family":"text","is_checksummed":true},"ultimate_debtor":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (4, 'party', '{"mode":"dimension","parent":null,"key":[],"scope":[],"watermark":[],"history":false,"columns":{"name":{"family":"text","is_checksummed":true},"vat_id":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (4, 'address', '{"mode":"dimension","parent":null,"key":[],"scope":[],"watermark":[],"history":false,"columns":{"additional_street":{"family":"text","is_checksummed":true},"city":{"family":"text","is_checksummed":true},"country":{"family":"text","is_checksummed":true},"postcode":{"family":"text","is_checksummed":true},"region":{"family":"text","is_checksummed":true},"street":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (4, 'invoice', '{"mode":"upsert","parent":null,"key":["number","seller_key","issue_year","kind"],"scope":[],"watermark":[],"history":false,"columns":{"allowance_total":{"family":"numeric","is_checksummed":true},"buyer_address_id":{"family":"numeric","is_checksummed":true},"buyer_endpoint":{"family":"text","is_checksummed":true},"buyer_id":{"family":"numeric","is_checksummed":true},"buyer_reference":{"family":"text","is_checksummed":true},"buyer_registration":{"family":"text","is_checksummed":true},"charge_total":{"family":"numeric","is_checksummed":true},"contract_number":{"family":"text","is_checksummed":true},"currency":{"family":"text","is_checksummed":true},"delivery_date":{"family":"date","is_checksummed":true},"due_date":{"family":"date","is_checksummed":true},"file_name":{"family":"text","is_checksummed":false},"gross_amount":{"family":"numeric","is_checksummed":true},"issue_date":{"family":"date","is_checksummed":true},"issue_year":{"family":"numeric","is_checksummed":true},"kind":{"family":"text","is_checksummed":true},"line_total":{"family":"numeric","is_checksummed":true},"net_amount":{"family":"numeric","is_checksummed":true},"note":{"family":"text","is_checksummed":true},"number":{"family":"text","is_checksummed":true},"order_number":{"family":"text","is_checksummed":true},"payable_amount":{"family":"numeric","is_checksummed":true},"payee_account":{"family":"text","is_checksummed":true},"payment_means":{"family":"text","is_checksummed":true},"payment_reference":{"family":"text","is_checksummed":true},"payment_terms":{"family":"text","is_checksummed":true},"period_end":{"family":"date","is_checksummed":true},"period_start":{"family":"date","is_checksummed":true},"preceding_number":{"family":"text","is_checksummed":true},"prepaid_amount":{"family":"numeric","is_checksummed":true},"rounding_amount":{"family":"numeric","is_checksummed":true},"seller_address_id":{"family":"numeric","is_checksummed":true},"seller_endpoint":{"family":"text","is_checksummed":true},"seller_id":{"family":"numeric","is_checksummed":true},"seller_key":{"family":"text","is_checksummed":true},"seller_registration":{"family":"text","is_checksummed":true},"specification":{"family":"text","is_checksummed":true},"syntax":{"family":"text","is_checksummed":true},"tax_amount":{"family":"numeric","is_checksummed":true},"type_code":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (4, 'invoice_line', '{"mode":"child","parent":"invoice","key":[],"scope":[],"watermark":[],"history":false,"columns":{"description":{"family":"text","is_checksummed":true},"item_name":{"family":"text","is_checksummed":true},"line_id":{"family":"text","is_checksummed":true},"net_amount":{"family":"numeric","is_checksummed":true},"note":{"family":"text","is_checksummed":true},"order_line_id":{"family":"text","is_checksummed":true},"price":{"family":"numeric","is_checksummed":true},"price_quantity":{"family":"numeric","is_checksummed":true},"quantity":{"family":"numeric","is_checksummed":true},"seller_item_id":{"family":"text","is_checksummed":true},"standard_item_id":{"family":"text","is_checksummed":true},"tax_category":{"family":"text","is_checksummed":true},"tax_percent":{"family":"numeric","is_checksummed":true},"unit":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (4, 'invoice_tax', '{"mode":"child","parent":"invoice","key":[],"scope":[],"watermark":[],"history":false,"columns":{"category":{"family":"text","is_checksummed":true},"currency":{"family":"text","is_checksummed":true},"exemption_reason":{"family":"text","is_checksummed":true},"percent":{"family":"numeric","is_checksummed":true},"tax_amount":{"family":"numeric","is_checksummed":true},"taxable_amount":{"family":"numeric","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (4, 'attachment', '{"mode":"child","parent":"invoice","key":[],"scope":[],"watermark":[],"history":false,"columns":{"content":{"family":"binary","is_checksummed":true},"description":{"family":"text","is_checksummed":true},"document_id":{"family":"text","is_checksummed":true},"file_name":{"family":"text","is_checksummed":true},"mime_type":{"family":"text","is_checksummed":true},"uri":{"family":"text","is_checksummed":true}}}');
INSERT INTO public.xmlstage_mappings VALUES (6, 'visit', '{"mode":"upsert","parent":null,"key":["no"],"scope":[],"watermark":[],"history":false,"columns":{"day":{"family":"date","is_checksummed":true},"fee":{"family":"numeric","is_checksummed":true},"no":{"family":"numeric","is_checksummed":true},"seen":{"family":"timestamp","is_checksummed":true}}}');
INSERT INTO public.xmlstage_migrations VALUES (1, '2026-12-31 23:30:37.060791+00');
INSERT INTO public.xmlstage_migrations VALUES (2, '2026-12-31 23:30:37.077729+00');
INSERT INTO public.xmlstage_migrations VALUES (3, '2026-12-31 23:30:37.082236+00');
INSERT INTO public.xmlstage_old_watermarks VALUES (2, 1, 'event', '7301251ef005742e73a02723a14516bb948d9a4fcb90ec99149875ec43e08019', '', '2', 1);
INSERT INTO public.xmlstage_settings VALUES (1, '901aa790db931529c60d0e07748c3c0d8662cb3292a4659e8e9282d51a6af844', '{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":"reject-record","record":"/shop/item","empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null,"keep_undo":"36500d"},"feed_path":"shop.toml","feed_text":"record = \"/shop/item\"\non_error = \"reject-record\"\n\n[tables.place]\nfrom = \"/shop/item/place\"\nmode = \"dimension\"\ncolumns = { city = \"@city\" }\n\n[tables.item]\nfrom = \"/shop/item\"\nmode = \"upsert\"\nkey = \"sku\"\nscope = \"vendor\"\ndelete_missing = \"soft\"\nhistory = true\n\n[tables.item.columns]\nsku = \"@sku\"\nvendor = \"../@vendor\"\nprice = { path = \"@price\", type = \"decimal\" }\nchanged = { path = \"@changed\", type = \"timestamp\" }\nunit_id = { lookup = \"unit\", match = { code = \"@unit\" }, value = \"id\" }\nplace_id = { ref = \"place\", at = \"place\" }\n\n[tables.part]\nfrom = \"/shop/item/part\"\nparent = \"item\"\nkey = \"name\"\ncolumns = { name = \".\" }\n\n[tables.event]\nfrom = \"/shop/event\"\nwatermark = \"seq\"\ncolumns = { seq = { path = \"@seq\", type = \"integer\" }, what = \".\" }\n","allow_mass_delete":false,"since":null}');
INSERT INTO public.xmlstage_settings VALUES (2, '5908a43123041a54b773fd9a0c11bbdc6759786613fe971d341ca52abb641882', '{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null,"keep_undo":"36500d"},"feed_path":"stock.toml","feed_text":"[tables.stock]\nfrom = \"/stock/bin\"\nmode = \"upsert\"\nkey = \"code\"\ndelete_missing = \"hard\"\ncolumns = { code = \"@code\", amount = \"@amount\" }\n","allow_mass_delete":false,"since":null}');
INSERT INTO public.xmlstage_settings VALUES (3, '938a6e6979c402ee2bd54cef871435b7e0fc491e7ba9c1104dabc0a33fdcad94', '{"keys":{"name":"camt","prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":true,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null,"staging":"mapped","preset":"camt","loose_paths":true,"keep_undo":"36500d"},"feed_path":"presets/camt.toml","feed_text":"# ISO 20022 bank statements (camt.053), intraday reports (camt.052) and notifications (camt.054), in every version.\nname = \"camt\"\nstaging = \"mapped\"\n# No path is checked, since the versions differ. So a misspelt one gives NULL.\nloose_paths = true\nempty_as_null = true\n\n# One row for each page of a statement. A page that is sent again takes the place of the stored one, with its entries.\n[tables.statement]\nmode = \"upsert\"\nkey = [\"account\", \"statement_id\", \"page\", \"kind\", \"currency\", \"sequence_number\", \"year\"]\nignore_changes = [\"message_id\", \"message_created_at\"]\n\n[tables.statement.columns]\nkind = \"if (local-name() = ''Stmt'') then ''statement'' else if (local-name() = ''Rpt'') then ''report'' else ''notification''\"\naccount = \"(Acct/Id/IBAN, Acct/Id/Othr/Id, Acct/Id/(BBAN | UPIC), Acct/Id/PrtryAcct/Id, Acct/Prxy/Id)[1]\"\nstatement_id = \"Id\"\npage = { path = \"((StmtPgntn | RptPgntn | NtfctnPgntn)/PgNb, ../GrpHdr/MsgPgntn/PgNb, 1)[1]\", type = \"integer\" }\nis_last_page = { path = \"((StmtPgntn | RptPgntn | NtfctnPgntn)/LastPgInd, ../GrpHdr/MsgPgntn/LastPgInd, true())[1]\", type = \"boolean\" }\nsequence_number = \"string(ElctrncSeqNb)\"\n# Many banks start their numbers again each year.\nyear = \"substring(normalize-space((FrToDt/FrDtTm, Bal/Dt/*, CreDtTm, ../GrpHdr/CreDtTm)[1]), 1, 4)\"\nlegal_sequence_number = \"LglSeqNb\"\naccount_name = \"Acct/Nm\"\nowner = \"Acct/Ownr/Nm\"\nbank_bic = \"Acct/Svcr/FinInstnId/(BIC | BICFI)\"\nbank_name = \"Acct/Svcr/FinInstnId/Nm\"\ncreated_at = { path = \"CreDtTm\", type = \"timestamp\" }\nfrom_date = { path = \"FrToDt/FrDtTm\", type = \"date\" }\nto_date = { path = \"FrToDt/ToDtTm\", type = \"date\" }\ninformation = \"AddtlStmtInf | AddtlRptInf | AddtlNtfctnInf\"\nmessage_id = \"../GrpHdr/MsgId\"\nmessage_created_at = { path = \"../GrpHdr/CreDtTm\", type = \"timestamp\" }\n\n[tables.statement.columns.opening_balance]\npath = \"(Bal[Tp/(Cd | CdOrPrtry/Cd) = ''OPBD''], Bal[Tp/(Cd | CdOrPrtry/Cd) = ''PRCD''])[1]/(if (CdtDbtInd = ''DBIT'') then -Amt else Amt)\"\ntype = \"decimal(23,5)\"\n\n[tables.statement.columns.closing_balance]\npath = \"Bal[Tp/(Cd | CdOrPrtry/Cd) = ''CLBD''][last()]/(if (CdtDbtInd = ''DBIT'') then -Amt else Amt)\"\ntype = \"decimal(23,5)\"\n\n[[tables.statement.sources]]\nfrom = \"/Document/*/Stmt\"\ncolumns.currency = \"string((Acct/Ccy, Bal/Amt/@Ccy)[1])\"\n\n# These need have no balance.\n[[tables.statement.sources]]\nfrom = \"/Document/*/(Rpt | Ntfctn)\"\ncolumns.currency = \"string((Acct/Ccy, Bal/Amt/@Ccy, Ntry/Amt/@Ccy)[1])\"\n\n[tables.balance]\nfrom = \"/Document/*/(Stmt | Rpt)/Bal\"\nparent = \"statement\"\nrequire.known_direction = \"not(CdtDbtInd) or CdtDbtInd = (''CRDT'', ''DBIT'')\"\n\n[tables.balance.columns]\ntype = \"Tp/(Cd | Prtry | CdOrPrtry/*)\"\nsub_type = \"Tp/SubTp/*\"\namount = { path = \"if (CdtDbtInd = ''DBIT'') then -Amt else Amt\", type = \"decimal(23,5)\" }\ncurrency = \"Amt/@Ccy\"\nbalance_date = { path = \"Dt/(Dt | DtTm)\", type = \"date\" }\n\n[tables.entry]\nfrom = \"/Document/*/(Stmt | Rpt | Ntfctn)/Ntry\"\nparent = \"statement\"\nrequire.known_direction = \"not(CdtDbtInd) or CdtDbtInd = (''CRDT'', ''DBIT'')\"\n\n[tables.entry.columns]\namount = { path = \"if (CdtDbtInd = ''DBIT'') then -Amt else Amt\", type = \"decimal(23,5)\" }\ncurrency = \"Amt/@Ccy\"\nstatus = \"(Sts/*, Sts)[1]\"\nbooking_date = { path = \"BookgDt/(Dt | DtTm)\", type = \"date\" }\nvalue_date = { path = \"ValDt/(Dt | DtTm)\", type = \"date\" }\nis_reversal = { path = \"(RvslInd, false())[1]\", type = \"boolean\" }\nreference = \"NtryRef\"\nbank_reference = \"AcctSvcrRef\"\ndomain_code = \"BkTxCd/Domn/Cd\"\nfamily_code = \"BkTxCd/Domn/Fmly/Cd\"\nsub_family_code = \"BkTxCd/Domn/Fmly/SubFmlyCd\"\nproprietary_code = \"BkTxCd/Prtry/Cd\"\ninformation = \"AddtlNtryInf\"\n\n# Version 01 has no NtryDtls.\n[tables.entry_transaction]\nfrom = \"/Document/*/(Stmt | Rpt | Ntfctn)/Ntry/(TxDtls | NtryDtls/TxDtls)\"\nparent = \"entry\"\nrequire.known_direction = \"not(CdtDbtInd) or CdtDbtInd = (''CRDT'', ''DBIT'')\"\n\n[tables.entry_transaction.columns]\nend_to_end_id = \"Refs/EndToEndId\"\ntransaction_id = \"Refs/TxId\"\ninstruction_id = \"Refs/InstrId\"\npayment_information_id = \"Refs/PmtInfId\"\nmandate_id = \"Refs/MndtId\"\nbank_reference = \"Refs/AcctSvcrRef\"\nuetr = \"Refs/UETR\"\ncurrency = \"(Amt, AmtDtls/TxAmt/Amt, ancestor::Ntry/Amt)[1]/@Ccy\"\ninstructed_amount = { path = \"AmtDtls/InstdAmt/Amt\", type = \"decimal(23,5)\" }\ninstructed_currency = \"AmtDtls/InstdAmt/Amt/@Ccy\"\nremittance = \"string-join(RmtInf/Ustrd, '' '')[. != '''']\"\ncreditor_reference = \"string-join(RmtInf/Strd/CdtrRefInf/(Ref | CdtrRef), '' '')[. != '''']\"\ndocument_number = \"string-join(RmtInf/Strd/RfrdDocInf/(Nb | RfrdDocNb), '' '')[. != '''']\"\npurpose = \"Purp/*\"\nreturn_reason = \"RtrInf/(Rsn | RtrRsn)/*\"\ninformation = \"AddtlTxInf\"\n# A reversal or a return keeps the roles of the payment that it takes back.\ncounterparty = \"\"\"RltdPties/(\n  if (((../CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = ''CRDT'') != (../RtrInf or ancestor::Ntry/RvslInd = (''true'', ''1'')))\n  then Dbtr else Cdtr)/(Nm | Pty/Nm | Agt/FinInstnId/Nm)\"\"\"\ncounterparty_account = \"\"\"RltdPties/(\n  if (((../CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = ''CRDT'') != (../RtrInf or ancestor::Ntry/RvslInd = (''true'', ''1'')))\n  then DbtrAcct else CdtrAcct)/Id/(IBAN | Othr/Id | BBAN | PrtryAcct/Id)\"\"\"\ncounterparty_bic = \"\"\"RltdAgts/(\n  if (((../CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = ''CRDT'') != (../RtrInf or ancestor::Ntry/RvslInd = (''true'', ''1'')))\n  then DbtrAgt else CdtrAgt)/FinInstnId/(BIC | BICFI)\"\"\"\nultimate_debtor = \"RltdPties/UltmtDbtr/(Nm | Pty/Nm)\"\nultimate_creditor = \"RltdPties/UltmtCdtr/(Nm | Pty/Nm)\"\n\n# The only transaction of an entry need not repeat its amount.\n[tables.entry_transaction.columns.amount]\npath = \"\"\"(Amt, AmtDtls/TxAmt/Amt, ancestor::Ntry[count(TxDtls | NtryDtls/TxDtls) = 1]/Amt)[1]\n  * (if ((CdtDbtInd, ancestor::Ntry/CdtDbtInd)[1] = ''DBIT'') then -1 else 1)\"\"\"\ntype = \"decimal(23,5)\"\n","allow_mass_delete":false,"since":null}');
INSERT INTO public.xmlstage_settings VALUES (4, '10cc4ab7b6341ae65351ce3d4433a6328e8d1e21584bf9513a11fd96637b5d05', '{"keys":{"name":"einvoice","prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":true,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null,"staging":"mapped","preset":"einvoice","payload":["/(StandardBusinessDocument | Envelope)//(Invoice | CreditNote | CrossIndustryInvoice)"],"loose_paths":true,"keep_undo":"36500d"},"feed_path":"presets/einvoice.toml","feed_text":"# Invoices and credit notes in UBL 2 or UN/CEFACT CII, as in EN 16931, Peppol, XRechnung and Factur-X.\nname = \"einvoice\"\nstaging = \"mapped\"\nloose_paths = true\nempty_as_null = true\npayload = \"/(StandardBusinessDocument | Envelope)//(Invoice | CreditNote | CrossIndustryInvoice)\"\n\n# A party is its name and VAT number. What may differ from one invoice to the next stands in the invoice.\n[tables.party]\nmode = \"dimension\"\n\n[[tables.party.sources]]\nfrom = \"/(Invoice | CreditNote)/(AccountingSupplierParty | AccountingCustomerParty)/Party\"\ncolumns.name = \"(PartyLegalEntity/RegistrationName, PartyName/Name)[. != ''''][1]/normalize-space()\"\ncolumns.vat_id = \"PartyTaxScheme[TaxScheme/upper-case(ID) = ''VAT''][1]/CompanyID/translate(normalize-space(), '' '', '''')[. != '''']\"\n\n[[tables.party.sources]]\nfrom = \"/CrossIndustryInvoice/*/ApplicableHeaderTradeAgreement/(SellerTradeParty | BuyerTradeParty)\"\ncolumns.name = \"Name[. != '''']/normalize-space()\"\ncolumns.vat_id = \"(SpecifiedTaxRegistration/ID[@schemeID = (''VA'', ''VAT'')])[1]/translate(normalize-space(), '' '', '''')[. != '''']\"\n\n[tables.address]\nmode = \"dimension\"\n\n[[tables.address.sources]]\nfrom = \"/(Invoice | CreditNote)/(AccountingSupplierParty | AccountingCustomerParty)/Party/PostalAddress\"\ncolumns.street = \"string-join((StreetName, BuildingNumber), '' '')[. != '''']\"\ncolumns.additional_street = \"string-join((AdditionalStreetName, AddressLine/Line), '', '')[. != '''']\"\ncolumns.postcode = \"PostalZone\"\ncolumns.city = \"CityName\"\ncolumns.region = \"CountrySubentity\"\ncolumns.country = \"Country/IdentificationCode\"\n\n[[tables.address.sources]]\nfrom = \"/CrossIndustryInvoice/*/ApplicableHeaderTradeAgreement/(SellerTradeParty | BuyerTradeParty)/PostalTradeAddress\"\ncolumns.street = \"LineOne\"\ncolumns.additional_street = \"string-join((LineTwo, LineThree), '', '')[. != '''']\"\ncolumns.postcode = \"PostcodeCode\"\ncolumns.city = \"CityName\"\ncolumns.region = \"CountrySubDivisionName[1]\"\ncolumns.country = \"CountryID\"\n\n# A number is unique only for one seller, and some start again each year. Amounts keep the sign that they were sent with.\n[tables.invoice]\nmode = \"upsert\"\nkey = [\"number\", \"seller_key\", \"issue_year\", \"kind\"]\nignore_changes = \"file_name\"\n\n[tables.invoice.columns]\nkind = \"\"\"\n  if (local-name() = ''CreditNote''\n    or (InvoiceTypeCode | ExchangedDocument/TypeCode)/normalize-space()\n      = (''81'', ''83'', ''261'', ''262'', ''296'', ''308'', ''381'', ''396'', ''420'', ''458'', ''532''))\n  then ''credit_note'' else ''invoice''\"\"\"\nnumber = \"(ID | ExchangedDocument/ID)/normalize-space()[. != '''']\"\nissue_year = { path = \"substring(normalize-space(IssueDate | ExchangedDocument/IssueDateTime/*), 1, 4)\", type = \"integer\" }\nsyntax = \"if (local-name() = ''CrossIndustryInvoice'') then ''cii'' else ''ubl''\"\nfile_name = { meta = \"file_name\" }\n\n[[tables.invoice.sources]]\nfrom = \"/(Invoice | CreditNote)\"\n\n[tables.invoice.sources.columns]\ntype_code = \"InvoiceTypeCode | CreditNoteTypeCode\"\nissue_date = { path = \"IssueDate\", type = \"date\" }\ndue_date = { path = \"(DueDate, PaymentMeans/PaymentDueDate)[1]\", type = \"date\" }\ndelivery_date = { path = \"(Delivery/ActualDeliveryDate)[1]\", type = \"date\" }\nperiod_start = { path = \"InvoicePeriod[1]/StartDate\", type = \"date\" }\nperiod_end = { path = \"InvoicePeriod[1]/EndDate\", type = \"date\" }\ncurrency = \"(DocumentCurrencyCode, LegalMonetaryTotal/PayableAmount/@currencyID)[1]\"\nline_total = { path = \"LegalMonetaryTotal/LineExtensionAmount\", type = \"decimal\" }\nallowance_total = { path = \"LegalMonetaryTotal/AllowanceTotalAmount\", type = \"decimal\" }\ncharge_total = { path = \"LegalMonetaryTotal/ChargeTotalAmount\", type = \"decimal\" }\nnet_amount = { path = \"LegalMonetaryTotal/TaxExclusiveAmount\", type = \"decimal\" }\ntax_amount = { path = \"(TaxTotal/TaxAmount[@currencyID = ../../DocumentCurrencyCode], TaxTotal/TaxAmount)[1]\", type = \"decimal\" }\ngross_amount = { path = \"LegalMonetaryTotal/TaxInclusiveAmount\", type = \"decimal\" }\nprepaid_amount = { path = \"LegalMonetaryTotal/PrepaidAmount\", type = \"decimal\" }\nrounding_amount = { path = \"LegalMonetaryTotal/PayableRoundingAmount\", type = \"decimal\" }\npayable_amount = { path = \"LegalMonetaryTotal/PayableAmount\", type = \"decimal\" }\nseller_key = \"\"\"string(AccountingSupplierParty/Party/(\n  PartyTaxScheme[TaxScheme/upper-case(ID) = ''VAT'']/CompanyID/translate(normalize-space(), '' '', ''''),\n  PartyLegalEntity/CompanyID/normalize-space(), PartyLegalEntity/RegistrationName/normalize-space(),\n  PartyName/Name/normalize-space(), EndpointID/normalize-space(),\n  PartyIdentification/ID/normalize-space(), PartyTaxScheme/CompanyID/normalize-space())[. != ''''][1])\"\"\"\nseller_id = { ref = \"party\", at = \"AccountingSupplierParty/Party\" }\nbuyer_id = { ref = \"party\", at = \"AccountingCustomerParty/Party\" }\nseller_address_id = { ref = \"address\", at = \"AccountingSupplierParty/Party/PostalAddress\" }\nbuyer_address_id = { ref = \"address\", at = \"AccountingCustomerParty/Party/PostalAddress\" }\nseller_registration = \"(AccountingSupplierParty/Party/PartyLegalEntity/CompanyID)[1]\"\nbuyer_registration = \"(AccountingCustomerParty/Party/PartyLegalEntity/CompanyID)[1]\"\nseller_endpoint = \"AccountingSupplierParty/Party/EndpointID\"\nbuyer_endpoint = \"AccountingCustomerParty/Party/EndpointID\"\nbuyer_reference = \"BuyerReference\"\norder_number = \"OrderReference/ID\"\ncontract_number = \"ContractDocumentReference[1]/ID\"\npreceding_number = \"string-join(BillingReference/InvoiceDocumentReference/ID, '', '')[. != '''']\"\npayment_means = \"PaymentMeans[1]/PaymentMeansCode\"\npayment_reference = \"(PaymentMeans/PaymentID)[1]\"\npayee_account = \"(PaymentMeans/PayeeFinancialAccount/ID)[1]\"\npayment_terms = \"string-join(PaymentTerms/Note, ''\\n'')[. != '''']\"\nnote = \"string-join(Note, ''\\n'')[. != '''']\"\nspecification = \"CustomizationID\"\n\n[[tables.invoice.sources]]\nfrom = \"/CrossIndustryInvoice\"\n\n[tables.invoice.sources.columns]\ntype_code = \"ExchangedDocument/TypeCode\"\nissue_date = { path = \"ExchangedDocument/IssueDateTime/*\", type = \"date\", format = [\"%Y%m%d\", \"%F\", \"%Y%m%d%H%M\", \"%Y%m%d%H%M%S\"] }\ndue_date = { path = \"(*/ApplicableHeaderTradeSettlement/*/DueDateDateTime/*)[1]\", type = \"date\", format = [\"%Y%m%d\", \"%F\"] }\ndelivery_date = { path = \"*/*/ActualDeliverySupplyChainEvent/OccurrenceDateTime/*\", type = \"date\", format = [\"%Y%m%d\", \"%F\"] }\nperiod_start = { path = \"*/*/BillingSpecifiedPeriod/StartDateTime/*\", type = \"date\", format = [\"%Y%m%d\", \"%F\"] }\nperiod_end = { path = \"*/*/BillingSpecifiedPeriod/EndDateTime/*\", type = \"date\", format = [\"%Y%m%d\", \"%F\"] }\ncurrency = \"*/ApplicableHeaderTradeSettlement/InvoiceCurrencyCode\"\nline_total = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/LineTotalAmount\"\nallowance_total = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/AllowanceTotalAmount\"\ncharge_total = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/ChargeTotalAmount\"\nnet_amount = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/TaxBasisTotalAmount[1]\"\ntax_amount = \"\"\"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/\n  (TaxTotalAmount[@currencyID = ../../InvoiceCurrencyCode], TaxTotalAmount)[1]\"\"\"\ngross_amount = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/GrandTotalAmount[1]\"\nprepaid_amount = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/TotalPrepaidAmount\"\nrounding_amount = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/RoundingAmount\"\npayable_amount = \"*/*/SpecifiedTradeSettlementHeaderMonetarySummation/DuePayableAmount\"\nseller_key = \"\"\"string(*/ApplicableHeaderTradeAgreement/SellerTradeParty/(\n  SpecifiedTaxRegistration/ID[@schemeID = (''VA'', ''VAT'')]/translate(normalize-space(), '' '', ''''),\n  SpecifiedLegalOrganization/ID/normalize-space(), Name/normalize-space(),\n  (ID | GlobalID | SpecifiedTaxRegistration/ID)/normalize-space())[. != ''''][1])\"\"\"\nseller_id = { ref = \"party\", at = \"*/ApplicableHeaderTradeAgreement/SellerTradeParty\" }\nbuyer_id = { ref = \"party\", at = \"*/ApplicableHeaderTradeAgreement/BuyerTradeParty\" }\nseller_address_id = { ref = \"address\", at = \"*/ApplicableHeaderTradeAgreement/SellerTradeParty/PostalTradeAddress\" }\nbuyer_address_id = { ref = \"address\", at = \"*/ApplicableHeaderTradeAgreement/BuyerTradeParty/PostalTradeAddress\" }\nseller_registration = \"*/ApplicableHeaderTradeAgreement/SellerTradeParty/SpecifiedLegalOrganization/ID\"\nbuyer_registration = \"*/ApplicableHeaderTradeAgreement/BuyerTradeParty/SpecifiedLegalOrganization/ID\"\nseller_endpoint = \"*/ApplicableHeaderTradeAgreement/SellerTradeParty/URIUniversalCommunication[1]/URIID\"\nbuyer_endpoint = \"*/ApplicableHeaderTradeAgreement/BuyerTradeParty/URIUniversalCommunication[1]/URIID\"\nbuyer_reference = \"*/ApplicableHeaderTradeAgreement/BuyerReference\"\norder_number = \"*/ApplicableHeaderTradeAgreement/BuyerOrderReferencedDocument/IssuerAssignedID\"\ncontract_number = \"*/ApplicableHeaderTradeAgreement/ContractReferencedDocument[1]/IssuerAssignedID\"\npreceding_number = \"string-join(*/ApplicableHeaderTradeSettlement/InvoiceReferencedDocument/IssuerAssignedID, '', '')[. != '''']\"\npayment_means = \"*/ApplicableHeaderTradeSettlement/SpecifiedTradeSettlementPaymentMeans[1]/TypeCode\"\npayment_reference = \"*/ApplicableHeaderTradeSettlement/PaymentReference[1]\"\npayee_account = \"(*/ApplicableHeaderTradeSettlement/*/PayeePartyCreditorFinancialAccount/(IBANID | ProprietaryID))[1]\"\npayment_terms = \"string-join(*/ApplicableHeaderTradeSettlement/SpecifiedTradePaymentTerms/Description, ''\\n'')[. != '''']\"\nnote = \"string-join(ExchangedDocument/IncludedNote/Content, ''\\n'')[. != '''']\"\nspecification = \"ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter[1]/ID\"\n\n[tables.invoice_line]\nparent = \"invoice\"\n\n[[tables.invoice_line.sources]]\nfrom = \"/(Invoice | CreditNote)/(InvoiceLine | CreditNoteLine)\"\n\n[tables.invoice_line.sources.columns]\nline_id = \"ID\"\nitem_name = \"Item/Name\"\ndescription = \"string-join(Item/Description, ''\\n'')[. != '''']\"\nseller_item_id = \"Item/SellersItemIdentification/ID\"\nstandard_item_id = \"Item/StandardItemIdentification/ID\"\nquantity = { path = \"InvoicedQuantity | CreditedQuantity\", type = \"decimal\" }\nunit = \"(InvoicedQuantity | CreditedQuantity)/@unitCode\"\nprice = { path = \"Price/PriceAmount\", type = \"decimal\" }\nprice_quantity = { path = \"Price/BaseQuantity\", type = \"decimal\" }\nnet_amount = { path = \"LineExtensionAmount\", type = \"decimal\" }\ntax_category = \"Item/ClassifiedTaxCategory[1]/ID\"\ntax_percent = { path = \"Item/ClassifiedTaxCategory[1]/Percent\", type = \"decimal\" }\norder_line_id = \"OrderLineReference[1]/LineID\"\nnote = \"string-join(Note, ''\\n'')[. != '''']\"\n\n[[tables.invoice_line.sources]]\nfrom = \"/CrossIndustryInvoice/*/IncludedSupplyChainTradeLineItem\"\n\n[tables.invoice_line.sources.columns]\nline_id = \"AssociatedDocumentLineDocument/LineID\"\nitem_name = \"SpecifiedTradeProduct/Name[1]\"\ndescription = \"string-join(SpecifiedTradeProduct/Description, ''\\n'')[. != '''']\"\nseller_item_id = \"SpecifiedTradeProduct/SellerAssignedID\"\nstandard_item_id = \"SpecifiedTradeProduct/GlobalID[1]\"\nquantity = \"SpecifiedLineTradeDelivery/BilledQuantity\"\nunit = \"SpecifiedLineTradeDelivery/BilledQuantity/@unitCode\"\nprice = \"SpecifiedLineTradeAgreement/NetPriceProductTradePrice/ChargeAmount\"\nprice_quantity = \"SpecifiedLineTradeAgreement/NetPriceProductTradePrice/BasisQuantity\"\nnet_amount = \"SpecifiedLineTradeSettlement/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount\"\ntax_category = \"SpecifiedLineTradeSettlement/ApplicableTradeTax[1]/CategoryCode\"\ntax_percent = \"SpecifiedLineTradeSettlement/ApplicableTradeTax[1]/RateApplicablePercent\"\norder_line_id = \"SpecifiedLineTradeAgreement/BuyerOrderReferencedDocument/LineID\"\nnote = \"string-join(AssociatedDocumentLineDocument/IncludedNote/Content, ''\\n'')[. != '''']\"\n\n[tables.invoice_tax]\nparent = \"invoice\"\n\n[[tables.invoice_tax.sources]]\nfrom = \"/(Invoice | CreditNote)/TaxTotal/TaxSubtotal\"\ncolumns.category = \"TaxCategory/ID\"\ncolumns.percent = { path = \"(TaxCategory/Percent, Percent)[1]\", type = \"decimal\" }\ncolumns.taxable_amount = { path = \"TaxableAmount\", type = \"decimal\" }\ncolumns.tax_amount = { path = \"TaxAmount\", type = \"decimal\" }\ncolumns.currency = \"(TaxAmount/@currencyID, ../../DocumentCurrencyCode)[1]\"\ncolumns.exemption_reason = \"TaxCategory/TaxExemptionReason[1]\"\n\n[[tables.invoice_tax.sources]]\nfrom = \"/CrossIndustryInvoice/*/ApplicableHeaderTradeSettlement/ApplicableTradeTax\"\ncolumns.category = \"CategoryCode\"\ncolumns.percent = \"RateApplicablePercent\"\ncolumns.taxable_amount = \"BasisAmount\"\ncolumns.tax_amount = \"CalculatedAmount\"\ncolumns.currency = \"(CalculatedAmount/@currencyID, ../InvoiceCurrencyCode)[1]\"\ncolumns.exemption_reason = \"ExemptionReason\"\n\n[tables.attachment]\nparent = \"invoice\"\n\n[[tables.attachment.sources]]\nfrom = \"/(Invoice | CreditNote)/AdditionalDocumentReference[Attachment]\"\ncolumns.document_id = \"ID\"\ncolumns.description = \"(DocumentDescription, DocumentType)[1]\"\ncolumns.file_name = \"Attachment/EmbeddedDocumentBinaryObject/@filename\"\ncolumns.mime_type = \"Attachment/EmbeddedDocumentBinaryObject/@mimeCode\"\ncolumns.uri = \"Attachment/ExternalReference/URI\"\ncolumns.content = { path = \"Attachment/EmbeddedDocumentBinaryObject\", type = \"binary\" }\n\n[[tables.attachment.sources]]\nfrom = \"/CrossIndustryInvoice/*/ApplicableHeaderTradeAgreement/AdditionalReferencedDocument[AttachmentBinaryObject | URIID]\"\ncolumns.document_id = \"IssuerAssignedID\"\ncolumns.description = \"Name[1]\"\ncolumns.file_name = \"AttachmentBinaryObject[1]/@filename\"\ncolumns.mime_type = \"AttachmentBinaryObject[1]/@mimeCode\"\ncolumns.uri = \"URIID\"\ncolumns.content = \"AttachmentBinaryObject[1]\"\n","allow_mass_delete":false,"since":null}');
INSERT INTO public.xmlstage_settings VALUES (5, 'f6fed08eece7da162e1cfaad5139e3a8ec986e0890f6153d2e6c5e21d5fd09e3', '{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":null,"foreign_keys":null,"infer":true,"keep_undo":"36500d"},"feed_path":"","feed_text":"","allow_mass_delete":false,"since":null}');
INSERT INTO public.xmlstage_settings VALUES (6, '496286ed2c419d8ed3dcf0959efcfd01a9e8aeb2e73e7450609d39332cd8f9e4', '{"keys":{"name":null,"prefix":null,"xsd":[],"validate":null,"on_unknown":null,"on_error":null,"record":null,"empty_as_null":null,"ignore_namespaces":null,"encoding":null,"dtd":null,"timezone":"+02:00","foreign_keys":null,"staging":"mapped","keep_undo":"36500d"},"feed_path":"visits.toml","feed_text":"staging = \"mapped\"\ntimezone = \"+02:00\"\n\n[tables.visit]\nfrom = \"/visits/visit\"\nmode = \"upsert\"\nkey = \"no\"\n\n[tables.visit.columns]\nno = { path = \"@no\", type = \"integer\" }\n# The second format can never match. Release 0.2 took it.\nday = { path = \"@day\", type = \"date\", format = [\"%d.%m.%y\", \"%x\"] }\nseen = { path = \"@seen\", type = \"timestamp\", format = \"%d.%m.%Y %H:%M\" }\nfee = { path = \"@fee\", type = \"decimal(8,2)\", decimal_mark = \",\" }\n","allow_mass_delete":false,"since":null}');
INSERT INTO public.xmlstage_tables VALUES ('xmlstage_mapped_1', 1);
INSERT INTO public.xmlstage_tables VALUES ('stg_shop', 1);
INSERT INTO public.xmlstage_tables VALUES ('stg_item', 1);
INSERT INTO public.xmlstage_tables VALUES ('stg_event', 1);
INSERT INTO public.xmlstage_tables VALUES ('stg_place', 1);
INSERT INTO public.xmlstage_tables VALUES ('place', 1);
INSERT INTO public.xmlstage_tables VALUES ('item', 1);
INSERT INTO public.xmlstage_tables VALUES ('item_history', 1);
INSERT INTO public.xmlstage_tables VALUES ('part', 1);
INSERT INTO public.xmlstage_tables VALUES ('event', 1);
INSERT INTO public.xmlstage_tables VALUES ('stg_part', 1);
INSERT INTO public.xmlstage_tables VALUES ('xmlstage_mapped_2', 2);
INSERT INTO public.xmlstage_tables VALUES ('stg_stock', 2);
INSERT INTO public.xmlstage_tables VALUES ('stg_bin', 2);
INSERT INTO public.xmlstage_tables VALUES ('xmlstage_mapped_3', 3);
INSERT INTO public.xmlstage_tables VALUES ('statement', 3);
INSERT INTO public.xmlstage_tables VALUES ('balance', 3);
INSERT INTO public.xmlstage_tables VALUES ('entry', 3);
INSERT INTO public.xmlstage_tables VALUES ('entry_transaction', 3);
INSERT INTO public.xmlstage_tables VALUES ('xmlstage_mapped_4', 4);
INSERT INTO public.xmlstage_tables VALUES ('party', 4);
INSERT INTO public.xmlstage_tables VALUES ('address', 4);
INSERT INTO public.xmlstage_tables VALUES ('invoice', 4);
INSERT INTO public.xmlstage_tables VALUES ('invoice_line', 4);
INSERT INTO public.xmlstage_tables VALUES ('invoice_tax', 4);
INSERT INTO public.xmlstage_tables VALUES ('attachment', 4);
INSERT INTO public.xmlstage_tables VALUES ('stg_trips', 5);
INSERT INTO public.xmlstage_tables VALUES ('stg_trip', 5);
INSERT INTO public.xmlstage_tables VALUES ('stg_driver', 5);
INSERT INTO public.xmlstage_tables VALUES ('trips', 5);
INSERT INTO public.xmlstage_tables VALUES ('trip', 5);
INSERT INTO public.xmlstage_tables VALUES ('xmlstage_mapped_6', 6);
INSERT INTO public.xmlstage_tables VALUES ('visit', 6);
INSERT INTO public.xmlstage_undo_1_17b5156b539f0413 VALUES (2, 2, 0, 13, 1, '\xbe85119a930b29dd9560fb61b3835b2ad931175ea7ae24ec4da8fa87f04563fd', NULL, 'gone', 'north', 1, NULL, NULL, NULL);
INSERT INTO public.xmlstage_undo_1_17b5156b539f0413 VALUES (2, 3, 1, 11, 1, '\x39b0685d010cdd4d1ed5d4b01acb99be1b669de2a3966290b7ccb7e66aad88c8', NULL, 'a', 'north', 9.9, '2026-03-01 09:00:00.25+00', 1, 9);
INSERT INTO public.xmlstage_undo_1_17b5156b539f0413 VALUES (2, 4, 1, 11, 2, '\xac23d5e6555f8530fa9859d7a5e45aaa5242954df9f17d402a3c94252236fa8b', NULL, 'a', 'north', 10.5, '2026-03-01 09:00:00.25+00', 1, 9);
INSERT INTO public.xmlstage_undo_2_c7cc1b834d0f493a VALUES (3, 7, 0, 'a', 1, NULL);
INSERT INTO public.xmlstage_undo_2_c7cc1b834d0f493a VALUES (3, 7, 0, 'b', 2, NULL);
INSERT INTO public.xmlstage_undo_2_c7cc1b834d0f493a VALUES (3, 7, 0, 'c', 3, NULL);
INSERT INTO public.xmlstage_undo_2_c7cc1b834d0f493a VALUES (4, 1, 0, 'b', 2, 'by hand');
INSERT INTO public.xmlstage_undo_2_c7cc1b834d0f493a VALUES (4, 3, 1, 'a', 1, 'by hand');
INSERT INTO public.xmlstage_undo_2_c7cc1b834d0f493a VALUES (4, 4, 1, 'a', 10, 'by hand');
INSERT INTO public.xmlstage_undo_2_c7cc1b834d0f493a VALUES (4, 7, 3, 'd', 4, NULL);
INSERT INTO public.xmlstage_watermarks VALUES (1, 'event', '7301251ef005742e73a02723a14516bb948d9a4fcb90ec99149875ec43e08019', '', '3', 2);
ALTER TABLE ONLY public.stock
    ADD CONSTRAINT stock_pkey PRIMARY KEY (code);
ALTER TABLE ONLY public.unit
    ADD CONSTRAINT unit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.xmlstage_appended
    ADD CONSTRAINT xmlstage_appended_pkey PRIMARY KEY (load_id, table_name, number);
ALTER TABLE ONLY public.xmlstage_catalog
    ADD CONSTRAINT xmlstage_catalog_pkey PRIMARY KEY (feed_id, piece);
ALTER TABLE ONLY public.xmlstage_chunks
    ADD CONSTRAINT xmlstage_chunks_pkey PRIMARY KEY (load_id, family, part, chunk);
ALTER TABLE ONLY public.xmlstage_counters
    ADD CONSTRAINT xmlstage_counters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.xmlstage_counts
    ADD CONSTRAINT xmlstage_counts_pkey PRIMARY KEY (load_id);
ALTER TABLE ONLY public.xmlstage_feeds
    ADD CONSTRAINT xmlstage_feeds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.xmlstage_journal
    ADD CONSTRAINT xmlstage_journal_pkey PRIMARY KEY (feed_id, id);
ALTER TABLE ONLY public.xmlstage_loads
    ADD CONSTRAINT xmlstage_loads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.xmlstage_mappings
    ADD CONSTRAINT xmlstage_mappings_pkey PRIMARY KEY (feed_id, table_name);
ALTER TABLE ONLY public.xmlstage_members
    ADD CONSTRAINT xmlstage_members_pkey PRIMARY KEY (load_id, first_row);
ALTER TABLE ONLY public.xmlstage_merges
    ADD CONSTRAINT xmlstage_merges_pkey PRIMARY KEY (load_id);
ALTER TABLE ONLY public.xmlstage_migrations
    ADD CONSTRAINT xmlstage_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.xmlstage_old_appended
    ADD CONSTRAINT xmlstage_old_appended_pkey PRIMARY KEY (entry_id, load_id, table_name, number);
ALTER TABLE ONLY public.xmlstage_old_reject_keys
    ADD CONSTRAINT xmlstage_old_reject_keys_pkey PRIMARY KEY (entry_id, table_name, load_id, number);
ALTER TABLE ONLY public.xmlstage_old_watermarks
    ADD CONSTRAINT xmlstage_old_watermarks_pkey PRIMARY KEY (entry_id, table_name, scope_hash, load_id);
ALTER TABLE ONLY public.xmlstage_pairs
    ADD CONSTRAINT xmlstage_pairs_pkey PRIMARY KEY (feed_id, table_name, key_hash);
ALTER TABLE ONLY public.party
    ADD CONSTRAINT xmlstage_pk_003facb8882c1516 PRIMARY KEY (_id);
ALTER TABLE ONLY public.visit
    ADD CONSTRAINT xmlstage_pk_05531e632a33ddef PRIMARY KEY (_id);
ALTER TABLE ONLY public.invoice_line
    ADD CONSTRAINT xmlstage_pk_06845f9448751ddf PRIMARY KEY (_id);
ALTER TABLE ONLY public.entry
    ADD CONSTRAINT xmlstage_pk_17e22d420dc7e691 PRIMARY KEY (_id);
ALTER TABLE ONLY public.balance
    ADD CONSTRAINT xmlstage_pk_1ffa342ec97c4203 PRIMARY KEY (_id);
ALTER TABLE ONLY public.part
    ADD CONSTRAINT xmlstage_pk_229d636bd4e08a4e PRIMARY KEY (_id);
ALTER TABLE ONLY public.attachment
    ADD CONSTRAINT xmlstage_pk_336bc2f15cd17bf5 PRIMARY KEY (_id);
ALTER TABLE ONLY public.place
    ADD CONSTRAINT xmlstage_pk_42d884bda89efa64 PRIMARY KEY (_id);
ALTER TABLE ONLY public.invoice_tax
    ADD CONSTRAINT xmlstage_pk_5ec795c4804e80f6 PRIMARY KEY (_id);
ALTER TABLE ONLY public.entry_transaction
    ADD CONSTRAINT xmlstage_pk_89ab808bcbb6fb4a PRIMARY KEY (_id);
ALTER TABLE ONLY public.item
    ADD CONSTRAINT xmlstage_pk_aeada13f224bbf81 PRIMARY KEY (_id);
ALTER TABLE ONLY public.event
    ADD CONSTRAINT xmlstage_pk_bf168b7140d68a09 PRIMARY KEY (_id);
ALTER TABLE ONLY public.invoice
    ADD CONSTRAINT xmlstage_pk_cb31a2177f14a0a3 PRIMARY KEY (_id);
ALTER TABLE ONLY public.statement
    ADD CONSTRAINT xmlstage_pk_cb4e006705171e25 PRIMARY KEY (_id);
ALTER TABLE ONLY public.trip
    ADD CONSTRAINT xmlstage_pk_fa6c7a1708b61b92 PRIMARY KEY (_id);
ALTER TABLE ONLY public.address
    ADD CONSTRAINT xmlstage_pk_fb39c6d14acf097d PRIMARY KEY (_id);
ALTER TABLE ONLY public.trips
    ADD CONSTRAINT xmlstage_pk_fe84e7079eaee5d9 PRIMARY KEY (_id);
ALTER TABLE ONLY public.xmlstage_reject_keys
    ADD CONSTRAINT xmlstage_reject_keys_pkey PRIMARY KEY (feed_id, table_name, load_id, number);
ALTER TABLE ONLY public.xmlstage_rejects
    ADD CONSTRAINT xmlstage_rejects_pkey PRIMARY KEY (load_id, ordinal);
ALTER TABLE ONLY public.xmlstage_settings
    ADD CONSTRAINT xmlstage_settings_pkey PRIMARY KEY (feed_id, hash);
ALTER TABLE ONLY public.xmlstage_tables
    ADD CONSTRAINT xmlstage_tables_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.xmlstage_watermarks
    ADD CONSTRAINT xmlstage_watermarks_pkey PRIMARY KEY (feed_id, table_name, scope_hash);
CREATE INDEX xmlstage_ix_02ccb4bd66622637 ON public.place USING btree (_hash);
CREATE INDEX xmlstage_ix_069d110d883ea976 ON public.statement USING btree (account, statement_id, page, kind, currency, sequence_number, year);
CREATE INDEX xmlstage_ix_165324d55dd49c40 ON public.event USING btree (seq);
CREATE INDEX xmlstage_ix_1cef862a8f123101 ON public.xmlstage_undo_3_92ce58c40cb7735e USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_277f8a07d05509ab ON public.balance USING btree (_parent_id);
CREATE INDEX xmlstage_ix_39d92f95eff41dbc ON public.xmlstage_mapped_1 USING btree (_load_id);
CREATE INDEX xmlstage_ix_41577466d6fa4be5 ON public.xmlstage_mapped_2 USING btree (_load_id);
CREATE INDEX xmlstage_ix_441ebeb2a67fa726 ON public.invoice USING btree (seller_address_id);
CREATE INDEX xmlstage_ix_56b3e6127b907f78 ON public.party USING btree (_hash);
CREATE INDEX xmlstage_ix_70d6a62544e9206c ON public.invoice_line USING btree (_parent_id);
CREATE INDEX xmlstage_ix_756074f245c0e09d ON public.xmlstage_undo_4_93f82a727ecb6157 USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_7f9c578e327c4afa ON public.address USING btree (_hash);
CREATE INDEX xmlstage_ix_80b4476059fff50b ON public.xmlstage_undo_1_be78089b16acfb89 USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_866ae7529aede24c ON public.xmlstage_mapped_4 USING btree (_load_id);
CREATE INDEX xmlstage_ix_881ccfee4406dfb9 ON public.xmlstage_undo_4_0407f1dc9da9a402 USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_96dccf34c083e005 ON public.invoice_tax USING btree (_parent_id);
CREATE INDEX xmlstage_ix_98f6fe302fd3509a ON public.part USING btree (_parent_id, name);
CREATE INDEX xmlstage_ix_9dc7b21525169f62 ON public.xmlstage_undo_1_17b5156b539f0413 USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_a2efb54b724c8e47 ON public.xmlstage_mapped_6 USING btree (_load_id);
CREATE INDEX xmlstage_ix_a30dc56214e0aff4 ON public.item_history USING btree (_id);
CREATE INDEX xmlstage_ix_a38fdccb9cd07c8d ON public.xmlstage_mapped_3 USING btree (_load_id);
CREATE INDEX xmlstage_ix_a7c3a89f46996a10 ON public.entry_transaction USING btree (_parent_id);
CREATE INDEX xmlstage_ix_ab6cf694d43a2f5d ON public.entry USING btree (_parent_id);
CREATE INDEX xmlstage_ix_ae6ef2d65acad50d ON public.xmlstage_undo_3_13a6f569357ab2d8 USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_af3af621e6e75877 ON public.item USING btree (vendor);
CREATE INDEX xmlstage_ix_c3e3cb32aba3a9c6 ON public.trip USING btree (_parent_id);
CREATE INDEX xmlstage_ix_c6df2563afaaf88c ON public.xmlstage_undo_2_c7cc1b834d0f493a USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_caca1053e846e859 ON public.attachment USING btree (_parent_id);
CREATE INDEX xmlstage_ix_d455f279a0ab8e0d ON public.invoice USING btree (buyer_id);
CREATE INDEX xmlstage_ix_da0de10071e80951 ON public.xmlstage_undo_3_bdf8bca702a603eb USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_e3c40c958f4d60de ON public.item USING btree (sku);
CREATE INDEX xmlstage_ix_e951a99669979d14 ON public.invoice USING btree (buyer_address_id);
CREATE INDEX xmlstage_ix_ebc3eabf9db307e5 ON public.item USING btree (place_id);
CREATE INDEX xmlstage_ix_ed2d3f69a9eed9d2 ON public.visit USING btree (no);
CREATE INDEX xmlstage_ix_f3255367de0cb9cf ON public.xmlstage_undo_3_8a266e65550f2460 USING btree (_undo_load, _undo_kind, _undo_row);
CREATE INDEX xmlstage_ix_f92edf57a08a0be6 ON public.invoice USING btree (number, seller_key, issue_year, kind);
CREATE INDEX xmlstage_ix_fbb394b224f3fe09 ON public.invoice USING btree (seller_id);
CREATE INDEX xmlstage_loads_content ON public.xmlstage_loads USING btree (content_hash);
CREATE INDEX xmlstage_loads_staging ON public.xmlstage_loads USING btree (feed_id, in_staging);
CREATE INDEX xmlstage_loads_status ON public.xmlstage_loads USING btree (feed_id, status, id);

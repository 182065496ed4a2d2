//! Drives the real program against real databases.
//!
//! SQLite always takes part. PostgreSQL and MySQL do when `XMLSTAGE_TEST_POSTGRES` and `XMLSTAGE_TEST_MYSQL` hold the
//! URL of a login that may create databases. Each test makes its own, named `xmlstage_test_*`, and drops it.

mod harness;

mod broken_files;
mod command_line;
mod concurrency;
mod delivered;
mod drift;
mod entities;
mod faults;
mod feed_keys;
mod first_look;
mod folding;
mod growth;
mod ledger;
mod limits;
mod manual;
mod mapping;
mod mutations;
mod names;
mod one_answer;
mod operations;
mod parquet;
mod plans;
mod reading;
mod rejects;
mod remote;
mod round_trip;
mod saved_files;
mod service;
mod snapshots;
mod staging;
mod star;
mod sync;
mod threads;
mod tools;
mod undo;
mod upgrade;
mod validation;
mod values;
mod wide_tables;
mod wrong_xsd;
mod xsd_constructs;
mod xsd_imports;

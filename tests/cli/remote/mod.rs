//! Inputs, drop folders and outputs on real servers, which the tests start on loopback: SeaweedFS for S3, nginx and
//! OpenSSH. A test whose server is not installed says so and passes.
#![cfg(all(unix, feature = "remote"))]

mod servers;

mod bucket_inputs;
mod bucket_logins;
mod bucket_outputs;
mod bucket_watching;
mod sftp;
mod web;

use crate::harness::Sandbox;

/// A document of about 3 MB, which takes many packets.
fn large_log() -> String {
    let padding = "x".repeat(300);
    let entries = (0..10_000).map(|id| format!("<entry id='{id}' padding='{padding}'/>\n"));
    format!("<log>{}</log>", entries.collect::<String>())
}

/// Every text of the ledger that could name a file.
fn ledger_text(s: &Sandbox) -> String {
    let loads = s.rows("select file_name, file_path, reason, problems from xmlstage_loads");
    [loads, s.rows("select content from xmlstage_settings")].concat().join("\n")
}

//! The program left unattended: killed, cut off from its database, and watching a folder.
//!
//! Nothing here asserts on time. A test waits for a condition, or holds the program still with a database lock.
#![cfg(unix)]

pub mod drop_folder;
mod mysql_server;
pub mod process;
mod proxy;
pub mod server;

mod chunks;
mod distributed;
mod kills;
mod limited_logins;
mod mysql_settings;
mod outages;
mod postgres_set_ups;
mod privacy;
mod retries;
mod server_crash;
mod signals;
mod syncing;
mod waiting;
mod watching;

//! A loopback TCP proxy before a sandbox's server, whose line can be cut at a chosen statement.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use url::Url;

use crate::harness::{Engine, Sandbox};

pub struct Proxy {
    /// The sandbox's database by way of the proxy, without TLS so that the statements can be read.
    pub url: String,
    address: SocketAddr,
    line: Arc<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    /// The texts that clients have yet to send, in order, before the cut.
    fuse: VecDeque<String>,
    is_cut: bool,
    is_closed: bool,
    clients: Vec<TcpStream>,
    refused: usize,
}

impl Line {
    fn cut(&mut self) {
        self.is_cut = true;
        self.clients.drain(..).for_each(|client| _ = client.shutdown(Shutdown::Both));
    }

    fn overhear(&mut self, bytes: &[u8]) {
        if self.fuse.front().is_some_and(|text| String::from_utf8_lossy(bytes).contains(text)) {
            self.fuse.pop_front();
            if self.fuse.is_empty() {
                self.cut();
            }
        }
    }
}

impl Proxy {
    pub fn start(s: &Sandbox) -> Self {
        let (port, plain) = match s.engine {
            Engine::Postgres => (5432, ("sslmode", "disable")),
            Engine::Mysql => (3306, ("ssl-mode", "disabled")),
            Engine::Sqlite => unreachable!("SQLite has no connection"),
        };
        let mut url = Url::parse(s.url()).unwrap();
        let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(port));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(address.port())).unwrap();
        url.query_pairs_mut().append_pair(plain.0, plain.1);
        let line = Arc::<Mutex<Line>>::default();
        let shared = line.clone();
        thread::spawn(move || accept(&listener, &server, &shared));
        Self { url: url.into(), address, line }
    }

    /// Drops every connection and turns new ones away.
    pub fn cut(&self) {
        self.line.lock().unwrap().cut();
    }

    /// Cuts once these texts have been sent. The last one still reaches the server, but its answer is lost.
    pub fn cut_after(&self, texts: &[&str]) {
        self.line.lock().unwrap().fuse = texts.iter().map(|&text| text.to_owned()).collect();
    }

    pub fn mend(&self) {
        let mut line = self.line.lock().unwrap();
        (line.is_cut, line.refused) = (false, 0);
    }

    /// How many connections have been turned away since the cut.
    pub fn refused(&self) -> usize {
        self.line.lock().unwrap().refused
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
        self.line.lock().unwrap().is_closed = true;
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

fn accept(listener: &TcpListener, server: &str, shared: &Arc<Mutex<Line>>) {
    for client in listener.incoming().map(Result::unwrap) {
        let mut line = shared.lock().unwrap();
        if line.is_closed {
            return;
        }
        if line.is_cut {
            line.refused += 1;
            continue;
        }
        let server = TcpStream::connect(server).unwrap();
        let [mut to_client, mut from_server] = [&client, &server].map(|stream| stream.try_clone().unwrap());
        [&client, &server].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
        line.clients.push(client.try_clone().unwrap());
        let shared = shared.clone();
        thread::spawn(move || forward(client, server, &shared));
        thread::spawn(move || {
            let _ = io::copy(&mut from_server, &mut to_client);
            let _ = to_client.shutdown(Shutdown::Both);
        });
    }
}

fn forward(mut client: TcpStream, mut server: TcpStream, line: &Mutex<Line>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        line.lock().unwrap().overhear(&buffer[..length]);
        if server.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = server.shutdown(Shutdown::Both);
}

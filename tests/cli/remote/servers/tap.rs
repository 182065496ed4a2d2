//! A loopback proxy that sees each request to a server, and can spoil its answer.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Copy)]
pub enum Action {
    Pass,
    /// The connection ends after so many further bytes from the server.
    CutAfter(usize),
    /// The tap answers with this HTTP status and error code.
    Refuse(u16, &'static str),
}

type Rule = Arc<dyn Fn(&str) -> Action + Send + Sync>;

#[derive(Default)]
struct Line {
    rule: Mutex<Option<Rule>>,
    requests: Mutex<Vec<String>>,
    bytes_passed: AtomicUsize,
}

pub struct Tap {
    pub port: u16,
    line: Arc<Line>,
}

impl Tap {
    pub fn before(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tap = Self { port: listener.local_addr().unwrap().port(), line: Arc::default() };
        let line = tap.line.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { return };
                let line = line.clone();
                thread::spawn(move || serve(client, server, &line));
            }
        });
        tap
    }

    /// `rule` gets the first line of each HTTP request or of an SSH connection, before the server does.
    pub fn on_request(&self, rule: impl Fn(&str) -> Action + Send + Sync + 'static) {
        *self.line.rule.lock().unwrap() = Some(Arc::new(rule));
    }

    pub fn pass_all(&self) {
        self.on_request(|_| Action::Pass);
    }

    /// How many requests so far have had this method and this text.
    pub fn count(&self, method: &str, text: &str) -> usize {
        self.line.requests.lock().unwrap().iter().filter(|line| line.starts_with(method) && line.contains(text)).count()
    }

    /// The bytes that have come from the server.
    pub fn bytes_passed(&self) -> usize {
        self.line.bytes_passed.load(Ordering::SeqCst)
    }
}

fn serve(mut client: TcpStream, mut server: TcpStream, line: &Line) {
    [&client, &server].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
    let allowed = &AtomicUsize::new(usize::MAX);
    let [mut to_client, mut from_server] = [&client, &server].map(|stream| stream.try_clone().unwrap());
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = from_server.read(&mut buffer) {
                let passed = length.min(allowed.load(Ordering::SeqCst));
                allowed.fetch_sub(passed, Ordering::SeqCst);
                line.bytes_passed.fetch_add(passed, Ordering::SeqCst);
                if to_client.write_all(&buffer[..passed]).is_err() || passed < length {
                    break;
                }
            }
            let _ = to_client.shutdown(Shutdown::Both);
        });
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            match line.action_for(&buffer[..length]) {
                Action::Pass => {}
                Action::CutAfter(bytes) => allowed.store(bytes, Ordering::SeqCst),
                Action::Refuse(status, code) => {
                    let body = format!("<Error><Code>{code}</Code></Error>");
                    let head =
                        format!("HTTP/1.1 {status} Refused\r\nConnection: close\r\nContent-Length: {}", body.len());
                    let _ = write!(client, "{head}\r\n\r\n{body}");
                    break;
                }
            }
            if server.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = server.shutdown(Shutdown::Both);
    });
}

impl Line {
    fn action_for(&self, bytes: &[u8]) -> Action {
        let text = String::from_utf8_lossy(bytes);
        let Some(request) =
            text.lines().next().filter(|line| line.ends_with(" HTTP/1.1") || line.starts_with("SSH-2.0"))
        else {
            return Action::Pass;
        };
        self.requests.lock().unwrap().push(request.to_owned());
        let rule = self.rule.lock().unwrap().clone();
        rule.map_or(Action::Pass, |rule| rule(request))
    }
}

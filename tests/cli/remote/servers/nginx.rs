//! nginx, serving a sandbox's folder `www` over HTTP and HTTPS.

use std::fs;
use std::process::Command;

use super::{Daemon, find_program, new_folder, words};
use crate::harness::Sandbox;
use crate::service::server::{free_port, output};

const CONFIGURATION: &str = r#"
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {
    listen 127.0.0.1:PLAIN_PORT;
    listen 127.0.0.1:TLS_PORT ssl;
    ssl_certificate server.pem;
    ssl_certificate_key server.key;
    root ROOT;
    location /signed/ { if ($args != "token=s3cr3t&a=%2F") { return 403 "bad $args"; } }
    location /private/ { auth_basic private; auth_basic_user_file users; }
    # A filter makes the length unknown, as it is for a generated export.
    location /generated/ { ssi on; ssi_types *; }
    location = /1.xml { add_header Content-Disposition 'attachment; filename="März.xml"'; }
    location = /latest { return 302 /1.xml; }
    location = /downgrade { return 302 http://127.0.0.1:PLAIN_PORT/1.xml; }
    location = /busy.xml { return 503; }
  }
}
"#;

pub struct WebServer {
    pub port: u16,
    pub http: String,
    pub https: String,
    /// The file of the authority that has signed the server's certificate.
    pub authority: String,
    _daemon: Daemon,
}

impl WebServer {
    pub fn new(s: &Sandbox) -> Option<Self> {
        let program = find_program("nginx")?;
        let folder = new_folder();
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        for arguments in [
            format!("req -x509 {key} -subj /CN=authority -keyout authority.key -out authority.pem"),
            format!(
                "req -x509 {key} -subj /CN=server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
                 -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
            ),
        ] {
            output(Command::new("openssl").args(words(&arguments)).current_dir(&folder));
        }
        let [port, tls_port] = [free_port(), free_port()];
        let configuration =
            CONFIGURATION.replace("PLAIN_PORT", &port.to_string()).replace("TLS_PORT", &tls_port.to_string());
        fs::write(folder.join("nginx.conf"), configuration.replace("ROOT", s.path("www").to_str().unwrap())).unwrap();
        fs::write(folder.join("users"), "etl:{PLAIN}s3cr3t/1\n").unwrap();
        let arguments = words(&format!("-p {} -c nginx.conf -e stderr", folder.display()));
        Some(Self {
            port,
            http: format!("http://127.0.0.1:{port}"),
            https: format!("https://127.0.0.1:{tls_port}"),
            authority: folder.join("authority.pem").display().to_string(),
            _daemon: Daemon::start(&program, &arguments, &folder, port),
        })
    }
}

//! Loads from an S3 server on loopback, against the same loads from the disk. It needs SeaweedFS and rclone.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::database::output;
use crate::{Bench, Result, orders};

const IDENTITIES: &str = r#"{"identities": [
    {"name": "owner", "credentials": [{"accessKey": "MADEUPKEY", "secretKey": "made-up-secret"}], "actions": ["Admin"]}
]}"#;
const OTHER_PORTS: [&str; 7] = [
    "master.port",
    "master.port.grpc",
    "volume.port",
    "volume.port.grpc",
    "filer.port",
    "filer.port.grpc",
    "s3.port.grpc",
];

struct Server {
    process: Child,
    endpoint: String,
}

impl Server {
    fn start(folder: &Path) -> Result<Self> {
        fs::create_dir(folder)?;
        fs::write(folder.join("s3.json"), IDENTITIES)?;
        let port = free_port()?;
        let flags = format!(
            "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -master.peers=none -master.telemetry=false -volume.max=20 \
             -master.volumeSizeLimitMB=256 -volume.minFreeSpace=0 -filer.localSocket=filer.sock -s3.localSocket=s3.sock \
             -s3 -s3.config=s3.json -s3.port={port} -s3.port.iceberg=0"
        );
        let mut command = Command::new("weed");
        command.args(flags.split(' ')).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
        for flag in OTHER_PORTS {
            command.arg(format!("-{flag}={}", free_port()?));
        }
        let server = Self { process: command.spawn()?, endpoint: format!("http://127.0.0.1:{port}") };
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            if started.elapsed() > Duration::from_secs(60) {
                return Err("SeaweedFS has not started".into());
            }
            thread::sleep(Duration::from_millis(100));
        }
        Ok(server)
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ACCESS_KEY_ID", "MADEUPKEY".into()),
            ("AWS_SECRET_ACCESS_KEY", "made-up-secret".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_ENDPOINT_URL", self.endpoint.clone()),
        ]
    }

    fn upload(&self, folder: &Path, name: &str) -> Result<()> {
        let mut command = Command::new("rclone");
        command.args(["copyto", name, &format!(":s3:drop/{name}"), "--transfers=16", "--s3-provider=SeaweedFS"]);
        command.args(["--s3-access-key-id=MADEUPKEY", "--s3-secret-access-key=made-up-secret"]);
        command.args(["--s3-endpoint", &self.endpoint]).envs(self.variables()).env_remove("AWS_CA_BUNDLE");
        output(command.current_dir(folder)).map(drop)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Bench<'_> {
    pub fn bucket(&mut self) -> Result<()> {
        let (count, files) = (self.options.orders, self.options.orders / 10);
        orders::write_split(&self.folder.join("objects"), 0..files)?;
        let server = Server::start(&self.folder.join("s3"))?;
        self.variables = server.variables();
        for (name, label, count, most) in
            [("day1.xml", "the orders".to_owned(), count, 1.3), ("objects", format!("{files} objects"), files, 3.0)]
        {
            server.upload(self.folder, name)?;
            let load = |bench: &Self, input: &str| {
                bench.anew(&format!("load {input} --xsd orders.xsd"), "line WHERE no = 1", count)
            };
            self.compare(
                &format!("{label} from S3, against from the disk"),
                Some(most),
                |bench| Ok(load(bench, name)?.seconds),
                |bench| load(bench, &format!("s3://drop/{name}")),
            )?;
        }
        Ok(())
    }
}

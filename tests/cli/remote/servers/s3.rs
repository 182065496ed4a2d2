//! One SeaweedFS server for all tests, each of which gets a prefix of its own in the one bucket.

use std::fs;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use super::{Daemon, PATIENCE, Tap, find_program, new_folder, words};
use crate::harness::Sandbox;
use crate::service::server::free_port;

const IDENTITIES: &str = r#"{"identities": [
    {"name": "owner", "credentials": [{"accessKey": "MADEUPKEY", "secretKey": "made-up-secret"}], "actions": ["Admin"]},
    {"name": "reader", "credentials": [{"accessKey": "READERKEY", "secretKey": "reader-secret"}], "actions": ["Read", "List"]}
]}"#;

struct Server {
    port: u16,
    client: AmazonS3,
    runtime: Runtime,
    _daemon: Daemon,
}

static SERVER: LazyLock<Option<Server>> = LazyLock::new(|| {
    let program = find_program("weed")?;
    let folder = new_folder();
    fs::write(folder.join("s3.json"), IDENTITIES).unwrap();
    let port = free_port();
    let others = [
        "master.port",
        "volume.port",
        "filer.port",
        "master.port.grpc",
        "volume.port.grpc",
        "filer.port.grpc",
        "s3.port.grpc",
    ];
    let others = others.map(|flag| format!("-{flag}={}", free_port())).join(" ");
    let arguments = format!(
        "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -master.peers=none -master.telemetry=false -volume.max=20 \
         -master.volumeSizeLimitMB=256 -volume.minFreeSpace=0 -filer.localSocket=filer.sock -s3.localSocket=s3.sock \
         -s3 -s3.config=s3.json -s3.port={port} -s3.port.iceberg=0 {others}"
    );
    let daemon = Daemon::start(&program, &words(&arguments), &folder, port);
    #[expect(deprecated, reason = "the program uses this provider too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = AmazonS3Builder::new().with_endpoint(format!("http://127.0.0.1:{port}")).with_allow_http(true);
    let builder = builder.with_access_key_id("MADEUPKEY").with_secret_access_key("made-up-secret");
    let client = builder.with_bucket_name("drop").build().unwrap();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    // The first object creates the bucket, once the server has its volumes.
    let started = Instant::now();
    while let Err(cause) = runtime.block_on(client.put(&"ready".into(), "ready".into())) {
        assert!(started.elapsed() < PATIENCE, "{cause}");
        std::thread::sleep(Duration::from_millis(100));
    }
    Some(Server { port, client, runtime, _daemon: daemon })
});

#[derive(Clone)]
pub struct Bucket {
    server: &'static Server,
    prefix: String,
    /// Such as `s3://drop/7`.
    pub url: String,
}

impl Bucket {
    /// Points the sandbox at the server.
    pub fn new(s: &Sandbox) -> Option<Self> {
        static PREFIXES: AtomicU32 = AtomicU32::new(0);
        let server = SERVER.as_ref()?;
        let prefix = format!("test{}", PREFIXES.fetch_add(1, Ordering::Relaxed));
        let bucket = Self { server, url: format!("s3://drop/{prefix}"), prefix };
        s.set("AWS_ENDPOINT_URL", &bucket.endpoint());
        Some(bucket)
    }

    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.server.port)
    }

    /// Points the sandbox at a tap before the server.
    pub fn tap(&self, s: &Sandbox) -> Tap {
        let tap = Tap::before(self.server.port);
        s.set("AWS_ENDPOINT_URL", &format!("http://127.0.0.1:{}", tap.port));
        tap
    }

    fn key(&self, name: &str) -> Path {
        Path::parse(format!("{}/{name}", self.prefix)).unwrap()
    }

    pub fn put(&self, name: &str, content: impl Into<Vec<u8>>) -> &Self {
        self.put_all([(name.to_owned(), content.into())]);
        self
    }

    pub fn put_all(&self, objects: impl IntoIterator<Item = (String, Vec<u8>)>) {
        let put =
            async |(name, content): (String, Vec<u8>)| self.server.client.put(&self.key(&name), content.into()).await;
        let puts = futures_util::stream::iter(objects).map(put).buffer_unordered(8).try_collect::<Vec<_>>();
        self.server.runtime.block_on(puts).unwrap();
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        let content = async { self.server.client.get(&self.key(name)).await?.bytes().await };
        self.server.runtime.block_on(content).unwrap().into()
    }

    pub fn remove(&self, name: &str) {
        self.server.runtime.block_on(self.server.client.delete(&self.key(name))).unwrap();
    }

    /// The names of all objects below a folder, relative to it and sorted.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let prefix = self.key(folder);
        let listing = self.server.runtime.block_on(self.server.client.list(Some(&prefix)).try_collect::<Vec<_>>());
        let relative = |location: &Path| location.as_ref()[prefix.as_ref().len() + 1..].to_owned();
        let mut names: Vec<String> = listing.unwrap().iter().map(|object| relative(&object.location)).collect();
        names.sort();
        names
    }
}

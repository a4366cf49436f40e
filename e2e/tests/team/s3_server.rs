//! SeaweedFS on loopback, with one bucket and made-up credentials.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use shortlist_testkit::installed;
use tempfile::TempDir;

use crate::forge::Forge;

pub const ACCESS_KEY: &str = "dummy-access-key";
pub const SECRET_KEY: &str = "dummy-secret-key";

pub struct S3Server {
    process: Child,
    port: u16,
    _data: TempDir,
}

impl S3Server {
    pub fn start() -> Self {
        let data = TempDir::new().unwrap();
        let identity = serde_json::json!({ "identities": [{
            "name": "ci", "credentials": [{ "accessKey": ACCESS_KEY, "secretKey": SECRET_KEY }], "actions": ["Admin", "Read", "List", "Write"],
        }] });
        std::fs::write(data.path().join("s3.json"), identity.to_string()).unwrap();
        let services = ["s3", "master", "volume", "filer"]
            .map(|service| [format!("-{service}.port"), format!("-{service}.port.grpc")])
            .concat();
        let listeners: Vec<TcpListener> =
            services.iter().map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let ports: Vec<u16> =
            listeners.into_iter().map(|listener| listener.local_addr().unwrap().port()).collect();
        let process = Command::new(
            installed("runners/conda/bin/weed"),
        )
        .args(
            "server -dir=. -ip=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0 -master.telemetry=false"
                .split(' '),
        )
        .args(
            "-master.volumeSizeLimitMB=64 -volume.max=32 -master.raftHashicorp -master.electionTimeout=1s"
                .split(' '),
        )
        .args(services.iter().zip(&ports).map(|(option, port)| format!("{option}={port}")))
        .current_dir(data.path())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
        let mut server = Self { process, port: ports[0], _data: data };
        server.make_bucket();
        server
    }

    /// Waits until an object can be written.
    fn make_bucket(&mut self) {
        let put = |path: &str| {
            let url = format!("http://127.0.0.1:{}/{path}", self.port);
            let options = [
                "--fail",
                "--silent",
                "--max-time",
                "20",
                "--request",
                "PUT",
                "--aws-sigv4",
                "aws:amz:us-east-1:s3",
                "--user",
            ];
            let mut curl = Command::new("curl");
            curl.env_clear().args(options).arg(format!("{ACCESS_KEY}:{SECRET_KEY}")).args([
                "--header",
                "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                &url,
            ]);
            // An object needs a body, and a bucket takes none.
            if path.contains('/') {
                curl.arg("-dready");
            }
            curl.output().unwrap().status.success()
        };
        for _ in 0..240 {
            put("history");
            if put("history/ready") {
                return;
            }
            std::thread::sleep(Duration::from_millis(250));
        }
        panic!("the S3 server did not start");
    }

    pub fn forge(&self) -> Forge {
        Forge::new(&[
            ("SHORTLIST_STORE", "s3://history/shop"),
            ("AWS_ENDPOINT", &format!("http://127.0.0.1:{}", self.port)),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
        ])
    }

    /// `STOP` leaves it taking connections and answering none, until `CONT`.
    pub fn signal(&self, signal: &str) {
        assert!(
            Command::new("kill")
                .args([&format!("-{signal}"), &self.process.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for S3Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

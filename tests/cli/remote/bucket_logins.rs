//! Where the keys for a bucket come from, and that they go nowhere else.

use super::servers::Bucket;
use crate::harness::Sandbox;
use crate::service::drop_folder::{log, read};

/// Returns the command that checks one object.
fn without_keys_in_the_environment(s: &Sandbox, bucket: &Bucket) -> String {
    s.set("AWS_ACCESS_KEY_ID", "").set("AWS_SECRET_ACCESS_KEY", "");
    format!("check {}/1.xml", bucket.put("1.xml", log([1])).url)
}

#[test]
fn wrong_keys_are_a_usage_error_that_shows_none() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    bucket.put("in/1.xml", log([1]));
    s.set("AWS_SECRET_ACCESS_KEY", "s3cr3t");
    for command in ["load URL/in/1.xml", "load URL/in/", "watch URL/in", "watch URL/in --once"] {
        let outcome = s.run(&format!("{} --verbose", command.replace("URL", &bucket.url)));
        outcome
            .exits(2)
            .says("403 Forbidden")
            .says("check the credentials")
            .never_says("s3cr3t")
            .never_says("MADEUPKEY");
    }
    s.run("load s3://MADEUPKEY:s3cr3t@drop/1.xml").exits(2).says("in the environment").never_says("s3cr3t");
    s.run("load az://drop/1.xml?sig=s3cr3t").exits(2).says("takes no query").never_says("s3cr3t");
    s.run("status s3://drop/1.xml?sig=s3cr3t").exits(2).never_says("s3cr3t");
}

#[test]
fn missing_keys_are_a_usage_error() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let check = without_keys_in_the_environment(s, &bucket);
    s.run(&check).exits(2).says("no usable credentials").says("AWS_PROFILE");
    s.set("AWS_PROFILE", "vendor").run(&check).exits(2).says("there is no such profile");
}

#[test]
fn profile_gives_the_keys_and_the_endpoint() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let check = without_keys_in_the_environment(s, &bucket);
    s.write("aws-config", format!("\u{FEFF}# ours\r\n[profile vendor]\r\nendpoint_url = {}\r\n", bucket.endpoint()));
    let keys = "[default]\naws_access_key_id = OTHER\n[vendor]\naws_access_key_id=MADEUPKEY\naws_secret_access_key = made-up-secret\n";
    s.write("aws-credentials", keys).set("AWS_ENDPOINT_URL", "").set("AWS_PROFILE", "vendor").run(&check).succeeds();
}

#[test]
fn credential_process_is_run_again_when_its_keys_expire() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let check = without_keys_in_the_environment(s, &bucket);
    s.write("aws-config", "[default]\ncredential_process = sh -c 'echo >>runs; cat keys.json'\n");
    let keys = r#"{"Version": 1, "AccessKeyId": "MADEUPKEY", "SecretAccessKey": "made-up-secret", "Expiration": "YEAR-01-01T00:00:00Z"}"#;
    s.write("keys.json", keys.replace("YEAR", "2999")).run(&check).succeeds();
    assert_eq!(read(s, "runs").len(), 1);
    s.write("keys.json", keys.replace("YEAR", "2001")).run(&check).succeeds();
    assert!(read(s, "runs").len() > 2);
    s.write("keys.json", "s3cr3t").run(&check).exits(2).says("come from sh").never_says("s3cr3t");
}

#[test]
fn store_that_does_not_answer_is_transient() {
    let s = &Sandbox::sqlite();
    s.set("GOOGLE_ALLOW_HTTP", "true");
    let runs = ["s3", "gs", "az"].map(|scheme| s.spawn(&format!("check {scheme}://drop/1.xml")));
    for run in runs {
        run.wait().exits(4).says("://drop/1.xml: the connection has failed").never_says("made-up");
    }
}

//! What a stranger cannot read, use up or keep from others.

use crate::support::{Folder, Relay};

#[tokio::test]
async fn the_key_of_webtransport_is_not_served_with_the_folder_that_it_is_in() {
    let (folder, own) = (Folder::new(), rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let key = folder.write("key.pem", own.signing_key.serialize_pem());
    let both = folder.write("both.pem", own.cert.pem() + &own.signing_key.serialize_pem());
    folder.write("other.pem", "public");
    let tls = ["--webtransport", "0", "--webtransport-cert", &both, "--webtransport-key", &key];
    let relay = Relay::start(&[&["--web", folder.path()], &tls[..]].concat());
    for (path, status) in [("/key.pem", 404), ("/both.pem", 404), ("/other.pem", 200)] {
        assert!(relay.request(path, "").await.0.starts_with(&format!("http/1.1 {status}")), "{path}");
    }
}

#[tokio::test]
async fn wrong_tokens_never_shut_out_a_long_admin_token() {
    let (folder, token) = (Folder::new(), "0123456789abcdef".repeat(2));
    let relay = Relay::start(&["--admin-token", &token, "--max-password-guesses", "1", "--state", folder.path()]);
    for (given, status) in [("wrong", 401), ("wrong", 401), (&token, 200)] {
        let head = relay.request("/api/rooms", &format!("Authorization: Bearer {given}\r\n")).await.0;
        assert!(head.starts_with(&format!("http/1.1 {status}")), "{head}");
    }
}

//! The one way out of the strict sandbox: an HTTP proxy that connects only to what is allowed.
//!
//! A name is resolved once, and the connection goes to an address that was checked. A name that is
//! not allowed is never looked up, since the question alone would carry data out.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::audit::{Log, Record};
use crate::model::hosts::{self, HostRule, Refusal, Target};
use crate::model::text;
use crate::ports::git::sandbox::SandboxDir;
use crate::sys::lock::Lock;
use crate::sys::{files, tunnel};

const LONGEST_HEAD: usize = 64 * 1024;
const PATIENCE: Duration = Duration::from_secs(30);
/// For one worktree. Those beyond it are refused all the same.
const MOST_REFUSALS_KEPT: usize = 100;

pub struct Proxy<'a> {
    pub hosts: &'a [HostRule],
    /// Those that the agent asks for by itself.
    pub idle_hosts: &'a [&'a str],
    pub folder: &'a SandboxDir,
    pub log: &'a Log,
}

#[derive(Debug, PartialEq)]
struct Request {
    target: Target,
    /// What to send the server first. `None` for a tunnel.
    head: Option<String>,
}

impl Request {
    fn parse(head: &str) -> Option<Request> {
        let mut lines = head.lines();
        let [method, address, version] = lines.next()?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        if method == "CONNECT" {
            return Some(Request { target: Target::parse(address, 443)?, head: None });
        }
        let rest = address.strip_prefix("http://")?;
        let path = rest.find('/').map_or("/", |start| &rest[start..]);
        // A client would use an open connection again, for any other host.
        let mut head = format!("{method} {path} {version}\r\nConnection: close\r\n");
        for line in lines {
            let name = line.to_ascii_lowercase();
            if !name.starts_with("proxy-") && !name.starts_with("connection:") {
                head += &format!("{line}\r\n");
            }
        }
        Some(Request { target: Target::of_url(address)?, head: Some(head) })
    }
}

/// Reads up to the blank line, and no further.
fn read_head(mut stream: &TcpStream) -> Result<String> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut head = Vec::new();
    let mut byte = [0];
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(head.len() < LONGEST_HEAD, "the head is longer than {LONGEST_HEAD} bytes");
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    Ok(String::from_utf8_lossy(&head).into())
}

fn answer(mut client: &TcpStream, status: &str, words: &str) -> Result<()> {
    let body = format!("robot-army's sandbox: {words}\n");
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close", body.len());
    Ok(client.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?)
}

fn addresses_of(target: &Target) -> std::io::Result<Vec<SocketAddr>> {
    Ok((target.host.as_str(), target.port).to_socket_addrs()?.collect())
}

fn connect(addresses: &[SocketAddr]) -> Result<TcpStream> {
    let mut last = Err(std::io::Error::other("it has no address"));
    for address in addresses {
        last = TcpStream::connect_timeout(address, PATIENCE);
        if last.is_ok() {
            break;
        }
    }
    Ok(last?)
}

/// Only an address of this machine can be bound, and a server's own may be public.
fn is_local(address: &SocketAddr) -> bool {
    !hosts::is_public(address.ip()) || UdpSocket::bind((address.ip(), 0)).is_ok()
}

/// The user's own proxy, if connections to this target go through one.
fn outer_proxy(target: &Target) -> Option<ureq::Proxy> {
    let url = format!("https://{target}/").parse().ok()?;
    crate::ports::proxy::from_environment().filter(|proxy| !proxy.is_no_proxy(&url))
}

fn connect_through(proxy: &ureq::Proxy, target: &Target) -> Result<TcpStream> {
    let addresses = (proxy.host(), proxy.port()).to_socket_addrs()?.collect::<Vec<_>>();
    let mut server = connect(&addresses).context("your own proxy does not answer")?;
    let mut head = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
    if let Some(name) = proxy.username() {
        let login = format!("{name}:{}", proxy.password().unwrap_or_default());
        head += &format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login));
    }
    server.write_all(format!("{head}\r\n").as_bytes())?;
    let reply = read_head(&server)?;
    let status = reply.split(' ').nth(1).unwrap_or_default();
    ensure!(status == "200", "your own proxy answered {status}");
    Ok(server)
}

/// Passes on a connection that was made to a forwarded port.
pub fn forward(client: TcpStream, target: &Target) -> Result<()> {
    Ok(tunnel::join(client, connect(&addresses_of(target)?)?)?)
}

impl Proxy<'_> {
    /// Serves one connection to its end.
    pub fn serve(&self, mut client: TcpStream) -> Result<()> {
        let Some(Request { target, head }) = Request::parse(&read_head(&client)?) else {
            return answer(&client, "400 Bad Request", "this is no request to a proxy");
        };
        let mut server = match self.reach(&target) {
            Ok(Ok(server)) => server,
            Ok(Err(refusal)) => {
                self.note(&refusal)?;
                return answer(&client, "403 Forbidden", &format!("refused {refusal}"));
            }
            Err(error) => {
                let words = format!("cannot reach {target}: {error:#}");
                return answer(&client, "502 Bad Gateway", &words);
            }
        };
        match head {
            Some(head) => server.write_all(head.as_bytes())?,
            None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
        }
        Ok(tunnel::join(client, server)?)
    }

    fn allows(&self, target: &Target) -> bool {
        self.hosts.iter().any(|rule| rule.allows(target))
    }

    fn reach(&self, target: &Target) -> Result<Result<TcpStream, Refusal>> {
        let refusal = |wanted: &Target, is_private| Refusal {
            host: target.to_string(),
            allow: wanted.rule().into(),
            is_private,
            is_routine: self.idle_hosts.contains(&target.host.as_str()),
        };
        if !self.allows(target) {
            return Ok(Err(refusal(target, false)));
        }
        let outer = outer_proxy(target).filter(|_| !target.is_loopback());
        let addresses = match addresses_of(target) {
            Ok(addresses) => addresses,
            // Behind a proxy, outside names may not resolve here at all.
            Err(_) if outer.is_some() => Vec::new(),
            Err(error) => bail!(error),
        };
        for address in addresses.iter().filter(|it| is_local(it) && !target.is_loopback()) {
            let by_address = Target { host: address.ip().to_string(), port: address.port() };
            if !self.allows(&by_address) {
                return Ok(Err(refusal(&by_address, true)));
            }
        }
        Ok(Ok(match outer {
            Some(proxy) => connect_through(&proxy, target)?,
            None => connect(&addresses)?,
        }))
    }

    /// Logs it and keeps it for `show`, the first time.
    fn note(&self, refusal: &Refusal) -> Result<()> {
        let _alone = Lock::take(&self.folder.0.join("refused.lock"))?;
        let file = self.folder.refused().join(text::digest(&refusal.host));
        if file.exists() || files::list(&self.folder.refused())?.len() >= MOST_REFUSALS_KEPT {
            return Ok(());
        }
        self.log
            .event(Record::new("sandbox.refused").target(&refusal.host).with(json!(refusal)))?;
        Ok(files::replace(&file, self.log.scrub(&serde_json::to_string(refusal)?))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_request_goes_on_with_its_path_and_closes_afterwards() {
        let asked = "POST http://a.test:81/b?c HTTP/1.1\r\nHost: a.test:81\r\n\
                     Proxy-Connection: keep-alive\r\nconnection: keep-alive\r\n\r\n";
        let Request { target, head } = Request::parse(asked).unwrap();
        assert_eq!(target.to_string(), "a.test:81");
        let sent = "POST /b?c HTTP/1.1\r\nConnection: close\r\nHost: a.test:81\r\n\r\n";
        assert_eq!(head.unwrap(), sent);
    }

    #[test]
    fn only_a_tunnel_or_a_whole_url_is_a_request() {
        let tunnel = Request::parse("CONNECT A.test:22 HTTP/1.1\r\n\r\n").unwrap();
        assert_eq!((tunnel.target.to_string(), tunnel.head), ("a.test:22".into(), None));
        for line in ["", "GET / HTTP/1.1", "CONNECT a/b:1 HTTP/1.1", "GET ftp://a.test/ HTTP/1.1"] {
            assert_eq!(Request::parse(line), None, "{line}");
        }
    }
}

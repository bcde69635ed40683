//! Decides who may use the page, which can start agents.
//!
//! A request must come from a private address and name this machine in `Host`. A POST must not come
//! from another site. On any address but loopback, a request must also carry the secret.

use std::net::IpAddr;
use std::path::Path;

use anyhow::Result;

use super::{HttpError, Request, Response};
use crate::config::state_dir::StateDir;
use crate::model::hosts::is_private;
use crate::sys::{env, files, random};

const COOKIE: &str = "robot_army_key";

pub struct Access {
    address: IpAddr,
    /// Needed on any address but loopback.
    pub secret: Option<String>,
}

/// Takes as long whichever byte differs.
fn is_same(given: &str, secret: &str) -> bool {
    given.len() == secret.len()
        && given.bytes().zip(secret.bytes()).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
}

/// The secret that was `stored` in the file. One that is missing or weak is replaced there.
fn secret_from(stored: Option<String>, file: &Path) -> Result<String> {
    let is_strong =
        |secret: &str| secret.len() >= 32 && secret.chars().all(|c| c.is_ascii_alphanumeric());
    if let Some(stored) = stored
        && is_strong(stored.trim())
    {
        files::keep_private(file)?;
        return Ok(stored.trim().into());
    }
    let secret = random::hex()? + &random::hex()?;
    files::replace(file, &secret)?;
    Ok(secret)
}

/// Whether the browser says that another site caused this request.
fn is_from_another_site(request: &Request, host: &str) -> bool {
    let own_origin = format!("http://{host}");
    let has_other_origin = request.header("Origin").is_some_and(|origin| origin != own_origin);
    let is_cross_site = request
        .header("Sec-Fetch-Site")
        .is_some_and(|site| !matches!(site, "same-origin" | "none"));
    has_other_origin || is_cross_site
}

/// Whether the secret is in the request's cookie, or in its `key` field.
fn carries(request: &Request, secret: &str) -> bool {
    let header = request.header("Cookie").unwrap_or_default();
    let mut cookies = header.split(';').filter_map(|cookie| cookie.trim().split_once('='));
    cookies.any(|(name, key)| name == COOKIE && is_same(key, secret))
        || has_key_field(request, secret)
}

fn has_key_field(request: &Request, secret: &str) -> bool {
    request.field("key").is_some_and(|key| is_same(key, secret))
}

impl Access {
    /// The rules for a page that listens on this address. A public address is refused.
    pub fn on(address: IpAddr, state: &StateDir) -> Result<Access> {
        if !is_private(address) && !address.is_unspecified() {
            refuse!(
                PublicAddress,
                "{address} is a public address, and this page can start agents; use 127.0.0.1, or \
                 a private one"
            );
        }
        let file = state.0.join("web-secret");
        let stored = files::read_text(&file)?;
        let secret = if address.is_loopback() { None } else { Some(secret_from(stored, &file)?) };
        Ok(Access { address, secret })
    }

    /// A name that someone else's DNS could point here is never ours.
    fn is_own_host(&self, host: &str) -> bool {
        let name = match host.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() => name,
            _ => host,
        };
        if let Ok(ip) = name.trim_matches(['[', ']']).parse::<IpAddr>() {
            let listens_everywhere = self.address.is_unspecified();
            return ip.is_loopback()
                || ip == self.address
                || (listens_everywhere && is_private(ip));
        }
        // Tailscale calls a machine `NAME.TAILNET.ts.net`.
        let short = if name.ends_with(".ts.net") { name.split('.').next() } else { None };
        let short = short.unwrap_or(name.trim_end_matches(".local"));
        let names_this_machine = short.eq_ignore_ascii_case(&env::host_name());
        name.eq_ignore_ascii_case("localhost") || (names_this_machine && self.secret.is_some())
    }

    /// Why this request is refused, if it is.
    pub fn objection(&self, request: &Request) -> Option<HttpError> {
        let Some(host) = request.header("Host").filter(|host| self.is_own_host(host)) else {
            let reason = format!("That is not this page's host name. Use {}.", self.own_host());
            return Some(HttpError { status: 403, reason: reason.into() });
        };
        let reason = if !request.peer.is_some_and(|peer| is_private(peer.ip())) {
            "This page answers private addresses only."
        } else if request.method == "POST" && is_from_another_site(request, host) {
            "Another site may not act here."
        } else if self.secret.as_ref().is_some_and(|secret| !carries(request, secret)) {
            "Open the link that `robot-army serve` printed."
        } else {
            return None;
        };
        Some(HttpError::new(403, reason))
    }

    fn own_host(&self) -> String {
        if self.address.is_unspecified() {
            return "the machine's own name, or its private IP address".into();
        }
        self.address.to_string()
    }

    /// Turns the printed link into a cookie, and takes the secret out of the address bar.
    pub fn welcome(&self, request: &Request) -> Option<Response> {
        let secret = self.secret.as_ref()?;
        if !has_key_field(request, secret) {
            return None;
        }
        let mut response = Response::see_other(request.address(&["key"], &[]));
        response.headers.push((
            "Set-Cookie",
            format!("{COOKIE}={secret}; Path=/; HttpOnly; SameSite=Lax; Max-Age=31536000"),
        ));
        Some(response)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_include_overlay_networks() {
        for address in ["127.0.0.1", "10.1.2.3", "100.64.0.1", "::ffff:192.168.0.2", "fd00::1"] {
            assert!(is_private(address.parse().unwrap()), "{address}");
        }
        for address in ["203.0.113.1", "100.128.0.1", "::ffff:203.0.113.1", "2001:db8::1"] {
            assert!(!is_private(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn a_host_is_ours_only_if_no_one_else_could_point_it_here() {
        let on = |address: &str| Access { address: address.parse().unwrap(), secret: None };
        for host in ["localhost:8420", "LOCALHOST", "127.0.0.1:1", "[::1]:8420"] {
            assert!(on("127.0.0.1").is_own_host(host), "{host}");
        }
        for host in ["example.test", "localhost.example.test:8420", "10.1.2.3", ""] {
            assert!(!on("127.0.0.1").is_own_host(host), "{host}");
        }
        assert!(on("0.0.0.0").is_own_host("10.1.2.3:8420"));
        assert!(!on("0.0.0.0").is_own_host("203.0.113.1"));
    }
}

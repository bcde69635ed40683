//! Who may ask: the address, the Host, the Origin and the secret.

use std::net::IpAddr;

use anyhow::Result;

use super::{Request, Response};
use crate::config::state_dir::StateDir;
use crate::sys::{env, files, random};

const COOKIE: &str = "robot_army_key";

pub struct Access {
    address: IpAddr,
    /// Needed on any address but loopback.
    pub secret: Option<String>,
}

fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        // 100.64.0.0/10 is where overlay networks such as Tailscale live.
        IpAddr::V4(v4) => {
            v4.is_loopback()
                || v4.is_private()
                || v4.is_link_local()
                || matches!(v4.octets(), [100, 64..128, ..])
        }
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local(),
    }
}

/// Takes as long whichever byte differs.
fn is_same(given: &str, secret: &str) -> bool {
    given.len() == secret.len()
        && given.bytes().zip(secret.bytes()).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
}

impl Access {
    pub fn on(address: IpAddr, state: &StateDir) -> Result<Access> {
        if !is_private(address) && !address.is_unspecified() {
            refuse!(
                PublicAddress,
                "{address} is a public address, and this page can start agents; use 127.0.0.1, or \
                 a private one"
            );
        }
        let file = state.0.join("web-secret");
        let secret = match files::read_text(&file)?.map(|text| text.trim().to_owned()) {
            _ if address.is_loopback() => None,
            Some(secret)
                if secret.len() >= 32 && secret.chars().all(|c| c.is_ascii_alphanumeric()) =>
            {
                Some(files::keep_private(&file).map(|()| secret)?)
            }
            _ => {
                let secret = random::hex()? + &random::hex()?;
                files::replace(&file, &secret)?;
                Some(secret)
            }
        };
        Ok(Access { address, secret })
    }

    /// A name that someone else's DNS could point here is never ours.
    fn is_own_host(&self, host: &str) -> bool {
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) => {
                ip.is_loopback()
                    || ip == self.address
                    || (self.address.is_unspecified() && is_private(ip))
            }
            Err(_) => {
                name.eq_ignore_ascii_case("localhost")
                    || (self.secret.is_some()
                        && name.trim_end_matches(".local").eq_ignore_ascii_case(&env::host_name()))
            }
        }
    }

    /// Why this request is refused, if it is.
    pub fn objection(&self, request: &Request) -> Option<&'static str> {
        let Some(host) = request.header("Host").filter(|host| self.is_own_host(host)) else {
            return Some("That is not this page's host name.");
        };
        let is_foreign =
            request.header("Origin").is_some_and(|origin| origin != format!("http://{host}"))
                || request
                    .header("Sec-Fetch-Site")
                    .is_some_and(|site| !matches!(site, "same-origin" | "none"));
        let cookies = request
            .header("Cookie")
            .unwrap_or_default()
            .split(';')
            .filter_map(|cookie| cookie.trim().split_once('='));
        let mut keys = cookies
            .filter(|(name, _)| *name == COOKIE)
            .map(|(_, key)| key)
            .chain(request.field("key"));
        if !request.peer.is_some_and(|peer| is_private(peer.ip())) {
            Some("This page answers private addresses only.")
        } else if request.method == "POST" && is_foreign {
            Some("Another site may not act here.")
        } else if self.secret.as_ref().is_some_and(|secret| !keys.any(|key| is_same(key, secret))) {
            Some("Open the link that `robot-army serve` printed.")
        } else {
            None
        }
    }

    /// Turns the printed link into a cookie, and takes the secret out of the address bar.
    pub fn welcome(&self, request: &Request) -> Option<Response> {
        let secret = self
            .secret
            .as_ref()
            .filter(|secret| request.field("key").is_some_and(|key| is_same(key, secret)))?;
        let mut response = Response::see_other("/".into());
        response.headers.push((
            "Set-Cookie",
            format!("{COOKIE}={secret}; Path=/; HttpOnly; SameSite=Lax; Max-Age=31536000"),
        ));
        Some(response)
    }
}

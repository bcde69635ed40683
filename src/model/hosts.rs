//! Hosts and addresses: which are private, and which a program in the strict sandbox may reach.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

const WEB_PORTS: [u16; 2] = [443, 80];
/// Nothing in the sandbox may listen below this.
const LOWEST_FORWARDED: u16 = 1024;

/// Where the usual package managers fetch from.
const REGISTRIES: &[&str] = &[
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    "pypi.org",
    "files.pythonhosted.org",
    "proxy.golang.org",
    "sum.golang.org",
    "rubygems.org",
    "index.rubygems.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "api.nuget.org",
    "repo.packagist.org",
    "repo.hex.pm",
    "pub.dev",
];

/// What a program asks to be connected to.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// A name in lower case, or an address without brackets.
    pub host: String,
    pub port: u16,
}

/// An entry of `allow_hosts`: `name`, `*.name`, or either with `:port`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostRule {
    host: String,
    /// It stands for every name below `host`, and not for that itself.
    is_wildcard: bool,
    /// `None` for the web's.
    port: Option<u16>,
}

/// Reads `host` or `host:port`, in which an IPv6 address is in brackets.
fn split(authority: &str) -> Option<(String, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => {
            (host, Some(port.parse().ok().filter(|port| *port > 0)?))
        }
        _ => (authority, None),
    };
    if let Some(address) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return Some((address.parse::<IpAddr>().ok()?.to_string(), port));
    }
    let name = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    (name.len() <= 240 && name.split('.').all(is_label)).then_some((name, port))
}

fn bracketed(host: &str) -> String {
    if host.contains(':') { format!("[{host}]") } else { host.into() }
}

impl Target {
    pub fn parse(authority: &str, usual_port: u16) -> Option<Target> {
        let (host, port) = split(authority)?;
        Some(Target { host, port: port.unwrap_or(usual_port) })
    }

    /// The server of an `http` or `https` URL.
    pub fn of_url(url: &str) -> Option<Target> {
        let (usual_port, rest) = match url.split_once("://")? {
            ("https", rest) => (443, rest),
            ("http", rest) => (80, rest),
            _ => return None,
        };
        let authority = rest.split(['/', '?', '#']).next()?;
        Target::parse(authority.rsplit('@').next()?, usual_port)
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// The shortest entry that allows it.
    pub fn rule(&self) -> HostRule {
        let needs_port = !WEB_PORTS.contains(&self.port) || self.is_loopback();
        let port = needs_port.then_some(self.port);
        HostRule { host: self.host.clone(), is_wildcard: false, port }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", bracketed(&self.host), self.port)
    }
}

impl HostRule {
    /// The rules for names that are written in our own code.
    pub fn all_of(names: &[&str]) -> Vec<HostRule> {
        let rule = |name: &&str| HostRule { host: (*name).into(), is_wildcard: false, port: None };
        names.iter().map(rule).collect()
    }

    pub fn registries() -> Vec<HostRule> {
        HostRule::all_of(REGISTRIES)
    }

    pub fn allows(&self, target: &Target) -> bool {
        let is_host = match target.host.strip_suffix(&self.host) {
            Some(start) if self.is_wildcard => start.ends_with('.'),
            Some(start) => start.is_empty(),
            None => false,
        };
        is_host && self.port.map_or(WEB_PORTS.contains(&target.port), |port| port == target.port)
    }

    /// The port of this machine that it names, which is to be there inside the sandbox too.
    pub fn forwarded(&self) -> Option<Target> {
        let target = Target { host: self.host.clone(), port: self.port? };
        (target.is_loopback() && !self.is_wildcard && target.port >= LOWEST_FORWARDED)
            .then_some(target)
    }
}

impl TryFrom<String> for HostRule {
    type Error = String;

    fn try_from(entry: String) -> Result<HostRule, String> {
        let below = entry.strip_prefix("*.");
        let Some((host, port)) = split(below.unwrap_or(&entry)) else {
            return Err(format!(
                "\"{entry}\" must be name, *.name or name:port, with no https:// and no path"
            ));
        };
        let is_forwardable = port.is_some_and(|port| port >= LOWEST_FORWARDED);
        if !is_forwardable && (Target { host: host.clone(), port: 0 }).is_loopback() {
            return Err(format!(
                "\"{entry}\" is this machine, so it needs a port of at least {LOWEST_FORWARDED}"
            ));
        }
        Ok(HostRule { host, is_wildcard: below.is_some(), port })
    }
}

impl From<HostRule> for String {
    fn from(rule: HostRule) -> String {
        let star = if rule.is_wildcard { "*." } else { "" };
        let port = rule.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{star}{}{port}", bracketed(&rule.host))
    }
}

/// Whether it is this machine's own, or one on the user's own network.
pub fn is_private(address: IpAddr) -> bool {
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

/// Whether it is that of one host on the internet.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => (1..224).contains(&v4.octets()[0]) && !is_private(address),
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 carries an IPv4 address in the last 32 bits.
            [0x64, 0xff9b, ..] => is_public(Ipv4Addr::from(v6.to_bits() as u32).into()),
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// A host that a program asked for in vain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// With its port.
    pub host: String,
    /// The entry of `allow_hosts` that would let it through.
    pub allow: String,
    /// Its name is allowed, and leads to a local or private address.
    pub is_private: bool,
    /// The agent's program asks for it at each start, and works without it.
    pub is_routine: bool,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Refusal { host, allow, is_private, is_routine } = self;
        if let Err(why) = HostRule::try_from(allow.clone()) {
            return write!(f, "{host}; it cannot be allowed: {why}");
        }
        let why = match (is_private, is_routine) {
            (true, _) => ", which leads to a private address",
            (false, true) => ", which the agent asks for by itself and does not need",
            (false, false) => "",
        };
        write!(f, "{host}{why}; to allow it, add to [sandbox]: allow_hosts = [\"{allow}\"]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(entry: &str, authority: &str) -> bool {
        let rule = HostRule::try_from(entry.to_owned()).unwrap();
        rule.allows(&Target::parse(authority, 443).unwrap())
    }

    #[test]
    fn a_name_allows_its_web_ports_and_a_port_only_itself() {
        assert!(allows("Example.test", "example.TEST.:80"));
        assert!(!allows("example.test", "example.test:22"));
        assert!(allows("example.test:22", "example.test:22"));
        assert!(!allows("example.test:22", "example.test"));
        assert!(allows("[fd00:0::1]:81", "[fd00::1]:81"));
    }

    #[test]
    fn a_wildcard_allows_the_names_below_and_no_lookalike() {
        assert!(allows("*.example.test", "a.b.example.test"));
        for host in ["example.test", "badexample.test", "a.example.test.other.test"] {
            assert!(!allows("*.example.test", host), "{host}");
        }
        assert!(!allows("example.test", "a.example.test"));
    }

    #[test]
    fn an_entry_that_is_no_host_is_refused() {
        for entry in [
            "",
            "*",
            "https://a.test",
            "a.test/b",
            "a.test:0",
            "a..b",
            "localhost",
            "127.0.0.1:80",
            "::1",
        ] {
            assert!(HostRule::try_from(entry.to_owned()).is_err(), "{entry}");
        }
    }

    #[test]
    fn the_entry_that_is_advised_allows_its_target_and_no_other_name() {
        let mut random = fastrand::Rng::with_seed(19);
        let hosts =
            ["a.test", "b.a.test", "ba.test", "localhost", "127.0.0.1", "[::1]", "10.0.0.1"];
        let mut any_target = || {
            let target =
                Target::parse(hosts[random.usize(..hosts.len())], random.u16(1024..)).unwrap();
            let ports = if target.is_loopback() { &[][..] } else { &WEB_PORTS };
            Target { port: ports.get(random.usize(..3)).copied().unwrap_or(target.port), ..target }
        };
        for _ in 0..2000 {
            let (target, other) = (any_target(), any_target());
            let written = HostRule::try_from(String::from(target.rule())).unwrap();
            assert!(written.allows(&target), "{target}");
            assert!(!written.allows(&other) || other.host == target.host, "{target} {other}");
        }
    }

    #[test]
    fn no_entry_is_advised_that_the_config_would_refuse() {
        let host = String::from("localhost:80");
        let refusal = Refusal { allow: host.clone(), host, is_private: false, is_routine: false };
        assert!(!refusal.to_string().contains("allow_hosts"));
    }

    #[test]
    fn a_urls_server_is_what_follows_its_login() {
        let target = Target::of_url("http://a.test@b.test:81/c@d.test").unwrap();
        assert_eq!(target.to_string(), "b.test:81");
        assert_eq!(Target::of_url("https://a.test?b").unwrap().port, 443);
        assert_eq!(Target::of_url("ftp://a.test"), None);
    }

    #[test]
    fn private_addresses_are_known_in_every_spelling() {
        let private = "127.0.0.2 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.100.1.1 \
                       :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["198.51.100.7", "172.32.0.1", "2001:db8::1", "64:ff9b::c633:6407"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}

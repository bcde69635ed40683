//! Which proxy our requests go through. ureq would prefer `ALL_PROXY`, which often names a SOCKS
//! proxy that it is built without, and would then use none at all.

use ureq::{Proxy, ProxyProtocol};

use crate::sys::env;

/// In the order of curl and git, for a service that speaks HTTPS.
const VARIABLES: [&str; 6] =
    ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "http_proxy", "HTTP_PROXY"];

pub fn from_environment() -> Option<Proxy> {
    chosen(env::var)
}

fn chosen(variable: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
    let mut named = VARIABLES.iter().filter_map(|name| Proxy::new(&variable(name)?).ok());
    let proxy = named
        .find(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))?;

    // Only a builder takes exceptions.
    let mut builder = Proxy::builder(proxy.protocol()).host(proxy.host()).port(proxy.port());
    if let Some(username) = proxy.username() {
        builder = builder.username(username);
    }
    if let Some(password) = proxy.password() {
        builder = builder.password(password);
    }
    let exceptions = variable("NO_PROXY").or_else(|| variable("no_proxy")).unwrap_or_default();
    for host in exceptions.split(',').map(str::trim).filter(|host| !host.is_empty()) {
        builder = builder.no_proxy(host);
    }
    builder.build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(variables: &[(&str, &str)]) -> Option<Proxy> {
        chosen(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn the_first_proxy_that_we_can_speak_to_is_chosen() {
        let host = |variables| given(variables).map(|proxy| proxy.host().to_owned());
        assert_eq!(host(&[("ALL_PROXY", "http://a"), ("https_proxy", "b:3128")]).unwrap(), "b");
        assert_eq!(host(&[("ALL_PROXY", "socks5://a"), ("http_proxy", "http://c")]).unwrap(), "c");
        assert_eq!(host(&[("ALL_PROXY", "socks5://a")]), None);
    }

    #[test]
    fn its_password_and_the_exceptions_are_kept() {
        let variables = [("https_proxy", "http://me:p%40ss@b:81"), ("no_proxy", "x.test, .y.test")];
        let proxy = given(&variables).unwrap();
        assert_eq!((proxy.password(), proxy.port()), (Some("p@ss"), 81));
        assert!(proxy.is_no_proxy(&"https://api.y.test/".parse().unwrap()));
        assert!(!proxy.is_no_proxy(&"https://z.test/".parse().unwrap()));
    }
}

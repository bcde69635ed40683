//! The HTTP client that every service shares.
//!
//! Each request has a time limit. A read that fails is repeated, and a write never is. A rate limit
//! is stored in a file, so that it holds for every process until it ends. Redirects are not
//! followed, so a credential goes only where it was sent.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::proxy;
use crate::audit::{Log, Record};
use crate::model::backoff::Backoff;
use crate::model::text;
use crate::model::time::{HOUR, MINUTE, Time};
use crate::sys::files;

const LARGEST_REPLY: u64 = 64 << 20;

/// No service asks for a longer rest, so a longer one means that the clock was wrong.
const LONGEST_REST: Duration = Duration::from_secs(HOUR.as_secs() + 300);

#[derive(Clone)]
pub struct Client {
    /// Names the service in errors.
    service: String,
    /// What its actions in the log begin with.
    pub log_name: String,
    agent: ureq::Agent,
    /// How often a failed read is repeated.
    pub retries: usize,
    /// Where a rate limit is kept, so that every command honours it.
    pub rate_limit_file: Option<PathBuf>,
    /// Where it is kept instead when only this client's own budget is spent.
    budget_file: Option<PathBuf>,
    /// The first rest after a limit that names no time.
    pub usual_rest: Duration,
}

pub struct Call<'a> {
    pub method: &'a str,
    pub url: &'a str,
    pub headers: Vec<(&'static str, &'a str)>,
    pub body: String,
    /// Sending it twice does no harm.
    pub is_read: bool,
}

pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A service's answer that was not a success.
#[derive(Debug)]
pub struct Rejection {
    pub status: u16,
    pub message: String,
    /// Trying the same thing again cannot help. A bad token can be mended, so that is not final.
    pub is_final: bool,
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "it answered {}: {}", self.status, self.message)
    }
}

impl std::error::Error for Rejection {}

impl Rejection {
    /// `None` if this error is no rejection.
    pub fn status_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Rejection>().map(|rejection| rejection.status)
    }

    /// Whether this error is a rejection, and a final one.
    pub fn is_final(error: &anyhow::Error) -> bool {
        error.downcast_ref::<Rejection>().is_some_and(|rejection| rejection.is_final)
    }
}

/// A service has asked us to stay away.
#[derive(Debug)]
pub struct RateLimit {
    pub until: Time,
    message: String,
}

impl std::fmt::Display for RateLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The reply if it is a success, or else its `Rejection`.
    pub fn checked(self) -> Result<Reply> {
        if (200..300).contains(&self.status) { Ok(self) } else { Err(self.rejection()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).context("its reply is not what was expected")
    }

    fn rejection(&self) -> anyhow::Error {
        let is_final = matches!(self.status, 400 | 404 | 405 | 409 | 410 | 413 | 422);
        Rejection { status: self.status, message: self.message(), is_final }.into()
    }

    /// The service's own words for a failure, as one short line.
    fn message(&self) -> String {
        let document: Value = self.json().unwrap_or_default();
        let parts =
            [&document["message"], &document["errors"][0]["message"], &document["errors"][0]];
        let said = parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ");
        let said = if said.is_empty() { String::from_utf8_lossy(&self.body).into() } else { said };
        text::one_line(text::head(&said, 200))
    }

    /// A 403 is a rate limit only if it says so: a missing permission has the same status.
    fn is_rate_limit(&self) -> bool {
        let says_so = || {
            self.header("retry-after").is_some()
                || self.header("x-ratelimit-remaining") == Some("0")
                || self.message().to_lowercase().contains("rate limit")
        };
        self.status == 429 || (self.status == 403 && says_so())
    }

    /// Of a rate limit: whether one budget is spent, rather than the whole service asking for a
    /// pause. GraphQL says so inside a success.
    fn spends_one_budget(&self) -> bool {
        let names_it = self.header("x-ratelimit-resource").is_some()
            && self.header("x-ratelimit-remaining") == Some("0");
        names_it || (self.status == 200 && self.header("retry-after").is_none())
    }

    /// How long its headers ask us to wait, if they say.
    fn requested_wait(&self, now: Time) -> Option<Duration> {
        let seconds = |name| self.header(name)?.parse().ok().map(Duration::from_secs);
        if let Some(wait) = seconds("retry-after") {
            return Some(wait);
        }
        // Every reply names the time of the next reset, which matters only once nothing remains.
        if self.header("x-ratelimit-remaining") != Some("0") {
            return None;
        }
        let reset = Time(0) + seconds("x-ratelimit-reset")?;
        Some(reset.since(now))
    }
}

/// A time in which a service must not be asked, as it is stored.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Rest {
    until: Time,
    /// How many limits came in a row before this one.
    count: u32,
}

impl Rest {
    fn stored_in(file: Option<&Path>) -> Result<Rest> {
        let Some(file) = file else { return Ok(Rest::default()) };
        let stored = files::read(file)?.unwrap_or_default();
        // A power cut can empty the file, which costs only one early request.
        Ok(serde_json::from_slice(&stored).unwrap_or_default())
    }

    /// The rest that follows this one when `reply` announces a limit. Where the reply names no
    /// time, `usual` doubles with each limit in a row.
    fn next(&self, reply: &Reply, usual: Duration, now: Time) -> Rest {
        let is_in_a_row = now.since(self.until) < 2 * MINUTE;
        let count = if is_in_a_row { self.count + 1 } else { 0 };
        let doubled = usual * (1 << count.min(5));
        let wait = reply.requested_wait(now).unwrap_or(doubled).min(HOUR);
        // Times are stored in whole seconds, so one is added rather than the fraction lost.
        Rest { until: now + wait + Duration::from_secs(1), count }
    }

    fn holds_at(&self, now: Time) -> bool {
        self.until > now && self.until <= now + LONGEST_REST
    }
}

impl Client {
    pub fn new(service: &str, timeout: Duration) -> Client {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange; we take that for its size and build \
                      time"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy::from_environment())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(timeout))
            .user_agent(concat!("robot-army/", env!("CARGO_PKG_VERSION")));
        Client {
            service: service.into(),
            log_name: service.to_lowercase(),
            agent: config.build().into(),
            retries: 0,
            rate_limit_file: None,
            budget_file: None,
            usual_rest: MINUTE,
        }
    }

    /// A client for the same service, whose requests count against a budget of their own.
    pub fn with_budget(&self, file: PathBuf) -> Client {
        Client { budget_file: Some(file), ..self.clone() }
    }

    /// Any reply below 500 that is no rate limit. Reads are repeated; writes never are.
    pub fn send(&self, call: &Call, log: &Log) -> Result<Reply> {
        if let Some(until) = self.resting_until()? {
            let message = format!("{} has asked us to wait until {}", self.service, until.local());
            bail!(RateLimit { until, message });
        }
        let mut backoff = Backoff::default();
        loop {
            let error = match self.send_once(call) {
                Ok(reply) if reply.is_rate_limit() => return Err(self.rest(&reply, log)?),
                Ok(reply) if reply.status < 500 => return Ok(reply),
                Ok(reply) => reply.rejection(),
                Err(error) => error,
            };
            if !call.is_read || backoff.failures as usize >= self.retries {
                return Err(error.context(format!("{} could not be asked", self.service)));
            }
            backoff = backoff.after_failure(Time::now());
            let detail = json!({
                "method": call.method,
                "path": call.url.parse::<Uri>()?.path(),
                "attempt": backoff.failures,
            });
            log.error(self.record("retry").with(detail), &error)?;
            std::thread::sleep(backoff.delay());
        }
    }

    /// Whatever it answers, with no second try and no regard for rate limits.
    pub fn send_once(&self, call: &Call) -> Result<Reply> {
        let mut request = Request::builder();
        for (name, value) in &call.headers {
            request = request.header(*name, *value);
        }
        let request = request.method(call.method).uri(call.url);
        // A webhook's URL is its secret, and some of ureq's errors quote it.
        let hide =
            |error: ureq::Error| anyhow!("{}", error.to_string().replace(call.url, "its URL"));
        let sent = if call.method == "GET" {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(&call.body)?)
        };
        let (head, mut body) = sent.map_err(hide)?.into_parts();
        let body = body.with_config().limit(LARGEST_REPLY).read_to_vec().map_err(hide)?;
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
    }

    fn record(&self, what: &str) -> Record {
        Record::new(format!("{}.{what}", self.log_name))
    }

    /// When the stored rate limits end, if any holds now.
    pub fn resting_until(&self) -> Result<Option<Time>> {
        let mut until = None;
        for file in [&self.rate_limit_file, &self.budget_file] {
            let rest = Rest::stored_in(file.as_deref())?;
            until = until.max(rest.holds_at(Time::now()).then_some(rest.until));
        }
        Ok(until)
    }

    /// Stores the rate limit that this reply announces, and gives the error that tells of it.
    pub fn rest(&self, reply: &Reply, log: &Log) -> Result<anyhow::Error> {
        let budget_file = self.budget_file.as_deref().filter(|_| reply.spends_one_budget());
        let file = budget_file.or(self.rate_limit_file.as_deref());
        let rest = Rest::stored_in(file)?.next(reply, self.usual_rest, Time::now());
        if let Some(file) = file {
            files::replace(file, serde_json::to_vec(&rest)?)?;
        }
        let message = format!(
            "{}'s rate limit is reached; nothing is asked until {}",
            self.service,
            rest.until.local()
        );
        let error = anyhow!(RateLimit { until: rest.until, message });
        let detail = json!({"until": rest.until, "status": reply.status});
        log.error(self.record("rate_limited").with(detail), &error)?;
        Ok(error)
    }
}

/// Whether two URLs share a scheme, a host and a port, so that a credential for one may go to the
/// other.
pub fn is_same_origin(a: &str, b: &str) -> bool {
    let origin = |url: &str| {
        url.parse::<Uri>().ok().map(|uri| (uri.scheme().cloned(), uri.authority().cloned()))
    };
    origin(a).is_some() && origin(a) == origin(b)
}

/// The pairs URL-encoded, for a query or for the body of a form.
pub fn form(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time(1_000_000_000);

    fn reply(status: u16, headers: &[(&'static str, &str)], body: &str) -> Reply {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.insert(*name, value.parse().unwrap());
        }
        Reply { status, headers: map, body: body.into() }
    }

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        let base = "https://api.example.test/v3";
        assert!(is_same_origin(base, "https://api.example.test/other?page=2"));
        for other in [
            "http://api.example.test/v3",
            "https://api.example.test:8443/v3",
            "https://api.example.test.other.test/v3",
            "https://api.example.test@other.test/v3",
            "/v3",
        ] {
            assert!(!is_same_origin(base, other), "{other}");
        }
        assert!(!is_same_origin("not a url", "not a url"));
    }

    #[test]
    fn a_403_is_a_rate_limit_only_if_it_says_so() {
        assert!(reply(429, &[], "").is_rate_limit());
        assert!(reply(403, &[("retry-after", "5")], "").is_rate_limit());
        assert!(reply(403, &[("x-ratelimit-remaining", "0")], "").is_rate_limit());
        assert!(reply(403, &[], r#"{"message": "A secondary Rate Limit"}"#).is_rate_limit());
        assert!(!reply(403, &[("x-ratelimit-remaining", "9")], "Forbidden").is_rate_limit());
        assert!(!reply(200, &[("x-ratelimit-remaining", "0")], "").is_rate_limit());
    }

    #[test]
    fn a_rest_lasts_as_long_as_was_asked_up_to_an_hour() {
        let seconds = |headers: &[(&'static str, &str)]| {
            let rest = Rest::default().next(&reply(429, headers, ""), MINUTE, NOW);
            rest.until.since(NOW).as_secs()
        };
        let reset = ("x-ratelimit-reset", "1000300");
        assert_eq!(seconds(&[("retry-after", "7"), reset]), 8);
        assert_eq!(seconds(&[("x-ratelimit-remaining", "0"), reset]), 301);
        assert_eq!(seconds(&[("x-ratelimit-remaining", "5"), reset]), 61);
        assert_eq!(seconds(&[("retry-after", "86400")]), 3601);
    }

    #[test]
    fn a_rest_that_names_no_time_doubles_while_limits_come_in_a_row() {
        let limit = reply(429, &[], "");
        let mut rest = Rest::default();
        let mut now = NOW;
        for minutes in [1, 2, 4, 8, 16, 32, 32] {
            rest = rest.next(&limit, MINUTE, now);
            assert_eq!(rest.until.since(now).as_secs(), minutes * 60 + 1);
            now = rest.until;
        }
        assert_eq!(rest.next(&limit, MINUTE, now + HOUR).count, 0);
    }

    #[test]
    fn a_rest_from_a_wrong_clock_does_not_hold() {
        let holds = |until| Rest { until, count: 0 }.holds_at(NOW);
        assert!(holds(NOW + HOUR));
        assert!(!holds(NOW));
        assert!(!holds(NOW + 2 * HOUR));
    }
}

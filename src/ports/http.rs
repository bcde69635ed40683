//! HTTP for every service: time limits, repeated reads, and rate limits that outlast the process.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use crate::audit::{Log, Record};
use crate::model::backoff::Backoff;
use crate::model::text;
use crate::model::time::{HOUR, MINUTE, Time};
use crate::sys::files;

const LARGEST_REPLY: u64 = 64 << 20;

/// No service asks for a longer rest, so a longer one means that the clock was wrong.
const LONGEST_REST: Duration = Duration::from_secs(HOUR.as_secs() + 300);

pub struct Client {
    /// Names the service in the log and in errors.
    service: &'static str,
    agent: ureq::Agent,
    pub retries: usize,
    /// Where a rate limit is kept, so that every command honours it.
    pub rate_limit_file: Option<PathBuf>,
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
    pub fn is_final(error: &anyhow::Error) -> bool {
        error.downcast_ref::<Rejection>().is_some_and(|no| no.is_final)
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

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
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Rest {
    until: Time,
    /// How many limits have come in a row.
    count: u32,
}

impl Client {
    pub fn new(service: &'static str, timeout: Duration) -> Client {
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
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(timeout))
            .user_agent(concat!("robot-army/", env!("CARGO_PKG_VERSION")));
        Client {
            service,
            agent: config.build().into(),
            retries: 0,
            rate_limit_file: None,
            usual_rest: MINUTE,
        }
    }

    /// Any reply below 500 that is no rate limit. Reads are repeated; writes never are.
    pub fn send(&self, call: &Call, log: &Log) -> Result<Reply> {
        if let Some(until) = self.resting_until()? {
            bail!("{} has asked us to wait until {}", self.service, until.local());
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

    fn send_once(&self, call: &Call) -> Result<Reply> {
        let request = call
            .headers
            .iter()
            .fold(Request::builder(), |request, (name, value)| request.header(*name, *value));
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
        Record::new(format!("{}.{what}", self.service.to_lowercase()))
    }

    fn last_rest(&self) -> Result<Rest> {
        let stored = self.rate_limit_file.as_deref().map(files::read).transpose()?.flatten();
        // A power cut can empty the file, which costs only one early request.
        Ok(stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    pub fn resting_until(&self) -> Result<Option<Time>> {
        let (until, now) = (self.last_rest()?.until, Time::now());
        Ok((until > now && until <= now + LONGEST_REST).then_some(until))
    }

    /// Stores the rate limit that this reply announces, and gives the error that tells of it.
    pub fn rest(&self, reply: &Reply, log: &Log) -> Result<anyhow::Error> {
        let (last, now) = (self.last_rest()?, Time::now());
        let count = if now.since(last.until) < 2 * MINUTE { last.count + 1 } else { 0 };
        let seconds = |name| reply.header(name)?.parse().ok().map(Duration::from_secs);
        let reset = seconds("x-ratelimit-reset")
            .filter(|_| reply.header("x-ratelimit-remaining") == Some("0"));
        let asked = seconds("retry-after").or(reset.map(|epoch| (Time(0) + epoch).since(now)));
        // Times are stored in whole seconds, so one is added rather than the fraction lost.
        let until = now
            + asked.unwrap_or(self.usual_rest * (1 << count.min(5))).min(HOUR)
            + Duration::from_secs(1);
        if let Some(file) = &self.rate_limit_file {
            files::replace(file, serde_json::to_vec(&Rest { until, count })?)?;
        }
        let error = anyhow!(
            "{}'s rate limit is reached; nothing is asked until {}",
            self.service,
            until.local()
        );
        log.error(
            self.record("rate_limited").with(json!({"until": until, "status": reply.status})),
            &error,
        )?;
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

pub fn form(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

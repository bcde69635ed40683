//! Listens, reads each request, and sends the answer that `routes` gives.
//!
//! Much of this makes up for what tiny_http lacks: it has no timeouts, it can strand a connection
//! behind stalled ones, and dropping a request allocates whatever body it claims to have.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::Read;
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;

use super::access::Access;
use super::restart::{self, Restart};
use super::submissions::Submissions;
use super::{Answer, HttpError, Request, Response, routes};
use crate::audit::Record;
use crate::ops::Ctx;
use crate::sys::{env, sockets};

const LARGEST_BODY: usize = 64 << 10;
/// A request that claims more than this is leaked, since dropping it could abort us.
const LARGEST_DROPPED: usize = 64 << 20;
/// After this many leaked requests the server starts itself afresh.
const MOST_LEAKS: usize = 100;
/// How long a connection may go on sending.
const LIFETIME: Duration = Duration::from_secs(30);
/// How often the open connections are looked over.
const SWEEP: Duration = Duration::from_millis(500);

const HEADERS: [(&str, &str); 4] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; frame-src 'self'; form-action \
         'self'; frame-ancestors 'self'; base-uri 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
];

/// What the threads that answer requests share.
pub(super) struct Site {
    pub access: Access,
    pub config_file: PathBuf,
    pub include_simulated: bool,
    pub submissions: Arc<Submissions>,
    leaks: AtomicUsize,
}

/// Serves until it is killed. `announce` is given the link to open, once.
pub fn serve(
    ctx: Ctx,
    bind: &str,
    port: u16,
    include_simulated: bool,
    announce: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    let numeric = if bind == "localhost" { "127.0.0.1" } else { bind };
    let ip: IpAddr =
        numeric.parse().map_err(|_| misuse!("\"{bind}\" is not an IP address; try 127.0.0.1"))?;
    let access = Access::on(ip, &ctx.config.state)?;
    let restart = Restart::last();
    if let Some(Restart { reason, .. }) = &restart {
        ctx.log.error(Record::new("web.restart"), &anyhow!("{reason}"))?;
    }
    let port = restart.as_ref().map_or(port, |restart| restart.port);
    let listener = TcpListener::bind((ip, port)).with_context(|| {
        format!("cannot listen on {ip} port {port}; choose another with --bind or --port")
    })?;
    let address = listener.local_addr()?;
    sockets::limit_sending(&listener, LIFETIME)?;
    let record =
        Record::new("web.start").target(address).with(json!({"bind": ip, "port": address.port()}));
    ctx.log.event(record)?;
    let link = link_to(address, &access);
    let site = Arc::new(Site {
        access,
        config_file: ctx.config.file.clone(),
        include_simulated,
        submissions: Arc::default(),
        leaks: AtomicUsize::new(0),
    });
    if restart.is_none() {
        announce(&link)?;
    }
    restart::on_panic(address.port());
    let server =
        tiny_http::Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
    let Err(error) = answer_requests(&server, address, &site);
    Restart { port: address.port(), reason: format!("{error:#}") }.exec()
}

fn link_to(address: SocketAddr, access: &Access) -> String {
    let host = if address.ip().is_unspecified() {
        format!("{}:{}", env::host_name(), address.port())
    } else {
        address.to_string()
    };
    match &access.secret {
        Some(secret) => format!("http://{host}/?key={secret}"),
        None => format!("http://{host}/"),
    }
}

/// Answers each request on a thread of its own, until the server must restart.
fn answer_requests(
    server: &tiny_http::Server,
    address: SocketAddr,
    site: &Arc<Site>,
) -> Result<Infallible> {
    let mut first_seen = HashMap::new();
    let mut swept = Instant::now();
    loop {
        if let Some(raw) = server.recv_timeout(SWEEP)? {
            let site = site.clone();
            std::thread::Builder::new().spawn(move || answer(&site, raw))?;
        }
        ensure!(site.leaks.load(Relaxed) < MOST_LEAKS, "{MOST_LEAKS} requests claimed huge bodies");
        if swept.elapsed() >= SWEEP {
            swept = Instant::now();
            sweep(address, &mut first_seen)?;
        }
    }
}

/// Stops reading from old connections, and frees any new one that is stranded in tiny_http's queue.
fn sweep(address: SocketAddr, first_seen: &mut HashMap<SocketAddr, Instant>) -> Result<()> {
    let before = std::mem::take(first_seen);
    for peer in sockets::peers(address.port())? {
        let since = before.get(&peer).copied().unwrap_or_else(Instant::now);
        first_seen.insert(peer, since);
        if since.elapsed() > LIFETIME {
            sockets::shut(peer, Shutdown::Read)?;
        }
    }
    // The thread that is started for a connection takes from the queue once that has closed.
    let new_connections = first_seen.keys().filter(|peer| !before.contains_key(peer)).count();
    for _ in 0..new_connections {
        TcpStream::connect_timeout(&address, SWEEP)?;
    }
    Ok(())
}

fn answer(site: &Site, mut raw: tiny_http::Request) {
    let request = read(&mut raw);
    let Answer { response, afterwards } = routes::answer(site, &request);
    // An error here means that the client has gone, and there is no one to tell.
    let _ = send(site, raw, &request, response);
    if let Some(afterwards) = afterwards {
        afterwards();
    }
}

fn read(raw: &mut tiny_http::Request) -> Request {
    let (path, query) = raw.url().split_once('?').unwrap_or((raw.url(), ""));
    let mut form = query.as_bytes().to_vec();
    let headers = raw
        .headers()
        .iter()
        .map(|header| (header.field.to_string(), header.value.to_string()))
        .collect();
    let mut request = Request {
        method: raw.method().to_string(),
        path: path.into(),
        fields: Vec::new(),
        headers,
        peer: raw.remote_addr().copied(),
        unreadable: None,
    };
    match body_length(&request) {
        Err(problem) => request.unreadable = Some(problem),
        Ok(length) if request.is_post() => {
            form.clear();
            let read = raw.as_reader().take(length as u64).read_to_end(&mut form);
            if read.ok() != Some(length) {
                request.unreadable = Some(HttpError::new(400, "The body was cut short."));
            }
        }
        Ok(_) => {}
    }
    request.fields = form_urlencoded::parse(&form).into_owned().collect();
    request
}

/// The length that a request claims for its body, or why it is refused.
fn body_length(request: &Request) -> Result<usize, HttpError> {
    if request.header("Transfer-Encoding").is_some() {
        return Err(HttpError::new(411, "Send the body with a Content-Length."));
    }
    let Some(claimed) = request.header("Content-Length") else { return Ok(0) };
    match claimed.trim().parse() {
        Ok(length) if length <= LARGEST_BODY => Ok(length),
        _ => Err(HttpError::new(413, "A body may hold 64 KiB at most.")),
    }
}

fn send(
    site: &Site,
    raw: tiny_http::Request,
    request: &Request,
    response: Response,
) -> std::io::Result<()> {
    let mut reply = tiny_http::Response::from_data(response.body)
        .with_status_code(response.status)
        .with_chunked_threshold(usize::MAX);
    let own_headers = response.headers.iter().map(|(name, value)| (*name, value.as_str()));
    for (name, value) in own_headers.chain(HEADERS) {
        if let Ok(header) = tiny_http::Header::from_bytes(name, value) {
            reply.add_header(header);
        }
    }
    if raw.body_length().unwrap_or(0) <= LARGEST_DROPPED {
        return raw.respond(reply);
    }
    site.leaks.fetch_add(1, Relaxed);
    // Upgrading is the one way to answer without dropping the body's reader.
    std::mem::forget(raw.upgrade("close", reply));
    if let Some(peer) = request.peer {
        sockets::shut(peer, Shutdown::Both)?;
    }
    Ok(())
}

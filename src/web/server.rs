//! Listening, and making up for what tiny_http lacks: it has no timeouts, it can strand a
//! connection behind stalled ones, and dropping a request allocates whatever body it claims to
//! have.

use std::collections::HashMap;
use std::io::Read;
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use super::access::Access;
use super::{Request, Response, routes};
use crate::audit::Record;
use crate::ops::Ctx;
use crate::sys::{env, sockets};

const LARGEST_BODY: usize = 64 << 10;
/// A request that claims more than this is leaked, since dropping it could abort us.
const LARGEST_DROPPED: usize = 64 << 20;
const MOST_LEAKS: usize = 100;
/// How long a connection may go on sending.
const LIFETIME: Duration = Duration::from_secs(30);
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

pub(super) struct Site {
    pub access: Access,
    pub config_file: PathBuf,
    pub include_simulated: bool,
    leaks: AtomicUsize,
}

/// Serves until it is killed. `announce` is given the link to open.
pub fn serve(
    ctx: Ctx,
    bind: &str,
    port: u16,
    include_simulated: bool,
    announce: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    let ip: IpAddr = if bind == "localhost" { "127.0.0.1" } else { bind }
        .parse()
        .map_err(|_| misuse!("\"{bind}\" is not an IP address; try 127.0.0.1"))?;
    let access = Access::on(ip, &ctx.config.state)?;
    let listener = TcpListener::bind((ip, port)).with_context(|| {
        format!("cannot listen on {ip} port {port}; choose another with --bind or --port")
    })?;
    let address = listener.local_addr()?;
    sockets::limit_sending(&listener, LIFETIME)?;
    let record =
        Record::new("web.start").target(address).with(json!({"bind": ip, "port": address.port()}));
    ctx.log.event(record)?;
    let host = if ip.is_unspecified() {
        format!("{}:{}", env::host_name(), address.port())
    } else {
        address.to_string()
    };
    let key = access.secret.as_ref().map_or(String::new(), |secret| format!("?key={secret}"));
    let site = Arc::new(Site {
        access,
        config_file: ctx.config.file.clone(),
        include_simulated,
        leaks: AtomicUsize::new(0),
    });
    let server =
        tiny_http::Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
    announce(&format!("http://{host}/{key}"))?;
    let mut born = HashMap::new();
    let mut swept = Instant::now();
    let why = loop {
        match server.recv_timeout(SWEEP) {
            Ok(Some(raw)) => {
                let site = site.clone();
                std::thread::Builder::new().spawn(move || answer(&site, raw))?;
            }
            Ok(None) => {}
            Err(error) => break anyhow!(error),
        }
        if site.leaks.load(Relaxed) >= MOST_LEAKS {
            break anyhow!("{MOST_LEAKS} requests claimed huge bodies");
        }
        if swept.elapsed() >= SWEEP {
            swept = Instant::now();
            if let Err(error) = sweep(address, &mut born) {
                break error;
            }
        }
    };
    // One failed accept ends tiny_http's listening for good. A new image frees every descriptor.
    ctx.log.error(Record::new("web.restart"), &why)?;
    Err(std::process::Command::new(env::sibling("ra-web")?)
        .args(std::env::args_os().skip(1))
        .exec()
        .into())
}

/// Stops reading from old connections, and frees any new one that is stranded in tiny_http's queue.
fn sweep(address: SocketAddr, born: &mut HashMap<SocketAddr, Instant>) -> Result<()> {
    let before = std::mem::take(born);
    for peer in sockets::peers(address.port())? {
        let since =
            *born.entry(peer).or_insert(before.get(&peer).copied().unwrap_or_else(Instant::now));
        if since.elapsed() > LIFETIME {
            sockets::shut(peer, Shutdown::Read)?;
        }
    }
    // The thread that is started for a connection takes from the queue once that has closed.
    for _ in born.keys().filter(|peer| !before.contains_key(peer)) {
        TcpStream::connect_timeout(&address, SWEEP)?;
    }
    Ok(())
}

fn answer(site: &Site, mut raw: tiny_http::Request) {
    let request = read(&mut raw);
    let (response, afterwards) = routes::answer(site, &request);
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
    let length = request
        .header("Content-Length")
        .map_or(Some(0), |length| length.trim().parse::<usize>().ok());
    if request.header("Transfer-Encoding").is_some() {
        request.unreadable = Some((411, "Send the body with a Content-Length."));
    } else if length.is_none_or(|length| length > LARGEST_BODY) {
        request.unreadable = Some((413, "A body may hold 64 KiB at most."));
    } else if request.method == "POST" {
        form.clear();
        if raw.as_reader().take(length.unwrap_or(0) as u64).read_to_end(&mut form).ok() != length {
            request.unreadable = Some((400, "The body was cut short."));
        }
    }
    request.fields = form_urlencoded::parse(&form).into_owned().collect();
    request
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
    for (name, value) in
        response.headers.iter().map(|(name, value)| (*name, value.as_str())).chain(HEADERS)
    {
        tiny_http::Header::from_bytes(name, value)
            .into_iter()
            .for_each(|header| reply.add_header(header));
    }
    if raw.body_length().unwrap_or(0) <= LARGEST_DROPPED {
        return raw.respond(reply);
    }
    site.leaks.fetch_add(1, Relaxed);
    // Upgrading is the one way to answer without dropping the body's reader.
    std::mem::forget(raw.upgrade("close", reply));
    request.peer.map_or(Ok(()), |peer| sockets::shut(peer, Shutdown::Both).map(drop))
}

//! Finds who listens on a TCP port, and this process's connections, for a server whose library
//! hides them.
//!
//! The descriptors belong to that library, so nothing here closes one.

use std::mem::ManuallyDrop;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Duration;
use std::{fs, io};

/// Whether a server on `localhost` would find this port taken.
pub fn is_listened_on(port: u16) -> bool {
    // Any other failure, such as a machine without IPv6, tells of no listener.
    let is_taken = |address: IpAddr| {
        TcpListener::bind((address, port)).is_err_and(|e| e.kind() == io::ErrorKind::AddrInUse)
    };
    is_taken(Ipv4Addr::LOCALHOST.into()) || is_taken(Ipv6Addr::LOCALHOST.into())
}

fn connections() -> io::Result<Vec<(ManuallyDrop<TcpStream>, SocketAddr)>> {
    let numbers = fs::read_dir("/proc/self/fd")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let connection = |number| {
        // SAFETY: it is never closed through this, and on a number that is no longer an open socket
        // the calls made on it only fail.
        let stream = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(number) });
        stream.peer_addr().ok().map(|peer| (stream, peer))
    };
    Ok(numbers.filter_map(connection).collect())
}

/// Those who are connected to this port of ours.
pub fn peers(port: u16) -> io::Result<Vec<SocketAddr>> {
    let is_accepted = |stream: &TcpStream| stream.local_addr().is_ok_and(|own| own.port() == port);
    Ok(connections()?
        .into_iter()
        .filter(|(stream, _)| is_accepted(stream))
        .map(|(_, peer)| peer)
        .collect())
}

/// Says whether the connection was still there to be shut.
pub fn shut(peer: SocketAddr, how: Shutdown) -> io::Result<bool> {
    for (stream, other) in connections()? {
        if other == peer && stream.shutdown(how).is_ok() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Limits how long a write may block, on every connection that the listener accepts.
pub fn limit_sending(listener: &TcpListener, limit: Duration) -> io::Result<()> {
    TcpStream::from(OwnedFd::from(listener.try_clone()?)).set_write_timeout(Some(limit))
}

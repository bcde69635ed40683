//! `serve`: runs the web page until it is stopped. Its only output is the link, which is printed as
//! soon as the page can be reached.

use anyhow::Result;
use serde_json::json;

use crate::audit::Component;
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::verb::{INCLUDE_SIMULATED, JSON, Opt, option};

pub const BIND: Opt =
    option("bind", "A", "Listen on this address; any but loopback needs the printed link");
pub const PORT: Opt = option("port", "P", "Listen on this port");

pub fn serve(call: &Call) -> Result<Reply> {
    let port = call.number(PORT)?;
    let ctx = call.open_as(Component::Web)?;
    let settings = ctx.config.web.clone();
    let announce =
        |link: &str| Reply::new(json!({"url": link}), format!("{link}\n"))?.print(call.has(JSON));
    crate::web::serve(
        ctx,
        call.value(BIND).unwrap_or(&settings.bind),
        port.unwrap_or(settings.port),
        call.has(INCLUDE_SIMULATED),
        announce,
    )?;
    Ok(Reply::default())
}

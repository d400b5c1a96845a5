//! `foldwork preview`: serves one filter and one image to a page in the user's browser.

mod describe;
mod server;
mod session;
mod watch;

use crate::console::{self, Failure, Result};
use clap::ValueHint::{AnyPath, FilePath};
use server::Server;
use session::Session;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
pub(crate) struct Preview {
    /// A .mfg file, a folder that holds one, a .mar, or a filter from `foldwork list`
    #[arg(value_hint = AnyPath)]
    filter: PathBuf,
    /// The image to try it on
    #[arg(value_hint = FilePath)]
    image: PathBuf,
    /// The port to listen on, at 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

impl Preview {
    pub(super) fn run(self) -> Result {
        if foldwork::Language::of(&self.filter) != foldwork::Language::Mfg {
            foldwork::load_source(&self.filter)?;
            let name = console::name(&self.filter);
            return Err(Failure::new(format_args!("{name} is not an image filter"))
                .note("a filter is a .mfg file, a folder that holds one, or a .mar"));
        }
        let session = Arc::new(Session::open(self.filter, self.image)?);
        let server = Server::listen(self.port.unwrap_or(0))?;
        watch::start(session.clone())?;
        console::print(format_args!("{}\n", server.address()))?;
        console::remark("Open this address in a browser. Ctrl-C ends the preview.");
        server.serve(&session)
    }
}

/// With the main thread's stack, which the compiler's limits on nesting assume.
fn thread() -> std::thread::Builder {
    std::thread::Builder::new().stack_size(8 << 20)
}

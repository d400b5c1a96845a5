//! The HTTP side. No part of a request names a file: each route is a fixed word after the token.

use super::describe;
use super::session::{Order, Session};
use crate::commands::run::images::samples;
use crate::console::{Failure, Result};
use foldwork_diagnostic::printable;
use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use tiny_http::{Header, Method, Request, Response};

const MAX_REQUEST_BYTES: u64 = 1 << 20;
const TEXT: &str = "text/plain; charset=utf-8";
const BYTES: &str = "application/octet-stream";

pub(super) struct Server {
    http: tiny_http::Server,
    port: u16,
    token: String,
}

impl Server {
    pub(super) fn listen(port: u16) -> Result<Server> {
        let refusal = |cause: &dyn std::fmt::Display| {
            Failure::new(format_args!("cannot listen on port {port}: {cause}"))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|e| refusal(&e))?;
        let port = listener.local_addr().map_err(|e| refusal(&e))?.port();
        let http = tiny_http::Server::from_listener(listener, None).map_err(|e| refusal(&e))?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|e| refusal(&e))?;
        Ok(Server { http, port, token: format!("{:032x}", u128::from_le_bytes(random)) })
    }

    pub(super) fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Each request has a thread, so that a slow filter holds up nothing else.
    pub(super) fn serve(&self, session: &Arc<Session>) -> Result {
        loop {
            let request = self.http.recv().map_err(Failure::new)?;
            let (route, session) = (self.admit(&request), session.clone());
            // Without a thread, the request is dropped, which answers it with an error.
            let _ = super::thread().spawn(move || match route {
                Some(route) => answer(request, &route, &session),
                None => send(request, 403, TEXT, [b"Use the address that was printed.\n", b""]),
            });
        }
    }

    /// What follows the token, if the token and the host are ours. Another site can point its own
    /// name at this machine, but the browser then sends that name as the host.
    fn admit(&self, request: &Request) -> Option<String> {
        let host = request.headers().iter().find(|header| header.field.equiv("Host"))?;
        let host = host.value.as_str();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        let is_local = ["127.0.0.1", "localhost"].contains(&name) && port.parse() == Ok(self.port);
        let (token, route) = request.url().strip_prefix('/')?.split_once('/')?;
        (is_local && is_same_secret(token, &self.token)).then(|| route.to_owned())
    }
}

/// Its time does not tell how much of a guess was right.
fn is_same_secret(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0
}

fn answer(mut request: Request, route: &str, session: &Session) {
    match (request.method(), route) {
        (Method::Get, "") => {
            let page = foldwork_view::preview_page();
            send(request, 200, "text/html; charset=utf-8", [page.as_bytes(), b""]);
        }
        (Method::Get, "state") => {
            let state = describe::state(session).to_string();
            send(request, 200, "application/json", [state.as_bytes(), b""]);
        }
        (Method::Get, "original") => {
            send(request, 200, BYTES, [&session.picture.samples.shallow(), b""])
        }
        // Bare pixels, since any encoding would take longer than most filters.
        (Method::Post, "result") => {
            match read_order(&mut request).and_then(|it| session.draw(&it)) {
                Ok(Some(drawn)) => {
                    let notes = describe::notes(&drawn).to_string();
                    let pixels = samples(&drawn.image);
                    send(request, 200, BYTES, [&pixels.shallow(), notes.as_bytes()]);
                }
                Ok(None) => send(request, 204, TEXT, [b"", b""]),
                Err(failure) => refuse(request, &failure),
            }
        }
        (Method::Post, "file") => match read_order(&mut request).and_then(|it| session.file(&it)) {
            Ok(file) => send(request, 200, BYTES, [&file, b""]),
            Err(failure) => refuse(request, &failure),
        },
        _ => send(request, 404, TEXT, [b"There is no such page.\n", b""]),
    }
}

fn read_order(request: &mut Request) -> Result<Order> {
    let body = serde_json::from_reader(request.as_reader().take(MAX_REQUEST_BYTES)).ok();
    body.as_ref().and_then(Order::from_json).ok_or_else(|| Failure::new("the request is malformed"))
}

fn refuse(request: Request, Failure(message): &Failure) {
    send(request, 422, TEXT, [printable(message).as_bytes(), b""]);
}

/// The body is the two parts, end to end. A page that has gone away is no error.
fn send(request: Request, status: u16, kind: &str, [first, second]: [&[u8]; 2]) {
    let headers = [
        ("Content-Type", kind),
        ("Cache-Control", "no-store"),
        ("Referrer-Policy", "no-referrer"),
        ("X-Content-Type-Options", "nosniff"),
    ];
    let headers = headers.into_iter().flat_map(|(name, value)| Header::from_bytes(name, value));
    let length = Some(first.len() + second.len());
    let response =
        Response::new(status.into(), headers.collect(), first.chain(second), length, None);
    let _ = request.respond(response.with_chunked_threshold(usize::MAX));
}

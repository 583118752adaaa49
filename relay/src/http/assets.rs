//! Serves the files that `build.rs` embedded: the JS library and everything under `web/`.

use axum::Router;
use axum::http::header::{
    ACCEPT_ENCODING, ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, ETAG, VARY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::headers::{content_type, is_cached, items};

struct Content {
    etag: &'static str,
    bytes: &'static [u8],
    /// The same in each content coding that makes it smaller, the smallest first.
    packed: &'static [(&'static str, &'static [u8])],
}

// `FILES`: URL paths and their contents, sorted by path.
include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// The library's own files, which are served beside any game's.
pub(crate) fn routes() -> Router {
    let library = FILES.iter().filter(|(path, _)| path.starts_with("/baton"));
    library.fold(Router::new(), |router, &(path, content)| {
        let handler = async move |headers: HeaderMap| respond(path, content, &headers);
        router.route(path, get(handler))
    })
}

/// The demo at `/`, and every other embedded file at its own path.
pub(crate) async fn page(uri: Uri, headers: HeaderMap) -> Response {
    let path = if uri.path() == "/" { "/demo/index.html" } else { uri.path() };
    serve(path, &headers).unwrap_or_else(|| (StatusCode::NOT_FOUND, "There is no such page.\n").into_response())
}

/// Answers a request for an embedded file: `/demo/index.html` is `web/demo/index.html`.
pub(crate) fn serve(path: &str, headers: &HeaderMap) -> Option<Response> {
    let index = FILES.binary_search_by_key(&path, |file| file.0).ok()?;
    Some(respond(path, FILES[index].1, headers))
}

fn respond(path: &str, content: &Content, request: &HeaderMap) -> Response {
    let kind = content_type(path.as_ref());
    let headers = [
        (CONTENT_TYPE, kind.as_ref()),
        (ETAG, content.etag),
        // Always revalidated, so that a deploy never pairs an old script with a new wasm module.
        (CACHE_CONTROL, "no-cache"),
        (VARY, "accept-encoding"),
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (HeaderName::from_static("cross-origin-resource-policy"), "cross-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    if is_cached(request, content.etag) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    match content.packed.iter().find(|(coding, _)| accepts(request, coding)) {
        Some(&(coding, bytes)) => (headers, [(CONTENT_ENCODING, coding)], bytes).into_response(),
        None => (headers, content.bytes).into_response(),
    }
}

fn accepts(headers: &HeaderMap, wanted: &str) -> bool {
    items(headers, ACCEPT_ENCODING).any(|item| {
        let (coding, weight) = item.split_once(';').unwrap_or((item, ""));
        let weight = weight.trim().strip_prefix("q=").and_then(|q| q.parse().ok());
        coding.trim().eq_ignore_ascii_case(wanted) && weight != Some(0.0)
    })
}

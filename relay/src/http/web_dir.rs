//! `--web DIR`: a game's own files. This module decides which file a path may name; tower-http sends it.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, ETAG, X_CONTENT_TYPE_OPTIONS};
use axum::http::{Extensions, HeaderMap, HeaderValue, StatusCode, Uri, Version};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use percent_encoding::percent_decode_str;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{Predicate, SizeAbove};
use tower_http::services::ServeFile;
use tracing::warn;

use super::headers::content_type;
use crate::config::Config;
#[cfg(feature = "modules")]
use crate::modules::PageScripts;

const INDEX: &str = "index.html";

/// Files are compressed as they are sent, on the threads that run rooms, so speed counts for more than size.
const GZIP_LEVEL: i32 = 3;

/// A folder that is served.
pub(crate) struct Site {
    pub folder: PathBuf,
    /// Where the relay itself writes, and its TLS key. Secrets are there, and `--web . --state rooms` is easily typed.
    private: Vec<PathBuf>,
    #[cfg(feature = "modules")]
    pub scripts: PageScripts,
}

impl Site {
    /// The folder of `--web`, if there is one.
    pub fn new(config: &Config) -> Option<Arc<Self>> {
        let folder = config.web.clone()?;
        if !folder.join(INDEX).is_file() {
            warn!(?folder, "there is no {INDEX} to serve at /");
        }
        let private = config.state.iter().chain(&config.record).cloned();
        #[cfg(feature = "database")]
        let private = private.chain(crate::database::Location::files(config));
        // The certificate's file may hold the key too.
        #[cfg(feature = "webtransport")]
        let private = private.chain(config.webtransport_cert.clone()).chain(config.webtransport_key.clone());
        Some(Arc::new(Self {
            folder,
            private: private.collect(),
            #[cfg(feature = "modules")]
            scripts: PageScripts::default(),
        }))
    }

    /// Whether `name` is a file that anybody may have. `root` is the folder's real path.
    #[cfg(feature = "dev")]
    pub fn serves(&self, root: &Path, name: &Path) -> bool {
        matches!(locate(self, root, name), Some(Found::File(_)))
    }

    pub fn router(self: Arc<Self>) -> Router {
        let gzip = CompressionLayer::new().quality(CompressionLevel::Precise(GZIP_LEVEL));
        Router::new()
            .fallback(get(serve))
            .layer(gzip.compress_when(SizeAbove::default().and(shrinks)))
            .layer(map_response(revalidated))
            .with_state(self)
    }
}

async fn serve(State(site): State<Arc<Site>>, request: Request) -> Response {
    let uri = request.uri();
    let Some(name) = file_name(uri.path()) else { return not_found(uri) };
    let content_type = content_type(&name);
    #[cfg(feature = "modules")]
    let (query, headers) = (uri.query().unwrap_or_default().to_owned(), request.headers().clone());
    let find = move || {
        let root = site.folder.canonicalize().ok()?;
        let found = locate(&site, &root, &name)?;
        #[cfg(feature = "modules")]
        if matches!(found, Found::File(_))
            && let Some(script) = super::scripts::answer(&site.scripts, (&root, &name), &query, &headers)
        {
            return Some(Found::Script(script));
        }
        Some(found)
    };
    match tokio::task::spawn_blocking(find).await {
        #[cfg(feature = "modules")]
        Ok(Some(Found::Script(script))) => script,
        Ok(Some(Found::File(file))) => match ServeFile::new_with_mime(file, &content_type).try_call(request).await {
            Ok(response) => response.into_response(),
            Err(error) => {
                warn!(%error, "cannot read a file under --web");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        },
        Ok(Some(Found::Folder)) if !uri.path().ends_with('/') => with_slash(uri),
        _ => not_found(uri),
    }
}

/// The relative path that a URL's path names, unless it climbs or is hidden.
pub(crate) fn file_name(path: &str) -> Option<PathBuf> {
    let decoded = percent_decode_str(path).decode_utf8().ok()?;
    let mut name: PathBuf = decoded.split('/').collect();
    if decoded.ends_with('/') {
        name.push(INDEX);
    }
    is_public(&name).then_some(name)
}

/// The one hidden folder that is public is where pnpm keeps the packages that `node_modules` links to.
fn is_public(relative: &Path) -> bool {
    relative.ancestors().all(|path| match path.components().next_back() {
        Some(Component::Normal(name)) => {
            !name.as_encoded_bytes().starts_with(b".") || path.ends_with("node_modules/.pnpm")
        }
        other => other.is_none(),
    })
}

enum Found {
    File(PathBuf),
    Folder,
    #[cfg(feature = "modules")]
    Script(Response),
}

/// Follows links and judges where they end. The folder's `root` is resolved anew each time, since a build
/// or a deploy may have replaced it.
fn locate(site: &Site, root: &Path, name: &Path) -> Option<Found> {
    let real = root.join(name).canonicalize().ok().filter(|real| real.strip_prefix(root).is_ok_and(is_public))?;
    // A private folder above the site does not make the site private.
    let mut private = site.private.iter().filter_map(|folder| folder.canonicalize().ok());
    if private.any(|folder| folder.starts_with(root) && real.starts_with(&folder)) {
        return None;
    }
    if real.is_dir() { Some(Found::Folder) } else { real.is_file().then_some(Found::File(real)) }
}

/// A page's relative links need the slash. The target is relative too, so it cannot leave this site.
fn with_slash(uri: &Uri) -> Response {
    let last = uri.path().rsplit('/').next().unwrap_or_default();
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::temporary(&format!("./{last}/{query}")).into_response()
}

fn not_found(uri: &Uri) -> Response {
    let why = if uri.path() == "/" { "The folder given to --web has no index.html.\n" } else { "Not found.\n" };
    (StatusCode::NOT_FOUND, why).into_response()
}

/// Pictures, sound, video, fonts and archives are compressed already.
fn shrinks(_: StatusCode, _: Version, headers: &HeaderMap, _: &Extensions) -> bool {
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    ["text/", "json", "xml", "wasm", "model/", "octet-stream"].iter().any(|word| kind.contains(word))
}

/// A browser asks before it reuses any file, so an edit or a deploy shows at the next reload.
async fn revalidated(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // A strong tag promises the same bytes, which a resumed download relies on.
    let strong =
        headers.get(ETAG).filter(|tag| headers.contains_key(CONTENT_ENCODING) && !tag.as_bytes().starts_with(b"W/"));
    if let Some(Ok(weak)) = strong.map(|tag| HeaderValue::from_bytes(&[b"W/", tag.as_bytes()].concat())) {
        headers.insert(ETAG, weak);
    }
    response
}

//! Fetching a file so that it is either whole and checked, or not there.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Client, StatusCode, header, redirect};
use sha2::{Digest, Sha256};

use super::model_error;
use crate::base::files::{self, Lock};
use crate::base::{Error, ErrorKind, Result};
use crate::model::ModelState;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(200);
const SHA256_HEX_DIGITS: usize = 64;
const HASH_BUFFER_BYTES: usize = 1 << 16;

/// A callback for progress.
pub type Report<'a> = &'a (dyn Fn(ModelState) + Sync);

/// Waits until no other process is fetching into `folder`, and keeps the others out.
pub async fn lock_folder(folder: &Path) -> Result<Lock> {
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    loop {
        if let Some(lock) = Lock::try_exclusive(&folder.join("fetch.lock"))? {
            return Ok(lock);
        }
        tokio::time::sleep(LOCK_RETRY_DELAY).await;
    }
}

/// Fetches a file if the hub has it, and checks it against the hash that the hub gives for large
/// files.
pub async fn fetch_if_present(url: &str, path: &Path, report: Report<'_>) -> Result<()> {
    // The hash is on the hub's own response, not on that of the host it redirects to.
    let request = client(redirect::Policy::none())?.head(url);
    let response = request.send().await.map_err(network_error)?;
    if matches!(
        response.status(),
        StatusCode::NOT_FOUND | StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED
    ) {
        return Ok(());
    }
    let etag = ["x-linked-etag", "etag"]
        .iter()
        .find_map(|name| response.headers().get(*name)?.to_str().ok());
    let sha256 = etag
        .map(|etag| etag.trim_matches('"'))
        .filter(|etag| etag.len() == SHA256_HEX_DIGITS);
    fetch(url, path, sha256, report).await
}

/// Fetches `url` to `path`. With a hash to check the result, an interrupted download is resumed.
pub async fn fetch(url: &str, path: &Path, sha256: Option<&str>, report: Report<'_>) -> Result<()> {
    let download = Download {
        url,
        file_name: path.file_name().unwrap_or_default().display().to_string(),
        partial_path: path.with_added_extension("part"),
        report,
    };
    match sha256 {
        Some(sha256) => download.resume_and_verify(sha256).await?,
        None => download.transfer(0).await?,
    }
    fs::rename(&download.partial_path, path).map_err(Error::io(path))
}

struct Download<'a> {
    url: &'a str,
    /// For progress reports and errors.
    file_name: String,
    partial_path: PathBuf,
    report: Report<'a>,
}

impl Download<'_> {
    /// If a resumed file fails the check, it is fetched once more from its start.
    async fn resume_and_verify(&self, sha256: &str) -> Result<()> {
        let bytes_on_disk = self.partial_path.metadata().map_or(0, |file| file.len());
        if bytes_on_disk > 0 {
            self.transfer(bytes_on_disk).await?;
            if verify_sha256(&self.partial_path, sha256).is_ok() {
                return Ok(());
            }
        }
        self.transfer(0).await?;
        let verified = verify_sha256(&self.partial_path, sha256);
        if verified.is_err() {
            files::remove(&self.partial_path)?;
        }
        verified
    }

    /// Fetches the bytes from `offset` on into the partial file.
    async fn transfer(&self, offset: u64) -> Result<()> {
        self.stream_to_file(offset)
            .await
            .map_err(|error| error.at(format!("fetching {}", self.file_name)))
    }

    async fn stream_to_file(&self, offset: u64) -> Result<()> {
        let mut request = client(redirect::Policy::default())?.get(self.url);
        if offset > 0 {
            request = request.header(header::RANGE, format!("bytes={offset}-"));
        }
        let response = request.send().await.map_err(network_error)?;
        // The partial file already has every byte.
        if response.status() == StatusCode::RANGE_NOT_SATISFIABLE {
            return Ok(());
        }
        let mut response = response.error_for_status().map_err(network_error)?;
        // A server may ignore the range and send the whole file.
        let is_resumed = response.status() == StatusCode::PARTIAL_CONTENT;
        let mut done = if is_resumed { offset } else { 0 };
        let total = response.content_length().map_or(0, |rest| done + rest);
        let mut file = File::options()
            .create(true)
            .write(true)
            .append(done > 0)
            .truncate(done == 0)
            .open(&self.partial_path)?;
        while let Some(bytes) = response.chunk().await.map_err(network_error)? {
            file.write_all(&bytes)?;
            done += bytes.len() as u64;
            (self.report)(ModelState::Fetching {
                file: self.file_name.clone(),
                done,
                total,
            });
        }
        Ok(file.sync_all()?)
    }
}

/// Refuses a file whose SHA-256 is not `expected`.
pub fn verify_sha256(path: &Path, expected: &str) -> Result<()> {
    let actual = sha256_of(path)?;
    if actual != expected {
        let message = format!("{} has SHA-256 {actual}, not {expected}", path.display());
        return Err(model_error(message).hint("the mirror or proxy may be serving other files"));
    }
    Ok(())
}

fn sha256_of(path: &Path) -> Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; HASH_BUFFER_BYTES];
    loop {
        let count = file.read(&mut buffer)?;
        if count == 0 {
            break;
        }
        hasher.update(&buffer[..count]);
    }
    let digest = hasher.finalize();
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}

fn client(redirects: redirect::Policy) -> Result<Client> {
    Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .redirect(redirects)
        .no_gzip()
        .build()
        .map_err(network_error)
}

fn network_error(error: reqwest::Error) -> Error {
    let error = Error::caused(ErrorKind::Model, &error.without_url());
    error.hint("check the network; set HF_ENDPOINT to use a mirror, or HTTPS_PROXY for a proxy")
}

//! Fetching a file so that it is either whole and checked, or not there.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use reqwest::{Client, StatusCode, header, redirect};
use sha2::{Digest, Sha256};

use crate::base::files::Lock;
use crate::base::{Error, ErrorKind, Result, files};
use crate::model::ModelState;

/// Where progress goes.
pub type Report<'a> = &'a (dyn Fn(ModelState) + Sync);

fn failed(error: reqwest::Error) -> Error {
    let error = Error::caused(ErrorKind::Model, &error.without_url());
    error.hint("check the network; set HF_ENDPOINT to use a mirror, or HTTPS_PROXY for a proxy")
}

fn client(redirects: redirect::Policy) -> Result<Client> {
    let builder = Client::builder()
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(Duration::from_secs(60));
    builder
        .redirect(redirects)
        .no_gzip()
        .build()
        .map_err(failed)
}

/// Waits until no other process is fetching into `folder`.
pub async fn turn(folder: &Path) -> Result<Lock> {
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    loop {
        if let Some(lock) = Lock::attempt(&folder.join("fetch.lock"))? {
            return Ok(lock);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// Fetches a file of the hub, checked against the hash that the hub gives for large files.
/// False if the hub has no such file.
pub async fn optional(url: &str, path: &Path, report: Report<'_>) -> Result<bool> {
    // The hash is on the hub's own answer, not on that of the host it redirects to.
    let answer = client(redirect::Policy::none())?
        .head(url)
        .send()
        .await
        .map_err(failed)?;
    if matches!(
        answer.status(),
        StatusCode::NOT_FOUND | StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED
    ) {
        return Ok(false);
    }
    let tag = ["x-linked-etag", "etag"]
        .iter()
        .find_map(|name| answer.headers().get(*name)?.to_str().ok());
    let sha256 = tag
        .map(|tag| tag.trim_matches('"'))
        .filter(|tag| tag.len() == 64);
    fetch(url, path, sha256, report).await.map(|()| true)
}

/// Fetches `url` to `path`. With a hash to check the result, an interrupted download is resumed.
pub async fn fetch(url: &str, path: &Path, sha256: Option<&str>, report: Report<'_>) -> Result<()> {
    let (part, file) = (
        path.with_added_extension("part"),
        path.file_name().unwrap_or_default().display().to_string(),
    );
    let resumed = sha256
        .and(part.metadata().ok())
        .map_or(0, |part| part.len());
    for offset in [resumed, 0] {
        let checked = async {
            transfer(url, &part, offset, &|done, total| {
                report(ModelState::Fetching {
                    file: file.clone(),
                    done,
                    total,
                })
            })
            .await?;
            Ok(sha256.map_or(Ok(()), |sha256| check(&part, sha256)))
        };
        match checked
            .await
            .map_err(|error: Error| error.at(format!("fetching {file}")))?
        {
            Ok(()) => break,
            Err(error) if offset == 0 => return files::remove(&part).and(Err(error)),
            Err(_) => {}
        }
    }
    std::fs::rename(&part, path).map_err(Error::io(path))
}

async fn transfer(
    url: &str,
    part: &Path,
    offset: u64,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<()> {
    let mut request = client(redirect::Policy::default())?.get(url);
    if offset > 0 {
        request = request.header(header::RANGE, format!("bytes={offset}-"));
    }
    let answer = request.send().await.map_err(failed)?;
    if answer.status() == StatusCode::RANGE_NOT_SATISFIABLE {
        return Ok(());
    }
    let mut answer = answer.error_for_status().map_err(failed)?;
    let mut done = if answer.status() == StatusCode::PARTIAL_CONTENT {
        offset
    } else {
        0
    };
    let total = answer.content_length().map_or(0, |rest| done + rest);
    let mut file = File::options()
        .create(true)
        .write(true)
        .append(done > 0)
        .truncate(done == 0)
        .open(part)?;
    while let Some(bytes) = answer.chunk().await.map_err(failed)? {
        file.write_all(&bytes)?;
        done += bytes.len() as u64;
        progress(done, total);
    }
    Ok(file.sync_all()?)
}

/// Refuses a file whose SHA-256 is not `expected`.
pub fn check(path: &Path, expected: &str) -> Result<()> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    let found: String = hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    if found != expected {
        let error = ErrorKind::Model.error(format!(
            "{} has SHA-256 {found}, not {expected}",
            path.display()
        ));
        return Err(error.hint("the mirror or proxy may be serving other files"));
    }
    Ok(())
}

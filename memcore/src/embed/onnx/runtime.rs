//! Finding, fetching and starting the ONNX Runtime library.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use ort::environment::Environment;
use tokio::process::Command;

use super::download;
use super::download::Report;
use super::model::failed;
use crate::base::{ErrorKind, Result};
use crate::embed::NO_TELEMETRY;
use crate::model::ModelState;

/// Microsoft's wheel for each platform: system, processor, version, wheel tag and SHA-256.
const WHEELS: [[&str; 5]; 6] = [
    [
        "linux",
        "x86_64",
        "1.32.0",
        "manylinux_2_28_x86_64",
        "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8",
    ],
    [
        "linux",
        "aarch64",
        "1.32.0",
        "manylinux_2_28_aarch64",
        "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
    ],
    [
        "macos",
        "aarch64",
        "1.32.0",
        "macosx_14_0_arm64",
        "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e",
    ],
    [
        "macos",
        "x86_64",
        "1.23.2",
        "macosx_13_0_x86_64",
        "218295a8acae83905f6f1aed8cacb8e3eb3bd7513a13fe4ba3b2664a19fc4a6b",
    ],
    [
        "windows",
        "x86_64",
        "1.32.0",
        "win_amd64",
        "efe7456952c243a05a53d5b8732953625144642c2f3989094277f6217f0c0c40",
    ],
    [
        "windows",
        "aarch64",
        "1.32.0",
        "win_arm64",
        "64d394c69d561af3efd4d4f49dcac8f11d0ce135a20701c16d53b74056cd4cf8",
    ],
];
/// Microsoft's npm package, for machines without pip.
const NPM_PACKAGE: (&str, &str) = (
    "onnxruntime-node@1.31.1",
    "d7a3de2b1bba92614abc74af909cc0ba4f4dd5347735418794edeb58cfef2d22",
);

/// The library: at `ORT_DYLIB_PATH`, in `given`, beside the program, or in the cache, fetched if
/// need be.
pub async fn find(given: Option<&Path>, cache: &Path, report: Report<'_>) -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let (program, folder) = (std::env::current_exe().ok(), cache.join("runtime"));
    let beside = program.as_deref().and_then(Path::parent);
    let in_package = beside.map(|beside| beside.join(crate::embed::RUNTIME_IN_PYTHON));
    let places = [given, beside, Some(&folder), in_package.as_deref()];
    if let Some(library) = places.into_iter().flatten().find_map(library_in) {
        return Ok(library);
    }
    report(ModelState::Fetching {
        file: "the ONNX Runtime".into(),
        done: 0,
        total: 0,
    });
    let _turn = download::turn(&folder).await?;
    let (library, scratch) = (
        folder.join(format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}")),
        folder.join("fetching"),
    );
    if !library.exists() {
        let fetched = match from_pip(&scratch).await {
            Ok(fetched) => fetched,
            Err(pip) => from_npm(&scratch).await.map_err(|npm| {
                let error = failed(format!(
                    "the ONNX Runtime could not be fetched ({pip}; {npm})"
                ));
                error.hint("make pip or npm work, or set ORT_DYLIB_PATH to the library")
            })?,
        };
        crate::base::files::sync(&fetched)?;
        std::fs::rename(fetched, &library)?;
        std::fs::remove_dir_all(scratch)?;
    }
    Ok(library)
}

/// The process's one environment, with Microsoft's telemetry off.
pub fn start(library: &Path) -> Result<Environment> {
    static STARTED: Mutex<Option<Environment>> = Mutex::new(None);
    let mut started = STARTED.lock().map_err(failed)?;
    if let Some(environment) = &*started {
        return Ok(environment.clone());
    }
    // memcore's programs and packages set this as they start. A Rust program may not have.
    if std::env::var_os(NO_TELEMETRY).is_none() {
        // SAFETY: Rust's own access to the environment is locked. C code on another thread could
        // still read it meanwhile, which a program rules out by setting the variable itself.
        unsafe { std::env::set_var(NO_TELEMETRY, "1") };
    }
    guard_exit();
    let _in_use = IN_USE.read();
    let environment = ort::init_from(library)
        .map_err(failed)?
        .with_telemetry(false)
        .build()
        .map_err(failed)?;
    guard_exit();
    Ok(started.insert(environment).clone())
}

/// Held while the runtime works. An exiting process takes it for good, since the runtime's own exit
/// handlers would free what another thread is still using.
pub static IN_USE: parking_lot::RwLock<()> = parking_lot::RwLock::new(());

/// Has the process wait at its exit for work in the runtime. Exit handlers run last first, so this
/// is called again whenever the runtime may have added some.
pub fn guard_exit() {
    static PROCESS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn wait() {
        // A forked child has none of the threads that could hold the lock.
        if PROCESS.swap(0, Ordering::Relaxed) == std::process::id() {
            std::mem::forget(IN_USE.try_write_for(std::time::Duration::from_secs(10)));
        }
    }
    PROCESS.store(std::process::id(), Ordering::Relaxed);
    // SAFETY: the handler lives as long as the process, since this code is never unloaded.
    unsafe { libc::atexit(wait) };
}

fn is_library(name: &str) -> bool {
    name.strip_prefix(DLL_PREFIX)
        .is_some_and(|rest| rest.starts_with("onnxruntime.") && rest.contains(DLL_SUFFIX))
}

fn library_in(folder: &Path) -> Option<PathBuf> {
    let mut entries = folder.read_dir().ok()?.flatten();
    Some(
        entries
            .find(|entry| is_library(&entry.file_name().to_string_lossy()))?
            .path(),
    )
}

/// Runs a program in `scratch`, away from any repository's settings, and gives its last complaint.
async fn run(scratch: &Path, program: &str, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new(program);
    let output = command
        .args(arguments)
        .current_dir(scratch)
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await;
    let output = output.map_err(|error| failed(error).at(program))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or("it failed");
    if output.status.success() {
        Ok(())
    } else {
        Err(failed(complaint).at(program))
    }
}

/// Has a package manager download one archive into an emptied `scratch`, and checks it.
async fn archive(scratch: &Path, program: &str, arguments: &str, sha256: &str) -> Result<PathBuf> {
    let _ = std::fs::remove_dir_all(scratch);
    std::fs::create_dir_all(scratch)?;
    run(scratch, program, &arguments.split(' ').collect::<Vec<_>>()).await?;
    let archive = scratch
        .read_dir()?
        .next()
        .ok_or_else(|| failed("nothing was downloaded").at(program))??
        .path();
    download::check(&archive, sha256)?;
    Ok(archive)
}

async fn from_pip(scratch: &Path) -> Result<PathBuf> {
    let wheel = WHEELS
        .iter()
        .find(|[os, arch, ..]| (*os, *arch) == (OS, ARCH));
    let [_, _, version, tag, sha256] =
        wheel.ok_or_else(|| ErrorKind::Model.error(format!("no build for {OS} on {ARCH}")))?;
    let arguments = format!(
        "-m pip download --quiet --disable-pip-version-check --retries 1 --no-deps --only-binary :all: \
         --python-version 3.12 --platform {tag} onnxruntime=={version}"
    );
    let wheel = archive(
        scratch,
        if cfg!(windows) { "python" } else { "python3" },
        &arguments,
        sha256,
    )
    .await?;
    let (mut wheel, library) = (
        zip::ZipArchive::new(File::open(wheel)?).map_err(failed)?,
        scratch.join("library"),
    );
    for at in 0..wheel.len() {
        let mut entry = wheel.by_index(at).map_err(failed)?;
        if entry
            .enclosed_name()
            .is_some_and(|path| is_library(&path.file_name().unwrap_or_default().to_string_lossy()))
        {
            std::io::copy(&mut entry, &mut File::create(&library)?)?;
            return Ok(library);
        }
    }
    Err(failed("the wheel has no library"))
}

async fn from_npm(scratch: &Path) -> Result<PathBuf> {
    let (package, sha256) = NPM_PACKAGE;
    let arguments = format!("pack --loglevel error --fetch-retries 0 --ignore-scripts {package}");
    let tarball = archive(
        scratch,
        if cfg!(windows) { "npm.cmd" } else { "npm" },
        &arguments,
        sha256,
    )
    .await?;
    let system = OS.replace("macos", "darwin").replace("windows", "win32");
    let folder = format!(
        "package/bin/napi-v6/{system}/{}",
        ARCH.replace("x86_64", "x64").replace("aarch64", "arm64")
    );
    run(
        scratch,
        "tar",
        &["-xzf", &tarball.to_string_lossy(), &folder],
    )
    .await?;
    library_in(&scratch.join(folder)).ok_or_else(|| failed("the npm package has no library"))
}

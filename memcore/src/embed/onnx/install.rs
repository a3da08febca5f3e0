//! Finding the ONNX Runtime library, or fetching it with pip or npm.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, io};

use tokio::process::Command;
use zip::ZipArchive;

use super::download::{self, Report};
use super::model_error;
use crate::base::{Result, files};
use crate::embed::RUNTIME_IN_PYTHON;
use crate::model::ModelState;

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// Microsoft's Python package for one platform.
struct Wheel {
    os: &'static str,
    arch: &'static str,
    version: &'static str,
    /// The platform's name in pip.
    tag: &'static str,
    sha256: &'static str,
}

const WHEELS: [Wheel; 6] = [
    Wheel {
        os: "linux",
        arch: "x86_64",
        version: "1.32.0",
        tag: "manylinux_2_28_x86_64",
        sha256: "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8",
    },
    Wheel {
        os: "linux",
        arch: "aarch64",
        version: "1.32.0",
        tag: "manylinux_2_28_aarch64",
        sha256: "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
    },
    Wheel {
        os: "macos",
        arch: "aarch64",
        version: "1.32.0",
        tag: "macosx_14_0_arm64",
        sha256: "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e",
    },
    Wheel {
        os: "macos",
        arch: "x86_64",
        version: "1.23.2",
        tag: "macosx_13_0_x86_64",
        sha256: "218295a8acae83905f6f1aed8cacb8e3eb3bd7513a13fe4ba3b2664a19fc4a6b",
    },
    Wheel {
        os: "windows",
        arch: "x86_64",
        version: "1.32.0",
        tag: "win_amd64",
        sha256: "efe7456952c243a05a53d5b8732953625144642c2f3989094277f6217f0c0c40",
    },
    Wheel {
        os: "windows",
        arch: "aarch64",
        version: "1.32.0",
        tag: "win_arm64",
        sha256: "64d394c69d561af3efd4d4f49dcac8f11d0ce135a20701c16d53b74056cd4cf8",
    },
];

/// Microsoft's npm package, for machines without pip.
const NPM_PACKAGE: &str = "onnxruntime-node@1.31.1";
const NPM_SHA256: &str = "d7a3de2b1bba92614abc74af909cc0ba4f4dd5347735418794edeb58cfef2d22";

/// The path of the library: at `ORT_DYLIB_PATH`, in `given_folder`, beside the program, in the
/// cache or in the Python package. If it is in none of them, it is fetched into the cache.
pub async fn find_or_fetch(
    given_folder: Option<&Path>,
    cache: &Path,
    report: Report<'_>,
) -> Result<PathBuf> {
    if let Some(path) = env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let program = env::current_exe().ok();
    let program_folder = program.as_deref().and_then(Path::parent);
    let cache_folder = cache.join("runtime");
    let python_folder = program_folder.map(|folder| folder.join(RUNTIME_IN_PYTHON));
    let folders = [
        given_folder,
        program_folder,
        Some(&cache_folder),
        python_folder.as_deref(),
    ];
    if let Some(library) = folders.into_iter().flatten().find_map(library_in) {
        return Ok(library);
    }
    report(ModelState::Fetching {
        file: "the ONNX Runtime".into(),
        done: 0,
        total: 0,
    });
    fetch_into(&cache_folder).await
}

async fn fetch_into(folder: &Path) -> Result<PathBuf> {
    let _lock = download::lock_folder(folder).await?;
    let library = folder.join(format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}"));
    // Another process may have fetched it while this one waited for the lock.
    if library.exists() {
        return Ok(library);
    }
    let scratch = folder.join("fetching");
    let fetched = match fetch_with_pip(&scratch).await {
        Ok(fetched) => fetched,
        Err(pip_error) => fetch_with_npm(&scratch).await.map_err(|npm_error| {
            let message =
                format!("the ONNX Runtime could not be fetched ({pip_error}; {npm_error})");
            model_error(message).hint("make pip or npm work, or set ORT_DYLIB_PATH to the library")
        })?,
    };
    files::sync(&fetched)?;
    fs::rename(fetched, &library)?;
    fs::remove_dir_all(scratch)?;
    Ok(library)
}

fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_prefix(DLL_PREFIX)
        .is_some_and(|rest| rest.starts_with("onnxruntime.") && rest.contains(DLL_SUFFIX))
}

fn library_in(folder: &Path) -> Option<PathBuf> {
    let entries = folder.read_dir().ok()?.flatten();
    entries
        .map(|entry| entry.path())
        .find(|path| is_library(path))
}

/// Returns the path of the library, somewhere in `scratch`.
async fn fetch_with_pip(scratch: &Path) -> Result<PathBuf> {
    let wheel = WHEELS
        .iter()
        .find(|wheel| wheel.os == OS && wheel.arch == ARCH)
        .ok_or_else(|| model_error(format!("no build for {OS} on {ARCH}")))?;
    let arguments = format!(
        "-m pip download --quiet --disable-pip-version-check --retries 1 --no-deps \
         --only-binary :all: --python-version 3.12 --platform {} onnxruntime=={}",
        wheel.tag, wheel.version
    );
    let path = download_archive(scratch, PYTHON, &arguments, wheel.sha256).await?;
    let mut archive = ZipArchive::new(File::open(path)?).map_err(model_error)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(model_error)?;
        if entry.enclosed_name().is_some_and(|path| is_library(&path)) {
            let library = scratch.join("library");
            io::copy(&mut entry, &mut File::create(&library)?)?;
            return Ok(library);
        }
    }
    Err(model_error("the wheel has no library"))
}

/// Returns the path of the library, somewhere in `scratch`.
async fn fetch_with_npm(scratch: &Path) -> Result<PathBuf> {
    let arguments =
        format!("pack --loglevel error --fetch-retries 0 --ignore-scripts {NPM_PACKAGE}");
    let tarball = download_archive(scratch, NPM, &arguments, NPM_SHA256).await?;
    // Node has its own names for systems and processors.
    let os = OS.replace("macos", "darwin").replace("windows", "win32");
    let arch = ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
    let folder = format!("package/bin/napi-v6/{os}/{arch}");
    run(
        scratch,
        "tar",
        &["-xzf", &tarball.to_string_lossy(), &folder],
    )
    .await?;
    library_in(&scratch.join(folder)).ok_or_else(|| model_error("the npm package has no library"))
}

/// Has a package manager download one archive into an emptied `scratch`, and checks its hash.
/// `arguments` are separated by spaces.
async fn download_archive(
    scratch: &Path,
    program: &str,
    arguments: &str,
    sha256: &str,
) -> Result<PathBuf> {
    let _ = fs::remove_dir_all(scratch);
    fs::create_dir_all(scratch)?;
    let arguments: Vec<_> = arguments.split(' ').collect();
    run(scratch, program, &arguments).await?;
    let Some(entry) = scratch.read_dir()?.next() else {
        return Err(model_error("nothing was downloaded").at(program));
    };
    let archive = entry?.path();
    download::verify_sha256(&archive, sha256)?;
    Ok(archive)
}

/// Runs a program in `scratch`, away from any repository's settings. If it fails, the error is the
/// last line of its standard error.
async fn run(scratch: &Path, program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(scratch)
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .map_err(|error| model_error(error).at(program))?;
    if output.status.success() {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let last_line = stderr.lines().rfind(|line| !line.trim().is_empty());
    Err(model_error(last_line.unwrap_or("it failed")).at(program))
}

//! The way into `memcore-native`.
//!
//! A package's native module and its `memcore-mcp` both need LanceDB, which is most of the
//! package's size. So it is in one shared library, which both load: the module to make calls, and
//! the program to run as a server, with no interpreter.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::OnceLock;
use std::{process, slice};

/// The version of the interface between this crate and the library. Raise it with any change to
/// [`Text`], [`Responder`] or the library's functions.
pub const ABI_VERSION: u32 = 1;

/// A reply as JSON, or an error as JSON.
pub type Outcome<'a> = Result<&'a str, &'a str>;

/// Text that is lent for the length of one call across the boundary.
#[repr(C)]
pub struct Text {
    start: *const u8,
    length: usize,
}

impl Text {
    fn lend(text: &str) -> Self {
        Self {
            start: text.as_ptr(),
            length: text.len(),
        }
    }

    /// The text.
    ///
    /// # Safety
    ///
    /// The call that it was passed to must not have returned.
    pub unsafe fn as_str(&self) -> &str {
        // SAFETY: it was made from a `&str`, which the caller says is still there.
        unsafe { str::from_utf8_unchecked(slice::from_raw_parts(self.start, self.length)) }
    }
}

/// Takes the outcome of one call, on any thread. If it is dropped unanswered, as by a panic, it
/// delivers an error.
#[repr(C)]
pub struct Responder {
    receiver: *mut c_void,
    deliver: unsafe extern "C" fn(*mut c_void, bool, Text),
}

// SAFETY: `new` takes only receivers that are `Send`.
unsafe impl Send for Responder {}

impl Responder {
    fn new<F: FnOnce(Outcome) + Send + 'static>(receiver: F) -> Self {
        Self {
            receiver: Box::into_raw(Box::new(receiver)).cast(),
            deliver: deliver::<F>,
        }
    }

    /// Gives the outcome.
    pub fn respond(self, outcome: Outcome) {
        let responder = ManuallyDrop::new(self);
        let (Ok(json) | Err(json)) = outcome;
        // SAFETY: `self` is consumed and not dropped, so this is the one delivery.
        unsafe { (responder.deliver)(responder.receiver, outcome.is_ok(), Text::lend(json)) }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        // `respond` takes ownership, so it is called on a copy.
        let copy = Self {
            receiver: self.receiver,
            deliver: self.deliver,
        };
        let error = unavailable_error("memcore failed inside, and the call was abandoned");
        copy.respond(Err(&error));
    }
}

/// Calls the receiver of a [`Responder`], and frees it.
///
/// # Safety
///
/// It must be called at most once, with the box that `Responder::new` made for an `F`, and with
/// text that the caller still holds.
unsafe extern "C" fn deliver<F: FnOnce(Outcome)>(
    receiver: *mut c_void,
    succeeded: bool,
    json: Text,
) {
    // SAFETY: the caller promises that this is the box's only use.
    let receiver = unsafe { Box::from_raw(receiver.cast::<F>()) };
    // SAFETY: the caller promises that the text is still there.
    let json = unsafe { json.as_str() };
    receiver(if succeeded { Ok(json) } else { Err(json) });
}

/// An error in the JSON form of the core's own.
fn unavailable_error(message: &str) -> String {
    serde_json::json!({"kind": "unavailable", "message": message}).to_string()
}

/// The library's functions, and the process that loaded it.
struct Library {
    call: unsafe extern "C" fn(u32, Text, Text, u32, Responder),
    main: extern "C" fn() -> u8,
    process_id: u32,
}

static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();

/// Loads the library at `path` for the rest of the process's life.
fn load(path: &Path) -> Result<Library, String> {
    let describe =
        |error: libloading::Error| format!("{} could not be loaded: {error:?}", path.display());
    // SAFETY: it is our own library, it is never unloaded, and its version is checked before use.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).map_err(describe)?));
        let version = library.get::<extern "C" fn() -> u32>("memcore_abi_version");
        if !version.is_ok_and(|version| version() == ABI_VERSION) {
            return Err(format!(
                "{} is from another release of memcore: install the package again",
                path.display()
            ));
        }
        Ok(Library {
            call: *library.get("memcore_call").map_err(describe)?,
            main: *library.get("memcore_main").map_err(describe)?,
            process_id: process::id(),
        })
    }
}

/// The library in `folder`, which the first call loads.
fn library(folder: &Path) -> Result<&'static Library, &'static str> {
    let loaded = LIBRARY.get_or_init(|| {
        let file_name = libloading::library_filename("memcore_native");
        load(&folder.join(file_name))
    });
    let library = loaded.as_ref().map_err(String::as_str)?;
    if library.process_id != process::id() {
        return Err(
            "memcore cannot be used in a child that was forked after its first use: \
             start the child with \"spawn\", or fork first",
        );
    }
    Ok(library)
}

/// Whether the library is loaded, so that [`call`] returns at once.
pub fn is_loaded() -> bool {
    LIBRARY.get().is_some()
}

/// Starts `operation` on the memory `handle` of the library in `folder`. `receiver` is called once.
///
/// The calling thread works on the operation for up to about `inline_ms` milliseconds, which spares
/// a quick one two switches between threads.
pub fn call(
    folder: &Path,
    handle: u32,
    operation: &str,
    body: &str,
    inline_ms: u32,
    receiver: impl FnOnce(Outcome) + Send + 'static,
) {
    let library = match library(folder) {
        Ok(library) => library,
        Err(reason) => return receiver(Err(&unavailable_error(reason))),
    };
    let operation = Text::lend(operation);
    let body = Text::lend(body);
    let responder = Responder::new(receiver);
    // SAFETY: the texts outlive the call, and the library copies them before it returns.
    unsafe { (library.call)(handle, operation, body, inline_ms, responder) }
}

/// Runs the library in `folder` as `memcore-mcp`, and returns its exit code.
pub fn serve(folder: &Path) -> Result<u8, &'static str> {
    let library = library(folder)?;
    Ok((library.main)())
}

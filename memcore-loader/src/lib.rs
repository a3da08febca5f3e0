//! The way into `memcore-native`.
//!
//! A package's native module and its `memcore-mcp` both need LanceDB, which is most of the
//! package's size. So it is in one shared library, which both load: the module to make calls, and
//! the program to run as a server, with no interpreter.

use std::ffi::c_void;
use std::path::Path;
use std::sync::OnceLock;

/// The version of the interface between this crate and the library. Raise it with any change to
/// [`Text`], [`Responder`] or the library's functions.
pub const ABI_VERSION: u32 = 1;

/// A reply as JSON, or an error as JSON.
pub type Outcome<'a> = Result<&'a str, &'a str>;

/// Text that is lent for the length of one call across the boundary.
#[repr(C)]
pub struct Text(*const u8, usize);

impl Text {
    fn lend(text: &str) -> Self {
        Self(text.as_ptr(), text.len())
    }

    /// The text.
    ///
    /// # Safety
    ///
    /// The call that it was passed to must not have returned.
    pub unsafe fn get(&self) -> &str {
        // SAFETY: it was made from a `&str`, which the caller says is still there.
        unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(self.0, self.1)) }
    }
}

/// Takes the outcome of one call, on any thread. Dropped unanswered, as by a panic, it reports
/// that.
#[repr(C)]
pub struct Responder {
    receiver: *mut c_void,
    deliver: unsafe extern "C" fn(*mut c_void, bool, Text),
}

// SAFETY: `new` takes only receivers that are `Send`.
unsafe impl Send for Responder {}

impl Responder {
    fn new<F: FnOnce(Outcome) + Send + 'static>(receiver: F) -> Self {
        unsafe extern "C" fn deliver<F: FnOnce(Outcome)>(
            receiver: *mut c_void,
            succeeded: bool,
            json: Text,
        ) {
            // SAFETY: `respond` or `drop` calls this once, with the box from `new` and text that it
            // still holds.
            let (receiver, json) = unsafe { (Box::from_raw(receiver.cast::<F>()), json.get()) };
            receiver(if succeeded { Ok(json) } else { Err(json) });
        }
        Self {
            receiver: Box::into_raw(Box::new(receiver)).cast(),
            deliver: deliver::<F>,
        }
    }

    /// Gives the outcome.
    pub fn respond(self, outcome: Outcome) {
        let (this, Ok(json) | Err(json)) = (std::mem::ManuallyDrop::new(self), outcome);
        // SAFETY: `self` is consumed and not dropped, so this is the one delivery.
        unsafe { (this.deliver)(this.receiver, outcome.is_ok(), Text::lend(json)) }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        Self {
            receiver: self.receiver,
            deliver: self.deliver,
        }
        .respond(Err(&unavailable(
            "memcore failed inside, and the call was abandoned",
        )));
    }
}

fn unavailable(message: &str) -> String {
    serde_json::json!({"kind": "unavailable", "message": message}).to_string()
}

/// The library's functions, and the process that loaded it.
struct Library {
    call: unsafe extern "C" fn(u32, Text, Text, u32, Responder),
    main: extern "C" fn() -> u8,
    process: u32,
}

static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();

/// Loads the library at `path` for the rest of the process's life.
fn load(path: &Path) -> Result<Library, String> {
    let failed =
        |error: libloading::Error| format!("{} could not be loaded: {error:?}", path.display());
    // SAFETY: it is our own library, it is never unloaded, and its version is checked before use.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).map_err(failed)?));
        let version = library.get::<extern "C" fn() -> u32>("memcore_abi_version");
        if !version.is_ok_and(|version| version() == ABI_VERSION) {
            return Err(format!(
                "{} is from another release of memcore: install the package again",
                path.display()
            ));
        }
        Ok(Library {
            call: *library.get("memcore_call").map_err(failed)?,
            main: *library.get("memcore_main").map_err(failed)?,
            process: std::process::id(),
        })
    }
}

fn library(folder: &Path) -> Result<&'static Library, &'static str> {
    let library =
        LIBRARY.get_or_init(|| load(&folder.join(libloading::library_filename("memcore_native"))));
    match library {
        Ok(library) if library.process != std::process::id() => Err(
            "memcore cannot be used in a child that was forked after its first use: start the child with \"spawn\", or fork first",
        ),
        _ => library.as_ref().map_err(String::as_str),
    }
}

/// Whether the library is loaded, so that [`call`] returns at once.
pub fn is_loaded() -> bool {
    LIBRARY.get().is_some()
}

/// Starts `operation` on the memory `handle` of the library in `folder`. `receiver` is called once.
/// The calling thread works on it for about `stay` milliseconds at most, which spares a quick call
/// two hand-overs.
pub fn call(
    folder: &Path,
    handle: u32,
    operation: &str,
    body: &str,
    stay: u32,
    receiver: impl FnOnce(Outcome) + Send + 'static,
) {
    match library(folder) {
        // SAFETY: the texts outlive the call, and the library copies them before it returns.
        Ok(library) => unsafe {
            (library.call)(
                handle,
                Text::lend(operation),
                Text::lend(body),
                stay,
                Responder::new(receiver),
            )
        },
        Err(why) => receiver(Err(&unavailable(why))),
    }
}

/// Runs the library in `folder` as `memcore-mcp`, and returns its exit code.
pub fn serve(folder: &Path) -> Result<u8, &'static str> {
    library(folder).map(|library| (library.main)())
}

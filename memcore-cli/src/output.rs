//! Talking to the terminal: data goes to stdout, and questions go to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use memcore::internal::{text, time};
use memcore::{Error, ErrorKind, Record, Result};

/// How much of a record stands for it in a list.
pub const MAX_HEADLINE_BYTES: usize = 160;
/// How much of a record's text is shown where the user compares wordings.
pub const MAX_WORDING_BYTES: usize = 400;

/// Prints a line of data, made safe for a terminal.
pub fn print_line(line: impl Display) {
    print_raw(text::printable(&line.to_string()));
}

/// Prints a line of data that is escaped already.
pub fn print_raw(line: impl Display) {
    if let Err(error) = writeln!(io::stdout(), "{line}") {
        exit_on_write_error(&error);
    }
}

/// Ends the program. If the reader has left, as `head` does, it ends quietly.
fn exit_on_write_error(error: &io::Error) -> ! {
    if error.kind() == io::ErrorKind::BrokenPipe {
        std::process::exit(0);
    }
    eprintln!("error: {error}");
    std::process::exit(1)
}

/// Standard output, for data that a library writes. A failure ends the program.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout()
            .write(bytes)
            .map_err(|error| exit_on_write_error(&error))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout()
            .flush()
            .map_err(|error| exit_on_write_error(&error))
    }
}

/// Whether a record's line names its project. A global record is marked either way.
#[derive(Clone, Copy)]
pub enum ProjectName {
    Shown,
    Hidden,
}

/// A record on one line, with `text` standing for it.
pub fn record_line(record: &Record, text: &str, project_name: ProjectName) -> String {
    let label = record.label(time::now());
    let pinned = if record.pinned { " · pinned" } else { "" };
    let project = match (&record.project, project_name) {
        (Some(name), ProjectName::Shown) => format!(" · {name}"),
        (Some(_), ProjectName::Hidden) => String::new(),
        (None, _) => " · global".into(),
    };
    format!("{label}{pinned}{project}: {text}")
}

/// A record with all of its fields and its whole text.
pub fn record_in_full(record: &Record) -> String {
    let label = record.label(time::now());
    let facts: String = record
        .facts()
        .iter()
        .map(|(name, value)| format!("  {name}: {value}\n"))
        .collect();
    format!("{label}\n{facts}\n{}", record.content())
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// What Enter alone means as the answer to a question.
#[derive(Clone, Copy, PartialEq)]
pub enum DefaultAnswer {
    Yes,
    No,
}

/// Asks for a yes or a no. The end of the input counts as no.
pub fn ask(question: &str, default: DefaultAnswer) -> Result<bool> {
    let choices = match default {
        DefaultAnswer::Yes => "[Y/n]",
        DefaultAnswer::No => "[y/N]",
    };
    eprint!("{question} {choices} ");
    let mut line = String::new();
    if io::stdin().read_line(&mut line)? == 0 {
        return Ok(false);
    }
    let answer = line.trim();
    if answer.is_empty() {
        return Ok(default == DefaultAnswer::Yes);
    }
    Ok(answer.starts_with(['y', 'Y']))
}

/// Fails unless the user has passed `--yes`, or agrees when asked.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes || ask(question, DefaultAnswer::No)? {
        return Ok(());
    }
    Err(declined())
}

/// The error of a command that the user did not agree to.
pub fn declined() -> Error {
    ErrorKind::Denied
        .error("nothing was changed")
        .hint("pass --yes to go ahead without being asked")
}

/// Reads a key or a token from the terminal, without showing it, or else from standard input.
pub fn read_secret(question: &str) -> Result<String> {
    if !io::stdin().is_terminal() {
        return Ok(io::read_to_string(io::stdin())?.trim().into());
    }
    eprint!("{question} ");
    Ok(console::Term::stderr().read_secure_line()?.trim().into())
}

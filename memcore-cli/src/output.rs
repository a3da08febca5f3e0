//! Talking to the terminal: data on stdout, and questions and progress on stderr.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};
use memcore::internal::{text, time};
use memcore::{ErrorKind, Record, Result};

/// Prints a line of data. A reader that has left, such as `head`, ends the program quietly.
pub fn say(line: impl Display) {
    raw(text::printable(&line.to_string()));
}

/// The same, for text that is escaped already.
pub fn raw(line: impl Display) {
    if let Err(error) = writeln!(std::io::stdout(), "{line}") {
        quit(&error);
    }
}

/// Ends the program over output that cannot be written.
fn quit(error: &std::io::Error) -> ! {
    if error.kind() == std::io::ErrorKind::BrokenPipe {
        std::process::exit(0);
    }
    eprintln!("error: {error}");
    std::process::exit(1)
}

/// Standard output, for data that a library writes.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        std::io::stdout().write(bytes).map_err(|error| quit(&error))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stdout().flush().map_err(|error| quit(&error))
    }
}

/// A record on one line, with `text` standing for it.
pub fn line(record: &Record, text: &str, with_project: bool) -> String {
    let project = match &record.project {
        Some(name) if with_project => format!(" · {name}"),
        Some(_) => String::new(),
        None => " · global".into(),
    };
    format!(
        "{}{}{project}: {text}",
        record.label(time::now()),
        if record.pinned { " · pinned" } else { "" }
    )
}

/// A record in full.
pub fn whole(record: &Record) -> String {
    let facts: String = record
        .facts()
        .iter()
        .map(|(name, value)| format!("  {name}: {value}\n"))
        .collect();
    format!(
        "{}\n{facts}\n{}",
        record.label(time::now()),
        record.content()
    )
}

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Asks for a line. `None` at the end of the input.
pub fn prompt(question: &str) -> Result<Option<String>> {
    eprint!("{question} ");
    let mut answer = String::new();
    Ok((std::io::stdin().read_line(&mut answer)? > 0).then(|| answer.trim().to_owned()))
}

/// Asks yes or no. Enter gives `usual`, and the end of the input gives no.
pub fn ask(question: &str, usual: bool) -> Result<bool> {
    let answer = prompt(&format!(
        "{question} {}",
        if usual { "[Y/n]" } else { "[y/N]" }
    ))?;
    Ok(answer.is_some_and(|answer| {
        if answer.is_empty() {
            usual
        } else {
            answer.starts_with(['y', 'Y'])
        }
    }))
}

/// Goes on only with `--yes`, or if the user agrees.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes || ask(question, false)? {
        return Ok(());
    }
    Err(ErrorKind::Denied
        .error("nothing was changed")
        .hint("pass --yes to go ahead without being asked"))
}

/// A bar on stderr, if that is a terminal. `counter` is an indicatif template for the figures.
pub fn progress(total: u64, counter: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{bar:30}} {counter} {{eta}}"))
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear)
}

//! Records as JSON Lines: what `export` writes and `import` reads.

use std::cell::Cell;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use serde::Deserializer;
use serde::de::{IgnoredAny, SeqAccess, Visitor};

use super::memory::Memory;
use crate::base::{ErrorKind, Result, headroom, limits};
pub use crate::model::{Entry, Past};
use crate::model::{Export, Fields};

/// The lines of a file that are not blank, numbered from 1, without a byte order mark.
/// A line past [`limits::LINE`] is an error, and is never held in memory whole.
#[doc(hidden)]
pub fn lines(mut input: impl BufRead) -> impl Iterator<Item = (usize, Result<Vec<u8>>)> {
    let mut is_cut = false;
    let mut read = move || {
        // Only a caller that goes on waits for the end of a line that was refused.
        if is_cut {
            input.skip_until(b'\n')?;
        }
        let mut line = Vec::new();
        let length = input
            .by_ref()
            .take(limits::LINE as u64 + 1)
            .read_until(b'\n', &mut line)?;
        is_cut = length > limits::LINE && !line.ends_with(b"\n");
        limits::check("bytes in a line", length, limits::LINE)?;
        Ok((length > 0).then(|| {
            line.strip_prefix("\u{feff}".as_bytes())
                .map(<[u8]>::to_vec)
                .unwrap_or(line)
        }))
    };
    (1..)
        .zip(std::iter::from_fn(move || read().transpose()))
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()))
}

/// Reads JSON Lines of records, or one JSON array of them. An error names its line.
pub fn read(mut input: impl BufRead) -> Result<Vec<Entry>> {
    let start = input.fill_buf()?;
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        return Err(ErrorKind::Invalid
            .error("the file is UTF-16")
            .hint("save it as UTF-8"));
    }
    let mark = if start.starts_with("\u{feff}".as_bytes()) {
        3
    } else {
        0
    };
    if start[mark..].trim_ascii_start().starts_with(b"[") {
        input.consume(mark);
        let counts = Cell::default();
        let mut json = serde_json::Deserializer::from_reader(Metered {
            input,
            counts: &counts,
        });
        let entries = json.deserialize_seq(Items(&counts));
        check(counts.get())?;
        let entries = entries??;
        return Ok(json.end().map(|()| entries)?);
    }
    let mut total = 0;
    let mut growth = Growth::default();
    let mut entry = |line: Vec<u8>| {
        total += line.len();
        check((line.len(), total))?;
        let fields: Fields = serde_json::from_str(
            std::str::from_utf8(&line).map_err(|_| ErrorKind::Invalid.error("not UTF-8"))?,
        )
        .map_err(|error| {
            let why = error.to_string().replace("line 1 ", "");
            ErrorKind::Invalid.error(if why.starts_with("vector: ") {
                why
            } else {
                format!("not a JSON object ({why})")
            })
        })?;
        let entry = fields.entry()?;
        growth.add(&entry, total)?;
        Ok(entry)
    };
    lines(input)
        .map(|(number, line)| {
            line.and_then(&mut entry)
                .map_err(|error| error.at(format!("line {number}")))
        })
        .collect()
}

/// [`read`] of a file. One that is too large is refused unread.
pub fn read_file(path: &Path) -> Result<Vec<Entry>> {
    let open = || {
        let file = File::open(path)?;
        check((0, file.metadata()?.len() as usize))?;
        read(BufReader::with_capacity(1 << 16, file))
    };
    open().map_err(|error| error.at(path.display()))
}

/// The bytes that were read of one record, and of all.
type Counts = (usize, usize);

fn check((record, total): Counts) -> Result<()> {
    limits::check("bytes in a record", record, limits::LINE)?;
    limits::check("bytes in a file of records", total, limits::REQUEST)
}

/// Counts the records that are held, and looks now and then whether there is memory for them.
#[derive(Default)]
struct Growth {
    records: usize,
    /// What their metadata counts for, beyond the bytes that were read.
    metadata: usize,
    /// The bytes that had been read at the last look.
    checked: usize,
}

impl Growth {
    fn add(&mut self, entry: &Entry, bytes_so_far: usize) -> Result<()> {
        self.records += 1;
        self.metadata += headroom::weight(&entry.draft.metadata);
        if bytes_so_far < self.checked + (256 << 10) {
            return Ok(());
        }
        self.checked = bytes_so_far;
        headroom::check(self.records, bytes_so_far + self.metadata)
    }
}

/// Input that ends once its counts are past a limit.
struct Metered<'a, R> {
    input: R,
    counts: &'a Cell<Counts>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        let (record, total) = self.counts.get();
        let count = if check((record, total)).is_ok() {
            self.input.read(bytes)?
        } else {
            0
        };
        self.counts.set((record + count, total + count));
        Ok(count)
    }
}

/// Reads an array's records, and starts the count anew for each.
struct Items<'a>(&'a Cell<Counts>);

impl<'de> Visitor<'de> for Items<'_> {
    type Value = Result<Vec<Entry>>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an array of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        let mut growth = Growth::default();
        while let Some(entry) = items.next_element()? {
            let (_, total) = self.0.get();
            self.0.set((0, total));
            if let Err(refusal) = growth.add(&entry, total) {
                drop(entries);
                while items.next_element::<IgnoredAny>()?.is_some() {
                    self.0.update(|(_, total)| (0, total));
                }
                return Ok(Err(refusal));
            }
            entries.push(entry);
        }
        Ok(Ok(entries))
    }
}

/// Writes every record in scope as JSON Lines, and returns how many.
pub async fn write(memory: &dyn Memory, output: &mut (impl Write + Send)) -> Result<usize> {
    let (mut after, mut count, mut line) = (0, 0, Vec::new());
    loop {
        let page = memory
            .export(Export {
                after,
                limit: Some(5000),
            })
            .await?;
        let Some(last) = page.last() else {
            return Ok(output.flush().map(|()| count)?);
        };
        (after, count) = (last.id, count + page.len());
        for record in &page {
            line.clear();
            serde_json::to_writer(&mut line, record)?;
            line.push(b'\n');
            output.write_all(&line)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean =
            r#"{"text":"a","kind":"rule","created_at":"2026-10-08T00:00:00Z","metadata":{"n":1}}"#;
        let saved = "\u{feff}\r\n{\"Text\":\"a\",\"KIND\":\"Rule\",\"created_at\":\"2026-10-08 00:00:00 UTC\",\"n\":1,\"title\":null}\r\n \r\n";
        let expected = read(clean.as_bytes()).unwrap();
        assert_eq!(read(saved.as_bytes()).unwrap(), expected);
        assert_eq!(
            read(format!("\u{feff}[\n{clean}\n]").as_bytes()).unwrap(),
            expected
        );
    }

    #[test]
    fn an_error_names_its_line_and_field() {
        let error =
            read(&b"{\"text\":\"a\"}\n\n{\"text\":\"b\",\"created_at\":\"01/02/2026\"}"[..])
                .unwrap_err();
        assert!(
            error
                .message
                .starts_with("line 3: created_at: \"01/02/2026\""),
            "{error}"
        );
    }
}

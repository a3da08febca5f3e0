//! Records as JSON Lines: what `export` writes and `import` reads.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::{fmt, iter};

use serde::Deserializer;
use serde::de::{IgnoredAny, SeqAccess, Visitor};

use super::memory::Memory;
use crate::base::{Error, ErrorKind, Result, headroom, limits};
pub use crate::model::{Entry, Past};
use crate::model::{Export, Fields};

const UTF8_BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const UTF16_BYTE_ORDER_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];
const READ_BUFFER_BYTES: usize = 64 << 10;
/// The available memory is checked each time that this much more input was read.
const MEMORY_CHECK_INTERVAL_BYTES: usize = 256 << 10;
/// The records that one call of `export` asks for.
const EXPORT_PAGE_SIZE: usize = 5000;

/// The lines of a file that are not blank, numbered from 1, without a byte order mark.
/// A line past [`limits::LINE`] is an error, and is never held in memory whole.
#[doc(hidden)]
pub fn lines(input: impl BufRead) -> impl Iterator<Item = (usize, Result<Vec<u8>>)> {
    let mut reader = LineReader {
        input,
        is_inside_long_line: false,
    };
    let all_lines = iter::from_fn(move || reader.next_line().transpose());
    (1..).zip(all_lines).filter(|(_, line)| match line {
        Ok(line) => !line.trim_ascii().is_empty(),
        Err(_) => true,
    })
}

struct LineReader<R> {
    input: R,
    /// Whether the last line was refused before its end was read.
    is_inside_long_line: bool,
}

impl<R: BufRead> LineReader<R> {
    fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        // The rest of a refused line is skipped only here, so that a caller who stops at the error
        // does not wait for it.
        if self.is_inside_long_line {
            self.input.skip_until(b'\n')?;
        }
        let mut line = Vec::new();
        let mut limited = self.input.by_ref().take(limits::MAX_LINE_BYTES as u64 + 1);
        let length = limited.read_until(b'\n', &mut line)?;
        self.is_inside_long_line = length > limits::MAX_LINE_BYTES && !line.ends_with(b"\n");
        limits::check("bytes in a line", length, limits::MAX_LINE_BYTES)?;
        if length == 0 {
            return Ok(None);
        }
        match line.strip_prefix(UTF8_BYTE_ORDER_MARK) {
            Some(rest) => Ok(Some(rest.to_vec())),
            None => Ok(Some(line)),
        }
    }
}

/// Reads JSON Lines of records, or one JSON array of them. An error names its line.
pub fn read(mut input: impl BufRead) -> Result<Vec<Entry>> {
    let start = input.fill_buf()?;
    if UTF16_BYTE_ORDER_MARKS
        .iter()
        .any(|mark| start.starts_with(mark))
    {
        return Err(ErrorKind::Invalid
            .error("the file is UTF-16")
            .hint("save it as UTF-8"));
    }
    let content = start.strip_prefix(UTF8_BYTE_ORDER_MARK).unwrap_or(start);
    if content.trim_ascii_start().starts_with(b"[") {
        let mark_length = start.len() - content.len();
        input.consume(mark_length);
        read_array(input)
    } else {
        read_lines(input)
    }
}

/// [`read`] of a file. One that is too large is refused unread.
pub fn read_file(path: &Path) -> Result<Vec<Entry>> {
    open_and_read(path).map_err(|error| error.at(path.display()))
}

fn open_and_read(path: &Path) -> Result<Vec<Entry>> {
    let file = File::open(path)?;
    check_file_size(file.metadata()?.len() as usize)?;
    read(BufReader::with_capacity(READ_BUFFER_BYTES, file))
}

fn read_lines(input: impl BufRead) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut bytes_read = BytesRead::default();
    let mut memory_use = MemoryUse::default();
    for (number, line) in lines(input) {
        let entry = line.and_then(|line| {
            bytes_read = bytes_read.for_next_record().plus(line.len());
            bytes_read.check()?;
            let entry = parse_line(&line)?;
            memory_use.add(&entry, bytes_read.total)?;
            Ok(entry)
        });
        entries.push(entry.map_err(|error| error.at(format!("line {number}")))?);
    }
    Ok(entries)
}

fn parse_line(line: &[u8]) -> Result<Entry> {
    let json = str::from_utf8(line).map_err(|_| ErrorKind::Invalid.error("not UTF-8"))?;
    let fields: Fields = serde_json::from_str(json).map_err(line_error)?;
    fields.into_entry()
}

fn line_error(error: serde_json::Error) -> Error {
    // The parser sees one line at a time, so its line number would mislead.
    let reason = error.to_string().replace("line 1 ", "");
    // The vector is the only field whose type is checked while the line is parsed.
    if reason.starts_with("vector: ") {
        ErrorKind::Invalid.error(reason)
    } else {
        ErrorKind::Invalid.error(format!("not a JSON object ({reason})"))
    }
}

fn read_array(input: impl Read) -> Result<Vec<Entry>> {
    let bytes_read = &Cell::default();
    let mut json = serde_json::Deserializer::from_reader(LimitedReader { input, bytes_read });
    let parsed = json.deserialize_seq(ArrayVisitor { bytes_read });
    // To the parser a limit looks like the end of the input, so the limit is reported first.
    bytes_read.get().check()?;
    let entries_or_refusal = parsed?;
    let entries = entries_or_refusal?;
    json.end()?;
    Ok(entries)
}

fn check_file_size(bytes: usize) -> Result<()> {
    limits::check(
        "bytes in a file of records",
        bytes,
        limits::MAX_REQUEST_BYTES,
    )
}

/// How many bytes were read of the current record, and of the whole input.
#[derive(Clone, Copy, Default)]
struct BytesRead {
    record: usize,
    total: usize,
}

impl BytesRead {
    fn plus(self, bytes: usize) -> Self {
        Self {
            record: self.record + bytes,
            total: self.total + bytes,
        }
    }

    fn for_next_record(self) -> Self {
        Self { record: 0, ..self }
    }

    fn check(self) -> Result<()> {
        limits::check("bytes in a record", self.record, limits::MAX_LINE_BYTES)?;
        check_file_size(self.total)
    }
}

/// Counts the records that are held, and checks at intervals that there is memory for them.
#[derive(Default)]
struct MemoryUse {
    records: usize,
    /// What their metadata counts for, beyond the bytes that were read.
    metadata_weight: usize,
    bytes_at_last_check: usize,
}

impl MemoryUse {
    fn add(&mut self, entry: &Entry, bytes_so_far: usize) -> Result<()> {
        self.records += 1;
        self.metadata_weight += headroom::weight(&entry.draft.metadata);
        if bytes_so_far < self.bytes_at_last_check + MEMORY_CHECK_INTERVAL_BYTES {
            return Ok(());
        }
        self.bytes_at_last_check = bytes_so_far;
        headroom::check(self.records, bytes_so_far + self.metadata_weight)
    }
}

/// Input that counts its bytes, and ends once they are past a limit.
struct LimitedReader<'a, R> {
    input: R,
    bytes_read: &'a Cell<BytesRead>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let so_far = self.bytes_read.get();
        if so_far.check().is_err() {
            return Ok(0);
        }
        let count = self.input.read(buffer)?;
        self.bytes_read.set(so_far.plus(count));
        Ok(count)
    }
}

/// Reads an array's records, and tells the [`LimitedReader`] where each one ends.
struct ArrayVisitor<'a> {
    bytes_read: &'a Cell<BytesRead>,
}

impl<'de> Visitor<'de> for ArrayVisitor<'_> {
    /// The error is a refusal for lack of memory. As an error of the parser it would lose its kind.
    type Value = Result<Vec<Entry>>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        let mut memory_use = MemoryUse::default();
        while let Some(entry) = items.next_element()? {
            self.bytes_read.update(BytesRead::for_next_record);
            if let Err(refusal) = memory_use.add(&entry, self.bytes_read.get().total) {
                // The parser fails unless the array is read to its end. Memory is freed first.
                drop(entries);
                while items.next_element::<IgnoredAny>()?.is_some() {
                    self.bytes_read.update(BytesRead::for_next_record);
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
    let mut after = 0;
    let mut count = 0;
    let mut line = Vec::new();
    loop {
        let limit = Some(EXPORT_PAGE_SIZE);
        let page = memory.export(Export { after, limit }).await?;
        let Some(last) = page.last() else {
            output.flush()?;
            return Ok(count);
        };
        after = last.id;
        count += page.len();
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
        let saved = "\u{feff}\r\n{\"Text\":\"a\",\"KIND\":\"Rule\",\
                     \"created_at\":\"2026-10-08 00:00:00 UTC\",\"n\":1,\"title\":null}\r\n \r\n";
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

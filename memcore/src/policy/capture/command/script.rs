//! Splitting a shell script into the calls that it makes, with their words unquoted and their
//! here-documents attached. Nothing is expanded, except `$(cat <<EOF … EOF)`.

use std::mem;

use super::shell::is_read_only_program;

const SHELLS: [&str; 3] = ["sh", "bash", "zsh"];

/// One program with its arguments.
#[derive(Default)]
pub struct Call {
    words: Vec<String>,
    /// Its here-document.
    pub input: Option<String>,
    /// Whether the next call runs only if this one succeeds.
    pub guards_next: bool,
}

impl Call {
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The arguments of `program`, if this runs it, by itself or behind a wrapper such as `env`.
    pub fn arguments_of(&self, program: &str) -> Option<&[String]> {
        for (index, word) in self.words.iter().enumerate() {
            let name = word.rsplit('/').next().unwrap_or_default();
            if name == program {
                return Some(&self.words[index + 1..]);
            }
            if is_read_only_program(name) && name != "env" {
                return None;
            }
        }
        None
    }

    /// The script of `bash -c SCRIPT`.
    fn inner_script(&self) -> Option<&str> {
        match SHELLS.iter().find_map(|shell| self.arguments_of(shell))? {
            [flags, script, ..] if flags.starts_with('-') && flags.ends_with('c') => Some(script),
            _ => None,
        }
    }
}

/// The calls of `script` in order. One that starts another shell is left as it is.
pub fn outer_calls(script: &str) -> Vec<Call> {
    Parser::parse(script)
}

/// The calls of `script` in order, with those of a script that it gives to another shell.
pub fn calls(script: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    for call in Parser::parse(script) {
        match call.inner_script() {
            Some(inner) => calls.extend(Parser::parse(inner)),
            None => calls.push(call),
        }
    }
    calls
}

/// The value of the first option that is written `-s VALUE`, `-sVALUE`, `-xys VALUE`,
/// `--long VALUE` or `--long=VALUE`.
pub fn option_value<'a>(arguments: &'a [String], short: char, long: &str) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(index, argument)| {
        let attached = match argument.strip_prefix("--") {
            Some(name) if name == long => "",
            Some(name) => name.strip_prefix(long)?.strip_prefix('=')?,
            None => {
                let (flags, attached) = argument.strip_prefix('-')?.split_once(short)?;
                flags.chars().all(char::is_alphabetic).then_some(attached)?
            }
        };
        if attached.is_empty() {
            return arguments.get(index + 1).map(String::as_str);
        }
        Some(attached)
    })
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    calls: Vec<Call>,
    call: Call,
    word: Option<String>,
    /// The here-documents that start on the next line: the index of the call, and the delimiter.
    documents: Vec<(usize, &'a str)>,
}

impl<'a> Parser<'a> {
    fn parse(script: &'a str) -> Vec<Call> {
        let mut parser = Self {
            rest: script,
            ..Self::default()
        };
        while let Some(c) = parser.next_char() {
            parser.read(c);
        }
        parser.end_call();
        parser.calls
    }

    fn read(&mut self, c: char) {
        match c {
            ' ' | '\t' | '\r' => self.end_word(),
            '\n' => self.end_line(),
            '&' if self.skip("&") => {
                self.call.guards_next = true;
                self.end_call();
            }
            // The `&` of `2>&1` separates nothing.
            '>' if self.skip("&") => self.word().push_str(">&"),
            ';' | '|' | '&' | '(' | ')' => self.end_call(),
            '#' if self.word.is_none() => {
                self.take_until(|c| c == '\n');
            }
            '<' if self.skip("<<") => self.end_word(),
            '<' if self.skip("<") => {
                let delimiter = self.take_delimiter();
                self.documents.push((self.calls.len(), delimiter));
            }
            '\'' => {
                let quoted = self.take_until(|c| c == '\'');
                self.skip("'");
                self.word().push_str(quoted);
            }
            '"' => self.read_double_quoted(),
            '$' if self.skip("'") => self.read_dollar_quoted(),
            '\\' if self.skip("\n") => {}
            '\\' => {
                let escaped = self.next_char();
                self.word().extend(escaped);
            }
            _ => self.word().push(c),
        }
    }

    fn read_double_quoted(&mut self) {
        let mut text = String::new();
        while let Some(c) = self.next_char() {
            match c {
                '"' => break,
                '\\' if self.rest.starts_with(['"', '\\', '$', '`']) => {
                    text.extend(self.next_char());
                }
                '$' if self.skip("(cat <<") || self.skip("(cat<<") => {
                    let delimiter = self.take_delimiter();
                    self.take_line();
                    text += &self.take_document(delimiter);
                    self.rest = self.rest.trim_start();
                    self.skip(")");
                }
                _ => text.push(c),
            }
        }
        self.word().push_str(&text);
    }

    /// Reads the inside of `$'…'`.
    fn read_dollar_quoted(&mut self) {
        let mut text = String::new();
        while let Some(c) = self.next_char() {
            match c {
                '\'' => break,
                '\\' if self.skip("n") => text.push('\n'),
                '\\' => text.extend(self.next_char()),
                _ => text.push(c),
            }
        }
        self.word().push_str(&text);
    }

    fn take_delimiter(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches(['-', ' ']);
        let word = self.take_until(|c| c.is_whitespace() || ";|&)>".contains(c));
        word.trim_matches(['\'', '"', '\\'])
    }

    fn take_document(&mut self, delimiter: &str) -> String {
        let mut document = String::new();
        while !self.rest.is_empty() {
            let line = self.take_line();
            if line.trim() == delimiter {
                break;
            }
            document.extend([line, "\n"]);
        }
        document
    }

    fn end_line(&mut self) {
        self.end_call();
        for (index, delimiter) in mem::take(&mut self.documents) {
            let document = self.take_document(delimiter);
            if let Some(call) = self.calls.get_mut(index) {
                call.input = Some(document);
            }
        }
    }

    fn end_call(&mut self) {
        self.end_word();
        let call = mem::take(&mut self.call);
        if !call.words.is_empty() {
            self.calls.push(call);
        }
    }

    fn end_word(&mut self) {
        self.call.words.extend(self.word.take());
    }

    fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Passes over `prefix`, and returns whether it was there.
    fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(is_end).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn take_line(&mut self) -> &'a str {
        let line = self.take_until(|c| c == '\n');
        self.skip("\n");
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::awkward;

    #[test]
    fn words_are_unquoted_and_a_document_is_no_call() {
        let calls = calls("tee a\\ b <<'END' 2>&1 && say \"it's\" $'x\\ny' # no\nrm it's\nEND\nls");
        let words: Vec<_> = calls.iter().map(|call| call.words.join("|")).collect();
        assert_eq!(words, ["tee|a b|2>&1", "say|it's|x\ny", "ls"]);
        assert_eq!(calls[0].input.as_deref(), Some("rm it's\n"));
    }

    #[test]
    fn any_text_can_be_parsed() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..1000 {
            let script = awkward(&mut random);
            assert!(calls(&script).len() <= script.len());
        }
    }
}

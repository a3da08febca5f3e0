//! Whether what a language model wrote rests on what it was shown.

use std::sync::LazyLock;

use regex::Regex;

/// A file's name, or an identifier in camel case or with underscores. These are the same in every
/// language that a model may write in.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)\b(?:[\w-]{2,}\.[a-z]{1,4}|[a-z]{2,}[A-Z]\w+|[a-zA-Z0-9]+_\w+)\b";
    Regex::new(pattern).expect("it is a constant")
});

/// What a model was shown.
pub struct Shown {
    lower_case: String,
}

impl Shown {
    pub fn new(text: &str) -> Self {
        Self {
            lower_case: text.to_lowercase(),
        }
    }

    /// Whether `written` is prose, and names no file or identifier of its own invention.
    pub fn backs(&self, written: &str) -> bool {
        let is_json = written.trim_start().starts_with('{');
        let mut names = NAME.find_iter(written);
        !is_json && names.all(|name| self.lower_case.contains(&name.as_str().to_lowercase()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invented_name_is_not_backed() {
        let shown = Shown::new("Changed src/cart.py: addItem now checks max_count");
        assert!(shown.backs("cart.py 里的 addItem 会检查 max_count, e.g. for guests"));
        assert!(!shown.backs("The leak is in basket.py"));
        assert!(!shown.backs("removeItem is slow"));
        assert!(!shown.backs(r#"{"title": "cart.py"}"#));
    }
}

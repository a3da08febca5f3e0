//! What a rule names as forbidden: a program, with its subcommands and flags.

use super::flags::has_flag;
use super::invocation::Invocation;
use super::vocabulary::{AMBIGUOUS_PROGRAMS, CODE_WORDS, Class, PREPOSITIONS, TOOLS};
use super::words::{Word, until};
use super::{flags, git};

/// Objects of a git verb that do not narrow it.
const GENERAL_OBJECTS: Class = Class("changes code anything commits work branch branches");
/// Words between a command and a flag of it: "commit with --no-verify".
const FLAG_LEADS: Class = Class("with use");
/// Words after a command that are no subcommand.
const ADVERBS: Class = Class("locally remotely globally first");
/// Programs whose arguments are text to print or to look for.
const TEXT_PROGRAMS: Class = Class("echo printf grep egrep rg ag man");

/// What a rule says not to do with a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    None,
    Use,
    Run,
}

impl Verb {
    pub fn of(word: &Word) -> Option<Self> {
        if word.is("run") {
            return Some(Self::Run);
        }
        let is_use = word.is_in(Class("use pass with"));
        is_use.then_some(Self::Use)
    }
}

#[derive(Default)]
pub struct Action {
    /// It is empty if a flag is forbidden for every program.
    pub program: String,
    /// The subcommands and paths.
    pub operands: Vec<String>,
    pub flags: Vec<String>,
    /// Whether the rule names it by an ordinary verb, such as "push".
    pub is_verb: bool,
    /// The program of which `program` may be a subcommand, as in "terraform apply or destroy".
    pub parent: Option<String>,
    /// The launchers that the rule asks for, as in "use `npx jest`, not `jest`".
    allowed_launchers: Vec<String>,
}

impl Action {
    /// Whether an action certainly starts with this word.
    pub fn starts_with(word: &Word) -> bool {
        word.is_in(Class("use run")) || TOOLS.has(&word.text) || git::verb(word, &[]).is_some()
    }

    /// The action that `item` starts with, and the words after it. `previous` is the one before it
    /// in a list.
    pub fn read<'a>(
        item: &'a [Word],
        verb: Verb,
        previous: Option<&Self>,
        rule: &[Word],
    ) -> Option<(Self, &'a [Word])> {
        let (first, mut rest) = item.split_first()?;
        let mut action = if let Some(action) = git::verb(first, rule) {
            rest = &rest[until(rest, |word| !word.is_in(GENERAL_OBJECTS)).len()..];
            action
        } else if first.is_flag() {
            rest = item;
            Self::for_flag(first, previous, rule)?
        } else if names_a_program(item, verb, rule) || previous.is_some_and(Self::has_subcommand) {
            let parent = previous.and_then(Self::program_with_subcommands);
            Self {
                program: base_name(&first.text).into(),
                parent: parent.filter(|parent| *parent != first.text),
                ..Self::default()
            }
        } else {
            return None;
        };
        rest = action.take_arguments(rest);
        // "Never commit secrets" does not forbid committing.
        if action.is_verb && rest.first().is_some_and(|next| !starts_qualifier(next)) {
            return None;
        }
        let launchers = rule
            .iter()
            .filter(|word| Invocation::is_launcher(&word.text));
        action.allowed_launchers = launchers.map(|word| word.text.clone()).collect();
        Some((action, rest))
    }

    /// The action that a flag belongs to, if the rule has it without a command.
    fn for_flag(flag: &Word, previous: Option<&Self>, rule: &[Word]) -> Option<Self> {
        let mut action = Self::default();
        if let Some(previous) = previous {
            action.program.clone_from(&previous.program);
            action.operands.clone_from(&previous.operands);
        } else if let Some(tool) = rule.iter().find(|word| TOOLS.has(&word.text)) {
            action.program.clone_from(&tool.text);
        } else if rule.iter().any(|word| git::verb(word, &[]).is_some()) {
            action.program = "git".into();
        }
        (!action.program.is_empty() || flags::is_long_flag(&flag.text)).then_some(action)
    }

    fn has_subcommand(&self) -> bool {
        !self.is_verb && (!self.operands.is_empty() || self.parent.is_some())
    }

    fn program_with_subcommands(&self) -> Option<String> {
        let program = self.parent.as_ref().unwrap_or(&self.program);
        self.has_subcommand().then(|| program.clone())
    }

    /// Adds the arguments that `words` start with, and returns the rest.
    fn take_arguments<'a>(&mut self, mut words: &'a [Word]) -> &'a [Word] {
        while let Some((word, rest)) = words.split_first() {
            let leads_flag = word.is_in(FLAG_LEADS) && rest.first().is_some_and(Word::is_flag);
            if word.is_flag() {
                self.flags.push(word.text.clone());
            } else if leads_flag || word.is_in(Class("anything everything")) {
                // It is passed over.
            } else if self.is_verb || starts_qualifier(word) || !word.text.is_ascii() {
                break;
            } else {
                self.operands.push(word.text.clone());
            }
            words = rest;
        }
        words
    }

    /// Whether it is a step of all work, which a rule only ever forbids on some condition.
    pub fn is_routine(&self) -> bool {
        let is_routine = |operand: &String| Class("add commit push merge").has(operand);
        self.program == "git" && self.flags.is_empty() && self.operands.iter().all(is_routine)
    }

    /// Whether `word` is part of its own name.
    pub fn has_word(&self, word: &str) -> bool {
        let mut arguments = self.operands.iter().chain(&self.flags);
        self.program == word || arguments.any(|argument| argument == word)
    }

    pub fn is_done_by(&self, invocation: &Invocation) -> bool {
        let launcher = invocation.launcher.as_ref();
        if launcher.is_some_and(|launcher| self.allowed_launchers.contains(launcher)) {
            return false;
        }
        self.is_command_of(invocation) && self.flags.iter().all(|flag| has_flag(invocation, flag))
    }

    fn is_command_of(&self, invocation: &Invocation) -> bool {
        if self.program.is_empty() {
            return !TEXT_PROGRAMS.has(&invocation.program) && !invocation.is_wrapper;
        }
        let operands = self.operands.iter().map(String::as_str);
        if self.parent.as_ref() == Some(&invocation.program) {
            let subcommand = [self.program.as_str()];
            return flags::has_operands(invocation, subcommand.into_iter().chain(operands));
        }
        let is_only_subcommand = self.parent.is_some() && is_ambiguous(&self.program);
        invocation.program.eq_ignore_ascii_case(&self.program)
            && !is_only_subcommand
            && flags::has_operands(invocation, operands)
    }
}

fn starts_qualifier(word: &Word) -> bool {
    word.is_in(PREPOSITIONS) || word.is_in(ADVERBS)
}

fn is_ambiguous(name: &str) -> bool {
    CODE_WORDS.has(name) || AMBIGUOUS_PROGRAMS.has(name)
}

/// Whether the first word of `item` is meant as a program.
fn names_a_program(item: &[Word], verb: Verb, rule: &[Word]) -> bool {
    let name = &item[0];
    let next = item.get(1);
    if TOOLS.has(&name.text) {
        return true;
    }
    if CODE_WORDS.has(&name.text) {
        return verb == Verb::Run && name.is_code;
    }
    if name.is_code || verb == Verb::Run || next.is_some_and(Word::is_flag) {
        return true;
    }
    if verb == Verb::None {
        return false;
    }
    // "Use fd, not find" is about programs, and "use Rust, not Go" is not.
    !AMBIGUOUS_PROGRAMS.has(&name.text)
        || next.is_some_and(|next| next.text.is_ascii() && !starts_qualifier(next))
        || rule
            .iter()
            .any(|word| TOOLS.has(&word.text) || word.is("just"))
}

/// A program's name without its folder.
pub fn base_name(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((_, name)) if !name.is_empty() => name,
        _ => path,
    }
}

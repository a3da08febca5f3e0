//! Finding a rule's flags and operands among a program's arguments, however they are spelt.

use super::invocation::Invocation;
use super::vocabulary::Class;

/// Stands for every way to force a push, with a lease too.
pub const ANY_FORCE: &str = "--force*";

/// A longer flag with one dash is a word, as `-delete` is, and no group of letters.
const MAX_GROUPED_LETTERS: usize = 3;

/// A program or subcommand, and the flags that mean the same to it.
const SYNONYMS: [(Class, Class); 8] = [
    (Class("rm push clean checkout add"), Class("--force -f")),
    (Class("rm chmod chown"), Class("--recursive -r -R")),
    (Class("commit"), Class("--no-verify -n")),
    (Class("commit"), Class("--all -a")),
    (Class("add"), Class("--all -A")),
    (Class("npm pnpm"), Class("--global -g")),
    (Class("clean push"), Class("--dry-run -n")),
    (Class("down"), Class("--volumes -v")),
];

pub fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.contains(char::is_alphanumeric)
}

/// Whether a flag is long enough to mean one thing, whichever program has it.
pub fn is_long_flag(word: &str) -> bool {
    const MIN_BYTES: usize = 6;
    word.starts_with("--") || (is_flag(word) && word.len() >= MIN_BYTES)
}

pub fn has_flag(invocation: &Invocation, flag: &str) -> bool {
    if flag == ANY_FORCE {
        return has_flag(invocation, "--force") || has_flag(invocation, "--force-with-lease");
    }
    match letters(flag).filter(|letters| letters.len() <= MAX_GROUPED_LETTERS) {
        Some(letters) => letters
            .chars()
            .all(|letter| has_synonym(invocation, &format!("-{letter}"))),
        None => has_synonym(invocation, flag),
    }
}

fn has_synonym(invocation: &Invocation, flag: &str) -> bool {
    let is_for_invocation = |commands: &Class| {
        commands.has(&invocation.program) || invocation.operands().any(|word| commands.has(word))
    };
    let mut synonyms = SYNONYMS
        .iter()
        .filter(|(commands, flags)| flags.has(flag) && is_for_invocation(commands))
        .flat_map(|(_, flags)| flags.words());
    is_given(invocation, flag) || synonyms.any(|synonym| is_given(invocation, synonym))
}

fn is_given(invocation: &Invocation, flag: &str) -> bool {
    let letter = letters(flag).filter(|letters| letters.len() == 1);
    let mut options = invocation.arguments.iter().take_while(|word| *word != "--");
    options.any(|word| {
        let is_in_group = letter
            .zip(letters(word))
            .is_some_and(|(letter, group)| group.contains(letter));
        let with_value = word.split_once('=');
        let is_turned_on =
            with_value.is_some_and(|(name, value)| name == flag && !Class("false none").has(value));
        word == flag || is_in_group || is_turned_on
    })
}

/// The letters of a group of short flags.
fn letters(word: &str) -> Option<&str> {
    let letters = word.strip_prefix('-')?;
    let is_group = !letters.is_empty() && letters.chars().all(|c| c.is_ascii_alphabetic());
    is_group.then_some(letters)
}

/// Whether the operands of `invocation` start with the subcommands in `wanted`, and include its
/// paths.
pub fn has_operands<'a>(invocation: &Invocation, wanted: impl Iterator<Item = &'a str>) -> bool {
    let mut arguments = invocation.arguments.iter();
    for operand in wanted {
        let is_path = operand.contains(['/', '.', '~']);
        let mut may_be_value = false;
        loop {
            let Some(argument) = arguments.next() else {
                return false;
            };
            if is_same_operand(argument, operand) {
                break;
            }
            let is_option = argument.starts_with(['-', '+']);
            if !is_option && !may_be_value && !is_path {
                return false;
            }
            may_be_value = is_option && !argument.contains('=');
        }
    }
    true
}

fn is_same_operand(argument: &str, operand: &str) -> bool {
    let bare = |word| str::trim_end_matches(word, '/').trim_start_matches("./");
    let is_same_path = !bare(operand).is_empty() && bare(argument) == bare(operand);
    argument == operand || is_same_path || (argument == "i" && operand == "install")
}

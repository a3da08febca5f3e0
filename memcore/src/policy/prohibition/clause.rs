//! Finding the negated clauses of a rule, and the actions that each lists.

use super::action::{Action, Verb};
use super::condition::Branches;
use super::vocabulary::{
    Class, EXCEPTION_CUES, FILLERS, PREPOSITIONS, REMARK_CUES, SUBJECTS, TOOLS,
};
use super::words::{BREAK, COMMA, END, Word, until};

/// Words that make "not" or "over" a choice between two things.
const CHOOSING: Class = Class("use prefer run with via always");
/// Words after which "not" only describes something.
const AUXILIARIES: Class = Class("is are was were does did will can could may might why if or");
const CONJUNCTIONS: Class = Class("or and");
/// Words that show what follows a comma to be a clause, and not the rest of a list.
const CLAUSE_WORDS: Class = Class("use run prefer always only is are instead i we you it just");

pub struct Prohibition {
    pub action: Action,
    /// The words that say where or when it is forbidden.
    pub qualifier: Vec<Word>,
}

impl Prohibition {
    /// Whether it is about a step of all work, and no branch narrows it.
    pub fn is_routine(&self) -> bool {
        self.action.is_routine() && Branches::named_in(&self.qualifier).is_none()
    }
}

pub fn prohibitions(rule: &[Word]) -> Vec<Prohibition> {
    let mut found = Vec::new();
    for sentence in rule.split(|word| word.is(END)) {
        let sentence = in_active_voice(sentence);
        for index in 0..sentence.len() {
            let before = &sentence[..index];
            let Some(verb) = negation(before, &sentence[index]) else {
                continue;
            };
            for mut prohibition in read_list(scope(&sentence[index + 1..]), verb, rule) {
                prohibition.qualifier.extend_from_slice(opening(before));
                found.push(prohibition);
            }
        }
    }
    found
}

/// Turns "X is forbidden" into "never X", and leaves out the fillers.
fn in_active_voice(sentence: &[Word]) -> Vec<Word> {
    let allows_another = sentence.iter().any(|word| word.is("fine"));
    let mut words = sentence.to_vec();
    words.retain(|word| !word.is_in(FILLERS));
    let is_verdict = |index: &usize| {
        let first = &words[*index];
        let second = &words[index + 1];
        let ends_clause = words.get(index + 2).is_none_or(Word::is_punctuation);
        // "A is fine, B is not", and the Chinese order "B never use".
        let is_contrast = allows_another && first.is_in(AUXILIARIES) && second.is("not");
        let follows_its_object = first.is("never") && Verb::of(second).is_some();
        (first.is_in(AUXILIARIES) && second.is("forbidden"))
            || (ends_clause && (is_contrast || follows_its_object))
    };
    if let Some(index) = (1..words.len().saturating_sub(1)).find(is_verdict) {
        words.drain(index..index + 2);
        let before_list = |word: &Word| word.is("fine") || word.is(BREAK);
        let mut start = words[..index]
            .iter()
            .rposition(before_list)
            .map_or(0, |at| at + 1);
        start += until(&words[start..index], |word| {
            !word.is(COMMA) && !word.is("but")
        })
        .len();
        words.insert(start, Word::prose("never"));
    }
    words
}

/// If `cue` forbids what follows it: the verb that it implies.
fn negation(before: &[Word], cue: &Word) -> Option<Verb> {
    if cue.is("never") {
        let subject = before.rsplit(Word::is_punctuation).next()?;
        let is_order = subject.iter().all(|word| word.is_in(SUBJECTS))
            || subject[0].is_in(PREPOSITIONS)
            || subject[0].is_in(EXCEPTION_CUES)
            || subject.iter().any(|word| word.is("use"))
            || subject.iter().all(|word| !word.text.is_ascii())
            || subject.last()?.is_in(Class("and but so"));
        return is_order.then_some(Verb::None);
    }
    let is_preference = cue.is("over") && before.iter().any(|word| word.is("prefer"));
    if !cue.is("not") && !is_preference {
        return None;
    }
    let Some(previous) = before.last() else {
        return Some(Verb::Use);
    };
    let offers_another = |word: &Word| word.is_in(CHOOSING) || TOOLS.has(&word.text);
    let is_choice = before.iter().any(offers_another)
        && !previous.is_in(AUXILIARIES)
        && !before.iter().any(|word| word.is("never"));
    is_choice.then_some(Verb::Use)
}

/// The qualifier that a sentence opens with: "In production, …".
fn opening(before: &[Word]) -> &[Word] {
    match before.first() {
        Some(first) if first.is_in(PREPOSITIONS) => {
            until(before, |word| word.is_punctuation() || word.is("use"))
        }
        _ => &[],
    }
}

/// Those of the words after a negation that it bears on.
fn scope(after: &[Word]) -> &[Word] {
    for (index, word) in after.iter().enumerate() {
        let rest = &after[index + 1..];
        let is_end = if word.is(COMMA) {
            !continues_after_comma(rest)
        } else if word.is("and") {
            rest.first().is_some_and(|next| next.is_in(CLAUSE_WORDS))
        } else if word.is("use") {
            false
        } else {
            word.is_punctuation()
                || word.is_in(Class("never not"))
                || word.is_in(EXCEPTION_CUES)
                || word.is_in(REMARK_CUES)
        };
        if is_end {
            return &after[..index];
        }
    }
    after
}

fn continues_after_comma(rest: &[Word]) -> bool {
    let is_clause = rest.iter().any(|word| word.is_in(CLAUSE_WORDS));
    let is_list = rest.iter().any(|word| word.is_in(CONJUNCTIONS));
    let is_qualifier = rest.first().is_some_and(|next| next.is_in(PREPOSITIONS));
    !is_clause && (is_list || is_qualifier)
}

/// Reads "run X, Y or Z in production".
fn read_list(scope: &[Word], mut verb: Verb, rule: &[Word]) -> Vec<Prohibition> {
    let scope = with_qualifier_last(scope);
    let items = scope.split(|word| word.is(COMMA) || word.is_in(CONJUNCTIONS));
    let mut found: Vec<Prohibition> = Vec::new();
    for mut item in items.filter(|item| !item.is_empty()) {
        if let Some(last) = found.last_mut()
            && (item[0].is_in(PREPOSITIONS) || !last.qualifier.is_empty())
            && !Action::starts_with(&item[0])
        {
            last.qualifier.extend_from_slice(item);
            continue;
        }
        if let Some(stated) = Verb::of(&item[0]) {
            verb = stated;
            item = &item[1..];
        }
        let previous = found.last().map(|last| &last.action);
        let action = Action::read(item, verb, previous, rule).or_else(|| means_in(item, rule));
        match action {
            Some((action, rest)) => found.push(Prohibition {
                action,
                qualifier: rest.to_vec(),
            }),
            // In "never commit or log secrets", the object belongs to both verbs.
            None if item.len() > 1 => {
                found.retain(|earlier| !earlier.qualifier.is_empty() || !earlier.action.is_verb);
                break;
            }
            None if found.is_empty() && verb == Verb::None => break,
            None => {}
        }
    }
    share_last_qualifier(&mut found);
    found
}

/// The action in "edit files with sed -i". Without a flag, the program alone may be innocent.
fn means_in<'a>(item: &'a [Word], rule: &[Word]) -> Option<(Action, &'a [Word])> {
    let lead = item
        .iter()
        .position(|word| word.is_in(Class("with use via")))?;
    let (action, rest) = Action::read(&item[lead + 1..], Verb::Use, None, rule)?;
    (!action.flags.is_empty()).then_some((action, rest))
}

/// Chinese puts a qualifier before the verb: "never in production run X".
fn with_qualifier_last(scope: &[Word]) -> Vec<Word> {
    let mut words = scope.to_vec();
    if scope.first().is_some_and(|first| first.is_in(PREPOSITIONS)) {
        words.rotate_left(until(scope, Action::starts_with).len());
    }
    words
}

fn share_last_qualifier(list: &mut [Prohibition]) {
    let Some((last, others)) = list.split_last_mut() else {
        return;
    };
    for other in others.iter_mut().filter(|other| other.qualifier.is_empty()) {
        other.qualifier.clone_from(&last.qualifier);
    }
}

//! `memcore review`.

use console::Term;
use memcore::internal::text;
use memcore::{
    Client, Concern, Forget, Id, Memory, Reason, Record, Result, Source, Status, Supersede, Update,
};

use super::conventions::{archive, confirm, make_global};
use super::forget::{fetch_plan, show_plan};
use crate::invocation::Invocation;
use crate::output::{self, DefaultAnswer, print_line};

pub async fn run(invocation: &Invocation, only_list: bool) -> Result<()> {
    let memory = invocation.memory()?;
    let concerns = memory.review().await?;
    let can_ask = output::is_interactive() && !invocation.options.json;
    if only_list || !can_ask || concerns.is_empty() {
        return list(invocation, concerns);
    }
    for (index, concern) in concerns.iter().enumerate() {
        // An earlier answer may have settled one of these records.
        let ids = concern.records.iter().map(|record| record.id).collect();
        let records = memory.get(ids).await.unwrap_or_default();
        if records.is_empty() || records.iter().any(|record| record.status != Status::Active) {
            continue;
        }
        let description = describe(invocation, concern);
        print_line(format!(
            "\n[{}/{}] {description}",
            index + 1,
            concerns.len()
        ));
        let key = read_key(concern.reason, &records)?;
        if key == 'q' {
            break;
        }
        apply_key(invocation, key, &records).await?;
    }
    Ok(())
}

fn list(invocation: &Invocation, concerns: Vec<Concern>) -> Result<()> {
    let concerns = if invocation.options.json {
        concerns
    } else {
        grouped(concerns)
    };
    invocation.print_list(&concerns, "Nothing needs a look.", |concern| {
        describe(invocation, concern)
    })
}

/// Lets single records that follow each other with the same reason share a heading.
fn grouped(concerns: Vec<Concern>) -> Vec<Concern> {
    let mut groups: Vec<Concern> = Vec::new();
    for concern in concerns {
        match groups.last_mut() {
            Some(last) if concern.records.len() == 1 && last.reason == concern.reason => {
                last.records.extend(concern.records);
            }
            _ => groups.push(concern),
        }
    }
    groups
}

fn describe(invocation: &Invocation, concern: &Concern) -> String {
    let heading = match concern.reason {
        Reason::Conflict => "These may not both hold",
        Reason::Copy => "These say nearly the same",
        Reason::FileGone => "This is about a file that is gone",
        Reason::Unconfirmed => "Nobody has confirmed this",
        Reason::New => "New this week",
        Reason::Recurring => "Another project has this too, so it could be global",
        Reason::Candidate => "You said this once, and it may last",
    };
    let mut description = format!("{heading}:");
    for record in &concern.records {
        description += &format!("\n  {}", invocation.wording_line(record));
    }
    description
}

/// Whether `new` is one project's and `old` is global, so that `old` must go on holding elsewhere.
fn is_exception(new: &Record, old: &Record) -> bool {
    new.project.is_some() && old.project.is_none()
}

/// Shows the choices for one record, or for a newer and an older one, and reads the user's.
fn read_key(reason: Reason, records: &[Record]) -> Result<char> {
    let choices = match records {
        [new, old] if is_exception(new, old) => {
            let new = new.id;
            format!("k keep both, m merge into the global one, a archive #{new}, f forget #{new}")
        }
        [new, old] => {
            let new = new.id;
            let old = old.id;
            format!(
                "k keep both, m merge, s #{new} supersedes #{old}, \
                 a archive #{old}, f forget #{old}"
            )
        }
        _ if reason == Reason::Recurring => "g make it global, k keep it here, a archive".into(),
        _ => "k keep, a archive, f forget".into(),
    };
    eprint!("{choices}, Enter skip, q quit: ");
    let key = Term::stderr().read_char()?;
    eprintln!("{}", key.to_string().trim());
    Ok(key)
}

/// Does what a key stands for. Any other key does nothing.
async fn apply_key(invocation: &Invocation, key: char, records: &[Record]) -> Result<()> {
    let memory = invocation.memory()?;
    let dispensable = match records {
        [new, old] if is_exception(new, old) => new.id,
        [.., oldest] => oldest.id,
        [] => return Ok(()),
    };
    match (key, records) {
        ('k', _) => {
            for record in records {
                confirm(&memory, record.id).await?;
            }
            Ok(())
        }
        ('m', [new, old]) => merge(&memory, new, old).await,
        ('s', [new, old]) if !is_exception(new, old) => {
            confirm(&memory, new.id).await?;
            supersede(&memory, old.id, new.id).await
        }
        ('g', [rule]) if rule.project.is_some() => make_global(&memory, rule).await.map(drop),
        ('a', _) => archive(&memory, dispensable).await.map(drop),
        ('f', _) => forget(invocation, &memory, dispensable).await,
        _ => Ok(()),
    }
}

async fn supersede(memory: &Client, id: Id, by: Id) -> Result<()> {
    let request = Supersede {
        id,
        by,
        quote: None,
    };
    memory.supersede(request).await?;
    Ok(())
}

/// Forgets a record. If that changes other records too, the user is asked again.
async fn forget(invocation: &Invocation, memory: &Client, id: Id) -> Result<()> {
    let mut request = Forget::from(vec![id]);
    let plan = fetch_plan(memory, &request).await?;
    if plan.erased.len() + plan.scrubbed.len() > 1 {
        show_plan(invocation, &plan).await?;
        if !output::ask("Go ahead?", DefaultAnswer::No)? {
            return Ok(());
        }
    }
    request.expected = Some(plan);
    print_line(memory.forget(request).await?);
    Ok(())
}

/// Merges a newer and an older record. The one of higher [`rank`] stays, or else the newer, and it
/// supersedes the other.
async fn merge(memory: &Client, new: &Record, old: &Record) -> Result<()> {
    let (kept, other) = if rank(old) > rank(new) {
        (old, new)
    } else {
        (new, old)
    };
    let mut update = Update {
        id: kept.id,
        text: merged_text(kept, other),
        confirm: true,
        ..Update::default()
    };
    // A rule that became a note would leave the brief's rules.
    if other.kind.is_standing() && !kept.kind.is_standing() {
        update.kind = Some(other.kind);
    }
    let written = memory.update(update).await?;
    supersede(memory, other.id, written.record.id).await
}

/// A global record ranks above one project's, and after that the user's above an agent's.
fn rank(record: &Record) -> impl Ord + use<> {
    let is_global = record.project.is_none();
    let is_users = record.source == Source::User;
    (is_global, is_users)
}

/// The new text of the record that stays, if it changes. It gains what the other says, unless the
/// other ranks lower.
fn merged_text(kept: &Record, other: &Record) -> Option<String> {
    if rank(other) < rank(kept) || has_every_term(&kept.text, &other.text) {
        None
    } else if has_every_term(&other.text, &kept.text) {
        Some(other.text.clone())
    } else {
        Some(format!("{}\n{}", kept.text, other.text))
    }
}

/// Whether `text` has every term that `other` has.
fn has_every_term(text: &str, other: &str) -> bool {
    let terms = text::terms(text);
    text::terms(other).iter().all(|term| terms.contains(term))
}

//! Keeping the memory in order: review, edit, history, publish, export, backup and restore.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use memcore::internal::admin::{RecoverRecords, RestoreBackup, WriteBackup};
use memcore::internal::text::counted;
use memcore::internal::{text, time};
use memcore::{
    Client, Concern, Error, ErrorKind, Filter, Forget, Id, Kind, Memory, Reason, Record, Recover,
    Result, Scope, Status, Supersede, Update, Wording, transfer,
};

use crate::output::say;
use crate::session::Session;
use crate::{documents, output};

/// The project alone, without global records.
fn own(session: &Session) -> Result<Client> {
    Ok(session.memory()?.with_scope(Scope {
        global: false,
        ..session.scope.clone()
    }))
}

fn describe(session: &Session, concern: &Concern) -> String {
    let why = match concern.reason {
        Reason::Conflict => "These may not both hold",
        Reason::Copy => "These say nearly the same",
        Reason::FileGone => "This is about a file that is gone",
        Reason::Unconfirmed => "Nobody has confirmed this",
        Reason::New => "New this week",
    };
    concern
        .records
        .iter()
        .fold(format!("{why}:"), |text, record| {
            format!(
                "{text}\n  {}",
                output::line(
                    record,
                    &text::line(&record.content(), 400),
                    session.scope.all
                )
            )
        })
}

pub async fn review(session: &Session, list: bool) -> Result<()> {
    let memory = session.memory()?;
    let concerns = memory.review().await?;
    if list || session.options.json || concerns.is_empty() || !output::is_interactive() {
        // Single records with one reason share a heading.
        let mut grouped: Vec<Concern> = Vec::new();
        for concern in concerns {
            let alone = concern.records.len() == 1 && !session.options.json;
            match grouped
                .last_mut()
                .filter(|last| alone && last.reason == concern.reason)
            {
                Some(last) => last.records.extend(concern.records),
                None => grouped.push(concern),
            }
        }
        return session.print_each(&grouped, "Nothing needs a look.", |concern| {
            describe(session, concern)
        });
    }
    for (number, concern) in (1..).zip(&concerns) {
        // An earlier answer may have settled one of these records.
        let now = memory
            .get(concern.records.iter().map(|record| record.id).collect())
            .await
            .unwrap_or_default();
        if now.is_empty() || now.iter().any(|record| record.status != Status::Active) {
            continue;
        }
        say(format!(
            "\n[{number}/{}] {}",
            concerns.len(),
            describe(session, concern)
        ));
        let keys = match &now[..] {
            [new, old] if is_exception(new, old) => {
                format!(
                    "k keep both, m merge into the global one, a archive #{0}, f forget #{0}",
                    new.id
                )
            }
            [new, old] => {
                format!(
                    "k keep both, m merge, s #{} supersedes #{1}, a archive #{1}, f forget #{1}",
                    new.id, old.id
                )
            }
            _ => "k keep, a archive, f forget".into(),
        };
        eprint!("{keys}, Enter skip, q quit: ");
        let key = console::Term::stderr().read_char()?;
        eprintln!("{}", key.to_string().trim());
        if key == 'q' {
            break;
        }
        settle(session, key, &now).await?;
    }
    Ok(())
}

/// Whether `new` is one project's and `old` is global, so that `old` must go on holding elsewhere.
fn is_exception(new: &Record, old: &Record) -> bool {
    new.project.is_some() && old.project.is_none()
}

async fn settle(session: &Session, key: char, records: &[Record]) -> Result<()> {
    let memory = session.memory()?;
    let confirmed = |record: &Record| Update {
        id: record.id,
        confirm: true,
        ..Update::default()
    };
    let weaker = match records {
        [new, old] if is_exception(new, old) => new.id,
        [.., last] => last.id,
        [] => return Ok(()),
    };
    match (key, records) {
        ('k', _) => {
            for record in records {
                memory.update(confirmed(record)).await?;
            }
        }
        ('m', [new, old]) => {
            let documents::Merge { update, retired } = documents::merged(new, old);
            let by = memory.update(update).await?.record.id;
            memory
                .supersede(Supersede {
                    id: retired,
                    by,
                    quote: None,
                })
                .await?;
        }
        ('s', [new, old]) if !is_exception(new, old) => {
            memory.update(confirmed(new)).await?;
            memory
                .supersede(Supersede {
                    id: old.id,
                    by: new.id,
                    quote: None,
                })
                .await?;
        }
        ('a', _) => {
            memory
                .update(Update {
                    id: weaker,
                    status: Some(Status::Archived),
                    ..Update::default()
                })
                .await?;
        }
        ('f', _) => {
            let request = Forget::from(vec![weaker]);
            let plan = memory
                .forget(Forget {
                    dry_run: true,
                    ..request.clone()
                })
                .await?;
            if plan.erased.len() + plan.scrubbed.len() > 1 {
                super::forget::show(session, &plan).await?;
                if !output::ask("Go ahead?", false)? {
                    return Ok(());
                }
            }
            say(memory
                .forget(Forget {
                    expected: Some(plan),
                    ..request
                })
                .await?);
        }
        _ => {}
    }
    Ok(())
}

pub async fn edit(session: &Session) -> Result<()> {
    session.refuse_if_excluded()?;
    let memory = own(session)?;
    let records = memory
        .list(Filter::kinds(&documents::EDITABLE).into())
        .await?;
    let file = tempfile::Builder::new()
        .prefix("memcore-")
        .suffix(".md")
        .tempfile()?
        .into_temp_path();
    std::fs::write(&file, documents::sheet(&records))?;
    let editor = ["VISUAL", "EDITOR"].iter().find_map(|name| {
        std::env::var(name)
            .ok()
            .filter(|editor| !editor.trim().is_empty())
    });
    let editor = editor.unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }.into());
    let words = if Path::new(&editor).is_file() {
        vec![editor.clone()]
    } else {
        shlex::split(&editor).unwrap_or(vec![editor.clone()])
    };
    let status = std::process::Command::new(&words[0])
        .args(&words[1..])
        .arg(&file)
        .status();
    if !status
        .map_err(|error| Error::from(error).at(&editor).hint("set EDITOR"))?
        .success()
    {
        return Err(ErrorKind::Invalid.error("the editor failed, so nothing was changed"));
    }
    let apply = async {
        let documents::Edits { updates, drafts } =
            documents::edits(&records, &text::read_file(&file)?.unwrap_or_default())?;
        let mut written = if drafts.is_empty() {
            Vec::new()
        } else {
            memory.remember_many(drafts).await?
        };
        for update in updates {
            written.push(memory.update(update).await?);
        }
        Ok::<_, Error>(written)
    };
    match apply.await {
        Ok(written) => session.print_each(&written, "Nothing was changed.", ToString::to_string),
        Err(error) => Err(error.hint(format!(
            "your edits are kept in {}",
            file.keep().map_err(|failed| failed.error)?.display()
        ))),
    }
}

/// Shows a record with those that it replaced and that replaced it, and each one's earlier
/// wordings.
pub async fn history(session: &Session, id: Id) -> Result<()> {
    let memory = session.memory()?;
    let mut chain = memory.get(vec![id]).await?;
    let replaced = memory
        .list(
            Filter {
                statuses: vec![Status::Superseded],
                ..Filter::default()
            }
            .into(),
        )
        .await?;
    let is_new = |chain: &[Record], id| chain.iter().all(|record| record.id != id);
    while let Some(next) = chain
        .last()
        .and_then(|record| record.superseded_by)
        .filter(|&next| is_new(&chain, next))
    {
        let Ok(found) = memory.get(vec![next]).await else {
            break;
        };
        chain.extend(found);
    }
    while let Some(earlier) = replaced.iter().find(|old| {
        is_new(&chain, old.id) && old.superseded_by.is_some_and(|by| !is_new(&chain, by))
    }) {
        chain.insert(0, earlier.clone());
    }
    let wordings = |record: &Record| {
        record
            .history
            .iter()
            .rev()
            .map(|old| {
                format!(
                    "\n    until {}: {}",
                    time::local(old.until),
                    text::line(&old.text, 400)
                )
            })
            .collect::<String>()
    };
    session.print_each(&chain, "", |record| {
        output::line(record, &text::line(&record.text, 400), false) + &wordings(record)
    })
}

/// Refuses to replace a block that was published from another project, or another machine's memory.
async fn check_origin(memory: &Client, entries: Vec<String>) -> Result<()> {
    let ever = Filter {
        kinds: vec![Kind::Rule, Kind::Decision],
        ..Filter::everything()
    };
    let own: Vec<_> = memory.list(ever.into()).await?;
    let is_own = |entry: &String| {
        own.iter()
            .flat_map(Record::wordings)
            .any(|text| text::folded(text) == text::folded(entry))
    };
    if entries.is_empty() || entries.iter().any(is_own) {
        return Ok(());
    }
    let wordings = entries
        .into_iter()
        .map(|text| Wording {
            text,
            created_at: None,
        })
        .collect();
    if memory.was_forgotten(wordings).await?.contains(&true) {
        return Ok(());
    }
    let error = ErrorKind::Invalid
        .error("none of the rules in its block are this project's, so it was left as it is");
    Err(error
        .hint("check the project's name; `memcore import` takes those rules in, or delete the block to start anew"))
}

pub async fn publish(session: &Session, file: &Path) -> Result<()> {
    if session.scope.all {
        return Err(ErrorKind::Invalid
            .error("a file gets one project's rules")
            .hint("leave out --all"));
    }
    session.refuse_if_missing().await?;
    let memory = own(session)?;
    let records = memory
        .list(Filter::kinds(&documents::EDITABLE).into())
        .await?;
    let before = memcore::internal::files::read(file, memcore::internal::limits::LINE)
        .map_err(|error| error.at(file.display()))?;
    let after = documents::published(before.as_deref().unwrap_or_default(), &records)
        .map_err(|error| error.at(file.display()))?;
    let was_published = before
        .as_ref()
        .is_some_and(|text| text.contains(documents::PUBLISHED_NOTE));
    if was_published || documents::published_entries(&after).is_empty() {
        let entries = documents::published_entries(before.as_deref().unwrap_or_default());
        check_origin(&memory, entries)
            .await
            .map_err(|error| error.at(file.display()))?;
    }
    let changed = before.as_ref() != Some(&after);
    match before {
        // An ordinary file, not a private one: it is meant for the repository.
        None => std::fs::write(file, after).map_err(Error::io(file))?,
        Some(_) if changed => memcore::internal::files::replace(file, after.as_bytes())?,
        Some(_) => {}
    }
    session.print(
        &serde_json::json!({"file": file, "changed": changed}),
        |_| {
            format!(
                "{} {}.",
                file.display(),
                if changed {
                    "has the project's rules now"
                } else {
                    "is up to date"
                }
            )
        },
    )
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One record a line, as `import` takes them
    #[value(alias = "json")]
    Jsonl,
    /// A log of decisions, rules, notes and todos, to read
    #[value(alias = "md")]
    Markdown,
}

#[derive(Args)]
pub struct Export {
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    format: Format,
}

impl Export {
    pub async fn run(self, session: &Session) -> Result<()> {
        if let Err(missing) = session.refuse_if_missing().await {
            eprintln!("({missing})");
        }
        let memory = own(session)?;
        match self.format {
            Format::Jsonl => {
                transfer::write(&memory, &mut std::io::BufWriter::new(output::Stdout)).await?;
            }
            Format::Markdown => {
                let kinds = Kind::ALL
                    .iter()
                    .copied()
                    .filter(|kind| !kind.is_history())
                    .collect();
                say(documents::decision_log(
                    &memory
                        .list(
                            Filter {
                                kinds,
                                ..Filter::everything()
                            }
                            .into(),
                        )
                        .await?,
                )
                .trim_end());
            }
        }
        Ok(())
    }
}

pub async fn backup(session: &Session, file: Option<PathBuf>) -> Result<()> {
    let name = jiff::tz::TimeZone::system()
        .to_datetime(time::now())
        .strftime("memcore-%Y-%m-%d-%H%M%S.backup");
    let file = std::path::absolute(
        file.unwrap_or_else(|| memcore::internal::env::user_home().join(name.to_string())),
    )?;
    let records = session.memory()?.admin(WriteBackup(file.clone())).await?;
    session.print(
        &serde_json::json!({"file": file, "records": records}),
        |_| {
            format!(
                "Saved {} to {}.",
                counted(records, "record"),
                file.display()
            )
        },
    )
}

pub async fn restore(session: &Session, file: &Path, yes: bool) -> Result<()> {
    let (memory, file) = (
        session.memory()?,
        dunce::canonicalize(file).map_err(Error::io(file))?,
    );
    if let stored @ 1.. = memory.status().await?.records {
        output::confirm(
            &format!(
                "Replace the {} of every project with the backup's?",
                counted(stored, "record")
            ),
            yes,
        )?;
    }
    let records = memory.admin(RestoreBackup(file.clone())).await?;
    session.print(&serde_json::json!({"records": records}), |_| {
        format!("Restored {}.", counted(records, "record"))
    })
}

/// Takes back the records with these ids, or all, that were forgotten since a backup.
pub async fn recover(session: &Session, file: &Path, ids: Vec<Id>, yes: bool) -> Result<()> {
    let memory = session.memory()?;
    let file = dunce::canonicalize(file).map_err(Error::io(file))?;
    let preview = Recover {
        file,
        ids,
        dry_run: true,
    };
    let mut records = memory.admin(RecoverRecords(preview.clone())).await?;
    if !records.is_empty() {
        for record in &records {
            eprintln!(
                "{}",
                text::printable(&output::line(record, &record.headline(160), true))
            );
        }
        output::confirm(
            &format!("Take back {}?", counted(records.len(), "record")),
            yes,
        )?;
        let ids = records.iter().map(|record| record.id).collect();
        records = memory
            .admin(RecoverRecords(Recover {
                ids,
                dry_run: false,
                ..preview
            }))
            .await?;
    }
    session.print(&records, |records| {
        format!("Took back {}.", counted(records.len(), "record"))
    })
}

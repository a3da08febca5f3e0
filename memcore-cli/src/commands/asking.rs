//! Topics, questions, and the model that answers and distils.

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use memcore::internal::text::counted;
use memcore::{Distil, Estimate, Home, Memory, Pack, Result, Topic, TopicChange, config, distil};

use crate::arguments::Filters;
use crate::output;
use crate::output::say;
use crate::session::{Session, refuse_if_agent};

#[derive(Subcommand)]
pub enum TopicCommand {
    /// Save a filter under a name
    Add {
        name: String,
        /// What to search for [default: the newest records that pass the filters]
        #[arg(long)]
        query: Option<String>,
        #[command(flatten)]
        filters: Box<Filters>,
    },
    /// List the project's topics
    List,
    /// Print a topic's records, as an agent gets them
    Show { name: String },
    /// Remove a topic; its records stay
    Remove { name: String },
}

impl TopicCommand {
    pub async fn run(self, session: &Session) -> Result<()> {
        let memory = session.memory()?;
        let (done, change) = match self {
            Self::List => {
                let line = |topic: &Topic| {
                    let filter = serde_json::json!(topic.filter);
                    let filters = filter
                        .as_object()
                        .into_iter()
                        .flatten()
                        .map(|(name, value)| format!("{name} {value}"));
                    let query = Some(format!("query {:?}", topic.query))
                        .filter(|_| !topic.query.is_empty());
                    format!(
                        "{}: {}",
                        topic.name,
                        query
                            .into_iter()
                            .chain(filters)
                            .collect::<Vec<_>>()
                            .join(", ")
                    )
                };
                return session.print_each(&memory.topics().await?, "No topics yet.", line);
            }
            Self::Show { name } => {
                return session.print(
                    &memory
                        .pack(Pack {
                            topic: Some(name),
                            ..Pack::default()
                        })
                        .await?,
                    |block| block.text.clone(),
                );
            }
            Self::Add {
                name,
                query,
                filters,
            } => (
                format!("Saved the topic {name}."),
                TopicChange::Save(
                    Topic {
                        name,
                        query: query.unwrap_or_default(),
                        filter: (*filters).into(),
                    }
                    .into(),
                ),
            ),
            Self::Remove { name } => (
                format!("Removed the topic {name}."),
                TopicChange::Remove(name),
            ),
        };
        memory.change_topic(change.clone()).await?;
        session.print(&change, |_| done)
    }
}

#[derive(Args)]
pub struct Ask {
    #[arg(required = true)]
    question: Vec<String>,
    /// Look within this topic
    #[arg(long)]
    topic: Option<String>,
    /// About how many tokens of records to use [default: 3000]
    #[arg(long)]
    budget: Option<usize>,
}

impl Ask {
    pub async fn run(self, session: &Session) -> Result<()> {
        let answer = session
            .memory()?
            .ask(Pack {
                topic: self.topic,
                question: self.question.join(" "),
                budget: self.budget,
            })
            .await?;
        answer
            .unanswered
            .iter()
            .filter(|_| !session.options.json)
            .for_each(|why| eprintln!("(No model's answer: {why}.)"));
        let sources = if answer.unanswered.is_some() {
            String::new()
        } else {
            format!(
                "\n\nSources: {}",
                if answer.sources.is_empty() {
                    "none".into()
                } else {
                    memcore::internal::numbers(&answer.sources)
                }
            )
        };
        session.print(&answer, |answer| answer.text.clone() + &sources)
    }
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct DistilCommand {
    /// Also take the history that was never distilled, such as imported sessions
    #[arg(long)]
    history: bool,
    /// Only show the estimate
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(subcommand)]
    setting: Option<Setting>,
}

#[derive(Subcommand)]
enum Setting {
    /// Turn the distiller on; a key is read from standard input
    Setup {
        #[arg(value_parser = distil::PROVIDERS.map(|[name, ..]| name))]
        provider: String,
        /// The model, if not the provider's usual one
        #[arg(long)]
        model: Option<String>,
        /// The address, if not the provider's usual one
        #[arg(long)]
        url: Option<String>,
    },
    /// Turn the distiller off
    Off,
}

/// What turning the distiller on means, for the user to agree to.
pub fn disclosure(settings: &config::Distiller) -> Result<String> {
    let (destination, calls) = (distil::destination(settings)?, settings.daily_calls);
    Ok(format!(
        "Your redacted prompts, the agent's answers, file names and commands are sent to {destination}, in at most {calls} calls a day."
    ))
}

pub fn turn_on(home: &Home, settings: &config::Distiller) -> Result<()> {
    if settings.provider == "claude" {
        for (name, value) in distil::login_environment() {
            home.set(&["distiller", "env", &name], value.into())?;
        }
    }
    let values = [
        ("url", &settings.url),
        ("model", &settings.model),
        ("provider", &settings.provider),
    ];
    values
        .into_iter()
        .try_for_each(|(name, value)| home.set(&["distiller", name], value.as_str().into()))
}

/// A key or token from the terminal, unseen, or else from standard input.
pub fn secret(question: &str) -> Result<String> {
    if !std::io::stdin().is_terminal() {
        return Ok(std::io::read_to_string(std::io::stdin())?.trim().into());
    }
    eprint!("{question} ");
    Ok(console::Term::stderr().read_secure_line()?.trim().into())
}

impl DistilCommand {
    pub async fn run(self, session: &Session) -> Result<()> {
        let home = &session.workspace.home;
        if self.setting.is_some() {
            refuse_if_agent("change where records are sent")?;
        }
        match self.setting {
            None => {}
            Some(Setting::Off) => {
                return home
                    .set(&["distiller", "provider"], "".into())
                    .map(|()| say("The distiller is off."));
            }
            Some(Setting::Setup {
                provider,
                model,
                url,
            }) => {
                let settings = config::Distiller {
                    provider,
                    model: model.unwrap_or_default(),
                    url: url.unwrap_or_default(),
                    ..home.config()?.distiller
                };
                let disclosure = disclosure(&settings)?;
                if settings.provider != "claude" {
                    home.set_key(
                        distil::KEY_FILE,
                        &secret("The provider's key (Enter for none):")?,
                    )?;
                }
                distil::provider(&settings, home)?;
                return turn_on(home, &settings)
                    .map(|()| say(format!("The distiller is on. {disclosure}")));
            }
        }
        let (memory, history) = (session.memory()?, self.history);
        let estimate = memory
            .distil(Distil {
                history,
                dry_run: true,
            })
            .await?;
        let cost = |&Estimate {
                        records,
                        calls,
                        tokens,
                    }: &Estimate| {
            format!(
                "{} would take {} and about {tokens} tokens.",
                counted(records, "record"),
                counted(calls, "call")
            )
        };
        if self.dry_run || estimate.records == 0 {
            return session.print(&estimate, cost);
        }
        output::confirm(
            &format!("{} Go ahead?", cost(&estimate)),
            self.yes || !history,
        )?;
        memory
            .distil(Distil {
                history,
                dry_run: false,
            })
            .await?;
        session.print(&estimate, |estimate| {
            format!(
                "Queued {}; `memcore status` shows how it goes.",
                counted(estimate.records, "record")
            )
        })
    }
}

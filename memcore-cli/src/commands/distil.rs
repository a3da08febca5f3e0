//! `memcore distil`: running the distiller, and turning it on and off.

use clap::{Args, Subcommand};
use memcore::internal::text::counted;
use memcore::{Distil, Estimate, Home, Memory, Result, config, distil};

use crate::invocation::{Invocation, refuse_if_agent};
use crate::output::{self, print_line};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct DistilArgs {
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

impl DistilArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        match self.setting {
            Some(setting) => setting.apply(&invocation.workspace.home),
            None => self.queue_records(invocation).await,
        }
    }

    async fn queue_records(&self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory()?;
        let estimate = memory
            .distil(Distil {
                history: self.history,
                dry_run: true,
            })
            .await?;
        if self.dry_run || estimate.records == 0 {
            return invocation.print(&estimate, describe_cost);
        }
        if self.history {
            let question = format!("{} Go ahead?", describe_cost(&estimate));
            output::confirm(&question, self.yes)?;
        }
        memory
            .distil(Distil {
                history: self.history,
                dry_run: false,
            })
            .await?;
        let records = counted(estimate.records, "record");
        invocation.print(&estimate, |_| {
            format!("Queued {records}; `memcore status` shows how it goes.")
        })
    }
}

fn describe_cost(estimate: &Estimate) -> String {
    let records = counted(estimate.records, "record");
    let calls = counted(estimate.calls, "call");
    let tokens = estimate.tokens;
    format!("{records} would take {calls} and about {tokens} tokens.")
}

impl Setting {
    fn apply(self, home: &Home) -> Result<()> {
        refuse_if_agent("change where records are sent")?;
        match self {
            Self::Setup {
                provider,
                model,
                url,
            } => {
                let settings = config::Distiller {
                    provider,
                    model: model.unwrap_or_default(),
                    url: url.unwrap_or_default(),
                    ..home.config()?.distiller
                };
                set_up(home, &settings)
            }
            Self::Off => {
                home.set(&["distiller", "provider"], "".into())?;
                print_line("The distiller is off.");
                Ok(())
            }
        }
    }
}

fn set_up(home: &Home, settings: &config::Distiller) -> Result<()> {
    let disclosure = disclosure(settings)?;
    if settings.provider != "claude" {
        let key = output::read_secret("The provider's key (Enter for none):")?;
        home.set_key(distil::KEY_FILE, &key)?;
    }
    // Making the provider checks the settings before they are saved.
    distil::provider(settings, home)?;
    turn_on(home, settings)?;
    print_line(format!("The distiller is on. {disclosure}"));
    Ok(())
}

/// What turning the distiller on means, for the user to agree to.
pub fn disclosure(settings: &config::Distiller) -> Result<String> {
    let destination = distil::destination(settings)?;
    let calls = settings.daily_calls;
    Ok(format!(
        "Your redacted prompts, the agent's answers, file names and commands are sent to \
         {destination}, in at most {calls} calls a day."
    ))
}

/// Saves the distiller's settings. The provider goes last, since it is what turns the distiller on.
pub fn turn_on(home: &Home, settings: &config::Distiller) -> Result<()> {
    if settings.provider == "claude" {
        for (name, value) in distil::login_environment() {
            home.set(&["distiller", "env", &name], value.into())?;
        }
    }
    home.set(&["distiller", "url"], settings.url.as_str().into())?;
    home.set(&["distiller", "model"], settings.model.as_str().into())?;
    home.set(
        &["distiller", "provider"],
        settings.provider.as_str().into(),
    )
}

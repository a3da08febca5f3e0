//! `memcore topic`.

use clap::Subcommand;
use memcore::{Memory, Pack, Result, Topic, TopicChange};
use serde_json::{Value, json};

use crate::arguments::Filters;
use crate::invocation::Invocation;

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
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory()?;
        let (message, change) = match self {
            Self::List => {
                let topics = memory.topics().await?;
                return invocation.print_list(&topics, "No topics yet.", topic_line);
            }
            Self::Show { name } => {
                let request = Pack {
                    topic: Some(name),
                    ..Pack::default()
                };
                let block = memory.pack(request).await?;
                return invocation.print(&block, |block| block.text.clone());
            }
            Self::Add {
                name,
                query,
                filters,
            } => {
                let message = format!("Saved the topic {name}.");
                let topic = Topic {
                    name,
                    query: query.unwrap_or_default(),
                    filter: (*filters).into(),
                };
                (message, TopicChange::Save(topic.into()))
            }
            Self::Remove { name } => (
                format!("Removed the topic {name}."),
                TopicChange::Remove(name),
            ),
        };
        memory.change_topic(change.clone()).await?;
        invocation.print(&change, |_| message)
    }
}

fn topic_line(topic: &Topic) -> String {
    let mut parts = Vec::new();
    if !topic.query.is_empty() {
        parts.push(format!("query {:?}", topic.query));
    }
    if let Value::Object(filters) = json!(topic.filter) {
        parts.extend(
            filters
                .iter()
                .map(|(name, value)| format!("{name} {value}")),
        );
    }
    format!("{}: {}", topic.name, parts.join(", "))
}

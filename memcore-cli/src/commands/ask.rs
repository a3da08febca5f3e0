//! `memcore ask`.

use clap::Args;
use memcore::internal::format_ids;
use memcore::{Answer, Memory, Pack, Result};

use crate::invocation::Invocation;

#[derive(Args)]
pub struct AskArgs {
    #[arg(required = true)]
    question: Vec<String>,
    /// Look within this topic
    #[arg(long)]
    topic: Option<String>,
    /// About how many tokens of records to use [default: 3000]
    #[arg(long)]
    budget: Option<usize>,
}

impl AskArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let request = Pack {
            topic: self.topic,
            question: self.question.join(" "),
            budget: self.budget,
        };
        let answer = invocation.memory()?.ask(request).await?;
        if let Some(reason) = &answer.unanswered
            && !invocation.options.json
        {
            eprintln!("(No model's answer: {reason}.)");
        }
        invocation.print(&answer, describe_answer)
    }
}

fn describe_answer(answer: &Answer) -> String {
    if answer.unanswered.is_some() {
        return answer.text.clone();
    }
    let sources = if answer.sources.is_empty() {
        "none".into()
    } else {
        format_ids(&answer.sources)
    };
    format!("{}\n\nSources: {sources}", answer.text)
}

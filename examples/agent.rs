//! An agent loop with memory: `cargo run --example agent -- FOLDER SESSION`, one message a line.

use memcore::capture::{Event, What};
use memcore::context::ContextRequest;
use memcore::{Engine, Memory};

/// Stands in for a model. It shows what one would be given.
fn model(context: &str, message: &str) -> String {
    println!("{context}\nuser: {message}");
    "Noted.".into()
}

#[tokio::main]
async fn main() -> memcore::Result<()> {
    let argument = |at, usual: &str| std::env::args().nth(at).unwrap_or(usual.into());
    let (memory, session) = (
        Engine::open(argument(1, "memory")).await?,
        argument(2, "first"),
    );
    let asking = |request| ContextRequest {
        session: Some(session.clone()),
        ..request
    };

    let mut context = memory
        .context(asking(ContextRequest::default()))
        .await?
        .text;
    for message in std::io::stdin().lines() {
        let message = message?;
        context += &memory.context(asking(message.as_str().into())).await?.text;
        let answer = model(&std::mem::take(&mut context), &message);
        memory
            .observe(
                [
                    What::Prompt { text: message },
                    What::Answer { text: answer },
                ]
                .map(|what| Event::new(&session, what))
                .into(),
            )
            .await?;
    }
    Ok(())
}

//! Two members and a team server, each an engine in memory.

use std::sync::Arc;

use memcore::{Engine, ErrorKind, Home, Kind, Memory, Remote, Result};
use tempfile::TempDir;

use crate::support::*;

/// A member's own store, linked to the server.
struct Laptop {
    memory: Engine,
    server: Engine,
    folder: TempDir,
}

impl Laptop {
    async fn linked_to(server: &Engine) -> Self {
        let laptop = Self {
            memory: engine().await,
            server: server.clone(),
            folder: tempfile::tempdir().unwrap(),
        };
        let remote = Remote {
            url: "https://team.example".into(),
            ..Remote::default()
        };
        let connect = |_: &Remote, _| laptop.connect();
        laptop
            .memory
            .add_remote_through(remote, "token", &laptop.home(), &connect)
            .await
            .unwrap();
        laptop
    }

    fn home(&self) -> Home {
        Home::at(self.folder.path()).unwrap()
    }

    fn connect(&self) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(self.server.clone()))
    }

    async fn sync(&self) {
        self.memory
            .sync_through(&self.home(), &|_, _| self.connect())
            .await
            .unwrap();
    }

    async fn rules(&self) -> Vec<String> {
        texts(&self.memory, &[Kind::Rule]).await
    }
}

/// Two laptops that both have the rule `text`, which the first one wrote.
async fn laptops_sharing(text: &str) -> [Laptop; 2] {
    let server = engine().await;
    let author = Laptop::linked_to(&server).await;
    let teammate = Laptop::linked_to(&server).await;
    remember(&author.memory, rule(text)).await;
    author.sync().await;
    teammate.sync().await;
    [author, teammate]
}

#[tokio::test]
async fn a_rule_and_its_edit_reach_a_teammate_once() {
    let [author, teammate] = laptops_sharing("Deploy on Tuesdays").await;
    assert_eq!(teammate.rules().await, ["Deploy on Tuesdays"]);

    let id = newest(&author.memory, Kind::Rule).await.id;
    update(&author.memory, rewording(id, "Deploy on Thursdays")).await;
    for laptop in [&author, &teammate, &author, &teammate] {
        laptop.sync().await;
    }
    assert_eq!(author.rules().await, ["Deploy on Thursdays"]);
    assert_eq!(teammate.rules().await, ["Deploy on Thursdays"]);
}

#[tokio::test]
async fn a_forgotten_rule_leaves_the_server_and_the_teammate() {
    let [author, teammate] = laptops_sharing("Deploy on Tuesdays").await;
    let id = newest(&author.memory, Kind::Rule).await.id;
    author.memory.forget(vec![id].into()).await.unwrap();
    author.sync().await;
    teammate.sync().await;
    assert!(texts(&author.server, &[Kind::Rule]).await.is_empty());
    assert!(teammate.rules().await.is_empty());
}

#[tokio::test]
async fn a_write_waits_while_the_server_is_away() {
    let [author, teammate] = laptops_sharing("Deploy on Tuesdays").await;
    remember(&author.memory, rule("Sign every commit")).await;

    let fail_to_connect = |_: &Remote, _| Err(ErrorKind::Unavailable.error("no route"));
    let home = author.home();
    let result = author.memory.sync_through(&home, &fail_to_connect).await;
    assert!(result.is_err());
    assert!(author.memory.remotes().await.unwrap()[0].error.is_some());

    author.sync().await;
    teammate.sync().await;
    assert_eq!(
        teammate.rules().await,
        ["Deploy on Tuesdays", "Sign every commit"]
    );
}

//! Opens the store and the model that the settings name, and hands them to the server.

use std::net::SocketAddr;

use memcore::internal::client::LOG_FILE;
use memcore::store::{LanceStore, PostgresStore};
use memcore::{Builder, Config, Engine, Home, Result};
use memcore_server::team::TeamServer;

use crate::{http, logging};

/// Runs the service of `home`. With an address, it is a team server too.
pub async fn serve(home: &Home, address: Option<SocketAddr>) -> Result<()> {
    let open = async |config: &Config| {
        logging::start(home.join(LOG_FILE), &config.service.log);
        engine_builder(home).await?.open().await
    };
    let team = address.map(|address| TeamServer {
        address,
        mcp: http::route,
    });
    memcore_server::serve(home, open, team).await
}

/// Drops the store's vectors, and adopts the model that the settings name.
pub async fn reindex(home: &Home) -> Result<()> {
    let builder = engine_builder(home.prepare()?).await?;
    let engine = builder.reindex(true).open().await?;
    engine.tidy(true).await
}

async fn engine_builder(home: &Home) -> Result<Builder> {
    let database = home.config()?.server.database;
    let builder = if database.is_empty() {
        Engine::builder(LanceStore::open(home.store()).await?)
    } else {
        Engine::builder(PostgresStore::connect(&database).await?)
    };
    let settings = memcore_server::settings(home)?;
    Ok(builder.model(&settings.model.name, None))
}

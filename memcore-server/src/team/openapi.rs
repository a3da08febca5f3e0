//! The OpenAPI description, made from the operations' own types.

use memcore::{Error, OPERATIONS, Scope, VERSION};
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The OpenAPI description of the HTTP API.
pub fn description() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut generator = settings.into_generator();
    let scope = generator.subschema_for::<Scope>();
    let error = generator.subschema_for::<Error>();

    let mut paths = Map::new();
    for operation in OPERATIONS {
        let request = (operation.request)(&mut generator);
        let reply = (operation.reply)(&mut generator);
        let envelope = json!({
            "type": "object",
            "properties": {"scope": scope, "request": request},
        });
        let post = json!({
            "operationId": operation.name,
            "description": operation.about.trim(),
            "requestBody": {"content": json_content(&envelope)},
            "responses": {
                "200": {"description": "The reply.", "content": json_content(&reply)},
                "default": {"description": "What went wrong.", "content": json_content(&error)},
            },
        });
        paths.insert(format!("/v1/{}", operation.name), json!({"post": post}));
    }

    json!({
        "openapi": "3.1.0",
        "info": {"title": "memcore", "version": VERSION},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn json_content(schema: &impl Serialize) -> Value {
    json!({"application/json": {"schema": schema}})
}

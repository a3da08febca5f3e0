//! The OpenAPI description, made from the operations' own types.

use memcore::{Error, OPERATIONS, Scope};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// The OpenAPI description of the HTTP API.
pub fn description() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let (scope, error) = (
        schemas.subschema_for::<Scope>(),
        schemas.subschema_for::<Error>(),
    );
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let path = |operation: &memcore::Operation| {
        let envelope = json!({"type": "object", "properties": {"scope": scope, "request": (operation.request)(&mut schemas)}});
        let post = json!({
            "operationId": operation.name,
            "description": operation.about.trim(),
            "requestBody": {"content": content(envelope)},
            "responses": {
                "200": {"description": "The reply.", "content": content((operation.reply)(&mut schemas).into())},
                "default": {"description": "What went wrong.", "content": content(error.clone().into())},
            },
        });
        (format!("/v1/{}", operation.name), json!({"post": post}))
    };
    let paths: Map<_, _> = OPERATIONS.iter().map(path).collect();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "memcore", "version": memcore::VERSION},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": schemas.take_definitions(true), "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}

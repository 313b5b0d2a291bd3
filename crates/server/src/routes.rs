//! Every route, and the OpenAPI document that is made from them.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Router, middleware};
use bytes::Bytes;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::{
    admin, charts, conversations, export, facts, following, import, inspect, keys, media, memory,
    messages, page_picture, session, turn, usage, users,
};
use crate::error::{ApiError, ErrorBody};
use crate::openai::{chat, embeddings, images, models, responses, speech, transcriptions};
use crate::state::App;
use crate::{anthropic, cors, files, health, observe, page, webhooks};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Damda",
        description = "OpenAI's and Anthropic's protocols to any provider, with attachments and memory.",
        license(name = "MIT OR Apache-2.0", identifier = "MIT OR Apache-2.0"),
    ),
    components(schemas(ErrorBody, anthropic::AnthropicError, messages::Order)),
    security(("key" = [])),
)]
struct Document;

pub(crate) fn router(app: App) -> Router {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(chat::complete))
        .routes(routes!(responses::create_response))
        .routes(routes!(responses::stored::read_response, responses::stored::delete_response))
        .routes(routes!(responses::stored::begin_conversation))
        .merge(
            OpenApiRouter::new()
                .routes(routes!(anthropic::create_message))
                .routes(routes!(anthropic::count_tokens))
                .layer(middleware::map_response(anthropic::reshape_error)),
        )
        .routes(routes!(files::list_files, files::upload_file))
        .routes(routes!(files::read_file, files::delete_file))
        .routes(routes!(files::download_file))
        .routes(routes!(models::list_models))
        .routes(routes!(transcriptions::transcribe))
        .routes(routes!(speech::speak))
        .routes(routes!(images::paint))
        .routes(routes!(embeddings::embed))
        .routes(routes!(conversations::list_conversations, conversations::create_conversation))
        .routes(routes!(
            conversations::read_conversation,
            conversations::rename_conversation,
            conversations::delete_conversation
        ))
        .routes(routes!(messages::list_messages, turn::ask))
        .routes(routes!(following::follow_turn, following::stop_turn))
        .routes(routes!(import::import_export))
        .routes(routes!(page_picture::draw_page))
        .routes(routes!(messages::read_report))
        .routes(routes!(inspect::inspect))
        .routes(routes!(export::export))
        .routes(routes!(charts::chart_prompts))
        .routes(routes!(charts::chart_usage))
        .routes(routes!(session::read_session, session::open_session, session::close_session))
        .routes(routes!(admin::run_checks))
        .routes(routes!(admin::list_channels))
        .routes(routes!(admin::list_pairings))
        .routes(routes!(admin::approve))
        .routes(routes!(keys::list_keys, keys::create_key))
        .routes(routes!(keys::limit_key, keys::revoke_key))
        .routes(routes!(users::list_users))
        .routes(routes!(users::export_user))
        .routes(routes!(users::erase_user))
        .routes(routes!(memory::search))
        .routes(routes!(facts::list_facts, facts::add_fact))
        .routes(routes!(facts::forget_fact))
        .routes(routes!(facts::forget_message))
        .routes(routes!(media::download))
        .routes(routes!(media::renew_link))
        .routes(routes!(usage::usage))
        .routes(routes!(health::metrics))
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .split_for_parts();
    // A model's name holds slashes, which an OpenAPI path cannot say.
    document.merge(models::Document::openapi());
    add_what_all_share(&mut document);
    let document = Bytes::from(serde_json::json!(document).to_string());
    let wrong_method = "this route does not take that method";
    let mut router = router
        .merge(page::routes())
        .route("/v1/models/{*model}", get(models::read_model))
        .route("/webhooks/{channel}", get(webhooks::receive).post(webhooks::receive))
        .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], document)))
        .fallback(async || ApiError::not_found("route; /openapi.json lists them"))
        .method_not_allowed_fallback(async move || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", wrong_method)
        });
    if !app.settings.cors_origins.is_empty() {
        router = router.layer(cors::layer(app.settings.cors_origins.clone()));
    }
    router.layer(middleware::from_fn_with_state(app.clone(), observe::observe)).with_state(app)
}

fn add_what_all_share(document: &mut utoipa::openapi::OpenApi) {
    let key = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", key);
    for (path, item) in &mut document.paths.paths {
        let error = if path.starts_with("/v1/messages") { "AnthropicError" } else { "ErrorBody" };
        let operations = [&mut item.get, &mut item.post, &mut item.patch, &mut item.delete];
        for operation in operations.into_iter().flatten() {
            for (status, meaning) in
                [("4XX", "The request is refused"), ("5XX", "The server or a provider failed")]
            {
                let body = Content::new(Some(Ref::from_schema_name(error)));
                let response =
                    ResponseBuilder::new().description(meaning).content("application/json", body);
                operation.responses.responses.insert(status.into(), response.into());
            }
        }
    }
}

//! Uploads a file for one chat: in one request if it is small, and otherwise in parts.

use std::time::Duration;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use backon::{ConstantBuilder, Retryable};
use base64::prelude::{BASE64_STANDARD, Engine};
use damda_core::Kind;
use damda_core::channel::{Address, ChannelFault, Upload};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::api::{Api, PART_NOT_SEEN};
use super::payloads::{UploadPart, UploadPlan, UploadedFile};
use crate::error::{ApiError, ApiResult, Result};

const MULTIPART_MIN_BYTES: usize = 5_000_000;
/// How much of a file its `md5_10m` covers.
const HEAD_BYTES: usize = 10_002_432;
const FINISH_PART_RETRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_secs(1)).with_max_times(9);

/// Gives the `file_info` by which a message refers to the file.
pub(super) async fn upload(api: &Api, to: &Address, file: &Upload) -> Result<String> {
    let body = if file.data.len() < MULTIPART_MIN_BYTES {
        json!({
            "file_type": file_type(file),
            "file_name": file.name,
            "file_data": BASE64_STANDARD.encode(&file.data),
            "srv_send_msg": false,
        })
    } else {
        json!({"upload_id": upload_parts(api, to, file).await.map_err(ApiError::idempotent)?})
    };
    let reply = api.post(to, "files", &body).await.map_err(ApiError::idempotent)?;
    Ok(api.app.http.decode::<UploadedFile>(&reply)?.file_info)
}

/// Gives the upload's id.
async fn upload_parts(api: &Api, to: &Address, file: &Upload) -> ApiResult<String> {
    let http = &api.app.http;
    let to_hash = file.clone();
    let description = tokio::task::spawn_blocking(move || describe(&to_hash))
        .await
        .map_err(|error| ChannelFault::Unavailable(None).because(error))?;
    let plan: UploadPlan = http.decode(&api.post(to, "upload_prepare", &description).await?)?;
    for part in &plan.parts {
        let part: UploadPart = http.decode(part)?;
        let block = nth_block(&file.data, plan.block_size.0, part.index.0)
            .ok_or_else(|| http.invalid_reply(&"`block_size` or `index` does not fit the file"))?;
        http.send(http.client.put(&part.presigned_url).body(file.data.slice_ref(block))).await?;
        let finished = json!({
            "upload_id": plan.upload_id,
            "part_index": part.index.0,
            "block_size": block.len(),
            "md5": md5(block),
        });
        (|| api.post(to, "upload_part_finish", &finished))
            .retry(FINISH_PART_RETRIES)
            .when(|error| error.code == Some(PART_NOT_SEEN))
            .await?;
    }
    Ok(plan.upload_id)
}

fn file_type(file: &Upload) -> u8 {
    match file.kind {
        Kind::Image => 1,
        Kind::Video => 2,
        Kind::Audio => 3,
        _ => 4,
    }
}

fn describe(file: &Upload) -> Value {
    let data = &file.data;
    json!({
        "file_type": file_type(file),
        "file_name": file.name,
        "file_size": data.len(),
        "md5": md5(data),
        "sha1": hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, data)),
        "md5_10m": md5(&data[..data.len().min(HEAD_BYTES)]),
    })
}

/// The first block has index 1.
fn nth_block(data: &[u8], block_size: i64, index: i64) -> Option<&[u8]> {
    let block_size = usize::try_from(block_size).ok().filter(|&size| size > 0)?;
    data.chunks(block_size).nth(usize::try_from(index).ok()?.checked_sub(1)?)
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_count_from_one_and_a_bad_plan_has_none() {
        assert_eq!(nth_block(b"abcde", 2, 1), Some(&b"ab"[..]));
        assert_eq!(nth_block(b"abcde", 2, 3), Some(&b"e"[..]));
        for (block_size, index) in [(0, 1), (-2, 1), (2, 0), (2, 4), (i64::MAX, i64::MAX)] {
            assert_eq!(nth_block(b"abcde", block_size, index), None);
        }
    }
}

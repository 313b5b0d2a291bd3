//! Uploads a file for one chat: whole if it is small, and otherwise in parts.

use std::time::Duration;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use damda_core::Kind;
use damda_core::channel::{Address, Upload};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::{Qq, has_code};
use crate::Result;
use crate::web::{given, items, number, repeatable, text};

const IN_PARTS_FROM: usize = 5_000_000;
/// What `md5_10m` covers.
const HEAD_BYTES: usize = 10_002_432;
/// The store has not yet told QQ of a part.
const PART_NOT_SEEN: &[i64] = &[40_093_001];
const PART_TRIES: u32 = 10;

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

impl Qq {
    /// Gives its `file_info`.
    pub(super) async fn upload(&self, to: &Address, file: &Upload) -> Result<String> {
        let file_type = match file.kind {
            Kind::Image => 1,
            Kind::Video => 2,
            Kind::Audio => 3,
            _ => 4,
        };
        let body = match file.data.len() {
            ..IN_PARTS_FROM => json!({
                "file_type": file_type,
                "file_name": file.name,
                "file_data": BASE64_STANDARD.encode(&file.data),
                "srv_send_msg": false,
            }),
            _ => {
                json!({"upload_id": self.upload_parts(to, file, file_type).await.map_err(repeatable)?})
            }
        };
        let uploaded = self.post(to, "files", &body).await.map_err(repeatable)?;
        Ok(given(&uploaded["file_info"]).ok_or_else(|| self.0.web.garbled())?.into())
    }

    async fn upload_parts(&self, to: &Address, file: &Upload, file_type: u8) -> Result<Value> {
        let (web, data, name) = (&self.0.web, file.data.clone(), file.name.clone());
        let described = tokio::task::spawn_blocking(move || {
            json!({
                "file_type": file_type,
                "file_name": name,
                "file_size": data.len(),
                "md5": md5(&data),
                "sha1": hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &data)),
                "md5_10m": md5(&data[..data.len().min(HEAD_BYTES)]),
            })
        });
        let plan = self.post(to, "upload_prepare", &described.await.unwrap_or_default()).await?;
        let positive = |value: &Value| {
            let found = number(value).and_then(|number| usize::try_from(number).ok());
            found.filter(|&number| number > 0).ok_or_else(|| web.garbled())
        };
        let block_size = positive(&plan["block_size"])?;
        for part in items(&plan["parts"]) {
            let index = positive(&part["index"])?;
            let slice = file.data.chunks(block_size).nth(index - 1).ok_or_else(|| web.garbled())?;
            web.open(web.client.put(text(&part["presigned_url"])).body(file.data.slice_ref(slice)))
                .await?;
            let done = json!({"upload_id": plan["upload_id"], "part_index": index, "block_size": slice.len(), "md5": md5(slice)});
            self.finish_part(to, &done).await?;
        }
        Ok(plan["upload_id"].clone())
    }

    async fn finish_part(&self, to: &Address, done: &Value) -> Result<()> {
        let mut tries = 1;
        loop {
            match self.post(to, "upload_part_finish", done).await {
                Err(error) if has_code(&error, PART_NOT_SEEN) && tries < PART_TRIES => tries += 1,
                outcome => return outcome.map(drop),
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

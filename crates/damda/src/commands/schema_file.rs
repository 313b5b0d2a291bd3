//! Reads the file given with `--schema`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use damda_core::units;
use damda_engine::Schema;

use crate::usage_error::usage;

pub fn read_schema(path: &Path) -> Result<Schema> {
    let mut bytes = Vec::new();
    let unusable =
        |problem: String| usage(format!("the schema {} cannot be used: {problem}", path.display()));
    File::open(path)
        .and_then(|file| file.take(Schema::MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| unusable(error.to_string()))?;
    if bytes.len() as u64 > Schema::MAX_BYTES {
        return Err(unusable(format!(
            "it is over the limit of {}",
            units::bytes(Schema::MAX_BYTES)
        )));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(unusable("it is not UTF-8".into()));
    }
    Schema::new(
        serde_json::from_str(&text)
            .map_err(|error| unusable(format!("it is not JSON ({error})")))?,
    )
    .map_err(unusable)
}

//! Where the configuration and the data are.

use std::path::PathBuf;

use anyhow::Context;
use etcetera::BaseStrategy;

pub struct Folders {
    pub config_file: PathBuf,
    pub data: PathBuf,
    /// Holds only what can be made again.
    pub cache: PathBuf,
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

impl Folders {
    pub fn find() -> anyhow::Result<Self> {
        if let Some(home) = variable("DAMDA_HOME").map(PathBuf::from) {
            return Ok(Self {
                config_file: home.join("config.toml"),
                cache: home.join("cache"),
                data: home,
            });
        }
        let usual =
            etcetera::choose_base_strategy().context("there is no home folder; set DAMDA_HOME")?;
        Ok(Self {
            config_file: usual.config_dir().join("damda/config.toml"),
            data: usual.data_dir().join("damda"),
            cache: usual.cache_dir().join("damda"),
        })
    }
}

impl Folders {
    /// A file that says that the SQLite database has moved to PostgreSQL.
    pub fn moved_mark(&self) -> PathBuf {
        self.data.join("moved-to-postgresql")
    }
}

//! Runs a test on SQLite, and on the PostgreSQL server that `DAMDA_TEST_POSTGRES` names.

use std::sync::Arc;

use damda_store::Store;

pub type Handle = Arc<Store>;

pub fn sqlite(folder: &tempfile::TempDir) -> Handle {
    Arc::new(Store::sqlite(&folder.path().join("damda.db")).unwrap())
}

/// The URL of a new database.
#[cfg(feature = "servers")]
pub async fn postgres_url() -> Option<String> {
    use std::io::Write;

    let Ok(server) = std::env::var("DAMDA_TEST_POSTGRES") else {
        assert!(std::env::var_os("CI").is_none(), "DAMDA_TEST_POSTGRES is not set");
        // Past the harness, which would hide it.
        std::io::stderr().write_all(b"left out on PostgreSQL: scripts/test starts one\n").unwrap();
        return None;
    };
    let name = format!("test_{}", damda_core::OwnerId::generate()).replace('-', "");
    let (client, connection) =
        tokio_postgres::connect(&format!("{server}/postgres"), tokio_postgres::NoTls)
            .await
            .unwrap();
    tokio::spawn(connection);
    client.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    Some(format!("{server}/{name}"))
}

macro_rules! on_every_backend {
    ($($test:ident,)+) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(crate::backends::sqlite(&folder), crate::backends::sqlite(&folder)).await;
            })+
        }

        #[cfg(feature = "servers")]
        mod postgres {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                let Some(url) = crate::backends::postgres_url().await else { return };
                let open = || std::sync::Arc::new(damda_store::Store::postgres(&url).unwrap());
                super::$test(open(), open()).await;
            })+
        }
    };
}

pub(crate) use on_every_backend;

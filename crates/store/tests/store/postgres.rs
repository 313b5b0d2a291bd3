//! What only PostgreSQL does: channel leases, derived text, vectors, moves, and few round trips.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use damda_core::{ContentHash, Role, Usage};
use damda_store::{Embedded, RetryKey, Store};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};

use crate::backends::{postgres_url, sqlite};
use crate::support::{LONG, conversation, exchange, owner, photo, question, said, window_texts};

#[tokio::test(flavor = "multi_thread")]
async fn one_server_at_a_time_holds_a_channel() {
    let Some(url) = postgres_url().await else { return };
    let store = Store::postgres(&url).unwrap();
    let hold = async |holder, ttl| store.hold_channel("chat", holder, ttl).await.unwrap();
    assert!(hold("one", LONG).await && hold("one", LONG).await);
    assert!(!hold("two", LONG).await && !hold("two", Duration::ZERO).await);
    assert!(hold("one", Duration::ZERO).await && hold("two", LONG).await);

    // A lease that ends far too late is cut to the length that the asker would take.
    assert!(!hold("one", Duration::from_micros(1)).await);
    assert!(hold("one", LONG).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn derived_text_goes_with_its_file() {
    let Some(url) = postgres_url().await else { return };
    let store = Store::postgres(&url).unwrap();
    let owner = owner(&store).await;
    let [file, method] = ["a", "method"].map(ContentHash::of);
    let put = async |text: u8| {
        store.put_derived_text(&owner, file, method, vec![text]).await.unwrap();
        store.derived_text(&owner, file, method).await.unwrap()
    };
    assert_eq!(put(1).await, Some(vec![1]));
    assert_eq!(put(2).await, Some(vec![1]));
    store.hold_files(&owner, vec![file], "turn", Duration::ZERO).await.unwrap();
    let due = store.begin_erasing("eraser", LONG).await.unwrap();
    store.finish_erasing("eraser", due).await.unwrap();
    assert_eq!(put(3).await, None);
    store.append(&conversation(&store).await, vec![photo("a")]).await.unwrap();
    assert_eq!(put(4).await, Some(vec![4]));
}

#[tokio::test(flavor = "multi_thread")]
async fn vectors_are_copied_indexed_and_deleted() {
    let Some(url) = postgres_url().await else { return };
    let store = Store::postgres(&url).unwrap();
    let owner = owner(&store).await;
    let talk = store.ensure_conversation(&owner, None).await.unwrap();
    exchange(&store, &talk.id, question("q"), "a").await;
    let found = store.unindexed(&owner, &["m".into()], 9).await.unwrap().1;
    let entries = found.iter().map(|found| found.entry(vec![1])).collect();
    store.put_entries(&owner, "m", entries).await.unwrap();

    let batch = store.unindexed_vectors(&owner, "m").await.unwrap().unwrap();
    let serials: Vec<_> = batch.entries.iter().map(|(serial, _)| *serial).collect();
    let vectors = serials.iter().copied().zip([vec![9, 0], vec![0, 9]]).collect();
    store.put_vectors(&owner, "m", batch.versions, vectors).await.unwrap();
    assert!(store.unindexed_vectors(&owner, "m").await.unwrap().is_none());
    let nearest = async || store.nearest(&owner, "m", vec![1, 5], 1).await.unwrap();
    assert_eq!(nearest().await, None);
    store.build_vector_index(&owner).await.unwrap();
    assert_eq!(nearest().await, Some(vec![serials[1]]));
    store.delete_conversation(&talk).await.unwrap();
    assert_eq!(nearest().await, Some(Vec::new()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_moved_conversation_goes_on() {
    let Some(url) = postgres_url().await else { return };
    let folder = tempfile::tempdir().unwrap();
    let source = sqlite(&folder);
    let id = conversation(&source).await;
    exchange(&source, &id, question("q1"), "a1").await;
    let target = Store::postgres(&url).unwrap();
    let embedded = Embedded::in_folder(folder.path());
    assert_eq!(embedded.move_to(Some(&target), None, false, &|_, _| {}).await.unwrap().messages, 2);
    exchange(&target, &id, question("q2"), "a2").await;
    assert_eq!(window_texts(&target, &id).await, ["q1", "a1", "q2", "a2"]);
}

/// A proxy that counts how often its client writes after it has been answered.
#[derive(Default)]
struct RoundTrips {
    count: AtomicUsize,
    is_answered: AtomicBool,
}

impl RoundTrips {
    /// Gives the URL of the same database through the proxy.
    async fn start(self: Arc<Self>, url: &str) -> String {
        let server = url.rsplit('@').next().unwrap().split('/').next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxied = url.replace(&server, &listener.local_addr().unwrap().to_string());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let server = TcpStream::connect(&server).await.unwrap();
                client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
                let (requests, to_client) = client.into_split();
                let (answers, to_server) = server.into_split();
                tokio::spawn(self.clone().pass_requests(requests, to_server));
                tokio::spawn(self.clone().pass_answers(answers, to_client));
            }
        });
        proxied
    }

    async fn pass_requests(self: Arc<Self>, mut from: OwnedReadHalf, mut to: OwnedWriteHalf) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            self.count.fetch_add(self.is_answered.swap(false, SeqCst).into(), SeqCst);
            to.write_all(&buffer[..length]).await.unwrap();
        }
    }

    async fn pass_answers(self: Arc<Self>, mut from: OwnedReadHalf, mut to: OwnedWriteHalf) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            // As on a network, requests that do not wait for this answer get ahead of it.
            tokio::time::sleep(Duration::from_millis(2)).await;
            self.is_answered.store(true, SeqCst);
            to.write_all(&buffer[..length]).await.unwrap();
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_step_of_a_plain_turn_takes_more_than_two_round_trips() {
    let Some(url) = postgres_url().await else { return };
    let trips = Arc::new(RoundTrips::default());
    let store = Store::postgres(&trips.clone().start(&url).await).unwrap();
    let owner = owner(&store).await;
    let id = conversation(&store).await;
    // A statement's first use prepares it, and a busy machine may split a write. Both only add.
    let mut fewest = std::collections::BTreeMap::new();
    let mut count = |step| {
        let count = trips.count.swap(0, SeqCst);
        fewest.entry(step).and_modify(|least| *least = count.min(*least)).or_insert(count);
    };
    let mut known = (0, 0);
    for number in 0..12 {
        store.find_conversation(&owner, "trip").await.unwrap();
        count("find_conversation");
        let mut turn = question("q");
        turn.retry_key =
            Some(RetryKey { key: number.to_string(), fingerprint: ContentHash::of("") });
        let lease = store.accept_turn(&id, turn, LONG).await.unwrap();
        count("accept_turn");
        store.window(&id, None, 20).await.unwrap();
        count("window");
        let entries = store.entries(&owner, known).await.unwrap();
        known = (entries.epoch, entries.version);
        count("entries");
        store.renew_turn(&lease, LONG).await.unwrap();
        count("renew_turn");
        let mut reply = said(Role::Assistant, "a");
        reply.model = Some("example/small".into());
        reply.usage = Some(Usage::new(1, 1, 0));
        store.finish_turn(&lease, &reply, json!({})).await.unwrap();
        count("finish_turn");
        store.set_token_ratio("example/small", 1.0).await.unwrap();
        count("set_token_ratio");
        store.unread_media(&owner, 4).await.unwrap();
        count("unread_media");
        store.begin_erasing("eraser", LONG).await.unwrap();
        count("begin_erasing");
        let found = store.unindexed(&owner, &["m".into()], 9).await.unwrap().1;
        count("unindexed");
        let entries = found.iter().map(|found| found.entry(vec![1])).collect();
        store.put_entries(&owner, "m", entries).await.unwrap();
        count("put_entries");
    }
    println!("{fewest:#?}");
    assert!(fewest.values().all(|count| (1..=2).contains(count)));
}

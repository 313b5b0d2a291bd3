use std::io::{BufRead, BufReader, Write};

use crate::home::{Home, finish, fixture, interrupt};
use crate::provider::{Script, images};

#[test]
fn a_file_is_attached_to_the_next_message_of_one_conversation() {
    let home = Home::with("");
    let typed = format!(
        "hello\n/attach absent.jpg\n/attach \
         '{}'\n/nonsense\n//etc?\n/why\n/new\nfresh\n/quit\nunsent\n",
        fixture("scene_6.jpg")
    );
    let outcome = finish(home.command(&["chat"]).spawn().unwrap(), typed.as_bytes());
    assert!(
        outcome.code == Some(0)
            && outcome.out.contains("scene_6.jpg (image/jpeg): re-encoded upright"),
        "{}",
        outcome.out
    );
    assert!(
        outcome.err.contains("absent.jpg: no such file")
            && outcome.err.contains("no command /nonsense")
    );
    let shapes: Vec<_> = home
        .provider
        .requests()
        .iter()
        .map(|request| (request["messages"].as_array().unwrap().len(), images(request).len()))
        .collect();
    assert_eq!(shapes, [(1, 0), (3, 1), (1, 0)]);
}

#[test]
fn ctrl_c_cancels_the_turn_and_not_the_chat() {
    let home = Home::with("");
    home.provider.then(Script::Hang);
    let mut child = home.command(&["chat", "-c", "a"]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"stopped question\n").unwrap();
    home.provider.wait_for_requests(1);
    interrupt(&child);
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.any(|line| line.unwrap().contains("cancelled")));
    let outcome = finish(child, b"hello\n");
    assert!(outcome.code == Some(0) && outcome.out.contains("Noted."));
    assert!(home.provider.last().to_string().contains("stopped question"));
}

//! Fixtures, outside tools, and stand-ins for hosted speech and vision services.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use damda_media::*;
use tempfile::{NamedTempFile, TempDir};

pub const SCENE: [[u8; 3]; 4] = [[220, 30, 30], [30, 200, 30], [30, 30, 220], [255; 3]];
pub const INK_ON_WHITE: [[u8; 3]; 4] = [[0; 3], [255; 3], [255; 3], [255; 3]];

pub fn fixtures(prefix: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.file_name().unwrap().to_str().unwrap().starts_with(prefix));
    paths.sort();
    assert!(!paths.is_empty(), "no fixture begins with {prefix}");
    paths
}

pub fn fixture(name: &str) -> Input {
    Input::from_path(&fixtures(name)[0]).unwrap()
}

pub fn bytes_of(input: &Input) -> Vec<u8> {
    input.source().bytes().unwrap().to_vec()
}

pub fn media() -> Media {
    Media::new(Settings::default())
}

pub fn media_with(change: impl FnOnce(&mut Settings)) -> Media {
    let mut settings = Settings::default();
    change(&mut settings);
    Media::new(settings)
}

pub fn model() -> Accepts {
    targets::provider("bedrock").unwrap()
}

pub fn model_with(change: impl FnOnce(&mut Limits)) -> Accepts {
    let mut accepts = model();
    change(accepts.image.as_mut().unwrap());
    accepts
}

pub fn files(fitted: &Fitted) -> Vec<(Format, Bytes)> {
    let file = |part: &FittedPart| match part {
        FittedPart::File { format, source, .. } => Some((*format, source.bytes().unwrap())),
        _ => None,
    };
    fitted.parts.iter().filter_map(file).collect()
}

pub fn only_file(fitted: &Fitted) -> (Format, Bytes) {
    assert_eq!(fitted.parts.len(), 1, "{:?}", fitted.notes);
    files(fitted).remove(0)
}

pub fn text(fitted: &Fitted) -> String {
    let words = fitted.parts.iter().filter_map(|part| match part {
        FittedPart::Text { text, .. } => Some(text.as_str()),
        _ => None,
    });
    words.collect::<Vec<_>>().join("\n")
}

pub fn losses(fitted: &Fitted) -> String {
    fitted
        .notes
        .iter()
        .filter(|note| note.is_loss)
        .map(|note| note.text.as_str())
        .collect::<Vec<_>>()
        .join("; ")
}

/// Runs a tool with `{}` standing for a file that holds `content`.
pub fn tool(command: &str, content: &[u8]) -> Vec<u8> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    let mut words =
        command.split_whitespace().map(|word| word.replace("{}", file.path().to_str().unwrap()));
    let output = Command::new(words.next().unwrap()).args(words).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Has FFmpeg write a file of this name.
pub fn generated(name: &str, arguments: &str) -> Input {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    tool(&format!("ffmpeg -v error {arguments} {}", path.display()), b"");
    Input::from_bytes(name, std::fs::read(path).unwrap())
}

pub fn stream_facts(file: &[u8], entries: &str) -> String {
    String::from_utf8(tool(
        &format!("ffprobe -v error -show_entries stream={entries} -of csv=p=0 {{}}"),
        file,
    ))
    .unwrap()
    .trim()
    .into()
}

pub fn size(picture: &[u8]) -> (u32, u32) {
    let facts = stream_facts(picture, "width,height");
    let mut numbers = facts.split(',').map(|number| number.trim().parse().unwrap());
    (numbers.next().unwrap(), numbers.next().unwrap())
}

pub fn metadata(file: &[u8]) -> String {
    String::from_utf8_lossy(&tool("exiftool -a -ee -G1 -s --System:all {}", file)).into()
}

/// The RGBA colour in the middle of each quarter, in reading order.
pub fn quarters(picture: &[u8]) -> [[u8; 4]; 4] {
    let raw = tool(
        "ffmpeg -v error -noautorotate -i {} -frames:v 1 -vf format=rgba,scale=6:6:flags=neighbor \
         -f rawvideo -",
        picture,
    );
    [7, 10, 25, 28].map(|at| raw.as_chunks::<4>().0[at])
}

pub fn assert_shows(picture: &[u8], expected: [[u8; 3]; 4], what: &str) {
    let found = quarters(picture);
    let close = found
        .iter()
        .zip(expected)
        .all(|(found, expected)| found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 16));
    assert!(close, "{what}: {found:?} is not {expected:?}");
}

pub fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// FFmpeg's input for a sound that rises and falls as speech does.
pub fn speechlike(secs: u32) -> String {
    format!("-f lavfi -i sine=f=300:d={secs}:r=48000,tremolo=f=3:d=1")
}

/// Stands in for a hosted speech or vision service, and records what it was sent.
#[derive(Default)]
pub struct Service {
    pub heard: Mutex<Vec<Vec<f32>>>,
    pub seen: Mutex<Vec<Bytes>>,
}

#[async_trait]
impl Transcriber for Service {
    fn name(&self) -> &str {
        "service"
    }

    fn max_secs(&self) -> u32 {
        20
    }

    async fn transcribe(
        &self,
        samples: Vec<f32>,
        language: Option<&str>,
    ) -> Result<String, ModelError> {
        let secs = samples.len() as f32 / SPEECH_SAMPLE_RATE as f32;
        if secs > 20.0 {
            return Err(ModelError::new(ModelErrorKind::Rejected, "too long"));
        }
        self.heard.lock().unwrap().push(samples);
        Ok(format!("{secs:.0} s in {}", language.unwrap_or("any language")))
    }
}

#[async_trait]
impl Describer for Service {
    fn name(&self) -> &str {
        "service"
    }

    fn limits(&self) -> Limits {
        Limits::of(&["image/png"])
    }

    async fn describe(&self, mime: &str, image: Bytes) -> Result<String, ModelError> {
        if mime != "image/png" || !image.starts_with(b"\x89PNG") {
            return Err(ModelError::new(ModelErrorKind::Rejected, "not a PNG"));
        }
        self.seen.lock().unwrap().push(image);
        Ok("a picture".into())
    }
}

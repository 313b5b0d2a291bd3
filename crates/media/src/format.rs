//! The file formats that are told apart.

use damda_core::Kind;
use serde::{Deserialize, Serialize};

macro_rules! formats {
    ($($variant:ident: $kind:ident, $name:literal, [$($mime:literal),+], [$($extension:literal),+];)+) => {
        /// What a file is.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = $name] $variant,)+
        }

        const TABLE: &[Row] = &[$(Row {
            format: Format::$variant,
            kind: Kind::$kind,
            name: $name,
            mimes: &[$($mime),+],
            extensions: &[$($extension),+],
        },)+];
    };
}

/// The first media type and the first extension are the ones written; the others are understood.
struct Row {
    format: Format,
    kind: Kind,
    name: &'static str,
    mimes: &'static [&'static str],
    extensions: &'static [&'static str],
}

formats! {
    Jpeg: Image, "JPEG", ["image/jpeg", "image/jpg"], ["jpg", "jpeg", "jfif"];
    Png: Image, "PNG", ["image/png"], ["png"];
    WebP: Image, "WebP", ["image/webp"], ["webp"];
    Gif: Image, "GIF", ["image/gif"], ["gif"];
    Bmp: Image, "BMP", ["image/bmp"], ["bmp"];
    Tiff: Image, "TIFF", ["image/tiff"], ["tif", "tiff"];
    Svg: Image, "SVG", ["image/svg+xml"], ["svg"];
    Heic: Image, "HEIC", ["image/heic", "image/heif"], ["heic", "heif"];
    Avif: Image, "AVIF", ["image/avif"], ["avif"];
    Ogg: Audio, "Ogg", ["audio/ogg", "audio/opus"], ["ogg", "opus", "oga"];
    Mp3: Audio, "MP3", ["audio/mpeg", "audio/mp3"], ["mp3"];
    Wav: Audio, "WAV", ["audio/wav", "audio/x-wav"], ["wav"];
    M4a: Audio, "M4A", ["audio/mp4", "audio/x-m4a"], ["m4a"];
    Aac: Audio, "AAC", ["audio/aac"], ["aac"];
    WebmAudio: Audio, "WebM audio", ["audio/webm"], ["weba"];
    Flac: Audio, "FLAC", ["audio/flac"], ["flac"];
    Aiff: Audio, "AIFF", ["audio/aiff"], ["aiff", "aif"];
    Caf: Audio, "CAF", ["audio/x-caf"], ["caf"];
    Amr: Audio, "AMR", ["audio/amr"], ["amr"];
    AmrWb: Audio, "AMR-WB", ["audio/amr-wb"], ["awb"];
    Silk: Audio, "SILK", ["audio/silk"], ["silk"];
    Mp4: Video, "MP4", ["video/mp4"], ["mp4", "m4v", "3gp"];
    Mov: Video, "MOV", ["video/quicktime"], ["mov"];
    Webm: Video, "WebM", ["video/webm"], ["webm"];
    Matroska: Video, "Matroska", ["video/x-matroska"], ["mkv"];
    Avi: Video, "AVI", ["video/x-msvideo"], ["avi"];
    Pdf: Document, "PDF", ["application/pdf"], ["pdf"];
    Docx: Document, "DOCX", ["application/vnd.openxmlformats-officedocument.wordprocessingml.document"], ["docx"];
    Xlsx: Document, "XLSX", ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"], ["xlsx"];
    Pptx: Document, "PPTX", ["application/vnd.openxmlformats-officedocument.presentationml.presentation"], ["pptx"];
    Xlsb: Document, "XLSB", ["application/vnd.ms-excel.sheet.binary.macroenabled.12"], ["xlsb"];
    Doc: Document, "DOC", ["application/msword"], ["doc"];
    Xls: Document, "XLS", ["application/vnd.ms-excel"], ["xls"];
    Ppt: Document, "PPT", ["application/vnd.ms-powerpoint"], ["ppt", "pps"];
    OldOffice: Document, "Office 97-2003", ["application/x-ole-storage"], ["ole"];
    Odt: Document, "ODT", ["application/vnd.oasis.opendocument.text"], ["odt"];
    Ods: Document, "ODS", ["application/vnd.oasis.opendocument.spreadsheet"], ["ods"];
    Odp: Document, "ODP", ["application/vnd.oasis.opendocument.presentation"], ["odp"];
    Hwp: Document, "HWP", ["application/x-hwp"], ["hwp"];
    Hwpx: Document, "HWPX", ["application/hwp+zip"], ["hwpx"];
    Rtf: Document, "RTF", ["application/rtf", "text/rtf"], ["rtf"];
    Html: Document, "HTML", ["text/html", "application/xhtml+xml"], ["html", "htm", "xhtml"];
    Epub: Document, "EPUB", ["application/epub+zip"], ["epub"];
    Eml: Document, "EML", ["message/rfc822"], ["eml", "mht", "mhtml"];
    Msg: Document, "MSG", ["application/vnd.ms-outlook"], ["msg"];
    Zip: Document, "ZIP", ["application/zip"], ["zip"];
    Text: Document, "text", ["text/plain"], ["txt", "log"];
    Markdown: Document, "Markdown", ["text/markdown"], ["md", "markdown"];
    Csv: Document, "CSV", ["text/csv"], ["csv"];
    Json: Document, "JSON", ["application/json"], ["json"];
    Unknown: Document, "unknown data", ["application/octet-stream"], ["bin"];
}

impl Format {
    fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// Whether it is a picture, sound, video or document.
    pub fn kind(self) -> Kind {
        self.row().kind
    }

    /// Its media type.
    pub fn mime(self) -> &'static str {
        self.row().mimes[0]
    }

    /// Its usual file extension, without the dot.
    pub fn extension(self) -> &'static str {
        self.row().extensions[0]
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Markdown | Self::Csv | Self::Json)
    }

    pub(crate) fn is_zip_package(self) -> bool {
        use Format::{Docx, Epub, Hwpx, Odp, Ods, Odt, Pptx, Xlsb, Xlsx};
        matches!(self, Docx | Xlsx | Xlsb | Pptx | Odt | Ods | Odp | Hwpx | Epub)
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let extension = name.rsplit_once('.')?.1.to_ascii_lowercase();
        Self::find(|row| row.extensions.contains(&extension.as_str()))
    }

    pub(crate) fn from_mime(content_type: &str) -> Option<Self> {
        let mime = content_type.split(';').next()?.trim().to_ascii_lowercase();
        Self::find(|row| row.mimes.contains(&mime.as_str()))
    }

    fn find(matches: impl Fn(&Row) -> bool) -> Option<Self> {
        TABLE
            .iter()
            .find(|row| matches(row))
            .map(|row| row.format)
            .filter(|&format| format != Self::Unknown)
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.row().name)
    }
}

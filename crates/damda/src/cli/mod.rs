//! The command line's grammar and help.

mod access;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
pub use damda_core::name;
use damda_store::OwnerName;

pub use access::{Keys, LimitFlags, People, Users};

/// A gateway between people and language models: any attachment, any model, a long memory.
#[derive(Parser)]
#[command(
    name = "damda",
    version,
    after_help = "Example:\n  damda ask -c demo -a receipt.jpg \"What is the total?\""
)]
pub struct Cli {
    /// The configuration file [default: config.toml in DAMDA_HOME or the usual folder]
    #[arg(long, global = true, env = "DAMDA_CONFIG", value_name = "FILE", display_order = 90)]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Ask one question, with any attachments
    #[command(after_help = "Examples:\n  damda ask -c trip -a ticket.pdf \"When do I leave?\"\n  \
                            git diff | damda ask \"Review this\"\n  damda ask -a receipt.jpg \
                            --schema receipt.json")]
    Ask(Ask),
    /// Talk in the terminal
    #[command(after_help = "Example:\n  damda chat -c trip\n\nType /help inside for its commands.")]
    Chat(Talk),
    /// Take a schema's values from each of many files, without storing a conversation
    #[command(after_help = "Example:\n  damda extract receipts --schema receipt.json --csv \
                            receipts.csv\n\nIt prints one JSON line a file. After an \
                            interruption, the same command does not read the finished files again.")]
    Extract(Extract),
    /// Serve the HTTP API and the configured chat channels
    #[command(
        after_help = "Example:\n  damda serve --listen 0.0.0.0:7878\n\nApplications need a key \
                            from `damda keys create NAME`."
    )]
    Serve {
        /// HOST:PORT [default: `listen` in [server], or 127.0.0.1:7878]
        #[arg(long, value_name = "ADDRESS", value_parser = damda_server::Settings::address)]
        listen: Option<String>,
    },
    /// Create, limit, list and revoke the keys of the HTTP API
    #[command(subcommand, after_help = "Example:\n  damda keys create shop")]
    Keys(Keys),
    /// List, export and erase the end users that applications name
    #[command(after_help = "Example:\n  damda users list --key shop")]
    Users {
        /// Act on this API key's end users instead of the administrator's
        #[arg(long, global = true, value_name = "NAME", value_parser = name)]
        key: Option<String>,
        #[command(subcommand)]
        action: Users,
    },
    /// Decide who may talk to the bot in chat apps
    #[command(subcommand, after_help = "Example:\n  damda people approve K7MP2XQD")]
    People(People),
    /// Sign an email channel in to its mailbox with OAuth
    #[command(after_help = "Example:\n  damda login email")]
    Login {
        /// The channel's name in the configuration
        channel: String,
    },
    /// List, read, export, import and delete conversations
    #[command(after_help = "Example:\n  damda conversations show trip")]
    Conversations {
        #[command(flatten)]
        whose: Whose,
        #[command(subcommand)]
        action: Conversations,
    },
    /// Look into what is remembered
    #[command(subcommand, after_help = "Example:\n  damda memory search \"booking code\"")]
    Memory(Memory),
    /// Run the media pipeline alone
    #[command(
        subcommand,
        after_help = "Example:\n  damda media fit photo.heic --for telegram --out fitted"
    )]
    Media(Media),
    /// List the models in reach, or download the embedded ones
    #[command(subcommand, after_help = "Example:\n  damda models list")]
    Models(Models),
    /// Show tokens and cost by day, person and model
    #[command(after_help = "Example:\n  damda usage --days 7")]
    Usage(Usage),
    /// Back up, restore, prune, or move the data to the servers in [storage]
    #[command(subcommand, after_help = "Example:\n  damda storage backup backups/monday")]
    Storage(Storage),
    /// Ask a few questions, and write a commented configuration
    #[command(after_help = "Example:\n  damda init")]
    Init {
        /// Replace the file if there is one; the old one is kept beside it
        #[arg(long)]
        force: bool,
        /// Only add this chat app to the configuration, such as telegram
        #[arg(long, value_name = "APP", conflicts_with = "force")]
        channel: Option<String>,
    },
    /// Check the installation, with a remedy for each problem
    #[command(after_help = "Example:\n  damda doctor multimodal")]
    Doctor {
        /// What to check [default: everything]
        area: Option<Area>,
        /// Print one JSON line a check
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  damda completions bash > ~/.local/share/bash-completion/completions/damda"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    #[command(after_help = "Example:\n  damda man ~/.local/share/man/man1")]
    Man {
        /// Where to write them
        folder: PathBuf,
    },
    /// A child process of the decoder pool
    #[command(hide = true)]
    Decoder,
}

#[derive(Args)]
pub struct Whose {
    /// Act on this end user's memory instead of the administrator's
    #[arg(long, global = true, value_name = "NAME", value_parser = name)]
    user: Option<String>,
    /// Act on this API key's memory, or with --user on one of its end users'
    #[arg(long, global = true, value_name = "NAME", value_parser = name)]
    key: Option<String>,
}

impl Whose {
    pub fn owner(&self) -> OwnerName {
        OwnerName { key: self.key.clone(), user: self.user.clone() }
    }
}

#[derive(Args)]
pub struct Talk {
    /// The conversation's name or id; it is created if need be [default: a new one]
    #[arg(short, long, value_parser = name)]
    pub conversation: Option<String>,
    /// The model, as PROVIDER/MODEL [default: the conversation's, or `model` in the configuration]
    #[arg(short, long, value_parser = name)]
    pub model: Option<String>,
    #[command(flatten)]
    pub whose: Whose,
    /// The folder for pictures and sound that the model makes
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Usage {
    /// How many days to show, today included
    #[arg(long, default_value = "30", value_name = "N")]
    pub days: std::num::NonZeroU16,
    /// Show only this end user [default: everyone]
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub user: Option<String>,
    /// Show only this API key, or with --user one of its end users
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub key: Option<String>,
    /// Print one JSON line a row
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Ask {
    /// The question, or `/image TEXT` or `/voice TEXT`; piped input is added to it
    pub text: Vec<String>,
    /// Attach a picture, recording, video or document; may be repeated
    #[arg(short, long, value_name = "FILE_OR_URL")]
    pub attach: Vec<PathBuf>,
    #[command(flatten)]
    pub talk: Talk,
    /// Print only a JSON value that satisfies this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// Print {conversation, text, media, usage, report}
    #[arg(long)]
    pub json: bool,
    /// Print the report, without storing the turn or calling the chat model
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Extract {
    /// Files, and folders that are read with all their subfolders
    #[arg(required = true, value_name = "FILE_OR_FOLDER")]
    pub files: Vec<PathBuf>,
    /// The JSON Schema of one file's values
    #[arg(long, value_name = "FILE")]
    pub schema: PathBuf,
    /// The model, as PROVIDER/MODEL [default: `model` in the configuration]
    #[arg(short, long, value_parser = name)]
    pub model: Option<String>,
    /// Also write the values as a table that spreadsheets open
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// How many files are worked on at once
    #[arg(long, default_value = "2", value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    pub jobs: u8,
}

#[derive(Subcommand)]
pub enum Conversations {
    /// List conversations, the most recent first
    #[command(after_help = "Example:\n  damda conversations list --json")]
    List {
        /// Print one JSON line a conversation
        #[arg(long)]
        json: bool,
    },
    /// Print a conversation's messages
    #[command(after_help = "Example:\n  damda conversations show trip")]
    Show {
        /// Its name or id
        conversation: String,
        /// Print one JSON line a message
        #[arg(long)]
        json: bool,
    },
    /// Write messages and their attachments to stdout, as JSON Lines
    #[command(after_help = "Example:\n  damda conversations export trip > trip.jsonl")]
    Export {
        /// Names or ids [default: every conversation]
        conversations: Vec<String>,
    },
    /// Add the messages of an export: Damda's, ChatGPT's, Claude's, KakaoTalk's or WhatsApp's
    #[command(after_help = "Example:\n  damda conversations import trip.jsonl")]
    Import(Import),
    /// Erase conversations, and the attachments that only they use
    #[command(after_help = "Example:\n  damda conversations delete trip")]
    Delete {
        /// Names or ids
        #[arg(required = true)]
        conversations: Vec<String>,
    },
}

#[derive(Args)]
pub struct Import {
    /// An export, or JSON Lines of {conversation, id, role, text}
    pub file: PathBuf,
    /// Your name in a chat app's export; only your own words go into your profile
    #[arg(long, value_name = "NAME")]
    pub me: Option<String>,
    /// What comes first in a date such as 01/02/2025, if the export does not show it
    #[arg(long, value_parser = ["day", "month"])]
    pub date_order: Option<String>,
}

impl Command {
    /// The name given with `--key`.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Ask(Ask { talk: Talk { whose, .. }, .. })
            | Self::Chat(Talk { whose, .. })
            | Self::Conversations { whose, .. }
            | Self::Memory(
                Memory::Search(Search { whose, .. })
                | Memory::Show { whose, .. }
                | Memory::Remember { whose, .. }
                | Memory::Forget { whose, .. },
            ) => whose.key.as_deref(),
            Self::Usage(usage) => usage.key.as_deref(),
            Self::Users { key, .. } => key.as_deref(),
            _ => None,
        }
    }
}

#[derive(Subcommand)]
pub enum Storage {
    /// Erase the messages that are past `retention_days`, and name the owners at their quota
    #[command(after_help = "Example:\n  damda storage prune --dry-run")]
    Prune {
        /// Only say what would be erased
        #[arg(long)]
        dry_run: bool,
    },
    /// Copy SQLite and the media folder to the servers in [storage], and check the copy
    #[command(
        after_help = "Example:\n  damda storage migrate\n\nStop Damda first. If this is interrupted, run it again."
    )]
    Migrate {
        /// Drop what an unfinished move has copied, and begin again
        #[arg(long)]
        restart: bool,
    },
    /// Copy SQLite and the media folder to a new folder; Damda may be running
    #[command(after_help = "Example:\n  damda storage backup backups/monday")]
    Backup {
        /// A folder that does not exist yet, or is empty
        folder: PathBuf,
    },
    /// Put a backup in place of the data; Damda may be running
    #[command(after_help = "Example:\n  damda storage restore backups/monday --force")]
    Restore {
        /// What `damda storage backup` wrote
        folder: PathBuf,
        /// Replace the messages that are here
        #[arg(long)]
        force: bool,
    },
}

#[derive(Subcommand)]
pub enum Memory {
    /// Find messages by keyword and meaning, the best first
    #[command(after_help = "Example:\n  damda memory search \"booking code\" --limit 3")]
    Search(Search),
    /// List the standing facts and preferences, oldest first
    #[command(after_help = "Example:\n  damda memory show --json")]
    Show {
        #[command(flatten)]
        whose: Whose,
        /// Print one JSON line a fact
        #[arg(long)]
        json: bool,
    },
    /// Add a standing fact or preference
    #[command(after_help = "Example:\n  damda memory remember \"I cook for four.\"")]
    Remember {
        /// A sentence or two
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        whose: Whose,
    },
    /// Erase a fact or a message, with its replies and the summaries that cover it
    #[command(after_help = "Example:\n  damda memory forget 3fa85f64")]
    Forget {
        /// As `memory show` or `memory search --json` prints it
        id: String,
        /// The message's conversation, if several have that id
        #[arg(short, long, value_name = "NAME")]
        conversation: Option<String>,
        #[command(flatten)]
        whose: Whose,
    },
}

#[derive(Args)]
pub struct Search {
    /// What to look for
    #[arg(required = true)]
    pub query: Vec<String>,
    /// The most messages to print
    #[arg(long, default_value = "10", value_name = "N")]
    pub limit: std::num::NonZeroUsize,
    #[command(flatten)]
    pub whose: Whose,
    /// Print one JSON line a message
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Media {
    /// Fit files to a model or a channel; needs no key for it
    #[command(after_help = "Examples:\n  damda media fit photo.heic --for telegram --out \
                            fitted\n  damda media fit talk.mp4 scan.pdf --for \
                            anthropic/claude-sonnet-5-6 --out fitted --json")]
    Fit(Fit),
}

#[derive(Args)]
pub struct Fit {
    /// Files or URLs
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A channel such as telegram, a provider such as anthropic, or PROVIDER/MODEL
    #[arg(long = "for", value_name = "MODEL_OR_CHANNEL")]
    pub target: String,
    /// The folder to write to; it is created if need be
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Print one JSON line a file
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Models {
    /// List the models that the configuration uses and that its providers have, with what each
    /// takes
    #[command(after_help = "Example:\n  damda models list --json")]
    List {
        /// Print one JSON line a model
        #[arg(long)]
        json: bool,
    },
    /// Download the embedded models that the configuration uses, so that they work offline
    #[command(after_help = "Example:\n  damda models pull")]
    Pull,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Area {
    /// Images, audio, video, speech to text and OCR
    Multimodal,
    /// The database, the embedding model and the search index
    Memory,
    /// Each configured model of a provider, with a short request
    Providers,
    /// Each chat channel's sign-in, and the replies that it could not deliver
    Channels,
}

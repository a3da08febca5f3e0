//! A loaded model: its tokenizer, its sessions, and the threads that embed a backlog.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{mem, thread};

use ort::environment::Environment;
use ort::session::Session;
use parking_lot::{FairMutex, Mutex};
use tokenizers::{EncodeOptions, Encoding, Tokenizer, TruncationParams};

use super::files::ModelFiles;
use super::prepared::{Prepared, prepare};
use super::{model_error, runtime, session};
use crate::base::resident::release_memory;
use crate::base::{Result, text};
use crate::embed::Scale;

const MAX_TOKENS: usize = 256;
/// Up to this many texts are not worth starting another session for.
const MAX_SERIAL_TEXTS: usize = 24;
/// Threads that embed a backlog, each with a session of its own.
const MAX_WORKERS: usize = 4;
/// A longer text is never taken for gibberish.
const MAX_GIBBERISH_BYTES: usize = 200;
/// Known words have at least this many bytes for every ten tokens.
const MIN_BYTES_PER_TEN_TOKENS: usize = 32;

/// Questions with their answers, on which an unknown model's scale is measured.
const SAMPLE_PAIRS: [(&str, &str); 4] = [
    (
        "How do I run the tests?",
        "The test suite is started with make check.",
    ),
    (
        "Which database do we use?",
        "Orders are stored in PostgreSQL.",
    ),
    (
        "Why does the login page hang?",
        "Signing in froze because the session cookie had expired.",
    ),
    (
        "When is the next release?",
        "Version two ships on the first Monday of May.",
    ),
];

pub struct Model {
    environment: Environment,
    files: ModelFiles,
    /// Keeps the prepared files from being deleted.
    _prepared: Option<Prepared>,
    tokenizer: Tokenizer,
    encode_options: EncodeOptions,
    /// Serves queries and small batches. A session runs one call at a time.
    main_session: FairMutex<Session>,
    /// The sessions that have embedded a backlog, while no worker is using them.
    worker_sessions: Mutex<Vec<Session>>,
    /// It is locked while the next query is embedded.
    last_query: Mutex<CachedQuery>,
    pub scale: Scale,
}

#[derive(Default)]
struct CachedQuery {
    /// A hash of its text.
    digest: String,
    vector: Vec<f32>,
}

/// Texts that several workers embed, each taking the next one in turn.
struct Backlog<'a> {
    texts: &'a [String],
    next: AtomicUsize,
    vectors: Mutex<Vec<Vec<f32>>>,
}

impl Model {
    /// Without a `scale`, the model's own is measured.
    pub fn load(
        library: &Path,
        mut files: ModelFiles,
        cache: &Path,
        scale: Option<Scale>,
    ) -> Result<Self> {
        let environment = runtime::start(library)?;
        // A cache that cannot be written only makes loading slower.
        let prepared = prepare(&environment, &files, library, cache)
            .inspect_err(|error| tracing::info!("the model is loaded unprepared: {error}"))
            .ok();
        if let Some(prepared) = &prepared {
            files.graph.clone_from(&prepared.graph);
            release_memory();
        }
        let tokenizer = load_tokenizer(&files, prepared.as_ref())?;
        release_memory();
        // A special token that a user typed is encoded as ordinary text.
        let encode_options = EncodeOptions::default()
            .without_padding()
            .with_truncation(TruncationParams::new(MAX_TOKENS))
            .with_encode_special_tokens(true);
        let main_session = FairMutex::new(session::open(&environment, &files)?);
        let mut model = Self {
            environment,
            files,
            _prepared: prepared,
            tokenizer,
            encode_options,
            main_session,
            worker_sessions: Mutex::default(),
            last_query: Mutex::default(),
            scale: Scale::default(),
        };
        model.scale = match scale {
            Some(scale) => scale,
            None => model.measure_scale()?,
        };
        // The first run is the slowest, and adds the last of the runtime's exit handlers.
        let (warm_up_query, _) = SAMPLE_PAIRS[0];
        model.embed_query(warm_up_query)?;
        runtime::register_exit_handler();
        Ok(model)
    }

    /// The mean cosines of the sample questions with their own answers, and with the others.
    fn measure_scale(&self) -> Result<Scale> {
        let answers = self.embed_records(&SAMPLE_PAIRS.map(|(_, answer)| answer.to_owned()))?;
        let mut related_sum = 0.0;
        let mut total_sum = 0.0;
        for ((question, _), own_answer) in SAMPLE_PAIRS.iter().zip(&answers) {
            let question = self.embed_query(question)?;
            related_sum += dot(&question, own_answer);
            total_sum += answers
                .iter()
                .map(|answer| dot(&question, answer))
                .sum::<f32>();
        }
        let pairs = SAMPLE_PAIRS.len() as f32;
        Ok(Scale {
            unrelated: (total_sum - related_sum) / (pairs * (pairs - 1.0)),
            related: related_sum / pairs,
        })
    }

    /// Whether `text` is made of known words. A tokenizer splits any others into pieces of two or
    /// three letters.
    pub fn knows(&self, text: &str) -> bool {
        if !text.is_ascii() || text.len() > MAX_GIBBERISH_BYTES {
            return true;
        }
        let tokens: usize = self
            .tokenizer
            .encode(text, &EncodeOptions::no_specials().without_padding())
            .wait()
            .map_or(0, |encodings| encodings.iter().map(Encoding::len).sum());
        text.len() * 10 >= tokens * MIN_BYTES_PER_TEN_TOKENS
    }

    pub fn embed_query(&self, text: &str) -> Result<Vec<f32>> {
        let digest = text::digest(&[text]);
        let mut cached = self.last_query.lock();
        if cached.digest != digest {
            let prefix = &self.files.query_prefix;
            let vector = self.embed(&mut self.main_session.lock(), prefix, text)?;
            *cached = CachedQuery { digest, vector };
        }
        Ok(cached.vector.clone())
    }

    pub fn embed_records(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        if texts.len() > MAX_SERIAL_TEXTS {
            return self.embed_in_parallel(texts);
        }
        // The lock is fair and is taken for each text, so a query waits for one text at most.
        let prefix = &self.files.record_prefix;
        texts
            .iter()
            .map(|text| self.embed(&mut self.main_session.lock(), prefix, text))
            .collect()
    }

    fn embed_in_parallel(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let backlog = Backlog {
            texts,
            next: AtomicUsize::new(0),
            vectors: Mutex::new(vec![Vec::new(); texts.len()]),
        };
        let threads =
            thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS));
        thread::scope(|scope| -> Result<()> {
            let mut workers = Vec::new();
            for _ in 0..threads {
                workers.push(scope.spawn(|| self.run_worker(&backlog)));
            }
            for worker in workers {
                let result = worker
                    .join()
                    .map_err(|_| model_error("the model panicked"))?;
                result?;
            }
            Ok(())
        })?;
        Ok(backlog.vectors.into_inner())
    }

    fn run_worker(&self, backlog: &Backlog) -> Result<()> {
        lower_thread_priority();
        let idle_session = self.worker_sessions.lock().pop();
        let mut session = match idle_session {
            Some(session) => session,
            None => session::open(&self.environment, &self.files)?,
        };
        loop {
            let index = backlog.next.fetch_add(1, Ordering::Relaxed);
            let Some(text) = backlog.texts.get(index) else {
                break;
            };
            let vector = self.embed(&mut session, &self.files.record_prefix, text)?;
            backlog.vectors.lock()[index] = vector;
        }
        self.worker_sessions.lock().push(session);
        Ok(())
    }

    /// Frees the sessions that embedded a backlog, and returns their memory to the system.
    pub fn drop_worker_sessions(&self) {
        let sessions = mem::take(&mut *self.worker_sessions.lock());
        if !sessions.is_empty() {
            drop(sessions);
            release_memory();
        }
    }

    fn embed(&self, session: &mut Session, prefix: &str, text: &str) -> Result<Vec<f32>> {
        let encodings = self
            .tokenizer
            .encode(format!("{prefix}{text}"), &self.encode_options)
            .wait()
            .map_err(model_error)?;
        let tokens: Vec<i64> = encodings
            .iter()
            .flat_map(|encoding| encoding.ids())
            .map(|&id| id.into())
            .collect();
        session::embed(session, &self.files, &tokens)
    }
}

fn load_tokenizer(files: &ModelFiles, prepared: Option<&Prepared>) -> Result<Tokenizer> {
    let tokenizer = match prepared {
        Some(prepared) => tokenizers::from_json_file(&prepared.tokenizer),
        None => tokenizers::from_file(&files.tokenizer),
    };
    tokenizer.map_err(|error| model_error(error).at(files.tokenizer.display()))
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Lowers this thread's priority, so that a backlog leaves the machine usable.
fn lower_thread_priority() {
    // SAFETY: both calls affect the calling thread alone, and a `sched_param` of zeros is valid.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &mem::zeroed());
    }
    #[cfg(target_os = "macos")]
    unsafe {
        libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0);
    }
}

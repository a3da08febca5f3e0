//! Running a loaded model.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use ort::environment::Environment;
use ort::session::Session;
use ort::session::builder::{AutoDevicePolicy, SessionBuilder};
use ort::value::Tensor;
use parking_lot::{FairMutex, Mutex};
use tokenizers::{EncodeOptions, Encoding, Tokenizer, TruncationParams};

use super::files::ModelFiles;
use super::prepared::{Prepared, prepare};
use super::{runtime, table};
use crate::base::resident::release_memory;
use crate::base::{Error, ErrorKind, Result};
use crate::embed::Scale;

const MOST_TOKENS: usize = 256;
/// Up to this many texts are not worth starting another session for.
const FEW: usize = 24;
/// Sessions that embed a backlog side by side.
const MOST_WORKERS: usize = 4;

/// Questions with their answers, on which an unknown model's scale is measured.
const PROBES: [(&str, &str); 4] = [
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
    _prepared: Option<Prepared>,
    tokenizer: Tokenizer,
    options: EncodeOptions,
    /// Serves queries. A session runs one call at a time, so a backlog gets spare ones.
    session: FairMutex<Session>,
    spares: Mutex<Vec<Session>>,
    /// A hash of the last query, and its vector. It is locked while the next is computed.
    last_query: Mutex<(String, Vec<f32>)>,
    pub scale: Scale,
}

pub fn failed(error: impl std::fmt::Display) -> Error {
    ErrorKind::Model.error(error)
}

/// One thread, on the processor: left alone, `ort` would hand the graph to Core ML on a Mac.
pub fn builder(environment: &Environment) -> Result<SessionBuilder> {
    let builder = Session::builder(environment).map_err(failed)?;
    builder
        .with_auto_device(AutoDevicePolicy::PreferCPU)
        .map_err(failed)?
        .with_intra_threads(1)
        .map_err(failed)
}

fn session(environment: &Environment, files: &ModelFiles) -> Result<Session> {
    let _in_use = runtime::IN_USE.read();
    let mut builder = builder(environment)?
        .with_memory_pattern(false)
        .map_err(failed)?;
    builder
        .commit_from_file(&files.graph)
        .map_err(|error| failed(error).at(files.graph.display()))
}

impl Model {
    pub fn load(
        library: &Path,
        mut files: ModelFiles,
        cache: &Path,
        scale: Option<Scale>,
    ) -> Result<Self> {
        let environment = runtime::start(library)?;
        let prepared = prepare(&environment, &files, library, cache);
        // A cache that cannot be written only makes loading slower.
        let _prepared = prepared
            .inspect_err(|error| tracing::info!("the model is loaded unprepared: {error}"))
            .ok();
        let tokenizer = match &_prepared {
            Some(Prepared {
                graph, tokenizer, ..
            }) => {
                files.graph.clone_from(graph);
                release_memory();
                tokenizers::from_json_file(tokenizer)
            }
            None => tokenizers::from_file(&files.tokenizer),
        };
        let tokenizer = tokenizer.map_err(|error| failed(error).at(files.tokenizer.display()))?;
        release_memory();
        let truncation = TruncationParams::new(MOST_TOKENS);
        // A special token that a user typed is text.
        let options = EncodeOptions::default()
            .without_padding()
            .with_truncation(truncation)
            .with_encode_special_tokens(true);
        let session = FairMutex::new(session(&environment, &files)?);
        let mut model = Self {
            environment,
            files,
            _prepared,
            tokenizer,
            options,
            session,
            spares: Mutex::default(),
            last_query: Mutex::default(),
            scale: Scale::default(),
        };
        model.scale = scale.map_or_else(|| model.measure_scale(), Ok)?;
        // The first run is the slowest, and adds the last of the runtime's exit handlers.
        model.embed_query(PROBES[0].0)?;
        runtime::guard_exit();
        Ok(model)
    }

    fn measure_scale(&self) -> Result<Scale> {
        let answers = self.embed_records(&PROBES.map(|(_, answer)| answer.to_owned()))?;
        let (mut related, mut all) = (0.0, 0.0);
        for (own, (question, _)) in PROBES.iter().enumerate() {
            let question = self.embed_query(question)?;
            let cosine =
                |answer: &Vec<f32>| question.iter().zip(answer).map(|(a, b)| a * b).sum::<f32>();
            related += cosine(&answers[own]);
            all += answers.iter().map(cosine).sum::<f32>();
        }
        let count = PROBES.len() as f32;
        Ok(Scale {
            unrelated: (all - related) / (count * (count - 1.0)),
            related: related / count,
        })
    }

    /// A tokenizer spells out what it has not seen, in pieces of two or three letters.
    pub fn knows(&self, text: &str) -> bool {
        let tokens = || {
            self.tokenizer
                .encode(text, &EncodeOptions::no_specials().without_padding())
                .wait()
                .map_or(0, |encodings| encodings.iter().map(Encoding::len).sum())
        };
        !text.is_ascii() || text.len() > 200 || text.len() * 10 >= tokens() * 32
    }

    pub fn embed_query(&self, text: &str) -> Result<Vec<f32>> {
        let (name, mut last) = (crate::base::text::digest(&[text]), self.last_query.lock());
        if last.0 != name {
            *last = (
                name,
                self.run(&mut self.session.lock(), &self.files.query_prefix, text)?,
            );
        }
        Ok(last.1.clone())
    }

    pub fn embed_records(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let prefix = &self.files.record_prefix;
        if texts.len() <= FEW {
            return texts
                .iter()
                .map(|text| self.run(&mut self.session.lock(), prefix, text))
                .collect();
        }
        let (next, vectors) = (
            AtomicUsize::new(0),
            Mutex::new(vec![Vec::new(); texts.len()]),
        );
        let work = || {
            yield_to_others();
            let spare = self.spares.lock().pop();
            let mut session = spare.map_or_else(|| session(&self.environment, &self.files), Ok)?;
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for at in places.take_while(|&at| at < texts.len()) {
                let vector = self.run(&mut session, prefix, &texts[at])?;
                vectors.lock()[at] = vector;
            }
            self.spares.lock().push(session);
            Ok(())
        };
        let workers =
            std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_WORKERS));
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|_| Err(failed("the model panicked")))
            })
        })?;
        Ok(vectors.into_inner())
    }

    /// Frees the sessions that embedded a backlog. False if there were none.
    pub fn drop_spares(&self) -> bool {
        !std::mem::take(&mut *self.spares.lock()).is_empty()
    }

    /// One text at a time: padding would cost more than a batch saves, and needs a mask.
    fn run(&self, session: &mut Session, prefix: &str, text: &str) -> Result<Vec<f32>> {
        let encodings = self
            .tokenizer
            .encode(format!("{prefix}{text}"), &self.options)
            .wait()
            .map_err(failed)?;
        let ids: Vec<i64> = encodings
            .iter()
            .flat_map(|encoding| encoding.ids())
            .map(|&id| id.into())
            .collect();
        let _in_use = runtime::IN_USE.read();
        let inputs = session.inputs().iter().map(|input| {
            if let Some(weights) = &self.files.table {
                let rows =
                    Tensor::from_array(([1, ids.len(), table::WIDTH], table::rows(weights, &ids)?));
                return Ok((input.name().to_owned(), rows.map_err(failed)?.into_dyn()));
            }
            let values = match input.name() {
                "attention_mask" => vec![1; ids.len()],
                "token_type_ids" => vec![0; ids.len()],
                "position_ids" => (0..ids.len() as i64).collect(),
                _ => ids.clone(),
            };
            Ok((
                input.name().to_owned(),
                Tensor::from_array(([1, ids.len()], values))
                    .map_err(failed)?
                    .into_dyn(),
            ))
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let outputs = session.run(inputs).map_err(failed)?;
        let output = outputs.get("sentence_embedding").unwrap_or(&outputs[0]);
        let (shape, states) = output.try_extract_tensor::<f32>().map_err(failed)?;
        let width = shape.last().map_or(1, |&width| width.max(1) as usize);
        let mut vector = vec![0.0; width];
        for state in states.chunks(width).take(if self.files.first_token {
            1
        } else {
            usize::MAX
        }) {
            vector
                .iter_mut()
                .zip(state)
                .for_each(|(sum, value)| *sum += value);
        }
        let length = vector
            .iter()
            .map(|value| value * value)
            .sum::<f32>()
            .sqrt()
            .max(f32::MIN_POSITIVE);
        Ok(vector.into_iter().map(|value| value / length).collect())
    }
}

/// Lowers this thread's priority, so that a backlog leaves the machine usable.
fn yield_to_others() {
    // SAFETY: both calls affect the calling thread alone, and a `sched_param` of zeros is valid.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &std::mem::zeroed());
    }
    #[cfg(target_os = "macos")]
    unsafe {
        libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0);
    }
}

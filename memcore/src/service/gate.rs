//! What every event passes before it is written anywhere, whether a hook or a transcript brings it.

use std::path::PathBuf;

use crate::capture::{Event, Secrecy, What};
use crate::{Place, Result, files, text, time};

/// Screens the events of one session. What the session has made private is kept in a file, as times
/// and ids, so that later hooks and a later import of its transcript leave out the same turns.
pub struct Gate<'a> {
    place: &'a Place,
    file: PathBuf,
    stored: Secrecy,
    secrecy: Secrecy,
}

impl<'a> Gate<'a> {
    pub fn open(place: &'a Place, session: &str) -> Result<Self> {
        let file = place.main.join("private").join(text::digest(&[session]));
        let stored: Secrecy =
            text::read_file(&file)?.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default();
        Ok(Self { place, file, secrecy: stored.clone(), stored })
    }

    /// Reduces `event` to what may be kept. An error says why nothing may.
    pub fn pass(&mut self, event: &mut Event) -> Result<(), &'static str> {
        if !event.imported && self.place.main.is_paused() {
            if matches!(event.what, What::Prompt { .. }) {
                self.secrecy.hide(event.at.unwrap_or_else(time::now), event.turn.as_ref());
            }
            return Err("dropped: memcore is paused");
        }
        self.secrecy.screen(event, Some(&self.place.folder))?;
        match &event.what {
            What::Read { path } | What::Edit { path } if self.place.config.capture.ignores(path) => {
                Err("dropped: the file is ignored")
            }
            _ => Ok(()),
        }
    }

    pub fn close(self) -> Result<()> {
        if self.secrecy != self.stored {
            self.place.main.prepare()?;
            files::replace(&self.file, &serde_json::to_vec(&self.secrecy)?)?;
        }
        Ok(())
    }
}

//! The tags and metadata that capture gives to records.

use super::record::Record;

/// The field of a captured record's metadata that names the agent program.
pub const HOST_FIELD: &str = "host";
/// The field that names the git branch that was checked out.
pub const BRANCH_FIELD: &str = "branch";
/// The field that names the folder that the session was started in, relative to the project's root.
/// A session at the root has none.
pub const SUBFOLDER_FIELD: &str = "subfolder";
/// The field of an answer that names the bare slash command which it answers.
pub const COMMAND_FIELD: &str = "command";

/// The tag of a turn that holds a plan which the user approved.
pub const PLAN_TAG: &str = "plan";
/// The tag of a turn that holds the agent's questions, with the user's answers.
pub const CHOICE_TAG: &str = "choice";
/// The tag of a turn that holds the user's reason for refusing a tool call.
pub const REFUSAL_TAG: &str = "refusal";
/// The tag of a turn that holds a subagent's report.
pub const REPORT_TAG: &str = "report";

/// Starts the first line of an episode that changed files, which lists them.
pub const CHANGED: &str = "Changed: ";
/// Starts an episode's line on a pull request or an issue that was opened.
pub const OPENED: &str = "Opened: ";

impl Record {
    /// The git branch that it was captured on.
    pub(crate) fn branch(&self) -> Option<&str> {
        self.metadata.get(BRANCH_FIELD)?.as_str()
    }

    /// The bare slash command that it answers.
    pub fn command(&self) -> Option<&str> {
        self.metadata.get(COMMAND_FIELD)?.as_str()
    }

    /// The folder that its session was started in, if that is below the project's root.
    pub(crate) fn subfolder(&self) -> Option<&str> {
        self.metadata.get(SUBFOLDER_FIELD)?.as_str()
    }
}

//! Telling messages that say something from those that do not.

/// How the prompts start that hosts send by themselves.
const HOST_PROMPT_STARTS: [&str; 19] = [
    "<task-notification",
    "<local-command-",
    "<bash-",
    "<system-reminder",
    "<environment_context",
    "<user_instructions",
    "<turn_aborted",
    "<session_context",
    "<subagent_notification",
    "<teammate-message",
    "<user_shell_command",
    "<skill",
    "<codex_internal",
    "[Request interrupted",
    "Caveat: The messages below",
    "This session is being continued",
    "# AGENTS.md instructions",
    "Stop hook feedback:",
    "I ran the following shell command:\n```",
];

/// A longer message says more than an acknowledgement.
const MAX_ACKNOWLEDGEMENT_BYTES: usize = 80;

/// The words that acknowledgements are made of, with a space between them.
const ACKNOWLEDGING_WORDS: &str = "\
    ok okay k kk yes yeah yep yup y no nope n sure thanks thank thx ty you cool great nice good \
    perfect fine awesome lgtm done go ahead on continue proceed please pls do it that this sounds \
    looks works worked keep going right got understood noted alright all again try so and then \
    now a lot very much to me the will hi hello hey bye goodbye see re welcome let s stop here \
    for cheers gracias vale sí si danke ja weiter merci oui";

/// The same for scripts without spaces. They are removed in this order, so a phrase comes before
/// the shorter ones in it.
const ACKNOWLEDGING_PHRASES: [&str; 37] = [
    "今天就到这里",
    "今天就到这",
    "不客气",
    "再见",
    "拜拜",
    "没问题",
    "沒問題",
    "辛苦了",
    "知道了",
    "就这样",
    "就這樣",
    "ありがとうございます",
    "ありがとう",
    "お願いします",
    "続けて",
    "はい",
    "了解",
    "好的",
    "继续",
    "繼續",
    "谢谢",
    "謝謝",
    "可以",
    "收到",
    "明白",
    "完成",
    "不错",
    "是的",
    "你好",
    "好",
    "嗯",
    "行",
    "对",
    "對",
    "吧",
    "了",
    "请",
];

/// Whether a prompt was written by the host, not typed by a person.
pub fn is_machine_written(prompt: &str) -> bool {
    let prompt = prompt.trim_start();
    is_bare_slash_command(prompt)
        || HOST_PROMPT_STARTS
            .iter()
            .any(|start| prompt.starts_with(start))
}

/// Whether `prompt` is a command without arguments, such as `/review`.
fn is_bare_slash_command(prompt: &str) -> bool {
    let Some(name) = prompt.strip_prefix('/') else {
        return false;
    };
    name.trim_end()
        .chars()
        .all(|c| c.is_alphanumeric() || "-_:".contains(c))
}

/// Whether a message only agrees, thanks or says to go on.
pub fn is_acknowledgement(message: &str) -> bool {
    if message.len() > MAX_ACKNOWLEDGEMENT_BYTES {
        return false;
    }
    let mut rest = message.to_lowercase();
    for phrase in ACKNOWLEDGING_PHRASES {
        rest = rest.replace(phrase, " ");
    }
    rest.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .all(|word| ACKNOWLEDGING_WORDS.split(' ').any(|known| known == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_empty_messages_are_acknowledgements() {
        for message in [
            "ok, go ahead!",
            "好的，继续",
            "Done.",
            "ok let's stop here, bye",
            "You're welcome!",
            "👍",
            "",
        ] {
            assert!(is_acknowledgement(message), "{message}");
        }
        for message in ["no, use tabs", "好慢", "continue with step 2"] {
            assert!(!is_acknowledgement(message), "{message}");
        }
    }

    #[test]
    fn a_slash_command_with_arguments_is_the_users() {
        assert!(is_machine_written("/review"));
        assert!(is_machine_written("<task-notification>x"));
        assert!(!is_machine_written("/review the cart"));
        assert!(!is_machine_written("/etc/hosts"));
    }
}

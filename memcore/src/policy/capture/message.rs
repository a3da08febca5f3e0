//! Telling messages that say something from those that do not.

/// Whether a prompt was written by the host, not typed by a person.
pub fn is_machine_written(prompt: &str) -> bool {
    const STARTS: [&str; 19] = [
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
    let prompt = prompt.trim_start();
    let is_bare_command = prompt.strip_prefix('/').is_some_and(|name| {
        name.trim_end()
            .chars()
            .all(|c| c.is_alphanumeric() || "-_:".contains(c))
    });
    is_bare_command || STARTS.iter().any(|start| prompt.starts_with(start))
}

/// Whether a message only agrees, thanks or says to go on.
pub fn is_acknowledgement(message: &str) -> bool {
    const WORDS: &str = "ok okay k kk yes yeah yep yup y no nope n sure thanks thank thx ty you cool great nice good perfect fine \
        awesome lgtm done go ahead on continue proceed please pls do it that this sounds looks works worked keep going right got \
        understood noted alright all again try so and then now a lot very much to me the will hi hello hey bye goodbye see re welcome let s stop here for cheers gracias vale sí si \
        danke ja weiter merci oui";
    const PHRASES: [&str; 37] = [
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
    if message.len() > 80 {
        return false;
    }
    let rest = PHRASES.iter().fold(message.to_lowercase(), |rest, phrase| {
        rest.replace(phrase, " ")
    });
    rest.split(|c: char| !c.is_alphanumeric())
        .all(|word| word.is_empty() || WORDS.split(' ').any(|known| known == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_empty_messages_are_acknowledgements() {
        assert!(
            [
                "ok, go ahead!",
                "好的，继续",
                "Done.",
                "ok let's stop here, bye",
                "You're welcome!",
                "👍",
                ""
            ]
            .into_iter()
            .all(is_acknowledgement)
        );
        assert!(
            !["no, use tabs", "好慢", "continue with step 2"]
                .into_iter()
                .any(is_acknowledgement)
        );
    }

    #[test]
    fn a_slash_command_with_arguments_is_the_users() {
        assert!(is_machine_written("/review") && is_machine_written("<task-notification>x"));
        assert!(!is_machine_written("/review the cart") && !is_machine_written("/etc/hosts"));
    }
}

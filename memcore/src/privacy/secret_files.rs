//! Recognising the files that hold credentials by their names.

const SECRET_NAMES: [&str; 12] = [
    ".env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".htpasswd",
    "credentials",
    "credentials.json",
    ".credentials.json",
    "kubeconfig",
];

const SECRET_PREFIXES: [&str; 5] = [".env.", "secrets.", "id_rsa", "id_ed25519", "id_ecdsa"];

const SECRET_SUFFIXES: [&str; 7] = [
    ".env",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".keystore",
    ".tfvars",
];

/// Templates, public keys and source code hold no credentials, whatever else they are called.
const HARMLESS_SUFFIXES: [&str; 9] = [
    ".example",
    ".sample",
    ".template",
    ".pub",
    ".rs",
    ".py",
    ".ts",
    ".js",
    ".go",
];

/// Whether a file of this name holds credentials, so that nothing of it may be quoted.
pub fn is_secret_file(path: &str) -> bool {
    let name = path
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(path)
        .to_ascii_lowercase();
    has_secret_name(&name) && !has_harmless_name(&name)
}

fn has_secret_name(name: &str) -> bool {
    SECRET_NAMES.contains(&name)
        || SECRET_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        || SECRET_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

fn has_harmless_name(name: &str) -> bool {
    name == "process.env"
        || HARMLESS_SUFFIXES
            .iter()
            .any(|suffix| name.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credential_files_are_told_from_their_templates() {
        for path in [
            ".env",
            "app/.env.local",
            "certs/server.pem",
            "~/.aws/credentials",
        ] {
            assert!(is_secret_file(path), "{path}");
        }
        for path in [
            ".env.example",
            "src/secrets.rs",
            "id_rsa.pub",
            "environment.md",
        ] {
            assert!(!is_secret_file(path), "{path}");
        }
    }
}

//! The classes of words that rules are read by.

/// Words in lower case, separated by spaces.
#[derive(Clone, Copy)]
pub struct Class(pub &'static str);

impl Class {
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(self, word: &str) -> bool {
        self.words().any(|member| member == word)
    }
}

/// Programs that are known by their name alone. Any other needs a verb or backticks.
pub const TOOLS: Class = Class(
    "git gh npm npx pnpm yarn bun bunx deno pip pip3 pipx uv poetry conda python3 pytest cargo \
     rustup gradle mvn bazel cmake docker docker-compose podman kubectl helm terraform tofu pulumi \
     aws gcloud az ansible sudo rm rmdir chmod chown pkill killall curl wget ssh scp rsync grep rg \
     ripgrep fd sed awk brew apt apt-get systemctl psql prisma alembic",
);

/// Programs whose names are also ordinary words or languages.
pub const AMBIGUOUS_PROGRAMS: Class = Class(
    "make find go cat head tail less more sort cut join split date file touch open kill watch \
     patch install diff tree top which who yes just task python node ruby java perl php swift bash \
     sh zsh clear format timeout tar zip",
);

/// Programs whose names, even in backticks, are more likely to be meant as code.
pub const CODE_WORDS: Class = Class(
    "test time sleep echo print printf eval exec export source set unset type read exit wait let \
     true false env local return break continue declare alias trap shift command select",
);

pub const PREPOSITIONS: Class = Class(
    "in inside within on onto to into against from for at with via when whenever while if \
     before after until during",
);

/// Words that add nothing to what is forbidden.
pub const FILLERS: Class = Class(
    "the a an any this that our my your its ever again directly straight here anymore anywhere \
     all please yourself manually automatically now also just plain bare raw command commands cli \
     flag option tool either",
);

/// What may stand before a negation that is an order to the agent.
pub const SUBJECTS: Class =
    Class("i we you agent agents claude codex gemini and but so then must should will remember");

/// Words that start an exception.
pub const EXCEPTION_CUES: Class = Class("unless except without outside");

/// Words that start a remark, which is no part of what is forbidden.
pub const REMARK_CUES: Class = Class("because since as so but even it it's they instead use");

/// Words for asking the user, which no command can show to have happened.
pub const ASKING: Class = Class(
    "ask asks asked asking permission approval approve approves approved confirm confirming \
     confirmation consent told tell telling say says said explicit explicitly instructed \
     requested me i've",
);

/// What is written and not run.
pub const WRITTEN_THINGS: Class = Class(
    "code script scripts tests ci docs documentation readme example examples comment comments \
     message messages dockerfile dockerfiles makefile makefiles workflow workflows writing \
     prose names",
);

/// Places that a command of the project is always in.
pub const EVERYWHERE: Class = Class(
    "repo repos repository repositories project projects codebase monorepo workspace future \
     general case circumstances shell terminal bash session sessions machine laptop remote github",
);

/// The names of each environment that something is deployed to.
pub const ENVIRONMENTS: [Class; 3] = [
    Class("production prod prd live"),
    Class("staging stage stg preprod"),
    Class("development dev local locally localhost sandbox minikube"),
];

pub const TRUNKS: Class = Class("main master trunk develop");
pub const BRANCH: Class = Class("branch branches");
/// Words before "branch" that mean any trunk.
pub const SHARED_BRANCH: Class = Class("default protected shared public");
/// Words before "branch" that mean any branch but a trunk.
pub const OWN_BRANCH: Class = Class("feature topic own personal private pr work working");

/// The environment that `word` names.
pub fn environment(word: &str) -> Option<Class> {
    ENVIRONMENTS.into_iter().find(|names| names.has(word))
}

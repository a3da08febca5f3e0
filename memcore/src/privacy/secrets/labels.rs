//! The names that announce a secret.

use super::randomness;
use super::scan::{self, Name, Words, has_lowercase, is_unspaced_letter, words};
use crate::base::text::{head, tail};

/// What a label announces, from the vaguest to the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    /// `login`, `user`: a password may be near.
    Account,
    /// `key`, `signature`: far more often something else.
    Key,
    /// `token`, `auth`, `MAPS_KEY`: often something else.
    Token,
    /// `secret`, `api_key`, `access token`.
    Secret,
    /// `PIN`: a few digits.
    Pin,
    /// `password`: its value may be any word.
    Password,
}

#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub category: Category,
    pub name: Name<'a>,
}

impl Label<'_> {
    /// Whether it is written as environment variables are.
    pub fn is_upper_case(self) -> bool {
        self.name.text.is_ascii() && !has_lowercase(self.name.text)
    }
}

/// Before "key" or "token", these say that it is a secret.
const SECRET_QUALIFIERS: Words = Words(
    "api access secret private priv auth app application client master admin root service account \
     signing sign encryption encrypt crypto aes hmac jwt license licence subscription bearer \
     refresh session bot personal deploy shared preshared consumer webhook security oauth write \
     ingest recovery unseal activation product vault wifi fi wlan wpa",
);

/// Before "key" or "token", these say that it is no secret, however random it is.
pub const HARMLESS_QUALIFIERS: Words = Words(
    "public pub publishable site cache sort primary foreign partition row range hash shard index \
     unique composite idempotency dedup dedupe lookup object gpg pgp kms recv item record page \
     next prev continuation cursor pagination resume cancellation request change forward websocket \
     socket unexpected",
);

/// Before "key" or "token", these say that it is usually no secret.
const DOUBTFUL_QUALIFIERS: Words = Words(
    "bucket map group routing message translation query lock redis storage local host project \
     issue state pad eos bos unk sep cls mask special stop start end design color invalid max min \
     result input output react restore",
);

/// After a label, these say that the name is about the secret: `password_file`, `token count`.
pub const PROPERTIES: Words = Words(
    "id ids name names file files filename path dir url uri endpoint type kind length len size \
     count limit usage budget min max policy rule rules regex pattern format field input label \
     placeholder hint prompt error message text title description header prefix suffix ref arn env \
     var expiry expires expiration ttl timeout lifetime age at date version algorithm alg method \
     mode strength required enabled manager provider store encoder command cmd fingerprint \
     thumbprint digest checksum address contract mint index alias reset form page button stdin \
     agent sid cid sha md commit tag nonce cert certificate",
);

/// After a label, these change nothing: `DB_PASSWORD_PROD`.
const VARIANTS: Words = Words(
    "value val str string data base b hex plain raw prod production dev development staging stage \
     test live old new current default primary secondary confirm confirmation encrypted hash v",
);

const CODE_QUALIFIERS: Words =
    Words("access recovery backup verification security activation otp totp mfa pin door");

/// Labels that are not ASCII. Words of spaced scripts match by their start, for the sake of their
/// endings.
const FOREIGN_LABELS: [(Category, Words); 5] = [
    (
        Category::Password,
        Words(
            "密码 密碼 口令 パスワード 暗証番号 비밀번호 비번 패스워드 암호 รหัสผ่าน парол contraseña hasło şifre jelszó \
             lösenord khẩu κωδικ المرور סיסמ पासवर्ड",
        ),
    ),
    (
        Category::Secret,
        Words(
            "密钥 秘钥 密鑰 金鑰 私钥 私鑰 授权码 授權碼 激活码 シークレット 秘密鍵 시크릿 секрет",
        ),
    ),
    (
        Category::Token,
        Words("令牌 權杖 凭证 凭据 憑證 トークン 토큰 токен"),
    ),
    (Category::Key, Words("キー 키 ключ clé schlüssel khóa")),
    (
        Category::Account,
        Words("账号 帐号 帳號 账户 用户 登录 登入 アカウント ログイン 계정 логин"),
    ),
];

const FOREIGN_PROPERTIES: Words = Words(
    "长度 哈希 文件 路径 字段 规则 策略 格式 名称 数量 错误 算法 指纹 加密 重置 页 輸入框 输入框 不能 必须 必須 ハッシュ ファイル ボード ワード 해시",
);

/// The label that `name` is, if any.
pub fn recognize(name: Name) -> Option<Label> {
    if name.text.starts_with(is_unspaced_letter) {
        return recognize_in_unspaced_script(name);
    }
    if name.text.len() > scan::REACH {
        return None;
    }
    let (word, category) = words(name.text)
        .filter_map(|word| Some((word, category_of_word(word)?)))
        .last()?;
    if is_part_of_other_data(name) {
        return None;
    }
    let start = scan::offset(name.text, word);
    let qualifier = words(&name.text[..start]).last();
    let category = qualified(category, word, qualifier, name)?;
    let category = with_ending(category, &name.text[start + word.len()..])?;
    Some(Label { category, name })
}

/// Whether `name` is a piece of base64, of a URL's path or of an ARN, and has a label in it by
/// chance.
fn is_part_of_other_data(name: Name) -> bool {
    if name.after.starts_with('=') && name.text.len() < 16 {
        return false;
    }
    let start = scan::trailing(tail(name.before, 128), |c| {
        c.is_ascii_graphic() && !"\"'`,;(<".contains(c)
    });
    let is_in_address = start.contains("://") || start.contains("arn:");
    let is_random = name.text.len() >= 12
        && !name.text.contains(['_', '-', '.'])
        && randomness::score(name.text) >= 16;
    is_in_address && !name.after.starts_with('=') || is_random
}

/// Whether `word` speaks of a secret.
pub fn is_label_word(word: &str) -> bool {
    let is_vague = word.len() < 3 || word.eq_ignore_ascii_case("code");
    !is_vague && category_of_whole_word(word).is_some_and(|category| category > Category::Account)
}

fn category_of_word(word: &str) -> Option<Category> {
    category_of_whole_word(word).or_else(|| category_of_compound(word))
}

fn category_of_whole_word(word: &str) -> Option<Category> {
    if !word.is_ascii() {
        return category_of_foreign_word(word);
    }
    match scan::lowercase(word, &mut [0; 24]) {
        b"password" | b"passwd" | b"passphrase" | b"passcode" | b"pwd" | b"pw" | b"psw"
        | b"pswd" | b"pword" | b"passwort" | b"kennwort" | b"wachtwoord" | b"passe" | b"mdp"
        | b"senha" | b"contrasena" | b"clave" | b"haslo" | b"heslo" | b"salasana" | b"passord"
        | b"adgangskode" | b"sifre" | b"parola" | b"sandi" | b"mima" | b"psk" | b"mnemonic" => {
            Some(Category::Password)
        }
        b"pin" | b"otp" | b"cvv" | b"cvc" => Some(Category::Pin),
        b"secret" | b"apikey" | b"pass" | b"secreto" | b"segredo" => Some(Category::Secret),
        b"token" | b"auth" | b"credential" | b"credentials" | b"creds" | b"cred" | b"passwords"
        | b"secrets" | b"pat" | b"pepper" | b"jeton" | b"zugangsdaten" | b"identifiants"
        | b"credenciales" | b"community" | b"identified" => Some(Category::Token),
        b"key" | b"keys" | b"tokens" | b"sk" | b"ak" | b"sig" | b"signature" | b"salt"
        | b"seed" | b"code" | b"codes" | b"jwt" | b"hmac" | b"totp" | b"license" | b"appid"
        | b"jsessionid" | b"phpsessid" | b"api" | b"encrypt" | b"chave" | b"chiave"
        | b"sleutel" | b"klucz" => Some(Category::Key),
        b"login" | b"logon" | b"signin" | b"account" | b"user" | b"username" | b"admin"
        | b"root" | b"connect" | b"connection" | b"authenticate" | b"authentication" | b"ssh"
        | b"wifi" | b"ssid" | b"bind" | b"usuario" | b"benutzer" => Some(Category::Account),
        _ => None,
    }
}

/// `PGPASSWORD`, `requirepass`, `authtoken`.
fn category_of_compound(word: &str) -> Option<Category> {
    if word.len() < 5 {
        return None;
    }
    let mut buffer = [0; 24];
    let word = scan::lowercase(word, &mut buffer);
    let ends_with = |ending: &str| word.ends_with(ending.as_bytes());
    if matches!(
        word,
        b"bypass" | b"compass" | b"askpass" | b"oldpwd" | b"monkey" | b"hotkey" | b"signingkey"
    ) {
        None
    } else if ends_with("password")
        || ends_with("passwd")
        || ends_with("pwd")
        || ends_with("passwort")
    {
        Some(Category::Password)
    } else if ends_with("secret") || ends_with("pass") || word == b"rootpw" || word == b"bindpw" {
        Some(Category::Secret)
    } else if ends_with("token") {
        Some(Category::Token)
    } else if ends_with("key") {
        Some(Category::Key)
    } else if ends_with("login") {
        Some(Category::Account)
    } else {
        None
    }
}

fn category_of_foreign_word(word: &str) -> Option<Category> {
    let word = word.to_lowercase();
    let is_label =
        |label: &str| word.starts_with(label) || label == "schlüssel" && word.ends_with(label);
    FOREIGN_LABELS
        .iter()
        .find(|(_, labels)| labels.iter().any(is_label))
        .map(|(category, _)| *category)
}

/// The category of a label, given the word before it: `api key` is a secret, `sort key` is none.
fn qualified(
    category: Category,
    word: &str,
    qualifier_in_name: Option<&str>,
    name: Name,
) -> Option<Category> {
    let qualifier = glued_qualifier(word)
        .or(qualifier_in_name)
        .unwrap_or_else(|| name.previous_word());
    let is_in_query = name.before.ends_with(['?', '&']);
    if Words("code codes").has(word) {
        return if CODE_QUALIFIERS.has(qualifier) {
            Some(Category::Pin)
        } else {
            is_in_query.then_some(Category::Key)
        };
    }
    if word.eq_ignore_ascii_case("pass") {
        return Some(category_of_pass(qualifier_in_name, name));
    }
    if word.eq_ignore_ascii_case("identified") {
        let is_sql = Words("create alter grant").any_in(scan::last_line(name.before));
        return (is_sql || word == "IDENTIFIED").then_some(Category::Password);
    }
    if !matches!(category, Category::Key | Category::Token) {
        return Some(category);
    }
    let is_singular = !word.ends_with(['s', 'S']);
    if HARMLESS_QUALIFIERS.has(qualifier) && !is_storage_account_key(name.text) {
        None
    } else if DOUBTFUL_QUALIFIERS.has(qualifier) {
        Some(Category::Key)
    } else if SECRET_QUALIFIERS.has(qualifier) {
        Some(if is_singular {
            Category::Secret
        } else {
            Category::Token
        })
    } else if qualifier_in_name.is_some() && is_singular || is_in_query {
        Some(Category::Token)
    } else if category == Category::Key
        && Words("cache hash checksum").any_in(head(scan::first_line(name.after), 80))
    {
        None
    } else {
        Some(category)
    }
}

/// "Pass" is short for password, and is also what tests, compilers and renderers do.
fn category_of_pass(qualifier: Option<&str>, name: Name) -> Category {
    const OTHER_PASSES: Words =
        Words("render first second last next single multi two low high all should must proxy");
    match qualifier {
        Some(qualifier) if OTHER_PASSES.has(qualifier) => Category::Token,
        Some(_) => Category::Password,
        None if name.text == "PASS" && !name.after.starts_with('=') => Category::Key,
        None => Category::Secret,
    }
}

/// The `auth` of `authtoken`.
fn glued_qualifier(word: &str) -> Option<&str> {
    let without = |ending: &str| {
        let (start, end) = word.split_at_checked(word.len().checked_sub(ending.len())?)?;
        (end.eq_ignore_ascii_case(ending) && !start.is_empty()).then_some(start)
    };
    without("key").or_else(|| without("token"))
}

/// Azure calls its secrets "primary key" and "storage key".
fn is_storage_account_key(name: &str) -> bool {
    Words("azure cosmos").any_in(name)
}

/// The category of a label, given the rest of its name.
fn with_ending(category: Category, ending: &str) -> Option<Category> {
    if words(ending).all(|word| VARIANTS.has(word)) {
        Some(category)
    } else if PROPERTIES.any_in(ending) {
        None
    } else if category >= Category::Secret {
        Some(Category::Token)
    } else {
        Some(category.min(Category::Key))
    }
}

/// The surest label in a run of Chinese, Japanese, Korean or Thai.
fn recognize_in_unspaced_script(name: Name) -> Option<Label> {
    let clause = tail(name.text, 60);
    let (category, ending) = FOREIGN_LABELS.iter().find_map(|(category, labels)| {
        let label = labels.iter().find(|label| clause.contains(label))?;
        Some((*category, clause.rsplit_once(label)?.1))
    })?;
    let is_about_the_secret = FOREIGN_PROPERTIES
        .iter()
        .any(|property| ending.contains(property));
    (!is_about_the_secret).then_some(Label { category, name })
}

//! Credentials are put together as the tests run, so that none stands in the source.

use fastrand::Rng;

use super::*;

fn random(rng: &mut Rng, length: usize) -> String {
    std::iter::once('7').chain(std::iter::repeat_with(|| rng.alphanumeric())).take(length).collect()
}

fn tokens() -> Vec<(&'static str, String)> {
    let rng = &mut Rng::with_seed(1);
    let mut tokens: Vec<_> = [
        ("OpenAI key", "sk-proj-", 120),
        ("API key", "sk-", 48),
        ("Anthropic key", "sk-ant-api03-", 95),
        ("Google key", "AIza", 35),
        ("GitHub token", "ghp_", 36),
        ("GitHub token", "github_pat_", 82),
        ("GitLab token", "glpat-", 20),
        ("Slack token", "xoxb-", 50),
        ("Stripe key", "sk_live_", 24),
        ("Hugging Face token", "hf_", 34),
        ("npm token", "npm_", 36),
        ("PyPI token", "pypi-AgE", 150),
        ("Alibaba Cloud key", "LTAI", 20),
        ("Tencent Cloud key", "AKID", 32),
    ]
    .map(|(name, prefix, length)| (name, format!("{prefix}{}", random(rng, length))))
    .into();
    tokens.push(("AWS key", format!("AKIA{}", random(rng, 16).to_uppercase())));
    tokens.push(("JWT", format!("eyJ{}.eyJ{}.{}", random(rng, 20), random(rng, 40), random(rng, 43))));
    tokens
}

/// `digits` with its check digit.
fn card(digits: &str) -> String {
    let weigh = |(i, c): (usize, u8)| {
        [[0, 2, 4, 6, 8, 1, 3, 5, 7, 9], [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]][i % 2][usize::from(c - b'0')]
    };
    let sum: u32 = digits.bytes().rev().filter(u8::is_ascii_digit).enumerate().map(weigh).sum();
    format!("{digits}{}", (10 - sum % 10) % 10)
}

/// Checks that `secret`, put in place of `§`, gives way to a marker and that the rest stays.
fn assert_masked(frame: &str, secret: &str, name: &str) {
    assert_eq!(mask(&frame.replace('§', secret)), frame.replace('§', &format!("[masked: {name}]")));
}

#[test]
fn issuers_tokens_are_masked_wherever_they_stand() {
    for (name, token) in tokens() {
        for frame in ["§", "Use §.", "我的是§，别外传", "API_KEY=\"§\"", "Authorization: Bearer §", "a §\n§ b"]
        {
            assert_masked(frame, &token, name);
        }
    }
}

#[test]
fn private_keys_are_masked_whole_or_cut_off() {
    let rng = &mut Rng::with_seed(2);
    let edge = |word| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    let lines = [edge("BEGIN"), random(rng, 64), random(rng, 64), "Qw==".to_owned(), edge("END")];
    for separator in ["\n", "\r\n", "\\n", " "] {
        assert_masked("Here: § Is it valid?", &lines.join(separator), "private key");
        assert_masked("Here: §\n\nIs it valid?", &lines[..3].join(separator), "private key");
    }
    assert_masked("§", &lines[..4].join("\n"), "private key");
    let header_only = format!("The file starts with {} and then some text.", lines[0]);
    assert_eq!(mask(&header_only), header_only);
}

const PASSWORD_FRAMES: [&str; 18] = [
    "password for db: §",
    "my password's §",
    "password=§",
    "DB_PASSWORD=§ ./run",
    "https://host/login?password=§&user=ana",
    "Server=db;Pwd=§;Port=5",
    "{\"password\": \"§\", \"user\": \"ana\"}",
    "{\\\"password\\\":\\\"§\\\"}",
    "password: §",
    "mysql --password § -h db",
    "My password is §.",
    "the password for my work laptop is §, thanks",
    "I changed my password to § which is safer",
    "我的密码是§，别忘了",
    "密码：§",
    "账号ana密码§",
    "postgres://ana:§@db.example.com:5432/app",
    "redis://:§@cache",
];

#[test]
fn passwords_are_masked_after_their_label() {
    for password in
        [["hunt", "er2"], ["Tr0ub", "4dor&3"], ["p@ss", "W0rd!"], ["839", "201"]].map(|parts| parts.concat())
    {
        PASSWORD_FRAMES.iter().for_each(|frame| assert_masked(frame, &password, "password"));
    }
    for frame in ["password=§", "password = '§'", "my password is \"§\"", "amqp://ana:§@host"] {
        assert_masked(frame, "swordfish", "password");
    }
    assert_masked("passphrase: \"§\"", "seven green ducks", "password");
}

#[test]
fn labelled_keys_are_masked_at_any_length() {
    let rng = &mut Rng::with_seed(3);
    for length in [20, 40, 900] {
        for (frame, name) in [
            ("\"api_key\": \"§\"", "key"),
            ("aws_secret_access_key = §", "key"),
            ("my API key is §", "key"),
            ("密钥为§。", "key"),
            ("export SERVICE_TOKEN=§", "secret"),
            ("curl -H 'Authorization: Basic §' host", "authorization"),
            ("send Bearer §.", "authorization"),
        ] {
            assert_masked(frame, &random(rng, length), name);
        }
    }
}

#[test]
fn cards_need_an_issuer_and_a_check_digit() {
    for digits in ["453201511283036", "5425 2334 3010 990", "3742-454554-0012", "622202100111624570"] {
        for frame in ["My card is §.", "卡号§谢谢", "§ 123"] {
            assert_masked(frame, &card(digits), "card number");
        }
    }
    let visa = card("453201511283036");
    let wrong_digit = visa.replace("320", "321");
    let (imei, identity) = (card("35693803564380"), card("62010219900307123"));
    for text in
        [wrong_digit, card("953201511283036"), imei, identity, format!("0.{visa}"), format!("order number: {visa}")]
    {
        assert_eq!(mask(&text), text);
    }
}

const ORDINARY: &str = r#"
    My locker code is 4417
    My alarm code is zebra
    My passport number is E12345678
    门锁密码是135790，储物柜密码是4417
    我忘了密码，密码是什么？密码是8位数
    My password is too weak, and the password is wrong!
    The password is base64-encoded, so use a password manager
    I keep each password in 1Password
    password = os.environ["X"]
    I forgot my password to Windows10, and sent the password to ana@example.com
    password length=12
    password = getpass()
    connect(user=user, password=given)
    api_key = process.env.API_KEY2
    api_key: "YOUR_API_KEY"
    password: ${DB_PASSWORD}
    password: string;
    password: Option<String>,
    if password == other1234 or password==other1234:
    "password": "Must be 8 characters"
    token = self.next_token_v2
    max_tokens=4096, tokenizer=cl100k_base_version2
    PWD=/home/ana/src2
    postgres://user:password@localhost:5432/db
    https://example.com:8080/users/@ana
    Authorization: Bearer <token> or Authorization: Bearer YOUR_ACCESS_TOKEN
    The bearer responsibilities need basic understanding
    The secret is patience
    task-management-system-for-enterprises and sk-learn
    550e8400-e29b-41d4-a716-446655440000 at 9fceb02d0ae598e95dc970b74767f19372d61af8
    +86 138 0013 8000, 1700000000000, 20230509123000
"#;

#[test]
fn ordinary_text_code_and_ids_are_left_alone() {
    for text in ORDINARY.lines().chain([ORDINARY]) {
        assert!(matches!(mask(text), Cow::Borrowed(_)), "{}", mask(text));
    }
}

#[test]
fn any_jumble_is_masked_once_and_keeps_no_token() {
    let (tokens, visa) = (tokens(), card("453201511283036"));
    let mut pieces: Vec<_> = PASSWORD_FRAMES.iter().flat_map(|frame| frame.split('§')).collect();
    pieces.extend(ORDINARY.split_whitespace().chain([visa.as_str(), "abc123xyz", "\"", "\n"].repeat(10)));
    let rng = &mut Rng::with_seed(4);
    for _ in 0..20_000 {
        let token = &tokens[rng.usize(..tokens.len())].1;
        let mut parts: Vec<_> = (0..rng.usize(1..8)).map(|_| pieces[rng.usize(..pieces.len())].to_owned()).collect();
        parts.insert(rng.usize(..=parts.len()), format!(" {token} "));
        let text = parts.join(["", " "][rng.usize(..2)]);
        let masked = mask(&text);
        assert!(!masked.contains(&token[token.len() - 12..]), "{masked}");
        assert_eq!(mask(&masked), masked, "{text}");
    }
}

//! Knows what a table's columns hold by their headers, and a role by its usual names.

use clap::ValueEnum;
use recalld_core::message::Role;

pub(super) const UNKNOWN_ROLE: &str =
    "role: must be user, assistant, system or tool, or a word such as customer or agent";

/// What a column may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Field {
    Content,
    Subject,
    Reply,
    Memory,
    Role,
    Name,
    Session,
    Id,
    User,
    Time,
    Date,
}

impl Field {
    /// Its headers as [`plain`] gives them. Of several in one table, the earliest here is taken.
    fn headers(self) -> &'static str {
        match self {
            Self::Content => {
                "content message messagetext messagebody messagecontent text body utterance comment commentbody \
                 description ticketdescription issuedescription question prompt query usermessage customermessage \
                 内容 消息内容 消息 正文 问题描述 描述 问题"
            }
            Self::Subject => "subject ticketsubject title summary 主题 标题",
            Self::Reply => {
                "reply response answer assistant completion agentresponse agentreply botresponse resolution \
                 回复 回答 解决方案"
            }
            Self::Memory => "memory fact 记忆",
            Self::Role => "role senderrole authorrole sendertype authortype 角色",
            Self::Name => "speaker sender sendername author authorname from name 发送者 发送人 发言人 姓名",
            Self::Session => {
                "sessionid conversationid ticketid chatid threadid caseid ticketnumber ticketno casenumber issuekey \
                 session conversation ticket thread 会话id 会话 工单号 工单编号 工单id"
            }
            Self::Id => "messageid commentid id 消息id 编号",
            Self::User => {
                "userid customerid requesterid useremail customeremail requesteremail email user username customer \
                 customername requester requestername 用户id 客户id 用户 用户名 客户"
            }
            Self::Time => {
                "timestamp datetime sentat createdat createdtime createtime createddate datecreated createdon created \
                 openedat time 发送时间 创建时间 时间"
            }
            Self::Date => "date day 日期",
        }
    }
}

/// Without case, spaces, punctuation or a remark in brackets: `Created At (UTC)` is `createdat`.
pub(super) fn plain(header: &str) -> String {
    let name = header.chars().map(narrow).take_while(|&c| c != '(');
    name.filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The ASCII twin of a full-width character, as a Chinese input method types it.
pub(super) fn narrow(c: char) -> char {
    if ('！'..='～').contains(&c) { char::from((u32::from(c) - 0xFEE0) as u8) } else { c }
}

/// Reads the value of `--column`.
pub(crate) fn named_column(text: &str) -> Result<(Field, String), String> {
    let fields = Field::value_variants().iter().filter_map(|field| Some(field.to_possible_value()?.get_name().into()));
    let usage = format!("write FIELD=HEADER, where FIELD is one of {}", fields.collect::<Vec<String>>().join(", "));
    let (field, header) = text.split_once('=').ok_or(&usage)?;
    Ok((Field::from_str(field.trim(), true).map_err(|_| usage)?, plain(header)))
}

/// The column of each field that a table has.
#[derive(Debug, Clone)]
pub(super) struct Columns(Vec<(Field, usize)>);

impl Columns {
    /// `None` unless the headers have a column of text, and every one that is `named`. An empty name is no column.
    pub fn of(headers: &[String], named: &[(Field, String)]) -> Option<Self> {
        let headers: Vec<_> = headers.iter().map(|header| plain(header)).collect();
        let find = |name: &str| headers.iter().position(|header| header == name);
        let given = named.iter().filter(|(_, name)| !name.is_empty());
        let mut columns = Self(given.map(|(field, name)| Some((*field, find(name)?))).collect::<Option<_>>()?);
        for &field in Field::value_variants().iter().filter(|&field| named.iter().all(|(it, _)| it != field)) {
            // Beside an `assistant` column, `user` holds the other side's words.
            let paired = (field == Field::Content && find("assistant").is_some()).then_some("user");
            let mut found = field.headers().split(' ').chain(paired).filter_map(find);
            let found = found.find(|&column| columns.field_in(column).is_none());
            columns.0.extend(found.map(|column| (field, column)));
        }
        [Field::Content, Field::Subject, Field::Memory].iter().any(|&it| columns.get(it).is_some()).then_some(columns)
    }

    pub fn get(&self, field: Field) -> Option<usize> {
        self.0.iter().find(|(it, _)| *it == field).map(|&(_, column)| column)
    }

    pub fn field_in(&self, column: usize) -> Option<Field> {
        self.0.iter().find(|(_, it)| *it == column).map(|&(field, _)| field)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// A role as chat APIs and help desks name it.
pub(super) fn role(word: &str) -> Option<Role> {
    let word = plain(word);
    Role::parse(&word).ok().or(match word.as_str() {
        "customer" | "client" | "requester" | "visitor" | "enduser" | "contact" | "用户" | "客户" | "顾客" | "访客" => {
            Some(Role::User)
        }
        "agent" | "support" | "supportagent" | "staff" | "operator" | "admin" | "bot" | "chatbot" | "gpt"
        | "chatgpt" | "客服" | "助手" | "坐席" | "机器人" => Some(Role::Assistant),
        "系统" => Some(Role::System),
        _ => None,
    })
}

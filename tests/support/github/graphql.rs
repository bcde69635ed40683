//! Enough of GraphQL to run any query: aliases, arguments, variables and fragments.
//!
//! Whatever is malformed, or asks for a field that `schema` lacks, gives None.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Map, Value, json};

type Resolver<'a> = Box<dyn Fn(&str, &Value) -> Option<Node<'a>> + 'a>;

pub enum Node<'a> {
    /// A scalar, or an object whose fields take no arguments.
    Plain(Value),
    /// A type's name, and a function from a field and its arguments to a value.
    Object(&'static str, Resolver<'a>),
    List(Vec<Node<'a>>),
    /// Null, with an error of this type and this message.
    Error(&'static str, &'static str),
}

impl<'a> Node<'a> {
    pub fn object(
        name: &'static str,
        field: impl Fn(&str, &Value) -> Option<Node<'a>> + 'a,
    ) -> Self {
        Node::Object(name, Box::new(field))
    }

    pub fn plain(value: impl serde::Serialize) -> Self {
        Node::Plain(json!(value))
    }

    /// The page of `entries` that the arguments ask for. They must ask for 1 to 100.
    pub fn connection<T: Copy + 'a>(
        arguments: &Value,
        entries: Vec<T>,
        node: impl Fn(T) -> Node<'a> + 'a,
    ) -> Option<Self> {
        let size = arguments["first"].as_u64().or(arguments["last"].as_u64());
        let size = size.filter(|size| (1..=100).contains(size))? as usize;
        let start = match arguments["after"].as_str() {
            Some(cursor) => cursor.parse().ok()?,
            None if arguments["last"].is_u64() => entries.len().saturating_sub(size),
            None => 0,
        };
        let end = entries.len().min(start + size);
        Some(Node::object("Connection", move |field, _| {
            Some(match field {
                "nodes" => {
                    Node::List(entries[start..end].iter().map(|&entry| node(entry)).collect())
                }
                "totalCount" => Node::plain(entries.len()),
                "pageInfo" => Node::Plain(json!({
                    "hasNextPage": end < entries.len(),
                    "hasPreviousPage": start > 0,
                    "endCursor": end.to_string(),
                })),
                _ => return None,
            })
        }))
    }
}

pub fn execute(request: &Value, root: Node) -> Option<Value> {
    let tokens = tokenize(request["query"].as_str()?)?;
    let (query, fragments) = Parser { tokens, variables: &request["variables"] }.document()?;
    let mut run = Run { fragments: &fragments, path: Vec::new(), errors: Vec::new() };
    let data = run.complete(root, &query)?;
    Some(match run.errors.is_empty() {
        true => json!({ "data": data }),
        false => json!({ "data": data, "errors": run.errors }),
    })
}

enum Selection {
    Field { alias: String, name: String, arguments: Value, below: Vec<Selection> },
    Inline(Fragment),
    Spread(String),
}

struct Fragment {
    on: String,
    below: Vec<Selection>,
}

fn tokenize(mut query: &str) -> Option<VecDeque<&str>> {
    let mut tokens = VecDeque::new();
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    loop {
        query = query.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        let length = match query.chars().next() {
            None => return Some(tokens),
            Some('"') => {
                let mut strings = serde_json::Deserializer::from_str(query).into_iter::<String>();
                strings.next()?.ok()?;
                strings.byte_offset()
            }
            Some('.') => "...".len(),
            Some(first) if in_word(first) => query.find(|c| !in_word(c)).unwrap_or(query.len()),
            Some(_) => 1,
        };
        let (token, rest) = query.split_at_checked(length)?;
        tokens.push_back(token);
        query = rest;
    }
}

struct Parser<'a> {
    tokens: VecDeque<&'a str>,
    variables: &'a Value,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.tokens.pop_front()
    }

    fn accept(&mut self, token: &str) -> bool {
        self.tokens.front() == Some(&token) && self.next().is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.accept(token).then_some(())
    }

    fn document(mut self) -> Option<(Vec<Selection>, BTreeMap<String, Fragment>)> {
        let (mut query, mut fragments) = (None, BTreeMap::new());
        while !self.tokens.is_empty() {
            if self.accept("fragment") {
                fragments.insert(self.next()?.to_owned(), self.fragment()?);
                continue;
            }
            if self.accept("query") || self.accept("mutation") {
                let name_and_variables = self.tokens.iter().position(|&token| token == "{")?;
                self.tokens.drain(..name_and_variables);
            }
            query = Some(self.selections()?);
        }
        Some((query?, fragments))
    }

    fn fragment(&mut self) -> Option<Fragment> {
        self.expect("on")?;
        Some(Fragment { on: self.next()?.to_owned(), below: self.selections()? })
    }

    /// The braces may not be empty.
    fn selections(&mut self) -> Option<Vec<Selection>> {
        self.expect("{")?;
        let mut selections = vec![self.selection()?];
        while !self.accept("}") {
            selections.push(self.selection()?);
        }
        Some(selections)
    }

    fn selection(&mut self) -> Option<Selection> {
        if self.accept("...") {
            return Some(match *self.tokens.front()? {
                "on" => Selection::Inline(self.fragment()?),
                _ => Selection::Spread(self.next()?.to_owned()),
            });
        }
        let alias = self.next()?.to_owned();
        let name = if self.accept(":") { self.next()?.to_owned() } else { alias.clone() };
        let arguments = if self.accept("(") { self.pairs(")")? } else { json!({}) };
        let below = if self.tokens.front() == Some(&"{") { self.selections()? } else { Vec::new() };
        Some(Selection::Field { alias, name, arguments, below })
    }

    fn pairs(&mut self, end: &str) -> Option<Value> {
        let mut pairs = Map::new();
        while !self.accept(end) {
            let name = self.next()?.to_owned();
            self.expect(":")?;
            pairs.insert(name, self.value()?);
        }
        Some(pairs.into())
    }

    fn value(&mut self) -> Option<Value> {
        Some(match self.next()? {
            "$" => self.variables[self.next()?].clone(),
            "{" => self.pairs("}")?,
            "[" => {
                let mut values = Vec::new();
                while !self.accept("]") {
                    values.push(self.value()?);
                }
                values.into()
            }
            // What is not JSON is a member of an enum.
            token => serde_json::from_str(token).unwrap_or_else(|_| token.into()),
        })
    }
}

struct Run<'a> {
    fragments: &'a BTreeMap<String, Fragment>,
    path: Vec<Value>,
    errors: Vec<Value>,
}

impl Run<'_> {
    fn complete(&mut self, node: Node, selections: &[Selection]) -> Option<Value> {
        match node {
            Node::Error(kind, message) => {
                self.errors.push(json!({ "type": kind, "path": self.path, "message": message }));
                Some(Value::Null)
            }
            Node::List(nodes) => {
                let entries = nodes.into_iter().enumerate();
                entries.map(|(place, node)| self.descend(place.into(), node, selections)).collect()
            }
            Node::Plain(value) if !value.is_object() => {
                (value.is_null() || selections.is_empty()).then_some(value)
            }
            object => {
                let mut fields = Map::new();
                self.gather(&object, selections, &mut fields)?;
                (!selections.is_empty()).then_some(fields.into())
            }
        }
    }

    fn descend(&mut self, step: Value, node: Node, selections: &[Selection]) -> Option<Value> {
        self.path.push(step);
        let value = self.complete(node, selections);
        self.path.pop();
        value
    }

    fn gather(
        &mut self,
        object: &Node,
        wanted: &[Selection],
        out: &mut Map<String, Value>,
    ) -> Option<()> {
        for selection in wanted {
            let fragment = match selection {
                Selection::Inline(fragment) => fragment,
                Selection::Spread(name) => self.fragments.get(name)?,
                Selection::Field { alias, name, arguments, below } => {
                    let Some(node) = field(object, name, arguments) else {
                        eprintln!("The fake GitHub has no {name}({arguments}) at {:?}", self.path);
                        return None;
                    };
                    out.insert(alias.clone(), self.descend(alias.as_str().into(), node, below)?);
                    continue;
                }
            };
            let Node::Plain(kind) = field(object, "__typename", &Value::Null)? else { return None };
            if kind == fragment.on.as_str() || (kind == "User" && fragment.on.ends_with("Owner")) {
                self.gather(object, &fragment.below, out)?;
            }
        }
        Some(())
    }
}

fn field<'a>(object: &Node<'a>, name: &str, arguments: &Value) -> Option<Node<'a>> {
    match object {
        Node::Object(kind, _) if name == "__typename" => Some(Node::plain(kind)),
        Node::Object(_, resolve) => resolve(name, arguments),
        Node::Plain(fields) => fields.get(name).map(Node::plain),
        Node::List(_) | Node::Error(..) => None,
    }
}

//! `answers.py`: a class for each object of the commands' JSON.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::common::{read_json, repository};
use crate::{assert_current, capitalised, docstring, identifier};

#[derive(Default)]
struct Module {
    /// What follows the name in each definition.
    bodies: BTreeMap<String, String>,
    text: String,
}

/// One command's schema.
#[derive(Clone, Copy)]
struct Schema<'a> {
    command: &'a str,
    root: &'a Value,
}

fn about(schema: &Value) -> String {
    schema["description"].as_str().map_or(String::new(), |text| docstring(1, &[text.into()]))
}

impl Module {
    /// Defines a type, unless it is there already. An unlike one of its name makes it take `prefix`.
    fn define(&mut self, prefix: &str, name: &str, body: String) -> String {
        let is_taken = self.bodies.get(name).is_some_and(|known| *known != body);
        let name = format!("{}{name}", if is_taken { prefix } else { "" });
        match self.bodies.insert(name.clone(), body.clone()) {
            Some(known) => assert_eq!(known, body, "two types are named {name}"),
            None => self.text += &format!("\n\nclass {name}{body}"),
        }
        name
    }

    fn named(&mut self, within: Schema<'_>, name: &str, schema: &Value) -> String {
        if let Some(variants) = schema["oneOf"].as_array() {
            let names = Vec::from_iter(variants.iter().map(|one| one["const"].to_string()));
            assert!(names.iter().all(|name| name.starts_with('"')), "{name} is no plain enum");
            return format!("Literal[{}]", names.join(", "));
        }
        let prefix = capitalised(within.command);
        let name = if name == "Answer" { format!("{prefix}Dispatch") } else { name.into() };
        let body = self.class(within, "Fields", schema, &[]);
        self.define(&prefix, &name, body)
    }

    fn class(
        &mut self,
        within: Schema<'_>,
        bases: &str,
        schema: &Value,
        skipped: &[&str],
    ) -> String {
        let properties = schema["properties"].as_object().expect("it is an object");
        // Only this list has the order of the JSON.
        let required = schema["required"].as_array().into_iter().flatten();
        let required = Vec::from_iter(required.filter_map(Value::as_str));
        let optional = properties.keys().map(String::as_str).filter(|key| !required.contains(key));
        let mut body = format!("({bases}):\n{}\n", about(schema));
        for key in required.iter().copied().chain(optional).filter(|key| !skipped.contains(key)) {
            let mut kind = self.annotation(within, &properties[key]);
            // A list or a map that is left out reads as an empty one.
            let may_be_empty = kind.starts_with("list") || kind.starts_with("dict");
            if !required.contains(&key) && !may_be_empty && !kind.ends_with("None") {
                kind += " | None";
            }
            body += &format!("    {}: {kind}\n{}", identifier(key), about(&properties[key]));
        }
        body
    }

    fn annotation(&mut self, within: Schema<'_>, schema: &Value) -> String {
        if let Some(name) = schema["$ref"].as_str().and_then(|to| to.strip_prefix("#/$defs/")) {
            return self.named(within, name, &within.root["$defs"][name]);
        }
        if let Some(choices) = schema["anyOf"].as_array() {
            return Vec::from_iter(choices.iter().map(|one| self.annotation(within, one)))
                .join(" | ");
        }
        let kinds = schema["type"].as_array().cloned().unwrap_or(vec![schema["type"].clone()]);
        let one = |kind: &Value| match kind.as_str() {
            Some("null") => "None".into(),
            Some("boolean") => "bool".into(),
            Some("integer") => "int".into(),
            Some("number") => "float".into(),
            Some("string") => "str".into(),
            Some("array") => {
                let item = schema.get("items").unwrap_or(&schema["prefixItems"][0]);
                format!("list[{}]", self.annotation(within, item))
            }
            Some("object") if schema["additionalProperties"]["type"].is_string() => {
                format!("dict[str, {}]", self.annotation(within, &schema["additionalProperties"]))
            }
            _ => panic!("{}: no Python type stands for {schema}", within.command),
        };
        Vec::from_iter(kinds.iter().map(one)).join(" | ")
    }

    fn answer(&mut self, within @ Schema { command, root }: Schema<'_>) {
        let mut bases = "Answer".to_owned();
        if let Some(dispatch) = root["$defs"].get("Answer") {
            bases += &format!(", {}", self.named(within, "Answer", dispatch));
        }
        for member in ["check", "losses", "to_dict", "to_markdown"] {
            let keys = [root, &root["$defs"]["Answer"]].map(|object| &object["properties"][member]);
            assert!(keys.iter().all(|key| key.is_null()), "{member} would hide a member of Answer");
        }
        let mut root = root.clone();
        root["description"] = format!("What `sqtt {command}` answers.").into();
        let body = self.class(within, &bases, &root, &["diagnostics"]);
        self.define("", &format!("{}Answer", capitalised(command)), body);
    }
}

#[test]
fn the_answers_follow_the_schemas() {
    let stored = |name: &str| read_json(repository().join(format!("schemas/{name}.schema.json")));
    let mut module = Module::default();
    for (command, schema) in sqtt::analysis::schemas() {
        module.answer(Schema { command, root: schema.as_value() });
    }
    module.answer(Schema { command: "export", root: &stored("manifest") });
    let listing = &stored("disasm");
    let within = Schema { command: "disasm", root: listing };
    module.named(within, "DisassembledInstruction", &listing["items"]);

    let imports = "from typing import Literal\n\nfrom ._fields import Answer, Fields\n";
    let about = "The types of the answers, whose attributes are the keys of the commands' JSON.";
    assert_current("answers.py", about, &format!("{imports}{}", module.text));
}

//! Workloads written in TOML.

use std::collections::BTreeMap;
use std::str::FromStr;

use hexprof_model::limits::SESSIONS;
use serde::Deserialize;
use toml::Value;

use super::{FIRST_SESSION, Stage, Workload, WorkloadError};
use crate::{Pair, Settings, StatedConv, WrittenOp};

const FORMAT: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WorkloadFile {
    #[serde(rename = "format")]
    _format: Option<i64>,
    name: Option<String>,
    repeat: Option<u32>,
    #[serde(default, alias = "ops")]
    op: Vec<OpEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OpEntry {
    op: String,
    dims: Option<String>,
    types: Option<String>,
    strides: Option<String>,
    names: Option<String>,
    layout: Option<String>,
    stride: Option<Value>,
    pad: Option<Value>,
    dilation: Option<Value>,
    #[serde(default)]
    set: BTreeMap<String, Value>,
    session: Option<String>,
    #[serde(default)]
    new_batch: bool,
}

pub(super) fn parse(name: &str, text: &str) -> Result<Workload, WorkloadError> {
    read(name, text).map_err(WorkloadError)
}

fn read(name: &str, text: &str) -> Result<Workload, String> {
    let table: toml::Table = toml::from_str(text)
        .map_err(|error| format!("it is neither a case file nor TOML: {}", located(&error, text)))?;
    // A later format may have keys that this one refuses, so its number is looked at first.
    if let Some(format) = table.get("format").and_then(Value::as_integer).filter(|format| *format != FORMAT) {
        return Err(format!("it has format {format}, and this hexprof reads format {FORMAT}"));
    }
    let file: WorkloadFile = toml::from_str(text).map_err(|error| located(&error, text))?;
    let repeat = file.repeat.unwrap_or(1);
    if !(1..=Workload::MAX_REPEATS).contains(&repeat) {
        return Err(format!("repeat must be from 1 to {}", Workload::MAX_REPEATS));
    }
    let mut stages: Vec<Stage> = Vec::new();
    for (number, entry) in (1..).zip(&file.op) {
        let at_fault = |error: String| format!("op {number} ({}): {error}", entry.op);
        let written = entry.written().map_err(at_fault)?;
        let settings = entry.settings().map_err(at_fault)?;
        let spec = written.spec().map_err(|error| at_fault(error.to_string()))?;
        let previous = stages.last().map(|stage| stage.session.as_str());
        let session = entry.session.as_deref().or(previous).unwrap_or(FIRST_SESSION).to_owned();
        match stages.last_mut().filter(|stage| stage.session == session && !entry.new_batch) {
            Some(stage) => stage.ops.push((spec, settings)),
            None => stages.push(Stage { session, ops: vec![(spec, settings)] }),
        }
    }
    check_sessions(&stages)?;
    Ok(Workload { repeat, ..Workload::of_stages(file.name.as_deref().unwrap_or(name), stages) })
}

fn located(error: &toml::de::Error, text: &str) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    format!("line {}: {}", before.matches('\n').count() + 1, error.message())
}

fn check_sessions(stages: &[Stage]) -> Result<(), String> {
    let sessions: std::collections::BTreeSet<_> = stages.iter().map(|stage| stage.session.as_str()).collect();
    let is_numbered = |numbers: &str| numbers.splitn(2, ':').all(|number| number.parse::<u8>().is_ok());
    if let Some(name) = sessions.iter().find(|name| !name.strip_prefix("HTP").is_some_and(is_numbered)) {
        return Err(format!("'{name}' is not a session's name, such as HTP1 or HTP0:1"));
    }
    match sessions.len() {
        0 => Err("it has no [[op]] table".to_owned()),
        1..=SESSIONS => Ok(()),
        _ => Err(format!("it has more than {SESSIONS} sessions, which is the limit")),
    }
}

impl OpEntry {
    fn written(&self) -> Result<WrittenOp, String> {
        Ok(WrittenOp {
            op: format!("{} {}", self.op, self.dims.as_deref().unwrap_or_default()),
            types: self.types.clone(),
            strides: self.strides.clone(),
            names: self.names.clone(),
            layout: self.layout.as_deref().map(str::parse).transpose()?,
            conv: StatedConv {
                stride: pair("stride", self.stride.as_ref())?,
                pad: pair("pad", self.pad.as_ref())?,
                dilation: pair("dilation", self.dilation.as_ref())?,
            },
        })
    }

    fn settings(&self) -> Result<Settings, String> {
        let mut settings = Settings::default();
        for (key, value) in &self.set {
            settings.merge(&format!("{key}={}", as_flag(value)).parse()?);
        }
        Ok(settings)
    }
}

fn pair(key: &str, value: Option<&Value>) -> Result<Option<Pair>, String> {
    value.map(|value| Pair::from_str(&as_flag(value)).map_err(|error| format!("{key}: {error}"))).transpose()
}

/// A value as the command line would spell it.
fn as_flag(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(Value::to_string).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_session_starts_a_batch() {
        let text = r#"
            format = 1
            repeat = 3
            [[op]]
            op = "CONV_2D 3:3:8:8 x 16:16:8:1"
            stride = [1, 2]
            pad = 1
            set = { path = "tiled", ct = 4 }
            [[op]]
            op = "CONT"
            dims = "16:8"
            layout = "transposed"
            session = "HTP1"
            [[op]]
            op = "MUL_MAT 64:32 x 64:1"
        "#;
        let workload = read("mine", text).unwrap();
        let stages: Vec<_> = workload.stages.iter().map(|stage| (&*stage.session, stage.ops.len())).collect();
        assert_eq!((workload.repeat, stages), (3, vec![("HTP0", 1), ("HTP1", 2)]));
        let ops: Vec<_> = workload.ops().collect();
        assert_eq!(ops[0].0.output().dims(), [16, 8, 8, 1]);
        assert_eq!(ops[0].1.to_string(), "path=tiled,ct=4");
        assert_eq!(ops[1].0.strides_text(), "32:4! -> 4:64");
    }

    #[test]
    fn a_fault_is_named() {
        let faults = [
            ("format = 2\nnew = 1", "reads format 1"),
            ("format = '1'", "line 1: invalid type: string"),
            ("format = 1", "no [[op]]"),
            ("[[op]]\nop = 'CONT 4'\npadding = 1", "line 3: unknown field `padding`"),
            ("[[op]]\nop = 'ROPE 4'", "op 1 (ROPE 4): no kernel runs ROPE"),
            ("[[op]]\nop = 'CONT 4'\nsession = 'a b'", "not a session's name"),
            ("[[op]]\nop = 'CONV_2D 1 x 4'\npad = -1", "pad: expected N"),
            ("[[op]]\nop = 'CONT 4'\nnames = 'a|b -> c'", "a tensor's name"),
            ("ggml-hex: HTP0 profile-op", "neither a case file nor TOML"),
        ];
        for (text, message) in faults {
            let error = read("", text).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }
}

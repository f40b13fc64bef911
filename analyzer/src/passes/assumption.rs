//! "What if this op were faster?", as `passes --assume` asks it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::chip::Chip;
use hexprof_model::figures::counted;
use hexprof_model::{Node, Shape, Warning};

use super::PassesView;
use crate::memo::NodeMemo;
use crate::{Cost, Labelled, Phase, Roof, names};

#[derive(Clone, Copy, Debug, PartialEq)]
enum AssumedSpeed {
    /// So many times as fast.
    Times(f64),
    AtRoof,
}

/// Some ops and the speed that they would have, written `FLASH_ATTN_EXT=2x` or `ffn_down=roof`.
#[derive(Clone, Debug, PartialEq)]
pub struct Assumption {
    /// An op or a role, or a part of a fused one.
    subject: String,
    speed: AssumedSpeed,
}

impl Assumption {
    /// Whether it needs the chip's peaks.
    pub fn needs_roofs(&self) -> bool {
        self.speed == AssumedSpeed::AtRoof
    }

    /// A fused op counts as its first part: in `MUL_MAT+ADD`, the addition takes almost no time.
    fn concerns(&self, node: &Node) -> bool {
        let is_subject = |name: &str| name.eq_ignore_ascii_case(&self.subject);
        let op = &node.shape.op;
        is_subject(op)
            || node.shape.parts().next().is_some_and(is_subject)
            || op.split_once("_NX").is_some_and(|(plain, _)| is_subject(plain))
            || names::role(node)
                .is_some_and(|role| role == self.subject || role.split('+').any(|it| it == self.subject))
    }
}

impl FromStr for Assumption {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || "write an op or a role, and a speed: FLASH_ATTN_EXT=2x or ffn_down=roof".to_owned();
        let (subject, speed) =
            text.rsplit_once('=').filter(|(subject, _)| !subject.trim().is_empty()).ok_or_else(usage)?;
        let speed = match speed.trim() {
            "roof" => AssumedSpeed::AtRoof,
            factor => {
                let factor = factor.strip_suffix('x').and_then(|factor| factor.parse::<f64>().ok());
                AssumedSpeed::Times(
                    factor.filter(|factor| factor.is_normal() && *factor > 0.0).ok_or_else(usage)?,
                )
            }
        };
        Ok(Self { subject: subject.trim().to_owned(), speed })
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.speed {
            AssumedSpeed::Times(factor) => write!(f, "{}={factor}x", self.subject),
            AssumedSpeed::AtRoof => write!(f, "{}=roof", self.subject),
        }
    }
}

/// Ops that an assumption changes alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct AssumedOps {
    assumption: usize,
    shape: usize,
    /// The experts that ran can differ from op to op.
    bytes: Option<u64>,
    npus: usize,
    phase: Phase,
    model: u8,
}

#[derive(Clone, Debug)]
struct AssumedTimes {
    shape: Arc<Shape>,
    cost: Cost,
    count: u64,
    usec: f64,
}

/// The fold. Of several assumptions on one op, the first holds.
#[derive(Clone, Debug)]
pub struct Assumptions {
    list: Vec<Assumption>,
    of_node: NodeMemo<Option<usize>>,
    times: HashMap<AssumedOps, AssumedTimes>,
}

impl Assumptions {
    /// With no op added yet.
    pub fn new(list: &[Assumption]) -> Self {
        Self { list: list.to_vec(), of_node: NodeMemo::default(), times: HashMap::default() }
    }

    /// Adds the selected ops.
    pub fn add(&mut self, labelled: &Labelled) {
        if self.list.is_empty() {
            return;
        }
        for op in labelled.ops() {
            let node = &op.op.node;
            let first = || self.list.iter().position(|assumption| assumption.concerns(node));
            let Some(assumption) = *self.of_node.get(node, first) else { continue };
            let cost = Cost::of_op(op.batch, op.op);
            let kind = AssumedOps {
                assumption,
                shape: node.shape.id,
                bytes: cost.bytes,
                npus: op.batch.group.as_ref().map_or(1, |group| group.size),
                phase: op.label.phase,
                model: op.label.model,
            };
            let new = || AssumedTimes { shape: Arc::clone(&node.shape), cost, count: 0, usec: 0.0 };
            let times = self.times.entry(kind).or_insert_with(new);
            times.count += 1;
            times.usec += op.op.usec.0 as f64;
        }
    }

    /// Fills [`PassesView::assumed`] for a view of the same batches, and warns of what had no effect.
    pub fn apply(&self, view: &mut PassesView, chip: Option<&Chip>) -> Vec<Warning> {
        let mut kinds: Vec<_> = self.times.iter().collect();
        kinds.sort_by_key(|(kind, _)| (kind.shape, kind.assumption, kind.bytes, kind.npus));
        let mut saved: BTreeMap<(Phase, u8), f64> = BTreeMap::new();
        let mut without_roof = 0;
        for (kind, times) in kinds {
            let usec = match self.list[kind.assumption].speed {
                AssumedSpeed::Times(factor) => Some(times.usec / factor),
                AssumedSpeed::AtRoof => chip
                    .and_then(|chip| Roof::of(&times.shape, times.cost, chip, kind.npus))
                    .map(|roof| (roof.least_usec * times.count as f64).min(times.usec)),
            };
            without_roof += if usec.is_none() { times.count } else { 0 };
            *saved.entry((kind.phase, kind.model)).or_default() += times.usec - usec.unwrap_or(times.usec);
        }
        let changed =
            view.phases.iter().filter(|account| account.phase != Phase::Warmup).filter_map(|account| {
                Some(account.saving(account.part_of_pass(*saved.get(&(account.phase, account.model))?)))
            });
        view.assumed = changed.collect();

        let is_used = |place: usize| self.times.keys().any(|kind| kind.assumption == place);
        let unused = self.list.iter().enumerate().filter(|(place, _)| !is_used(*place));
        let mut messages: Vec<_> = unused
            .map(|(_, assumption)| {
                format!(
                    "--assume {assumption} changes nothing: no selected op has that name or role, or an earlier \
                     --assume holds for it. `hexprof report` lists both."
                )
            })
            .collect();
        if without_roof > 0 {
            messages.push(format!(
                "--assume leaves {} as measured, for lack of a known roof.",
                counted(without_roof, "op")
            ));
        }
        messages.into_iter().map(|message| Warning::new("assumption-unused", message)).collect()
    }
}

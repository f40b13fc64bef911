//! Turns a decoded packet into steps that run one after another.
//!
//! A packet's instructions all read the registers as they were before it. Keeping results aside until the packet
//! ends would double the work of each instruction, and copy every vector twice. So each step writes straight to its
//! registers, and the steps are put in an order in which that does no harm. Only where there is none, as in a swap,
//! is an old value first copied to a spare register.

mod action;
mod order;
mod rename;
mod step;

use hexprof_isa::{File, Packet, Unit};

use self::action::{Action, Work};
pub(crate) use self::step::{Exec, Operands, Step};
use crate::processor::slots;
use crate::scalar::{self, Statement};
use crate::{Fault, dma, hmx, hvx};

/// The steps of a packet on the architecture `arch`, such as 75.
pub(crate) fn translate(packet: &Packet, arch: u32) -> Result<Vec<Step>, Fault> {
    let too_tangled =
        || Fault::Unsupported(format!("how to run the packet `{packet}`, which no assembler would write"));
    let mut spares = rename::Spares::default();
    let mut actions = action::of(packet);
    rename::share_predicates(&mut actions, &mut spares).ok_or_else(too_tangled)?;
    rename::hide_temporaries(&mut actions, &mut spares).ok_or_else(too_tangled)?;
    let mut steps = Vec::new();
    for action in order::arrange(actions, &mut spares).ok_or_else(too_tangled)? {
        bind(&action, packet, arch, &mut steps)?;
    }
    steps.extend(scalar::loop_end(packet.ends_loop));
    Ok(steps)
}

fn bind(action: &Action, packet: &Packet, arch: u32, steps: &mut Vec<Step>) -> Result<(), Fault> {
    let Work::Run { at, shape, follows_branch } = action.work else {
        steps.extend(transfer(action));
        return Ok(());
    };
    let mut renamed = packet.instructions[at].clone();
    renamed.operands.clone_from(&action.operands);
    let bound = match renamed.form.unit {
        Unit::Hvx(_) => hvx::bind(&renamed, arch).map(|step| steps.push(step)),
        Unit::Dma => dma::bind(&renamed).map(|step| steps.push(step)),
        Unit::Hmx => hmx::bind(&renamed).map(|step| steps.push(step)),
        _ => {
            let packet = packet.address..packet.end();
            scalar::lower(&Statement { shape, operands: &action.operands, packet, follows_branch }, steps)
        }
    };
    bound.ok_or_else(|| Fault::Unsupported(format!("the instruction `{}`", packet.instructions[at])))
}

/// The step of an action that the translator added.
fn transfer(action: &Action) -> Option<Step> {
    let to = action.writes().next()?;
    let from = action.reads().next()?;
    let operands = Operands { d: to.index, s: from.index, ..Operands::default() };
    Some(match (action.work, to.file) {
        (Work::And, _) => scalar::and_into(slots::of(to), slots::of(from)),
        (_, File::Vector) => Step { exec: |core, o| *core.v_mut(o.d) = *core.v(o.s), operands },
        (_, File::VectorPredicate) => Step { exec: |core, o| *core.q_mut(o.d) = *core.q(o.s), operands },
        _ => scalar::copy(slots::of(to), slots::of(from)),
    })
}

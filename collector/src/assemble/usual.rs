//! Runs of op or event lines that only add to the open batch. What holds for a whole run is checked once.

use super::Assembler;
use super::open_batch::Framing;
use super::records::{CHUNK_OPS, OpTimes, note_misplaced_event};
use super::sessions::SessionState;
use crate::scan::{Record, Scanned, ScannedLine};

impl Assembler {
    /// Gives how many of the first `lines` it took. The one after them needs the general way.
    pub(super) fn read_usual_ops(&mut self, scanned: &Scanned, lines: &[ScannedLine]) -> usize {
        let Some(SessionState { open: Some(open), history, truth: None, .. }) =
            self.sessions.0.get_mut(self.session).filter(|state| !state.code.is_pending())
        else {
            return 0;
        };
        let room = match open.framing {
            Framing::Header => open.ops_to_come(),
            Framing::Trailer if history.mhz.is_some() && !history.mhz_is_assumed => {
                CHUNK_OPS.saturating_sub(open.batch.ops.len())
            }
            Framing::Trailer | Framing::None => 0,
        };
        let mut taken = 0;
        for line in lines.iter().take(room.min(open.room())) {
            let ScannedLine { record: Record::UsualOp(index), same_session: true, .. } = *line else { break };
            let usual = &scanned.usual.ops[index as usize];
            let Some(node) = self.interner.remembered(scanned.node_cache(usual)) else { break };
            if usual.simulated && !self.run.simulated {
                break;
            }
            let figures = OpTimes {
                line: self.lines_before + u64::from(line.index) + 1,
                usec: usual.usec,
                cycles: usual.cycles,
                stamp: Some(usual.start),
            };
            if open.framing != Framing::Header {
                history.note_rate(figures.usec, figures.cycles.into());
            }
            history.optional_keys = usual.optional_keys();
            figures.add_op(node, open, history, &mut self.losses).pmu = scanned.usual.pmu_of(usual);
            taken += 1;
        }
        open.count_lines(&lines[..taken]);
        taken
    }

    /// Like [`Self::read_usual_ops`].
    pub(super) fn read_usual_events(&mut self, scanned: &Scanned, lines: &[ScannedLine]) -> usize {
        let open = self.sessions.0.get_mut(self.session).and_then(|state| state.open.as_mut());
        let Some(open) = open.filter(|open| open.batch.counter_start.is_some()) else { return 0 };
        let whole = lines.len() - usize::from(lines.last().is_some_and(|last| scanned.is_unterminated(last)));
        let mut taken = 0;
        for line in &lines[..whole.min(open.room())] {
            let ScannedLine { record: Record::Event(event), same_session: true, .. } = *line else { break };
            let Some(kind) = event.kind else { break };
            if !open.add_event(event, kind, false) {
                let number = self.lines_before + u64::from(line.index) + 1;
                note_misplaced_event(open.framing, event.follows_op, number, &mut self.losses);
            }
            taken += 1;
        }
        open.count_lines(&lines[..taken]);
        taken
    }
}

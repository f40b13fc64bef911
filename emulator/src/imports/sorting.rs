//! `qsort` and `bsearch`. Each comparison is a call of the guest, so the work goes on in steps.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Table;
use super::guest::SHORT_CYCLES;
use crate::{Call, Fault, Outcome};

const COMPARISON_CYCLES: u64 = 30;
/// The host keeps eight bytes for each.
const MAX_ELEMENTS: u32 = 1 << 24;

pub(super) const TABLE: Table = &[("qsort", qsort), ("bsearch", bsearch)];

/// The calls that wait for a comparison, by their step.
#[derive(Clone, Default)]
pub(super) struct PendingCalls {
    sorts: BTreeMap<u32, Sort>,
    searches: BTreeMap<u32, Search>,
}

/// A merge sort of the elements' addresses. The elements move only at the end.
#[derive(Clone)]
struct Sort {
    base: u32,
    size: u32,
    compare: u32,
    order: Vec<u32>,
    merged: Vec<u32>,
    /// The length of the runs in `order`.
    run: usize,
    /// What is left of the two runs at hand.
    left: Range<usize>,
    right: Range<usize>,
}

impl Sort {
    /// The next two elements to compare, or `None` when `order` is sorted.
    fn next_pair(&mut self) -> Option<[u32; 2]> {
        let count = self.order.len();
        while self.left.is_empty() || self.right.is_empty() {
            self.merged.extend(self.order[self.left.clone()].iter().chain(&self.order[self.right.clone()]));
            if self.merged.len() == count {
                self.order = std::mem::take(&mut self.merged);
                self.run *= 2;
            }
            if self.run >= count {
                return None;
            }
            let start = self.merged.len();
            self.left = start..count.min(start + self.run);
            self.right = self.left.end..count.min(self.left.end + self.run);
        }
        Some([self.order[self.left.start], self.order[self.right.start]])
    }
}

#[derive(Clone)]
struct Search {
    key: u32,
    base: u32,
    size: u32,
    compare: u32,
    rest: Range<u32>,
}

impl Search {
    fn middle(&self) -> u32 {
        self.rest.start.midpoint(self.rest.end)
    }

    fn middle_address(&self) -> u32 {
        self.base.wrapping_add(self.middle().wrapping_mul(self.size))
    }
}

fn qsort(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let step = call.step();
    let mut sort = match call.system().sorts.sorts.remove(&step) {
        Some(mut sort) => {
            let run = if call.argument(0)?.cast_signed() <= 0 { &mut sort.left } else { &mut sort.right };
            sort.merged.extend(run.next().map(|index| sort.order[index]));
            sort
        }
        None => start_sort(call)?,
    };
    if let Some(pair) = sort.next_pair() {
        let address = sort.compare;
        let step = keep(&mut call.system().sorts.sorts, sort);
        return Ok(compare(call, address, pair, step));
    }
    let old = call.read(sort.base, sort.size * sort.order.len() as u32)?;
    let element = |&address: &u32| &old[(address - sort.base) as usize..][..sort.size as usize];
    call.write(sort.base, &sort.order.iter().flat_map(element).copied().collect::<Vec<_>>())?;
    call.finish(SHORT_CYCLES + old.len() as u64, 0)
}

fn start_sort(call: &mut Call<'_>) -> Result<Sort, Fault> {
    let [base, count, size, compare] = call.words();
    call.core().touch_range(base, count.saturating_mul(size), true)?;
    if count > MAX_ELEMENTS {
        return Err(Fault::Unsupported(format!("qsort of over {MAX_ELEMENTS} elements")));
    }
    let order = (0..count).map(|index| base + index * size).collect();
    Ok(Sort { base, size, compare, order, merged: Vec::new(), run: 1, left: 0..0, right: 0..0 })
}

fn bsearch(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let step = call.step();
    let [key, base, count, size, function] = call.words();
    let search = match call.system().sorts.searches.remove(&step) {
        None => Search { key, base, size, compare: function, rest: 0..count },
        Some(search) => match call.argument(0)?.cast_signed() {
            0 => return Ok(Outcome::Return(search.middle_address())),
            ..0 => Search { rest: search.rest.start..search.middle(), ..search },
            1.. => Search { rest: search.middle() + 1..search.rest.end, ..search },
        },
    };
    if search.rest.is_empty() {
        return call.finish(SHORT_CYCLES, 0);
    }
    let pair = [search.key, search.middle_address()];
    let address = search.compare;
    let step = keep(&mut call.system().sorts.searches, search);
    Ok(compare(call, address, pair, step))
}

/// Gives the step under which `work` is kept, which is never 0.
fn keep<T>(pending: &mut BTreeMap<u32, T>, work: T) -> u32 {
    let step = pending.last_key_value().map_or(1, |(last, _)| last + 1);
    pending.insert(step, work);
    step
}

fn compare(call: &mut Call<'_>, address: u32, [first, second]: [u32; 2], step: u32) -> Outcome {
    call.spend(COMPARISON_CYCLES);
    call.core().set_r(0, first);
    call.core().set_r(1, second);
    Outcome::CallGuest { address, step }
}

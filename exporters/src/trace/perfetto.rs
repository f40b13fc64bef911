//! Perfetto's protobuf. Its generated packet type is large and slow to fill for millions of slices, so
//! the few fields needed are written directly; the tests decode them with the generated types.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use foldhash::HashMap;

use super::message::Message;
use super::sink::{Arg, ArgValue, Recurring, Sink, Slice, Track, TrackId, TrackKind};

/// Field numbers, by message.
mod field {
    pub(super) const TRACE_PACKET: u32 = 1;

    pub(super) const PACKET_TIMESTAMP: u32 = 8;
    pub(super) const PACKET_SEQUENCE: u32 = 10;
    pub(super) const PACKET_EVENT: u32 = 11;
    pub(super) const PACKET_INTERNED: u32 = 12;
    pub(super) const PACKET_FLAGS: u32 = 13;
    pub(super) const PACKET_COMPRESSED: u32 = 50;
    pub(super) const PACKET_TRACK: u32 = 60;

    pub(super) const TRACK_UUID: u32 = 1;
    pub(super) const TRACK_NAME: u32 = 2;
    pub(super) const TRACK_PROCESS: u32 = 3;
    pub(super) const TRACK_THREAD: u32 = 4;
    pub(super) const TRACK_PARENT: u32 = 5;
    pub(super) const TRACK_COUNTER: u32 = 8;
    pub(super) const TRACK_CHILD_ORDERING: u32 = 11;
    pub(super) const TRACK_RANK: u32 = 12;
    pub(super) const PROCESS_PID: u32 = 1;
    pub(super) const PROCESS_NAME: u32 = 6;
    pub(super) const THREAD_PID: u32 = 1;
    pub(super) const THREAD_TID: u32 = 2;
    pub(super) const THREAD_NAME: u32 = 5;

    pub(super) const EVENT_CATEGORY_ID: u32 = 3;
    pub(super) const EVENT_ARG: u32 = 4;
    pub(super) const EVENT_TYPE: u32 = 9;
    pub(super) const EVENT_NAME_ID: u32 = 10;
    pub(super) const EVENT_TRACK: u32 = 11;
    pub(super) const EVENT_COUNTER_VALUE: u32 = 30;
    pub(super) const EVENT_FLOW: u32 = 47;
    pub(super) const EVENT_FLOW_END: u32 = 48;
    pub(super) const ARG_NAME_ID: u32 = 1;
    pub(super) const ARG_NUMBER: u32 = 4;
    pub(super) const ARG_TEXT_ID: u32 = 17;

    pub(super) const INTERNED_CATEGORY: u32 = 1;
    pub(super) const INTERNED_EVENT_NAME: u32 = 2;
    pub(super) const INTERNED_ARG_NAME: u32 = 3;
    pub(super) const INTERNED_ARG_TEXT: u32 = 29;
    pub(super) const ENTRY_ID: u32 = 1;
    pub(super) const ENTRY_TEXT: u32 = 2;
}

const SEQUENCE: u64 = 1;
const STATE_CLEARED: u64 = 1;
const SLICE_BEGIN: u64 = 1;
const SLICE_END: u64 = 2;
const COUNTER: u64 = 4;
const EXPLICIT_ORDER: u64 = 3;

const BLOCK_BYTES: usize = 256 << 10;
/// A small trace stays plain, for any protobuf tool. After this much, blocks are deflated in the way that
/// Perfetto's own recorder does it.
const PLAIN_BYTES: usize = 1 << 20;
const MAX_TEXTS_REMEMBERED: usize = 1 << 16;

impl Message {
    #[inline]
    fn event(&mut self, time_ns: u64, track: TrackId, kind: u64, fill: impl FnOnce(&mut Self)) {
        self.nested(field::TRACE_PACKET, |packet| {
            packet.number(field::PACKET_TIMESTAMP, time_ns.min(i64::MAX.cast_unsigned()));
            packet.number(field::PACKET_SEQUENCE, SEQUENCE);
            packet.nested(field::PACKET_EVENT, |event| {
                event.number(field::EVENT_TYPE, kind);
                event.number(field::EVENT_TRACK, track.0);
                fill(event);
            });
        });
    }
}

/// Texts that were sent once and are named by number from then on.
struct Texts {
    field: u32,
    ids: HashMap<Box<str>, u64>,
    /// Found by their addresses, which is quicker than a hash.
    literals: Vec<SentLiteral>,
    sent: u64,
}

struct SentLiteral {
    text: &'static str,
    id: u64,
}

impl Texts {
    fn new(field: u32) -> Self {
        Self { field, ids: HashMap::default(), literals: Vec::new(), sent: 0 }
    }

    #[inline]
    fn id_of_literal(&mut self, text: &'static str, block: &mut Message) -> u64 {
        let known = self.literals.iter().find(|sent| std::ptr::eq(sent.text, text)).map(|sent| sent.id);
        known.unwrap_or_else(|| {
            let id = self.id(text, block);
            self.literals.push(SentLiteral { text, id });
            id
        })
    }

    #[inline]
    fn id(&mut self, text: &str, block: &mut Message) -> u64 {
        self.ids.get(text).copied().unwrap_or_else(|| self.send(text, block))
    }

    fn send(&mut self, text: &str, block: &mut Message) -> u64 {
        if self.ids.len() == MAX_TEXTS_REMEMBERED {
            self.ids.clear();
        }
        self.sent += 1;
        self.ids.insert(text.into(), self.sent);
        block.nested(field::TRACE_PACKET, |packet| {
            packet.number(field::PACKET_SEQUENCE, SEQUENCE);
            packet.nested(field::PACKET_INTERNED, |interned| {
                interned.nested(self.field, |entry| {
                    entry.number(field::ENTRY_ID, self.sent);
                    entry.bytes(field::ENTRY_TEXT, text.as_bytes());
                });
            });
        });
        self.sent
    }
}

#[derive(PartialEq, Eq, Hash)]
struct RecurringKey {
    subtrack: u64,
    id: u64,
}

pub(super) struct Perfetto<W> {
    out: W,
    block: Message,
    /// `None` if it never deflates.
    plain_left: Option<usize>,
    categories: Texts,
    names: Texts,
    arg_names: Texts,
    arg_texts: Texts,
    /// The encoded name and arguments of recurring slices.
    recurring: HashMap<RecurringKey, Vec<u8>>,
    /// Those of the slice at hand.
    fields: Message,
}

impl<W: Write> Perfetto<W> {
    pub(super) fn new(out: W, deflates: bool) -> Self {
        let mut block = Message::default();
        block.nested(field::TRACE_PACKET, |packet| {
            packet.number(field::PACKET_SEQUENCE, SEQUENCE);
            packet.number(field::PACKET_FLAGS, STATE_CLEARED);
        });
        Self {
            out,
            block,
            plain_left: deflates.then_some(PLAIN_BYTES),
            categories: Texts::new(field::INTERNED_CATEGORY),
            names: Texts::new(field::INTERNED_EVENT_NAME),
            arg_names: Texts::new(field::INTERNED_ARG_NAME),
            arg_texts: Texts::new(field::INTERNED_ARG_TEXT),
            recurring: HashMap::default(),
            fields: Message::default(),
        }
    }

    pub(super) fn finish(mut self) -> io::Result<W> {
        self.write_block().map(|()| self.out)
    }

    #[inline]
    fn add_caption(&mut self, subtrack: TrackId, slice: &Slice) {
        self.fields.number(field::EVENT_NAME_ID, self.names.id(slice.name, &mut self.block));
        self.fields
            .number(field::EVENT_CATEGORY_ID, self.categories.id_of_literal(slice.category, &mut self.block));
        let Some(recurring) = slice.recurring else { return };
        recurring.args().for_each(|arg| self.add_arg(arg));
        if self.recurring.len() == MAX_TEXTS_REMEMBERED {
            self.recurring.clear();
        }
        self.recurring.insert(RecurringKey { subtrack: subtrack.0, id: recurring.id }, self.fields.0.clone());
    }

    #[inline]
    fn add_arg(&mut self, Arg { key, value }: Arg) {
        let kind = if matches!(value, ArgValue::Text(_)) { field::ARG_TEXT_ID } else { field::ARG_NUMBER };
        let value = match value {
            ArgValue::Text(text) => self.arg_texts.id(text, &mut self.block),
            ArgValue::Number(number) => number,
        };
        let key = self.arg_names.id_of_literal(key, &mut self.block);
        self.fields.nested(field::EVENT_ARG, |arg| {
            arg.number(field::ARG_NAME_ID, key);
            arg.number(kind, value);
        });
    }

    #[inline]
    fn write_if_full(&mut self) -> io::Result<()> {
        if self.block.0.len() < BLOCK_BYTES { Ok(()) } else { self.write_block() }
    }

    fn write_block(&mut self) -> io::Result<()> {
        if self.plain_left == Some(0) {
            let mut deflater = ZlibEncoder::new(Vec::new(), Compression::fast());
            deflater.write_all(&self.block.0)?;
            let deflated = deflater.finish()?;
            self.block.0.clear();
            self.block
                .nested(field::TRACE_PACKET, |packet| packet.bytes(field::PACKET_COMPRESSED, &deflated));
        }
        self.plain_left = self.plain_left.map(|left| left.saturating_sub(self.block.0.len()));
        self.out.write_all(&self.block.0)?;
        self.block.0.clear();
        Ok(())
    }
}

impl<W: Write> Sink for Perfetto<W> {
    fn track(&mut self, track: &Track) -> io::Result<()> {
        let describe = |descriptor: &mut Message| {
            descriptor.number(field::TRACK_UUID, track.id.0);
            if track.kind == TrackKind::Process {
                descriptor.number(field::TRACK_CHILD_ORDERING, EXPLICIT_ORDER);
                return descriptor.nested(field::TRACK_PROCESS, |process| {
                    process.number(field::PROCESS_PID, track.rank);
                    process.bytes(field::PROCESS_NAME, track.name.as_bytes());
                });
            }
            descriptor.bytes(field::TRACK_NAME, track.name.as_bytes());
            if let TrackKind::MainSubtrack { pid } = track.kind {
                return descriptor.nested(field::TRACK_THREAD, |thread| {
                    thread.number(field::THREAD_PID, pid);
                    thread.number(field::THREAD_TID, pid);
                    thread.bytes(field::THREAD_NAME, track.name.as_bytes());
                });
            }
            descriptor.number(field::TRACK_RANK, track.rank);
            if let Some(parent) = track.parent {
                descriptor.number(field::TRACK_PARENT, parent.0);
            }
            if track.kind == TrackKind::Counter {
                descriptor.nested(field::TRACK_COUNTER, |_| {});
            }
        };
        self.block.nested(field::TRACE_PACKET, |packet| {
            packet.number(field::PACKET_SEQUENCE, SEQUENCE);
            packet.nested(field::PACKET_TRACK, describe);
        });
        self.write_if_full()
    }

    /// Perfetto sorts by time and keeps the order of equal times, so an end can follow its begin at once.
    fn slice(&mut self, subtrack: TrackId, slice: &Slice) -> io::Result<()> {
        self.fields.0.clear();
        match slice
            .recurring
            .and_then(|Recurring { id, .. }| self.recurring.get(&RecurringKey { subtrack: subtrack.0, id }))
        {
            Some(fields) => self.fields.0.extend_from_slice(fields),
            None => self.add_caption(subtrack, slice),
        }
        slice.args.iter().for_each(|arg| self.add_arg(*arg));
        let block = &mut self.block;
        block.event(slice.window.start, subtrack, SLICE_BEGIN, |event| {
            event.0.extend_from_slice(&self.fields.0);
            slice.flows_out.iter().for_each(|flow| event.fixed(field::EVENT_FLOW, *flow));
            slice.flows_in.iter().for_each(|flow| event.fixed(field::EVENT_FLOW_END, *flow));
        });
        block.event(slice.window.end, subtrack, SLICE_END, |_| {});
        self.write_if_full()
    }

    fn counter(&mut self, track: TrackId, time_ns: u64, value: u64) -> io::Result<()> {
        self.block.event(time_ns, track, COUNTER, |event| event.number(field::EVENT_COUNTER_VALUE, value));
        self.write_if_full()
    }
}

//! A function's packets beside their source, with the time at each.

use foldhash::HashMap;
use hexprof_model::code::{ListedPacket, Listing, SourceFrame};
use serde::Serialize;

use super::lines::own_site;
use super::usage::UsageSum;
use super::{OpsProfile, Usage};

/// A packet of an [`AnnotatedListing`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AnnotatedPacket {
    /// What the library says of it.
    #[serde(flatten)]
    pub packet: ListedPacket,
    /// The text of its innermost line, if that was found.
    pub source: Option<String>,
    /// Its time, with that of the system's functions that it calls. `None` if it did not run.
    pub usage: Option<Usage>,
    /// How often it ran.
    pub runs: Option<u64>,
}

/// A function, packet by packet.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AnnotatedListing {
    /// Its symbol.
    pub name: String,
    /// Its offset in the library.
    pub address: u32,
    /// The sum over its packets. `None` without a capture.
    pub cycles: Option<u64>,
    /// By rising address.
    pub packets: Vec<AnnotatedPacket>,
}

#[derive(Default)]
struct PacketSum {
    usage: UsageSum,
    runs: u64,
}

impl AnnotatedListing {
    /// A listing without times. `source` gives a line's text.
    pub fn new(listing: Listing, source: impl FnMut(&SourceFrame) -> Option<String>) -> Self {
        Self::with_profile(listing, None, source)
    }

    pub(super) fn with_profile(
        listing: Listing,
        profile: Option<&OpsProfile>,
        mut source: impl FnMut(&SourceFrame) -> Option<String>,
    ) -> Self {
        let mut sums: HashMap<Option<u32>, PacketSum> = HashMap::default();
        for (place, spent) in profile.into_iter().flat_map(OpsProfile::samples) {
            let PacketSum { usage, runs } =
                sums.entry(own_site(place).and_then(|site| site.address)).or_default();
            usage.add(&place.site, spent);
            *runs = runs.saturating_add(if place.site.address.is_some() { spent.packets } else { 0 });
        }
        let whole = profile.map_or(0, OpsProfile::cycles);
        let annotated = listing.packets.into_iter().map(|packet| {
            let sum = sums.get(&packet.site.address);
            AnnotatedPacket {
                source: packet.site.frames.first().and_then(&mut source),
                usage: sum.map(|sum| sum.usage.usage(whole)),
                runs: sum.map(|sum| sum.runs),
                packet,
            }
        });
        let packets: Vec<_> = annotated.collect();
        let usages = packets.iter().filter_map(|packet| packet.usage.as_ref());
        let cycles = profile.map(|_| usages.fold(0_u64, |sum, usage| sum.saturating_add(usage.cycles)));
        Self { name: listing.name, address: listing.address, cycles, packets }
    }
}

use hexprof_model::code::{Helper, ListedPacket};

use super::*;

const SAMPLE: &[u8] = include_bytes!("../../tests/sample/sample.so");

fn inspector(file: &[u8]) -> Inspector {
    Inspector::new(Arc::new(Library::parse(file).unwrap()))
}

fn packets(file: &[u8], name: &str) -> Vec<ListedPacket> {
    let inspector = inspector(file);
    let function = inspector.functions().find(|function| function.name == name).unwrap();
    inspector.listing(function).packets
}

/// The sample with the first words of `divide_in_loop` replaced. In it, an offset is 0x1000 past its place
/// in the file.
fn with_code(code: &[u32]) -> Vec<ListedPacket> {
    let start = Library::parse(SAMPLE).unwrap().symbol("divide_in_loop").unwrap() as usize - 0x1000;
    let mut file = SAMPLE.to_vec();
    file.splice(start..start + 4 * code.len(), code.iter().flat_map(|word| word.to_le_bytes()));
    let mut packets = packets(&file, "divide_in_loop");
    packets.retain(|packet| (packet.site.address.unwrap() as usize) < 0x1000 + start + 4 * code.len());
    packets
}

const RETURN: u32 = 0x529f_c000;
const NOP: u32 = 0x7f00_c000;
/// In the class that the manuals reserve for vectors, and in no table.
const UNKNOWN: u32 = 0x2dff_ffff;

/// `jump` by this many words.
fn jump(words: i32) -> u32 {
    let distance = words.cast_unsigned();
    0x5800_c000 | (distance >> 13 & 0x1ff) << 16 | (distance & 0x1fff) << 1
}

fn depths(packets: &[ListedPacket]) -> Vec<usize> {
    packets.iter().map(|packet| packet.site.loops.len()).collect()
}

#[test]
fn calls_of_helpers_are_named_and_placed_in_or_outside_loops() {
    let call = |name| packets(SAMPLE, name).into_iter().find(|packet| packet.helper.is_some()).unwrap();
    let divide = call("divide_in_loop");
    assert_eq!((divide.helper, divide.site.loops.len()), (Some(Helper::Divide), 1));
    assert_eq!(divide.text[0], "call __hexagon_umodsi3");
    assert_eq!(&*divide.site.frames[0].function, "column_of");
    let once = call("divide_once");
    assert_eq!((once.helper, once.site.loops.len()), (Some(Helper::SoftFloat), 0));
}

#[test]
fn only_vectors_on_the_stack_are_spills() {
    let packets = packets(SAMPLE, "spill_in_loop");
    for packet in &packets {
        let on_stack = packet.text.iter().filter(|text| text.contains("vmem(r29")).count();
        assert_eq!(usize::from(packet.site.vector_spills), on_stack, "{:?}", packet.text);
    }
    assert!(packets.iter().any(|packet| packet.site.vector_spills > 0 && !packet.site.loops.is_empty()));
}

#[test]
fn a_spill_through_a_copy_of_the_stack_pointer_counts_until_the_copy_is_lost() {
    let copy = 0xb01d_c002; // r2 = add(r29,#0)
    let load = 0x2802_c000; // v0 = vmem(r2+#0)
    let lose = 0x9182_c002; // r2 = memw(r2+#0)
    let spills: Vec<_> = with_code(&[load, copy, load, lose, load, RETURN])
        .iter()
        .map(|packet| packet.site.vector_spills)
        .collect();
    assert_eq!(spills, [0, 0, 1, 0, 0, 0]);
}

#[test]
fn a_hardware_loop_holds_its_body_alone() {
    let packets = packets(SAMPLE, "sum_in_hardware_loop");
    let inside: Vec<_> = packets.iter().filter(|packet| !packet.site.loops.is_empty()).collect();
    assert_eq!(inside.len(), 1);
    assert_eq!(inside[0].suffix, ":endloop0");
}

#[test]
fn a_jump_back_is_a_loop_only_if_it_closes_one() {
    assert_eq!(depths(&with_code(&[jump(2), RETURN, NOP, jump(-2)])), [0, 0, 0, 0]);
    assert_eq!(depths(&with_code(&[NOP, NOP, NOP, jump(-2)])), [0, 1, 1, 1]);
}

#[test]
fn data_that_is_jumped_over_is_no_unknown_word() {
    let unknown = |code: &[u32]| with_code(code).iter().map(|packet| packet.unknown_words).sum::<u8>();
    assert_eq!(unknown(&[jump(2), UNKNOWN, RETURN]), 0);
    assert_eq!(unknown(&[NOP, UNKNOWN, UNKNOWN, RETURN]), 2);
    assert_eq!(with_code(&[UNKNOWN, RETURN])[0].text, [".word 0x2dffffff"]);
}

#[test]
fn a_stripped_library_has_its_unnamed_functions_too() {
    const SECTION_TABLE_FIELD: std::ops::Range<usize> = 32..36;
    let start = Library::parse(SAMPLE).unwrap().symbol("start").unwrap();
    let mut file = SAMPLE.to_vec();
    file[SECTION_TABLE_FIELD].fill(0);
    let starts = |file| inspector(file).functions().map(|function| function.start).collect::<Vec<_>>();
    assert_eq!(starts(&file), starts(SAMPLE));
    assert_eq!(&*inspector(&file).frames_at(start + 4)[0].function, format!("code_{start:#x}"));
}

#[test]
fn random_code_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let mut word = || if random.u8(..4) == 0 { jump(random.i32(-8..8)) } else { random.u32(..) };
        let code: Vec<_> = (0..20).map(|_| word()).collect();
        assert!(!with_code(&code).is_empty());
    }
}

use object::elf;

use super::image::LoadedSegment;
use super::*;

const SAMPLE: &[u8] = include_bytes!("../../tests/sample/sample.so");
const SOURCE: &str = include_str!("../../tests/sample/sample.c");
const BASE: u32 = 0x1000_0000;

fn patched(offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = SAMPLE.to_vec();
    file[offset..offset + bytes.len()].copy_from_slice(bytes);
    file
}

fn without_sections() -> Vec<u8> {
    const SECTION_TABLE_FIELD: usize = 32;
    patched(SECTION_TABLE_FIELD, &[0; 4])
}

fn refusal(file: Vec<u8>) -> String {
    Library::parse(file).and_then(|library| library.image(BASE, |_| 0)).unwrap_err().to_string()
}

fn word_at(segments: &[LoadedSegment], address: u32) -> u32 {
    let segment = segments.iter().rfind(|segment| segment.address <= address).unwrap();
    words(&segment.bytes[(address - segment.address) as usize..]).next().unwrap()
}

#[test]
fn pointers_are_relocated_with_or_without_sections() {
    for file in [SAMPLE.to_vec(), without_sections()] {
        let library = Library::parse(file).unwrap();
        assert_eq!(library.architecture(), 75);
        let resolve = |import: &Import<'_>| match (import.name, import.weak, import.is_data) {
            ("puts", false, false) => 0x100,
            ("outside", false, true) => 0x200,
            (name, weak, _) => u32::from(weak != (name == "optional")) * 0xbad,
        };
        let segments = library.image(BASE, resolve).unwrap();
        let variable = |name| word_at(&segments, BASE + library.symbol(name).unwrap());
        assert_eq!(variable("printer"), 0x100);
        assert_eq!(variable("outside_pointer"), 0x204);
        assert_eq!(variable("started"), 0);
        assert_eq!(word_at(&segments, variable("table_pointer")), 3);
        assert!(segments.iter().flat_map(|segment| words(&segment.bytes)).all(|word| word != 0xbad));
    }
}

#[test]
fn functions_stubs_and_initialisers_are_named() {
    let library = Library::parse(SAMPLE).unwrap();
    assert_eq!(library.initialisers(), [library.symbol("start").unwrap()]);
    assert_eq!(library.function_at(library.symbol("main").unwrap() + 4).unwrap().name, "main");
    assert_eq!(library.function_at(library.symbol("printer").unwrap()), None);
    for library in [library, Library::parse(without_sections()).unwrap()] {
        let stubs = library.functions().iter().filter(|function| function.stub);
        let mut names: Vec<_> = stubs.map(|function| function.name.as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["__hexagon_divdf3", "__hexagon_umodsi3", "optional", "puts"]);
    }
}

#[test]
fn inlined_frames_have_their_lines() {
    let library = Library::parse(SAMPLE).unwrap();
    let function = library.function_at(library.symbol("divide_in_loop").unwrap()).unwrap();
    let offsets = (function.start..function.start + function.size).step_by(4);
    let is_inlined = |frames: &Vec<Frame>| frames.len() == 2 && frames[0].line.is_some();
    let frames = offsets.map(|offset| library.frames_at(offset)).find(is_inlined).unwrap();
    let text = |frame: &Frame| SOURCE.lines().nth(frame.line.unwrap() as usize - 1).unwrap().trim();
    assert_eq!((frames[0].function.as_str(), text(&frames[0])), ("column_of", "return index % width;"));
    assert_eq!(frames[1].function, "divide_in_loop");
    assert_eq!(text(&frames[1]), "sum += values[column_of(i, width)];");
    assert_eq!(frames[0].file.as_deref(), Some("sample.c"));

    let bare = Library::parse(without_sections()).unwrap();
    assert!(!bare.has_lines());
    let frame = Frame { function: "divide_in_loop".into(), file: None, line: None };
    assert_eq!(bare.frames_at(function.start), [frame]);
}

#[test]
fn the_hash_is_that_of_sha256sum() {
    assert_eq!(
        Library::parse(SAMPLE).unwrap().sha256(),
        "5f115a5627ea9ed4967347745c981cda45c68f322fad4d57782e59d9b4b2c9c3"
    );
}

#[test]
fn other_files_are_refused_with_the_cure() {
    const TYPE_FIELD: usize = 16;
    const MACHINE_FIELD: usize = 18;
    /// The second program header is the first LOAD.
    const FIRST_LOAD: usize = 52 + 32;
    const LAST_LOAD_MEMORY_SIZE: usize = FIRST_LOAD + 3 * 32 + 20;
    let cases = [
        (b"int main;".to_vec(), "not an ELF file"),
        (b"!<arch>\n".to_vec(), "Link them first"),
        (SAMPLE[..30].to_vec(), "cut short"),
        (SAMPLE[..600].to_vec(), "cut short"),
        (patched(MACHINE_FIELD, &elf::EM_AARCH64.to_le_bytes()), "compiled for arm64"),
        (patched(MACHINE_FIELD, &elf::EM_X86_64.to_le_bytes()), "compiled for x86"),
        (patched(TYPE_FIELD, &elf::ET_REL.to_le_bytes()), "ld.lld -shared"),
        (patched(TYPE_FIELD, &elf::ET_EXEC.to_le_bytes()), "cannot be loaded at 0x10000000"),
        (patched(LAST_LOAD_MEMORY_SIZE, &0x7000_0000_u32.to_le_bytes()), "limit of 256 MiB"),
    ];
    for (file, cure) in cases {
        let message = refusal(file);
        assert!(message.contains(cure), "`{message}` does not say `{cure}`");
    }
}

#[test]
fn an_unknown_relocation_is_named() {
    let sections = header::sections(SAMPLE);
    let first_type_field = header::section_span(&sections, ".rela.dyn").unwrap().start as usize + 4;
    assert!(refusal(patched(first_type_field, &[1])).contains("relocation of type 1 at"));
}

#[test]
fn a_vector_on_a_stack_aligned_to_64_bytes_is_refused() {
    // `r29 = and(r29,#-0x80)` becomes what clang writes with `-mhvx-length=64b`.
    let index = words(SAMPLE).position(|word| word == 0x763d_701d).unwrap();
    let message = refusal(patched(4 * index, &0x763d_781d_u32.to_le_bytes()));
    assert!(message.contains("spill_in_loop is compiled for 64-byte vectors"), "{message}");
}

#[test]
fn damage_never_panics() {
    fn is_shareable(_: &(impl Send + Sync)) {}
    let mut random = fastrand::Rng::with_seed(1);
    let mut loaded = 0;
    for _ in 0..1000 {
        let mut file = SAMPLE.to_vec();
        for _ in 0..random.usize(1..6) {
            let reach = if random.bool() { 1200 } else { file.len() };
            file[random.usize(..reach)] = if random.bool() { random.u8(..) } else { 0xff };
        }
        let Ok(library) = Library::parse(file) else { continue };
        is_shareable(&library);
        loaded += usize::from(library.image(BASE, |_| 4).is_ok());
        library.initialisers();
        for function in library.functions() {
            assert!(library.code_at(function.start).unwrap().len() >= function.size as usize);
            library.frames_at(function.start);
        }
    }
    assert!((200..950).contains(&loaded), "{loaded} of 1000 were loaded");
}

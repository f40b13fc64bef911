use super::*;
use crate::{Direction, Note, NoteError};

/// Users keep these lines in their captures: they must stay readable as they stand here.
const FORMAT_1: [&str; 14] = [
    r#"name {"id":0,"text":"main"}"#,
    r#"name {"id":1,"text":"src/profile\u002dop .c"}"#,
    r#"site {"id":0,"at":64,"frames":[[0,1,7]],"slots":3,"hvx":2,"spills":1,"loops":[32]}"#,
    r#"stack {"id":0,"calls":[0]}"#,
    r#"name {"id":2,"text":"memcpy"}"#,
    r#"site {"id":1,"at":null,"frames":[[2,null,null]],"slots":0,"hvx":0,"spills":0,"loops":[]}"#,
    r#"stack {"id":1,"calls":[]}"#,
    r#"op {"threads":[{"number":0,"name":"main","cycles":130,"idle_cycles":0}],"rows":7}"#,
    "spent [[0,1,100],[1,0,30,10,4,0,6]]",
    "dma [[1,0,0,1,64,8,5,6,50,20]]",
    "calls [[0,1,0,10,110]]",
    "waits [[0,30,50,3]]",
    "hmx [[0,1,9,16]]",
    "vtcm [[1,0,2048,4096,1,1]]",
];

fn read<'a>(lines: impl IntoIterator<Item = &'a str>) -> Result<Option<CodeProfile>, NoteError> {
    let mut reader = CodeReader::default();
    for line in lines {
        let Ok(Some(Note::Code { note, .. })) = Note::parse(&format!("code HTP0 {line}")) else {
            panic!("{line}")
        };
        reader.add(note);
    }
    reader.take()
}

#[test]
fn a_profile_is_written_as_it_was_read() {
    let profile = read(FORMAT_1).unwrap().unwrap();
    let frames: Vec<_> = profile.samples[0].place.frames().map(ToString::to_string).collect();
    assert_eq!(frames, ["memcpy", "main (profile-op .c:7)"]);
    let spent = profile.samples[1].spent;
    assert_eq!((spent.cycles, spent.packets, spent.stall(Stall::CacheMiss)), (30, 10, 6));
    assert_eq!((profile.descriptors[0].direction, profile.descriptors[0].bytes()), (Direction::Write, 512));
    assert_eq!(profile.intervals[1].kind, IntervalKind::Wait(Stall::DmaWait));

    let mut writer = CodeWriter::default();
    let mut lines = || writer.notes(&profile).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(lines(), FORMAT_1);
    assert_eq!(lines(), FORMAT_1[7..], "what is defined is not written again");
}

#[test]
fn a_profile_that_lost_any_line_is_refused() {
    for lost in FORMAT_1 {
        assert_eq!(read(FORMAT_1.into_iter().filter(|line| *line != lost)), Err(NoteError), "{lost}");
    }
    assert_eq!(read([]), Ok(None));
}

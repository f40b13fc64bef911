//! The letter that stands for each kind of event, in every drawing of every command.

use hexprof_model::EventKind;

const LETTERS: [(&str, char); 25] = [
    ("HMX_COMP", 'M'),
    ("HVX_COMP", 'C'),
    ("HVX_A_PREP", 'A'),
    ("HVX_A_QUANT", 'Q'),
    ("HVX_W_PREP", 'W'),
    ("HVX_W_DEQUANT", 'D'),
    ("HVX_O_PROC", 'O'),
    ("L2FLUSH", 'F'),
    ("INIT", 'I'),
    ("BUFF", 'B'),
    ("FENCE", 'N'),
    ("HVX_Q_PREP", 'R'),
    ("HVX_K_PREP", 'K'),
    ("HVX_V_PREP", 'V'),
    ("HVX_QK_FA", 'P'),
    ("HVX_SFM_FA", 'S'),
    ("HVX_GDN_PREP", 'G'),
    ("HVX_GDN_SOLVE", 'L'),
    ("HVX_GDN_V_PREP", 'Y'),
    ("HVX_GDN_D_PREP", 'J'),
    ("HVX_GDN_OUT", 'U'),
    ("HVX_GDN_STATE", 'E'),
    ("HVX_GDN_REM", 'Z'),
    ("HMX_WAIT", 'H'),
    ("DMA_WAIT", 'T'),
];

/// The letter for this kind of event, or `X` for one that hexprof does not know.
pub fn letter(kind: EventKind) -> char {
    LETTERS.iter().find(|(name, _)| kind.known_name() == Some(name)).map_or('X', |(_, letter)| *letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_events_share_a_letter() {
        let letters = LETTERS.map(|(name, _)| letter(EventKind::known(name.as_bytes()).unwrap()));
        let distinct: std::collections::BTreeSet<_> =
            letters.into_iter().filter(|letter| *letter != 'X').collect();
        assert_eq!(distinct.len(), LETTERS.len());
    }
}

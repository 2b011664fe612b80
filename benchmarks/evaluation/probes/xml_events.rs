//! Prints digests of what is read from sample documents, from each with pieces put in, and written back.
use std::collections::hash_map::DefaultHasher;
use std::hash::{Hash, Hasher};
use xml::common::Position;
use xml::reader::{ParserConfig, ParserConfig2, XmlEvent};
use xml::{EmitterConfig, Encoding};

const SAMPLES: [&str; 10] = [
    "<!DOCTYPE a [<!ENTITY % tenletters 'v'>%tenletters;<!ENTITY lettersten '%tenletters;'>]><?tenletters 1234567?><a/>",
    "<?xml version=\"1.0\" encoding='utf-8' standalone=\"yes\" ?>\n<a b='c' d=\"&lt;&#x41;\">é 😀<e/></a> ",
    "<?xml version='1.1' standalone='no'?><!--c--><?pi data?><a>&#1;&#xD800;&#0;&amp;<?p?></a><b/>",
    "<?xml version='1.0' encoding='iso-8859-1'?><a xml:lang='é'> <![CDATA[ x ]]> y<!-- z --> </a>",
    "<x:a xmlns:x='u' xmlns='v' x:b='1' c = '2'><x:d xmlns=''></x:d ></x:a>",
    "<!DOCTYPE a [<!ENTITY e 'v&#65;'><!ENTITY f \"<b>&e;</b>\"><!--c-->]><a g='&e;'>&f;&own;</a>",
    "<!DOCTYPE a SYSTEM 'u' [<!ENTITY % p \"<!ENTITY q 'r'>\">%p;<!ELEMENT a (b)><!ATTLIST a b CDATA 'c>'>]><a>&q;</a>",
    "<!DOCTYPE a [<!ENTITY % p 'v'><!ENTITY e '%p;'><!ENTITY s SYSTEM \"u\"><!ENTITY t PUBLIC 'u' 'v'><?pi x?>]><a>&e;&s;</a>",
    "<!DOCTYPE a [<!ENTITY e '&f;&f;'><!ENTITY f '&e;'><!NOTATION n SYSTEM 'u'>]><a b='1' c='2' d='3'>&e;</a>",
    "\u{feff} <?pi?><averylongname averylongattribute='a very long value'>a very long text</averylongname>",
];
const PIECES: &str = "| |\n|<|>|/|/>|</|<?|?>|<?xml |<!--|-->|<![CDATA[|]]>|<!DOCTYPE |<!|&|;|%|#|'|\"|=|:|x|1|\u{1}|\u{ffff}|xmlns:xml='u' |xmlns:xmlns='u' |xmlns:y='' |b='c' |<a>|</a>";

fn configs() -> Vec<ParserConfig2> {
    let plain = ParserConfig2::new;
    let small = plain().max_name_length(9).max_attributes(2).max_attribute_length(6).max_data_length(6);
    vec![
        plain(),
        plain().trim_whitespace(true).cdata_to_characters(true).whitespace_to_characters(true).ignore_end_of_stream(true),
        plain().ignore_comments(false).coalesce_characters(false).ignore_root_level_whitespace(false),
        ParserConfig::new().add_entity("own", "<i>").allow_multiple_root_elements(false).replace_unknown_entity_references(true),
        plain().override_encoding(Some(Encoding::Ascii)).ignore_invalid_encoding_declarations(true),
        plain().override_encoding(Some(Encoding::Utf16)),
        small.max_entity_expansion_depth(1).max_entity_expansion_length(8),
    ]
}

fn read(bytes: &[u8], config: ParserConfig2) -> String {
    let (mut reader, mut seen, mut written) = (config.create_reader(bytes), String::new(), Vec::new());
    let mut writer = EmitterConfig::new().perform_indent(true).create_writer(&mut written);
    for _ in 0..60 {
        let event = reader.next();
        seen += &format!("{:?} {}\n", event, reader.position());
        match event {
            Ok(XmlEvent::EndDocument) => break,
            Ok(event) => seen += &format!("{:?}", event.as_writer_event().map(|one| writer.write(one))),
            Err(error) => {
                seen += &format!("{} {:?}", error, reader.next());
                break;
            }
        }
    }
    seen + &String::from_utf8_lossy(&written)
}

fn digest(documents: impl Iterator<Item = Vec<u8>>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for bytes in documents {
        for config in configs() {
            std::panic::catch_unwind(|| read(&bytes, config)).ok().hash(&mut hasher);
        }
    }
    hasher.finish()
}

fn main() {
    for (number, sample) in SAMPLES.iter().enumerate() {
        let marked = || "\u{feff}".encode_utf16().chain(sample.encode_utf16());
        let little: Vec<u8> = marked().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked().flat_map(u16::to_be_bytes).collect();
        for bytes in [&little[..], &big[..], &big[2..], sample.as_bytes()] {
            let cut = (0..=bytes.len()).map(|place| bytes[..place].to_vec());
            let damaged = (0..bytes.len()).map(|place| [&bytes[..place], &[0xD8], &bytes[place + 1..]].concat());
            println!("{} bytes {:x}", number, digest(cut.chain(damaged)));
        }
        for (place, character) in sample.char_indices() {
            let (head, tail) = sample.split_at(place);
            let rest = |piece: &str| if piece.is_empty() { &tail[character.len_utf8()..] } else { tail };
            let changed = PIECES.split('|').map(|piece| [head, piece, rest(piece)].concat().into_bytes());
            println!("{} at {} {:x}", number, place, digest(changed));
        }
    }
}

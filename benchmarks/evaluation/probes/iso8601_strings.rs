//! Prints what each parser makes of sample strings, of their beginnings, and of each with one character changed.
use iso8601::parsers::{parse_date, parse_datetime, parse_duration, parse_time};

const SAMPLES: &str = "2015-06-26 -00010228 +2015-W52-7 2015W011 2015-366 2015001 24:59:60.1234+24:59 1643,5Z \
    000000-0130 16:43:16.Z 2015-W05-6T04:05:06+07 2001-02-03T04:05 P1Y2M3DT4H5M6.78S PT PT1,S P1M PT1M P12W \
    P0003-06-04T12:30:05 P00030604T1230 P42949672Y";

fn show(text: &str) {
    let bytes = text.as_bytes();
    let duration = parse_duration(bytes).ok();
    let parts = (parse_date(bytes).ok(), parse_time(bytes).ok(), parse_datetime(bytes).ok());
    let whole = (iso8601::date(text).ok(), iso8601::time(text).ok(), iso8601::datetime(text).ok());
    println!("{} {:?} {:?} {:?}", text, parts, duration, whole);
}

fn main() {
    for sample in SAMPLES.split(' ') {
        for place in 0..=sample.len() {
            let (head, tail) = sample.split_at(place);
            show(head);
            for other in ["", "0", "3", "9", "-", "+", ":", ".", "T", "W", "Z", "é"] {
                show(&[head, other, tail.get(1..).unwrap_or("")].concat());
            }
        }
    }
}

//! Where the records of a handle (AMD's 0.2) differ from those of `parse_data` (0.1.6). The expected
//! values are worked out from the rules in AMD's source.

use rocprof_trace_decoder::abi::status;
use sqtt_decode::target::Family;
use sqtt_decode::token::Encoder;

use crate::client::{Client, Decoder};
use crate::interface::client;

/// A trace whose kernel is at GPU address 0x1000.
pub fn trace_of(family: Family, lines: &[&str]) -> Vec<u8> {
    let mut encoder = Encoder::new(family, 0);
    encoder.push_line(match family {
        Family::Gfx9 => "REG_CS me=1 register=0xc value=0x10",
        _ => "REG compute=1 register=0xc value=0x10",
    });
    lines.iter().for_each(|line| encoder.push_line(line));
    encoder.finish()
}

/// What `parse_data` and a handle deliver.
fn both(family: Family, lines: &[&str], code: &[&str]) -> [Client; 2] {
    let code = Vec::from_iter(code.iter().map(|&text| (text, 4)));
    let [mut old, mut source] = [(); 2].map(|()| client(vec![trace_of(family, lines)], &code));
    let (result, new) = Decoder::new().parse_from(&mut source);
    assert_eq!([old.parse(), result], [status::SUCCESS; 2]);
    [old, new]
}

fn wave_lines(client: &Client) -> String {
    let of_wave = |line: &&String| ["wave", "inst", "state"].iter().any(|w| line.starts_with(w));
    Vec::from_iter(client.lines.iter().filter(of_wave).cloned()).join(", ")
}

const GFX9_BARRIER: &[&str] = &[
    "8 WAVE_START",
    "20 ISSUE status=2",
    "20 INST opcode=15",
    "100 ISSUE status=3",
    "200 ISSUE status=2",
    "200 INST opcode=15",
    "208 WAVE_END",
];

#[test]
fn gfx9_has_two_records_for_a_barrier_and_a_plain_end() {
    let [old, new] = both(Family::Gfx9, GFX9_BARRIER, &["s_barrier", "s_endpgm"]);
    assert_eq!(
        wave_lines(&old),
        "wave 0 0 0 8 208 0, inst 20 9 84 84 0 4096, inst 104 11 0 100 0 4100, \
         state 1 12, state 3 84, state 2 0, state 3 100, state 1 4"
    );
    assert_eq!(
        wave_lines(&new),
        "wave 0 0 0 8 212 0, inst 20 11 0 4 0 4096, inst 24 9 80 80 0 4096, \
         inst 200 11 0 4 0 4100, state 1 12, state 2 4, state 3 80, state 2 96, state 2 12"
    );
}

#[test]
fn gfx9_keeps_both_records_without_code() {
    let [old, new] = both(Family::Gfx9, GFX9_BARRIER, &[]);
    assert_eq!([old, new].map(|client| client.waves[0].instructions.len()), [2, 3]);
}

#[test]
fn gfx9_has_events_and_dispatches_through_both_interfaces() {
    let marker = |value: u32| format!("REG me=1 pipe=2 write=1 register=0xc342 value={value}");
    let markers = [0x434f_5200, 0x104, 0x1000, 4, 7 << 2, 4, 7 << 2 | 1].map(marker);
    let others = [
        "8 REG_CS me=1 register=0 value=1",
        "12 REG_CS pipe=3 register=0x7f value=7",
        "REG_CS register=0x7f value=8",
        "16 MISC event=4",
        "20 MISC event=5",
        "24 MISC event=2",
        "28 MISC event=6",
    ];
    let lines = [&markers.each_ref().map(String::as_str)[..], &others].concat();
    let [old, new] = both(Family::Gfx9, &lines, &[]);
    assert_eq!(old.lines, new.lines);

    let events =
        new.events.iter().map(|e| (e.time, e.event_type, e.me, e.pipe, e.flags, e.payload));
    let of_engine = [(16, 9), (20, 10), (24, 6), (28, 3)].map(|(time, id)| (time, id, 0, 0, 0, 0));
    let of_queues = [(0, 7, 0, 2, 1, 7), (0, 8, 0, 2, 1, 7), (12, 1, 1, 3, 0, 0)];
    assert_eq!(Vec::from_iter(events), [&of_queues[..], &of_engine].concat());
    let [dispatch] = new.dispatches[..] else { panic!("{:?}", new.dispatches) };
    assert_eq!((dispatch.time, dispatch.entry.address), (8, 0x1000));
    assert_eq!(new.lines[3..5], ["dispatch 8", "event 1"]);
}

#[test]
fn gfx9_reads_realtime_packets_of_either_length() {
    let realtime = |packets: &[&[u32]]| {
        let mut lines = vec!["REG write=1 register=0xc342 value=0x434f5200".to_owned()];
        for (packet, time) in packets.iter().zip((100..).step_by(100)) {
            let write = |word| format!("{time} REG write=1 register=0xc343 value={word}");
            lines.extend(packet.iter().map(write));
        }
        let [old, _] = both(Family::Gfx9, &Vec::from_iter(lines.iter().map(String::as_str)), &[]);
        let samples = old.lines.iter().filter_map(|line| line.strip_prefix("realtime "));
        Vec::from_iter(samples).join(", ")
    };
    // The low half wraps, and then looks like a head.
    let usual: [&[u32]; 4] = [&[5, !9, 0, !4], &[7, 0], &[7, 5], &[5, 9, 1, 10]];
    let counted: [&[u32]; 4] =
        [&[0x3005, !9, 0, !4], &[0x1007, 0], &[0x2007, 5, 5], &[0x4005, 9, 1, 10, 7]];
    for packets in [usual, counted] {
        let expected = "100 4294967291, 200 4294967296, 300 4294967301, 400 4294967306";
        assert_eq!(realtime(&packets), expected);
    }
    // A low half with nothing before it, and a stray word.
    assert_eq!(realtime(&[&[7, 5], &[0x1234_5005], &[5, 9, 1, 10]]), "300 4294967306");
}

#[test]
fn a_barrier_of_gfx11_is_a_message_until_the_next_token() {
    let wave = |next: &[&str], text: &str| {
        let lines = [&["1 WAVE_START", "2 VALU", "5 INST opcode=19"], next, &["60 WAVE_END"]];
        let code = ["v_nop", "s_barrier", text, "s_endpgm"];
        let [old, new] = both(Family::Gfx11, &lines.concat(), &code);
        assert_eq!(old.lines[3], "inst 3 9 2 3 0 4100");
        let lines = wave_lines(&new).replace("wave 0 0 0 1 60 0, inst 2 6 0 1 0 4096, ", "");
        lines.replace("inst 51 11 0 9 0 4108, state 1 1, state 2 1, ", "")
    };
    assert_eq!(
        wave(&["50 VALU"], "v_nop"),
        "inst 3 11 2 47 0 4100, inst 50 6 0 1 0 4104, state 3 48, state 2 9"
    );
    assert_eq!(
        wave(&["50 IMM_ONE"], "s_nop 0"),
        "inst 3 11 2 47 0 4100, inst 50 9 0 1 0 4104, state 3 48, state 2 9"
    );
    assert_eq!(
        wave(&["41 WAVE_READY slots=1", "50 VALU"], "v_nop"),
        "inst 3 11 2 36 0 4100, inst 40 6 10 11 0 4104, state 3 37, state 4 10, state 2 10"
    );
    assert_eq!(
        wave(&["41 WAVE_READY slots=1", "50 IMM_ONE"], "s_nop 0"),
        "inst 3 11 2 36 0 4100, inst 39 9 11 12 0 4104, state 3 48, state 2 9"
    );
}

//! Single words with their text written out, so that these tests need no LLVM.

use sqtt_decode::isa::{Class, Decoded, Decoder};

/// The GPU, the words and the text of each line of `table`.
fn rows(table: &str) -> impl Iterator<Item = (Decoder, Vec<u8>, &str)> {
    table.trim().lines().map(|line| {
        let [gpu, words, text] = Vec::from_iter(line.trim().splitn(3, " | ")).try_into().unwrap();
        let words = words.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap());
        let decoder = Decoder::builtin(gpu.parse().unwrap()).unwrap();
        (decoder, words.flat_map(u32::to_le_bytes).collect(), text)
    })
}

/// Checks the size and text of each row, with bytes after it so that too great a size shows.
#[track_caller]
fn check(table: &str) -> Vec<Decoded> {
    let check = |(decoder, bytes, text): (Decoder, Vec<u8>, &str)| {
        let decoded = decoder.decode(&[&bytes[..], &[0; 12]].concat());
        assert_eq!((decoded.size as usize, decoded.text.as_str()), (bytes.len(), text));
        decoded
    };
    rows(table).map(check).collect()
}

/// The words are `llvm-mc`'s for these lines.
#[test]
fn each_kind_of_instruction_has_llvms_text() {
    check(
        "gfx908 | d3cc0900 04020500 | v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15] cbsz:1 abid:1
        gfx908 | 020004f9 26101501 | v_add_f32_sdwa v0, -v1, |v2| dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 src1_sel:DWORD
        gfx90a | 7e0002fa ff015301 | v_mov_b32_dpp v0, v1 row_newbcast:3 row_mask:0xf bank_mask:0xf
        gfx90a | f0001f00 00020004 | image_load v[0:3], v4, s[8:15] dmask:0xf unorm
        gfx942 | e05e5010 02810001 | buffer_load_dwordx4 a[0:3], v1, s[4:7], s2 offen offset:16 sc0 nt
        gfx942 | bf8c8075 | s_waitcnt vmcnt(37) lgkmcnt(0)
        gfx950 | d3ac0000 00022b14 d3ad8c00 44021100 | v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[8:13], a[0:3], v20, v21 op_sel_hi:[0,0,0] cbsz:4 blgp:2
        gfx1010 | 7e0002e9 05397701 | v_mov_b32_dpp v0, v1 dpp8:[7,6,5,4,3,2,1,0]
        gfx1030 | f0800f0a 00820004 00000009 | image_sample  v[0:3], [v4, v9], s[8:15], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D
        gfx1030 | d54b0000 8409ff01 40490fdb | v_fma_f32 v0, v1, 0x40490fdb, -v2
        gfx1100 | c8500501 00020104 40490fdb | v_dual_fmaak_f32 v0, v1, v2, 0x40490fdb :: v_dual_mov_b32 v3, v4
        gfx1100 | 65010501 | v_add_f16_e32 v0.h, v1.l, v2.h
        gfx1100 | cc404000 1c022108 | v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]
        gfx1150 | a000f201 | s_add_f32 s0, s1, 1.0
        gfx1201 | ee0d4000 01180000 00000001 | global_atomic_add_u32 v0, v1, v2, s[0:1] th:TH_ATOMIC_RETURN scope:SCOPE_DEV
        gfx1250 | cc350000 04020501 cc330000 04a23108 | v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v1, v2
        gfx1250 | 7e003afe 9abcdef0 12345678 | v_mov_b64_e32 v[0:1], 0x123456789abcdef0",
    );
}

#[test]
fn the_manuals_win_where_llvm_refuses() {
    check(
        // Stray bits in unused fields, among them the code of a literal.
        "gfx942 | d1620001 04120702 | v_rcp_f32_e64 v1, v2
        gfx1100 | d5aa0001 03fdff02 | v_rcp_f32_e64 v1, v2
        gfx1201 | d5aa0001 02010102 | v_rcp_f32_e64 v1, v2
        gfx1100 | d8340000 05040201 | ds_store_b32 v1, v2
        gfx1100 | be8047ff | s_getpc_b64 s[0:1]",
    );
    check(
        // The prefix's third source is unused. LLVM takes only 0x100 there.
        "gfx1250 | cc350000 00020501 cc330000 04a23108 | v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v1, v2
        gfx1250 | cc3a0000 02010080 cc884000 1a024110 | v_wmma_scale16_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], 0, 0, 0",
    );
    check(
        // A high half from gfx12 on, and a comparison with DPP before gfx11.
        "gfx1201 | 65010501 | v_add_f16_e32 v0.h, v1.l, v2.h
        gfx942 | 7c8204fa ff010101 | v_cmp_lt_f32_dpp vcc, v1, v2 row_shl:1 row_mask:0xf bank_mask:0xf",
    );
}

#[test]
fn an_unknown_opcode_is_data_of_its_encodings_size() {
    let unknown = check(
        "gfx942 | ffffffff | .long 0xffffffff
        gfx942 | d3000000 bf810000 | .long 0xd3000000, 0xbf810000
        gfx1100 | bfff0000 | .long 0xbfff0000
        gfx1201 | ee3fc000 bfb00000 bfb00000 | .long 0xee3fc000, 0xbfb00000, 0xbfb00000",
    );
    assert!(unknown.iter().all(|decoded| decoded.facts.class == Class::Undecodable));
}

#[test]
fn gfx1250s_copies_raise_the_counters_that_its_waits_name() {
    let decoded = check(
        "gfx1250 | d0710001 7c000000 7c7c0400 | tensor_load_to_lds s[0:3], s[4:11]
        gfx1250 | ee18007c 00000001 00000002 | global_load_async_to_lds_b32 v1, v[2:3], off
        gfx1250 | bfcb0001 | s_wait_tensorcnt 0x1
        gfx1250 | bfca0002 | s_wait_asynccnt 0x2",
    );
    let feeds = decoded.iter().flat_map(|each| &each.facts.feeds).map(|feed| feed.counter.name());
    assert_eq!(Vec::from_iter(feeds), ["tensorcnt", "asynccnt"]);
    let waits = decoded.iter().flat_map(|each| &each.facts.waits);
    let waits = waits.map(|wait| (wait.counter.name(), wait.outstanding));
    assert_eq!(Vec::from_iter(waits), [("tensorcnt", 1), ("asynccnt", 2)]);
}

; Each group of operands has its own bank, so that a register in the wrong group shows.
kernel:
s_set_vgpr_msb 0x79
v_fma_f32 v0, -v1, |v2|, v3
v_add_f32 v0, v1, v2
v_fmac_f32 v0, v1, v2
v_fmamk_f32 v0, v1, 0x1234, v2
v_fmaak_f32 v0, v1, v2, 0x1234
v_add_f64 v[0:1], v[2:3], v[4:5]
v_mov_b32_dpp v0, v1 row_shl:1
v_cmp_eq_u32 vcc_lo, v1, v2
v_readlane_b32 s0, v1, s2
v_writelane_b32 v0, s1, s2
v_swap_b32 v0, v1
v_dual_add_f32 v0, v1, v2 :: v_dual_fmamk_f32 v3, v4, 0x1234, v7
v_dual_fma_f32 v0, v1, v2, v3 :: v_dual_fma_f32 v5, v6, v7, v8
ds_store_2addr_b32 v0, v1, v2
ds_load_b32 v0, v1
ds_add_rtn_u32 v0, v1, v2
global_load_b32 v0, v[2:3], off
global_store_b32 v[2:3], v4, off
global_atomic_add_u32 v0, v[2:3], v4, off th:TH_ATOMIC_RETURN
global_load_async_to_lds_b32 v0, v[2:3], off
global_store_async_from_lds_b32 v[2:3], v0, off
scratch_store_b32 v0, v1, off
flat_load_b32 v0, v[2:3]
buffer_load_b32 v0, v1, s[0:3], s0 offen
buffer_store_b32 v0, v1, s[0:3], s0 offen
v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31]
v_wmma_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47]
v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v1, v2
v_swmmac_f32_16x16x64_f16 v[0:7], v[8:15], v[16:31], v32
v_cndmask_b32_dpp v0, v1, |v2|, vcc_lo row_shl:1
v_add_f32 v0, v1, v2
s_cbranch_scc0 0
v_add_f32 v0, v1, v2
v_add_f32 v0, v1, v2
s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 12, 8), 0x1b000
v_fma_f32 v0, v1, v2, v3
s_set_vgpr_msb 0x4079
v_fma_f32 v0, v1, v2, v3
v_wmma_ld_scale_paired_b32 v1, v2
s_set_vgpr_msb 0xe4
v_fma_f32 v0, v1, v2, v3
buffer_store_b32 v0, v1, s[0:3], s0 offen
ds_add_rtn_u32 v0, v1, v2
global_atomic_add_u32 v0, v[2:3], v4, off th:TH_ATOMIC_RETURN
s_set_vgpr_msb 0
v_fma_f32 v0, v1, v2, v3
s_endpgm

// No symbol has a size, and the blocks do not run in the order in which they lie.
    .text
    .globl first, second
    .type first, @function
    .type second, @function
    .p2align 8
first:
    s_branch set_up
finish:
    v_mov_b32 v1, v0
    s_endpgm
set_up:
    v_mov_b32 v0, 0
    s_branch finish

    .p2align 8
second:
    v_mov_b32 v2, 2
    s_endpgm
    .p2align 8

    .section .sqtt_funcmap
    .asciz "K:first@first.s:7\nU:3:warm-up\n"

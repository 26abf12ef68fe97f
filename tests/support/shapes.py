# SPDX-License-Identifier: Apache-2.0
"""Assembly for the random programs: the shapes of code that fool a matcher of addresses.

Every function takes (x, depth) and returns a number. A shape is a run of adjacent functions, @a,
@b and so on, of which those written with `hidden` must not be called from elsewhere. @c is a C
function, which stops calling when depth is 0. @k is a small constant.
"""

MACROS = """
.macro function name
  .globl \\name
  .type \\name, @function
\\name:
.endm
.macro hidden name
  function \\name
.endm
.macro end name
  .size \\name, . - \\name
.endm
.macro push
  addi sp, sp, -16; sw ra, 12(sp); sw a1, 8(sp)
.endm
.macro pop
  lw ra, 12(sp); lw a1, 8(sp); addi sp, sp, 16
.endm
.text
"""

SHAPES = {
    "one_instruction": """
        function @a; ret; end @a
        hidden @b; ret; end @b
        function @d; ret; end @d
        function @e; j @c; end @e
        hidden @f; ret; end @f""",
    "tail_to_next": """
        function @a; addi a0, a0, @k; j @b; end @a
        function @b; j @d; end @b
        function @d; xori a0, a0, @k; ret; end @d""",
    "run_on": """
        function @a; addi a0, a0, @k; end @a
        function @b; addi a0, a0, 1; end @b
        function @d; mul a0, a0, a0; xori a0, a0, @k; end @d
        function @e; ret; end @e""",
    "conditional_tail": """
        function @a; andi a2, a0, 2; beqz a2, @d; addi a0, a0, @k; ret; end @a
        function @b; andi a2, a0, 4; bnez a2, @d; end @b
        function @d; addi a0, a0, @k; ret; end @d""",
    "branch_over_run_on": """
        function @a; andi a2, a0, 1; beqz a2, 1f; end @a
        function @b; addi a0, a0, @k; 1: srli a0, a0, 1; ret; end @b""",
    "loop_at_entry": """
        function @a; addi a1, a1, -1; addi a0, a0, @k; bgez a1, @a; ret; end @a""",
    "loop_runs_on_into_loop": """
        function @a; srli a1, a1, 1; bnez a1, @a; end @a
        function @b; srli a0, a0, 9; bnez a0, @b; end @b
        function @d; addi a0, a0, @k; ret; end @d""",
    "loop_at_entry_with_call": """
        function @a; beqz a1, 1f; addi a1, a1, -1
          push; li a1, 0; call @c; pop; j @a
          1: ret; end @a""",
    "branch_to_return_site": """
        function @a; push; beqz a1, 1f; addi a1, a1, -1; addi a0, a0, @k
          andi a2, a0, 3; beqz a2, 1f; call @a
          1: pop; ret; end @a""",
    "jump_to_return_site": """
        function @a; push; andi a2, a0, 1; beqz a2, 2f; call @b
          1: pop; ret
          2: la t1, 1b; jr t1; end @a
        function @b; addi a0, a0, @k; ret; end @b""",
    "loop_at_return_site": """
        function @a; push; call @b
          1: addi a1, a1, -1; bgez a1, 1b; pop; ret; end @a
        function @b; addi a0, a0, @k; ret; end @b""",
    "return_into_next": """
        function @a; push; call @c; end @a
        hidden @b; pop; ret; end @b""",
    "shared_epilogue": """
        function @a; push; call @c; j 1f; end @a
        function @b; push; addi a0, a0, @k; 1: pop; ret; end @b""",
    "mutual_tails": """
        function @a; beqz a1, 1f; addi a1, a1, -1; j @b; 1: ret; end @a
        function @b; addi a0, a0, @k; la t1, @a; jr t1; end @b""",
    "far_calls": """
        .option push; .option norelax
        function @a; push; call @b; pop; tail @b; end @a
        function @b; addi a0, a0, @k; ret; end @b
        .option pop""",
    "calls_back_to_back": """
        function @a; push; call @b; call @b; call @d; pop; ret; end @a
        function @b; addi a0, a0, @k; end @b
        function @d; ret; end @d""",
}

# Calls that never return, the first to the very next address, the second with a function after it.
FINALE = """
function finale; jal finale_next; end finale
function finale_next; jal finale_last; end finale_next
function after_finale; ret; end after_finale
function finale_last
  li a0, 0x100000; li a1, 0x5555; sw a1, 0(a0)
  1: j 1b
end finale_last
"""

# Handlers call the C side's `on_trap`, except that most timer interrupts only set the timer again,
# to `pace` times a random delay. That comes last of all, so interrupts can follow with no gap.
TRAPS = """
.macro each_saved operation
  .set offset, 16
  .irp register, ra, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7
    \\operation \\register, offset(sp)
    .set offset, offset + 4
  .endr
.endm
.macro handler name
  .balign 4
  function \\name
  addi sp, sp, -80; sw t0, 0(sp); sw t1, 4(sp)
  csrr t0, mcause; li t1, 0x80000007; bne t0, t1, 1f
  csrr t0, mscratch; srli t0, t0, 29; bnez t0, 3f
  1: each_saved sw
  csrr a0, mcause; csrr t0, mepc; csrr t1, mstatus
  bltz a0, 1f; addi t0, t0, 4
  1: sw t0, 8(sp); sw t1, 12(sp); sw a0, 72(sp)
  call on_trap
  lw t0, 8(sp); lw t1, 12(sp); csrw mstatus, t1; csrw mepc, t0
  each_saved lw
  lw t0, 72(sp); li t1, 0x80000007; bne t0, t1, 2f
  3: csrr t1, mscratch; li t0, 1664525; mul t1, t1, t0; addi t1, t1, 1; csrw mscratch, t1
  srli t1, t1, 20; andi t1, t1, 31; lw t0, pace; mul t1, t1, t0
  lui t0, 0x200c; lw t0, -8(t0); add t1, t1, t0  # mtime
  lui t0, 0x2004; sw t1, 0(t0)  # mtimecmp
  2: lw t0, 0(sp); lw t1, 4(sp); addi sp, sp, 80
  mret
  end \\name
.endm
handler trap_any
handler trap_timer
handler trap_load

.balign 64
function vectors
.option push; .option norvc; .option norelax
.rept 7; j trap_any; .endr
.rept 4; j trap_timer; .endr
j trap_load
.option pop
end vectors

function set_vector; csrw mtvec, a0; ret; end set_vector
function allow; csrs mie, a0; csrsi mstatus, 8; ret; end allow
function forbid; csrc mie, a0; ret; end forbid
function hold; csrci mstatus, 8; csrs mie, a0; ret; end hold
function system_call; ecall; ret; end system_call
function system_call_late; addi a0, a0, 1; ecall; j system_call; end system_call_late
"""

# SPDX-License-Identifier: Apache-2.0
"""The kinds of traps on RV64, from QEMU's log, and on a PicoRV32 that does not halt on faults."""

import dataclasses
import re
from pathlib import Path

import pytest

from support import ROOT, firmware, programs, simulator
from support.listing import Flow, Instruction
from support.steps import Step
from support.tool import by_name, bystander, execute, parse_csv, table, watching
from test_other_isas import LogTrial, write_fetches
from test_other_values import RV64

RV64_PROGRAM = r"""
#define TRAP __attribute__((interrupt, aligned(4), used))
#define READ(csr) ({ unsigned long word; __asm__ volatile("csrr %0, " #csr : "=r"(word)); word; })
#define WRITE(csr, value) __asm__ volatile("csrw " #csr ", %0" : : "r"(value))
#define SOFTWARE (*(volatile u32 *)0x2000000)
#define SKIP WRITE(mepc, READ(mepc) + 4)
#define MEND __asm__ volatile("addi t6, t6, 8; slli t6, t6, 28")
#define LOWER __asm__ volatile("sext.w t6, t6")
/* Unseen by the tool, this lets the next try succeed, as a bus that recovers would. */
#define RECOVER (*site = 0x13)
extern u32 load[];
u32 *volatile site = load;
volatile long cells[4];
/* Nothing answers at the address in t6. */
APART void faulty(void) {
    __asm__ volatile("li t6, ADDRESS; .balign 4; load: lw t5, 0(t6); nop" : : : "t5", "t6");
}
APART void busy(void) {
    SOFTWARE = 1;
    /* The interrupt is taken after the first instruction, between two that access memory. */
    __asm__ volatile("ENABLE; ld t5, 0(sp); addiw t5, t5, 99; DISABLE" : : : "t5");
}
HANDLER
APART u32 begin(void) {
    u32 word = *site;
    WRITE(mtvec, trap);
    UNMASK;
    for (int i = 0; i < FAULTS; i++) { *site = word; faulty(); }
    for (int i = 0; i < INTERRUPTS; i++) busy();
    return 0;
}
"""
SERVE = "TRAP void trap(void) {{ {}; if ({}) SOFTWARE = 0; else {{ {}; cells[0]++; }} }}"
CAUSE = "unsigned long cause = READ(mcause)"
TOLD = {
    "sign-mends": SERVE.format(CAUSE, "(long)cause < 0", "MEND"),
    "shift-skips": SERVE.format(CAUSE, "cause >> 63", "SKIP"),
    "mask-retries": SERVE.format(CAUSE, "cause & 1UL << 63 && (cause & 255) == 3", "RECOVER"),
    "equal-skips": SERVE.format(CAUSE, "cause == 0x8000000000000003", "SKIP"),
    "word-skips": SERVE.format("int cause = READ(mcause)", "cause != 5", "SKIP"),
    "blind-mends": "TRAP void trap(void) { MEND; }",
}
NESTS = """APART void tick(void) { SOFTWARE = 0; }
    TRAP void trap(void) {
        unsigned long pc = READ(mepc), status = READ(mstatus);
        tick();
        WRITE(mstatus, status);
        WRITE(mepc, pc); }"""
RETRIES = "TRAP void trap(void) { SOFTWARE = 0; RECOVER; }"
LINE = re.compile(
    r"^Trace \d+: \S+ \[\w+/(?P<pc>\w+)/|^(?P<undone>Stopped execution|cpu_io_recompile)"
    r"|async:(?P<asynchronous>\d).*?epc:0x(?P<epc>\w+)",
    re.MULTILINE,
)


def riscv_flows(lines):
    kinds = {"jal": Flow.CALL, "jalr": Flow.CALL, "ret": Flow.RETURN, "mret": Flow.TRAP_RETURN}
    for address, size_bytes, mnemonic, _ in lines:
        yield address, Instruction(size_bytes, kinds.get(mnemonic, Flow.PLAIN), mnemonic)


class WideTrial(LogTrial):
    first_call, logged = "begin()", "exec,int"

    def __init__(self, folder, handler, faults, interrupts, level="-O2", quiet=True):
        words = {
            "HANDLER": handler,
            "FAULTS": faults,
            "INTERRUPTS": interrupts,
            "ADDRESS": 0x7F0002000000 if "LOWER" in handler else 0,
            "UNMASK": "WRITE(mie, 8)" if interrupts or "MEND" in handler else "",
            "ENABLE": "csrsi mstatus, 8" if interrupts else "",
            "DISABLE": "csrci mstatus, 8" if interrupts else "",
        }
        self.more_source = re.sub("|".join(words), lambda word: str(words[word[0]]), RV64_PROGRAM)
        isa = RV64 | {"flags": RV64["flags"] + " -misa-spec=2.2", "flows": riscv_flows}
        recipe = dataclasses.replace(programs.recipe(0), optimization=level)
        super().__init__(folder, "rv64", recipe, isa)
        kinds = [kind for kind, _ in self.turns.values()]
        assert (kinds.count("exception"), kinds.count("interrupt")) == (faults, interrupts)
        with self.platform.open("a") as file:
            file.write("retire_port = pc\n" + "quiet_faults = no\n" * (not quiet))

    def _read(self, log):
        """An instruction that faults does not retire."""
        pcs, self.turns = [], {}
        for line in LINE.finditer(log):
            if line["pc"] and int(line["pc"], 16) >= self.listing.entry:
                pcs.append(int(line["pc"], 16))
            elif line["undone"] or line["asynchronous"] == "0":
                pcs.pop()
            if line["epc"]:
                kind = ("exception", "interrupt")[int(line["asynchronous"])]
                self.turns[len(pcs) - 1] = (kind, int(line["epc"], 16))
        return pcs

    def _steps(self):
        for index, (pc, target) in enumerate(zip(self.pcs, self.pcs[1:], strict=False)):
            kind, origin = self.turns.get(index, ("", target))
            yield Step(pc, origin, index)
            if kind:
                yield Step(origin, target, index, kind)

    def refuses(self, name):
        done = self.observe([name], "retire", status=1)
        assert "an interrupt or an exception" in done.stderr
        assert by_name(parse_csv(done.stdout))[name]["exec_max"] == ""
        assert self.events(status=1) == self.whole.event_rows(self.selected([name]))
        return done.stderr


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", TOLD)
def test_rv64_keeps_a_fault_in_and_an_interrupt_out(tmp_path, name, level):
    # A test of the code alone sends the other bus errors the way of an interrupt.
    quiet = name != "word-skips"
    trial = WideTrial(tmp_path, TOLD[name], 3, 0 if "blind" in name else 3, level, quiet)
    trial.check(["faulty", "busy"], "retire")


def test_rv64_may_mend_the_upper_half_alone(tmp_path):
    handler = "TRAP void trap(void) { LOWER; }"
    WideTrial(tmp_path, handler, 3, 0, quiet=False).refuses("faulty")


def test_rv64_may_save_and_restore_mepc(tmp_path):
    WideTrial(tmp_path, NESTS, 0, 3, quiet=False).check(["busy"], "retire")


def test_a_bus_error_that_is_only_retried_is_no_interrupt(tmp_path):
    assert "quiet_faults = no" in WideTrial(tmp_path, RETRIES, 3, 3).refuses("faulty")


def test_an_image_that_enables_no_interrupt_takes_none(tmp_path):
    WideTrial(tmp_path, RETRIES, 3, 0, quiet=False).refuses("faulty")


BENCH = """
module tb;
    reg clk = 0, resetn = 0, mem_ready = 0, tick = 0;
    reg [31:0] ram[0:1023], mem_rdata, age = 0;
    wire [31:0] mem_addr, eoi, rvfi_pc_rdata, rvfi_pc_wdata, rvfi_insn;
    wire mem_valid, mem_instr, trap, rvfi_valid, rvfi_trap, rvfi_intr;
    picorv32 #(.ENABLE_IRQ(1), .REGS_INIT_ZERO(1)) cpu (
        .clk, .resetn, .mem_valid, .mem_instr, .mem_ready, .mem_addr, .mem_rdata, .trap, .eoi,
        .irq({27'b0, tick, 4'b0}),
        .rvfi_valid, .rvfi_trap, .rvfi_intr, .rvfi_pc_rdata, .rvfi_pc_wdata, .rvfi_insn);
    initial begin $readmemh("fw.hex", ram); $dumpfile("retire.vcd"); $dumpvars(1, tb); end
    always #5 clk = !clk;
    always @(posedge clk) begin
        age <= age + 1;
        resetn <= age > 3;
        tick <= age > 1500 && age % 307 == 0;
        mem_ready <= mem_valid && !mem_ready;
        mem_rdata <= ram[mem_addr >> 2];
        if (mem_valid && mem_ready && mem_instr) $display("fetch %0d %0d", mem_addr, eoi);
        if (trap === 1 || age > 20000) $finish;
    end
endmodule
"""
PICO_PROGRAM = r"""
.macro function name; .globl \name; .type \name, @function; \name:; .endm
.macro end name; .size \name, . - \name; .endm
.macro maskirq register; .insn r 0x0B, 0, 3, zero, \register, zero; .endm
function _start; j main; nop; nop; nop; end _start
function trap
    .insn r 0x0B, 0, 0, t6, x1, zero
    TEST
    nop; nop
1:  andi t5, t6, 16; beqz t5, 2f; nop; nop
2:  .insn r 0x0B, 0, 2, zero, zero, zero
end trap
function main
    maskirq zero
    call breaks; nop; call calls; nop; call illegal; nop; call misaligned; nop; call busy
    li t0, -1; maskirq t0; ebreak
end main
function breaks; nop; ebreak; nop; ret; end breaks
function calls; nop; ecall; nop; ret; end calls
function illegal; nop; .insn r 0x33, 0, 1, a0, a0, a0; nop; ret; end illegal
function misaligned; nop; lw a0, 1(zero); nop; ret; end misaligned
function busy; li a1, 150; 1: lw a0, 0(zero); addi a1, a1, -1; nop; bnez a1, 1b; nop; ret; end busy
"""
PICO_PLATFORM = """isa = rv32i
clock = 1MHz
taps = bus, retire
marks_jumps = no
prefetch_words = 0..1
jump_prefetch_words = 0
code_cache = no
data_cache = none
trap_vector = 0x10
"""
FAULTY = ["breaks", "calls", "illegal", "misaligned"]


def run_picorv32(folder, test):
    """Each fetch, with the lines that the core is serving."""
    core = Path(pytest.importorskip("pythondata_cpu_picorv32").data_location) / "picorv32.v"
    (folder / "fw.s").write_text(PICO_PROGRAM.replace("TEST", test))
    (folder / "tb.v").write_text(BENCH)
    (folder / "pico.platform").write_text(PICO_PLATFORM)
    for command in (
        "riscv64-unknown-elf-gcc -march=rv32i -mabi=ilp32 -g -nostdlib -Ttext=0 fw.s -o fw.elf",
        "riscv64-unknown-elf-objcopy -O verilog --verilog-data-width 4 fw.elf fw.hex",
    ):
        execute(*command.split(), cwd=folder)
    execute("iverilog", "-g2012", "-DRISCV_FORMAL", "-s", "tb", "tb.v", core, cwd=folder)
    log = execute("vvp", "a.out", cwd=folder).stdout
    fetches = [(int(at), int(lines)) for at, lines in re.findall(r"fetch (\d+) (\d+)", log)]
    write_fetches(folder / "bus.vcd", [at for at, _ in fetches])
    return fetches


def replay(folder, tap, status):
    target = ("--platform", folder / "pico.platform", "--tap", tap, "--format", "csv")
    files = (folder / f"{tap}.vcd", folder / "fw.elf")
    done = bystander("replay", *files, *watching(*FAULTY, "busy"), *target, status=status)
    return by_name(parse_csv(done.stdout)), done.stderr


def test_picorv32s_handler_tells_its_faults_by_their_lines(tmp_path):
    fetches = run_picorv32(tmp_path, "andi t5, t6, 6; beqz t5, 1f")
    assert {lines for _, lines in fetches} == {0, 2, 4, 16}
    rows, _ = replay(tmp_path, "bus", 0)
    for name in FAULTY:
        assert int(rows[name]["exec_max"]) == int(rows[name]["max"]) > 10
    served = sum(lines == 16 for _, lines in fetches)
    assert int(rows["busy"]["max"]) - int(rows["busy"]["exec_max"]) == served > 20


@pytest.mark.parametrize("tap", ["bus", "retire"])
def test_picorv32s_faults_are_never_taken_for_interrupts(tmp_path, tap):
    run_picorv32(tmp_path, "")
    rows, message = replay(tmp_path, tap, 1)
    assert "an interrupt or an exception" in message and "quiet_faults = no" in message
    for name in FAULTY:
        shown = name in ("breaks", "calls")
        assert rows[name]["max"] and rows[name]["exec_max"] == (rows[name]["max"] if shown else "")


def test_picorv32s_flags_count_only_if_it_halts_on_faults(tmp_path):
    simulator.require("picorv32")
    source = "volatile int sink; int main(void) { for (int i = 0; i < 300; i++) sink = i; }"
    elf = firmware.build(tmp_path, {"main.c": source}, "-O2", platform="picorv32")
    text = (ROOT / "sim" / "platforms" / "picorv32.platform").read_text()
    (tmp_path / "own.platform").write_text(text.replace("quiet_faults = no", ""))
    command = ("observe", elf, "-w", "main", "--tap", "retire", "--set", "interrupts=30000")
    (row,) = table(*command, "--platform", "picorv32")
    assert int(row["exec_max"]) < int(row["max"])
    done = bystander(*command, "--platform", "./own.platform", "-o", "t", status=1)
    assert "PicoRV32 flags both alike" in done.stderr
    (stored,) = table("stats", "t", status=1)
    assert (stored["max"], stored["exec_max"]) == (row["max"], "")
    (tmp_path / "own.rules").write_text("quick: exec(main) <= 9\n")
    rules = ("--rules", "own.rules", "--on-chip", "--tap", "retire")
    done = bystander("observe", elf, *rules, "--platform", "./own.platform", status=2)
    assert "flags its faults as interrupts" in done.stderr

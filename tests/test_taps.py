# SPDX-License-Identifier: Apache-2.0
"""Each bus's observer, as `bystander rtl` writes it in Verilog, between cocotb's bus models.

The models run in taps/traffic.py under Icarus, and the stream goes through the real decoder.
"""

import json

import pytest
from cocotb_tools.runner import get_runner

from support import ROOT, benches, seeds
from support.benches import WATCHED, Record
from support.tool import bystander

IS_DATA = "({} >= 'h800)"
CPU_MASTER = 2


def registers(prefix, text):
    """Declarations, from words such as `haddr:32` and `hwrite`."""
    words = [(*word.split(":"), 1) for word in text.split()]
    return "".join(
        f"reg {f'[{int(bits) - 1}:0]' if int(bits) > 1 else ''} {prefix}_{name} = 0;\n"
        for name, bits, *_ in words
    )


def mirrored(signal, lane_bits=8):
    """A little-endian bus's lanes, as a big-endian bus would carry the same bytes."""
    return "{" + ", ".join(f"{signal}[{n * lane_bits} +: {lane_bits}]" for n in range(4)) + "}"


def names(text):
    return [word.split(":")[0] for word in text.split()]


def ahb(_, big_endian):
    """The models have no HPROT, HMASTER or bursts, so the bench makes them from the address."""
    signals = "haddr:32 hsize:3 htrans:2 hwdata:32 hrdata:32 hwrite hready hresp"
    wires = {name: f"m_{name}" for name in names(signals)}
    wires |= {f"fetch_{name}": f"i_{name}" for name in names(signals)}
    wires |= {
        "htrans": "m_haddr == last + 4 ? {m_htrans[1], 1'b1} : m_htrans",  # SEQ or BUSY.
        "hresp": "m_hresp ? answer : 0",
        "hprot": IS_DATA.format("m_haddr"),
        "hmaster": f"{IS_DATA.format('m_haddr')} ? m_haddr[5:2] : {CPU_MASTER}",
    }
    if big_endian:
        wires |= {name: mirrored(f"m_{name}") for name in ("hwdata", "hrdata")}
    body = """reg [1:0] answer = 0; reg [31:0] last = 0;
        always @(posedge clk) if (m_hready && m_htrans[1]) last <= m_haddr;\n"""
    return wires, registers("m", signals) + registers("i", signals) + body


def wishbone(bus, big_endian):
    body = ""
    for p in "mi":
        body += registers(p, "cyc stb we adr:32 sel:4 datwr:32")
        body += registers(f"{p}s", "ack err rty datrd:32")
        stalls = bus == "wishbone-pipelined"
        if stalls:
            body += f"reg {p}_stall = 0; always @(posedge clk) {p}_stall <= $random % 3 == 0;\n"
        body += f"""
            wire {p}s_cyc = {p}_cyc, {p}s_we = {p}_we;
            wire {p}s_stb = {p}_stb {f"&& !{p}_stall" if stalls else ""};
            wire [31:0] {p}s_adr = {p}_adr, {p}s_datwr = {p}_datwr, {p}_datrd = {p}s_datrd;
            wire {p}_ack = {p}s_ack, {p}_err = {p}s_err, {p}_rty = {p}s_rty;
        """
    signals = names("cyc stb we adr sel ack err rty stall")
    wires = {name: f"m_{name}" for name in signals} | {f"fetch_{n}": f"i_{n}" for n in signals}
    wires |= {
        "dat_w": mirrored("m_datwr") if big_endian else "m_datwr",
        "dat_r": mirrored("m_datrd") if big_endian else "m_datrd",
        "sel": mirrored("m_sel", 1) if big_endian else "m_sel",
        "instruction": f"!{IS_DATA.format('m_adr')}",
        "master": f"{IS_DATA.format('m_adr')} ? m_adr[5:2] : 0",
    }
    return wires, body


def axi_lite(_, big_endian):
    signals = """awvalid awready awaddr:32 awprot:3 wvalid wready wdata:32 wstrb:4 bvalid bready
        bresp:2 arvalid arready araddr:32 arprot:3 rvalid rready rdata:32 rresp:2"""
    wires = {name: f"m_{name}" for name in names(signals)} | {"aresetn": "!target_rst"}
    wires |= {f"fetch_{name}": f"i_{name}" for name in names(signals)}
    if big_endian:
        wires |= {name: mirrored(f"m_{name}") for name in ("wdata", "rdata")}
        wires["wstrb"] = mirrored("m_wstrb", 1)
    return wires, registers("m", signals) + registers("i", signals)


def simulate(folder, scene, *options):
    """Returns what the masters did, in order of cycle, and the observer's records."""
    options += ("--separate-fetch",) * scene["separate"] + ("--big-endian",) * scene["big_endian"]
    options += ("--retire", "pc") * (scene["tap"] == "retire")
    options += ("--cpu-master", CPU_MASTER) * (scene["bus"] == "ahb")
    bystander(
        "rtl",
        "--bus",
        scene["bus"],
        "--language",
        "verilog",
        *benches.SMALL,
        *options,
        "-o",
        folder,
    )
    glue = {"ahb": ahb, "wis": wishbone, "axi": axi_lite}[scene["bus"][:3]]
    wires, body = glue(scene["bus"], scene["big_endian"])
    if scene["bus"] == "ahb-lite":
        wires["hresp"] = "m_hresp"
    # Icarus drops a signal that nothing reads.
    body += 'initial if ($test$plusargs("waves")) $dumpvars;\n'
    benches.write_bench(folder, scene["tap"], wires, body)
    runner = get_runner("icarus")
    sources = [folder / "bench.v", folder / "bystander_observer.v"]
    runner.build(sources=sources, hdl_toplevel="bench", build_dir=folder)
    runner.test("traffic", "bench", extra_env={"SCENE": json.dumps(scene)})
    events = json.loads((folder / "events.json").read_text())
    return sorted(events, key=lambda e: e["cycle"]), benches.read_records(folder, scene["tap"])


def expected_jumps(events, tap):
    jumps, last = [], None
    for e in (e for e in events if e["kind"] == {"bus": "fetch", "retire": "retire"}[tap]):
        if last is None or e["address"] != last["address"] + last.get("length", 4):
            cycle = last["cycle"] if last and tap == "retire" else e["cycle"]
            jumps.append(Record("jump", cycle, last["address"] if last else 0, e["address"]))
        last = e
    return jumps


def expected_accesses(events, scene):
    """In order of cycle, a read before a write. Three bytes of a word cannot be reported."""
    accesses = []
    for e in sorted(events, key=lambda e: (e["cycle"], e["kind"])):
        if e["kind"] not in ("read", "write") or e["address"] not in WATCHED:
            continue
        master = 0 if scene["bus"] in ("ahb-lite", "axi-lite") else e["address"] >> 2 & 15
        if scene["bus"] == "ahb":
            master = {0: CPU_MASTER, CPU_MASTER: 0}.get(master, master)
        value = int.from_bytes(e["data"], "big" if scene["big_endian"] else "little")
        accesses.append(
            Record(e["kind"], e["cycle"], 0, e["address"], len(e["data"]), value, master)
        )
    return accesses


def make_scene(bus, seed, features="", **more):
    scene = {"bus": bus, "seed": seed, "operations": 250, "in_flight": 0, "pauses": 0.3}
    scene |= {feature: feature in features for feature in ("separate", "big_endian")}
    return scene | {"tap": "retire" if "retire" in features else "bus"} | more


@pytest.fixture(autouse=True)
def _find_traffic(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests" / "taps")


def check(events, records, scene):
    jumps, accesses = expected_jumps(events, scene["tap"]), expected_accesses(events, scene)
    assert len(jumps) > 10 and len(accesses) > 50
    first = int(scene["tap"] == "retire")  # No retirement gives the first jump its time.
    assert [r for r in records if r.kind == "jump"][first:] == jumps[first:]
    assert [r for r in records if r.kind in ("read", "write")] == [
        a for a in accesses if a.size != 3
    ]
    assert [r.value for r in records if r.kind == "lost"] == [1 for a in accesses if a.size == 3]
    assert [r.cycle for r in records] == sorted(r.cycle for r in records)


@pytest.mark.parametrize("seed", seeds(1, 20))
@pytest.mark.parametrize(
    ("bus", "features"),
    [
        ("ahb", ""),
        ("ahb", "big_endian separate"),
        ("ahb-lite", "big_endian"),
        ("ahb-lite", "retire"),
        ("wishbone", ""),
        ("wishbone", "big_endian separate"),
        ("wishbone-pipelined", "big_endian"),
        ("wishbone-pipelined", "separate"),
        ("axi-lite", ""),
        ("axi-lite", "big_endian separate"),
    ],
)
def test_records_are_what_the_models_did(tmp_path, bus, features, seed):
    scene = make_scene(bus, seed, features)
    options = ("--outstanding", 16) * (bus == "axi-lite")
    check(*simulate(tmp_path, scene, *options), scene)


def test_a_read_a_write_and_a_jump_in_one_cycle_are_all_kept(tmp_path):
    scene = make_scene("axi-lite", 0, "separate", pauses=0)
    events, records = simulate(tmp_path, scene, "--outstanding", 16)
    check(events, records, scene)
    cycles = [{r.cycle for r in records if r.kind == kind} for kind in ("read", "write", "jump")]
    assert set.intersection(*cycles)


def test_wishbone_with_as_many_requests_in_flight_as_the_tap_holds(tmp_path):
    scene = make_scene("wishbone-pipelined", 0, in_flight=4)
    check(*simulate(tmp_path, scene), scene)


def test_more_requests_than_that_are_counted_as_lost(tmp_path):
    scene = make_scene("wishbone-pipelined", 0, in_flight=5)
    events, records = simulate(tmp_path, scene)
    kept = {r for r in records if r.kind in ("read", "write")}
    accesses = set(expected_accesses(events, scene))
    assert kept and kept < accesses
    assert sum(r.value for r in records if r.kind == "lost") >= len(accesses - kept)
    assert [r for r in records if r.kind == "jump"] == expected_jumps(events, "bus")

"""Steps that vendor tools take and the open ones do not, on a module of Yosys's JSON netlist.

None changes what any port does in any cycle.
"""

import re
from collections import defaultdict
from itertools import count
from typing import Any

Cell = dict[str, Any]
Net = int | str  # a number, or a constant such as "0"

_REGISTER, _MULTIPLIER = "TRELLIS_FF", "MULT18X18D"
# Where the LFE5U-85F has its blocks of four multipliers.
_BLOCK_COLUMNS = (*range(4, 59, 9), *range(69, 115, 9))
_BLOCK_ROWS, _IN_BLOCK = (10, 34, 58), (0, 1, 4, 5)
_OUTPUTS = {_REGISTER: "Q", "LUT4": "Z"}
_FACTOR_PINS = [f"{factor}{bit}" for factor in "AB" for bit in range(18)]
# Loads for each copy. Nets with more than _MOST_DATA_LOADS are enables, resets and selects; cut
# finely, too many of them meet in one tile, and the core does not route.
_DATA_LOADS, _MOST_DATA_LOADS, _CONTROL_LOADS = 16, 128, 256
_PASSES = 2  # copies add to the loads of the cells before them


def pack_multipliers(module: dict[str, Any]) -> None:
    """Move the registers before each multiplier into it, so that the long wires to it have a
    cycle of their own."""
    cells = module["cells"]
    registers = {c["connections"]["Q"][0]: n for n, c in cells.items() if c["type"] == _REGISTER}
    for cell in cells.values():
        if cell["type"] != _MULTIPLIER:
            continue
        ports = cell["connections"]
        pins = [pin for pin in _FACTOR_PINS if isinstance(ports[pin][0], int)]
        if not all(ports[pin][0] in registers for pin in pins):
            continue
        sources = {pin: cells[registers[ports[pin][0]]] for pin in pins}
        controls, *others = {_controls(source) for source in sources.values()}
        if controls and not others:
            ports |= {pin: list(source["connections"]["DI"]) for pin, source in sources.items()}
            for pin, net in zip(("CLK0", "CE0", "RST0"), (*controls, "0"), strict=True):
                ports[pin], cell["port_directions"][pin] = [net], "input"
            cell["parameters"] |= {"REG_INPUTA_CLK": "CLK0", "REG_INPUTB_CLK": "CLK0"}
    read = {*_loads(cells), *(net for port in module["ports"].values() for net in port["bits"])}
    for net in registers.keys() - read:
        del cells[registers[net]]


def place_multipliers(module: dict[str, Any]) -> None:
    """Put the multipliers of one sum side by side, going up and down the columns of blocks.
    nextpnr scatters them when most are in use, and their products then choke the routing."""
    sites = (
        f"X{x + offset}/Y{y}/MULT18_{offset}"
        for column, x in enumerate(_BLOCK_COLUMNS)
        for y in _BLOCK_ROWS[:: -1 if column % 2 else 1]
        for offset in _IN_BLOCK
    )
    cells = module["cells"]
    names = (name for name in sorted(cells, key=_numbered) if cells[name]["type"] == _MULTIPLIER)
    for name, site in zip(names, sites, strict=False):
        cells[name]["attributes"]["BEL"] = site


def _controls(register: Cell) -> tuple[Net, Net] | None:
    """The clock and the enable, if those are all that the register needs."""
    ports, settings = register["connections"], register["parameters"]
    inverts = "INV" in (settings[mux].strip() for mux in ("CEMUX", "CLKMUX", "LSRMUX"))
    if inverts or ports["LSR"] != ["0"] or settings["REGSET"] != "RESET":
        return None
    return ports["CLK"][0], ports.get("CE", ["1"])[0]


def replicate(module: dict[str, Any]) -> None:
    """Share each register's and LUT's loads among copies of it. nextpnr joins a load to the
    nearest wire of its net, so a net with many loads would become one long chain."""
    cells, names = module["cells"], module["netnames"]
    used = (net for name in names.values() for net in name["bits"] if isinstance(net, int))
    unused = count(max(used) + 1)
    for _ in range(_PASSES):
        loads = _loads(cells)
        for name, cell in list(cells.items()):
            if not (output := _OUTPUTS.get(cell["type"])):
                continue
            (net,) = cell["connections"][output]
            total = len(loads[net])
            groups = total // (_DATA_LOADS if total <= _MOST_DATA_LOADS else _CONTROL_LOADS)
            for group in range(1, groups):
                copy = next(unused)
                ports = {port: list(nets) for port, nets in cell["connections"].items()}
                cells[f"{name}_copy{copy}"] = cell | {"connections": ports | {output: [copy]}}
                names[f"{name}_net{copy}"] = {"hide_name": 0, "bits": [copy], "attributes": {}}
                start, stop = (total * at // groups for at in (group, group + 1))
                for load in loads[net][start:stop]:
                    for nets in _inputs(cells[load]):
                        nets[:] = [copy if each == net else each for each in nets]


def _inputs(cell: Cell) -> list[list[Net]]:
    directions = cell["port_directions"]
    return [nets for port, nets in cell["connections"].items() if directions[port] == "input"]


def _numbered(name: str) -> list[Any]:
    """Orders names by their numbers, which keeps the cells of one row of a matrix together."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]


def _loads(cells: dict[str, Cell]) -> dict[Net, list[str]]:
    """The cells that read each net."""
    loads = defaultdict(list)
    for name in sorted(cells, key=_numbered):
        for net in {net for nets in _inputs(cells[name]) for net in nets}:
            loads[net].append(name)
    return loads


STEPS = (pack_multipliers, place_multipliers, replicate)

"""A model checker for and-inverter graphs: a breadth-first search of every reachable state.

Registers that hold no word are full of leftovers, which multiply the states past counting. So
states with equal control registers are merged, and a bit in which they differ may then be 0 or 1.
Merging only adds behaviour: it can raise a false alarm, but cannot hide a fault.
"""

import numpy as np

MOST_STATES = 2_000_000


class Circuit:
    """An ASCII AIGER file with inputs `reset` and `free[n]`, and outputs `bad` and `starved`.

    A state has two bits for each register: whether it may be 1, and whether it may be 0.
    """

    def __init__(self, aiger):
        header, *lines = aiger.splitlines()
        self.variables, inputs, latches, outputs, gates = map(int, header.split()[1:6])
        body = inputs + latches + outputs + gates
        rows = [list(map(int, line.split())) for line in lines[:body]]
        self.registers = [row[0] ^ rail for row in rows[inputs:][:latches] for rail in (0, 1)]
        self.following = [row[1] ^ rail for row in rows[inputs:][:latches] for rail in (0, 1)]
        self.gates, first = rows[body - gates :], {"i": 0, "o": inputs + latches}
        self.ports = {
            name: rows[first[line[0]] + int(line.split()[0][1:])][0]
            for line in lines[body : lines.index("c")]
            if line[0] in first
            for name in line.split()[1:]
        }
        self.free = [literal for name, literal in self.ports.items() if name.startswith("free")]

    def step(self, states, reset=False):
        """`bad`, `starved` and the next state, for each state under each input in turn."""
        width, choices = (len(self.registers) + 7) // 8, 1 << len(self.free)
        packed = np.frombuffer(b"".join(s.to_bytes(width, "little") for s in states), np.uint8)
        bits = np.unpackbits(packed.reshape(-1, width).T, 0, len(self.registers), "little")
        # One bit of each long integer belongs to each pair of an input and a state.
        size = (len(states) + 7) // 8
        ones = (1 << 8 * size * choices) - 1
        may = [0, ones] * (self.variables + 1)
        for literal, plane in zip(self.registers, np.packbits(bits, axis=1), strict=True):
            may[literal] = int.from_bytes(plane.tobytes() * choices, "big")
        for place, literal in enumerate(self.free):
            pattern = (b"\xff" if choice >> place & 1 else b"\0" for choice in range(choices))
            may[literal] = int.from_bytes(b"".join(byte * size for byte in pattern), "big")
            may[literal ^ 1] = may[literal] ^ ones
        if reset:
            may[self.ports["reset"]], may[self.ports["reset"] ^ 1] = ones, 0
        for out, a, b in self.gates:
            may[out], may[out ^ 1] = may[a] & may[b], may[a ^ 1] | may[b ^ 1]

        wanted = [self.ports["bad"], self.ports["starved"], *self.following]
        planes = b"".join(may[literal].to_bytes(size * choices, "big") for literal in wanted)
        planes = np.frombuffer(planes, np.uint8).reshape(len(wanted), choices, size)
        planes = np.unpackbits(planes, axis=2, count=len(states)).reshape(len(wanted), -1)
        after = np.zeros((width, planes.shape[1]), np.uint8)
        for bit in range(8):  # much quicker than packbits along this axis
            after[: len(planes[2 + bit :: 8])] |= planes[2 + bit :: 8] * np.uint8(1 << bit)
        after = np.ascontiguousarray(after.T).view(f"V{width}").ravel().tolist()
        return planes[0], planes[1], [int.from_bytes(state, "little") for state in after]


def can_fail(aiger):
    """Whether `bad` can rise, or `starved` stay high for ever."""
    circuit = Circuit(aiger)
    anything = (1 << len(circuit.registers)) - 1
    may_be_1 = anything // 3
    # The control registers are those that a reset sets.
    cleared = circuit.step([anything], reset=True)[2][0]
    control = 3 * ((cleared ^ cleared >> 1) & may_be_1)

    start = may_be_1 << 1
    seen, frontier, starving = {start & control: start}, [start & control], {}
    while frontier:
        bad, starved, after = circuit.step([seen[key] for key in frontier])
        if bad.any():
            return True
        for case in np.flatnonzero(starved).tolist():
            starving[frontier[case % len(frontier)]] = after[case] & control
        grown = set()
        for state in set(after):
            key = state & control
            if (merged := seen.get(key, 0) | state) != seen.get(key):
                seen[key] = merged
                grown.add(key)
        frontier = list(grown)
        assert len(seen) < MOST_STATES, "too many states"
    # Peel off the states that lead to a word. Any that are left go round for ever.
    while len(stuck := {a: b for a, b in starving.items() if b in starving}) < len(starving):
        starving = stuck
    return bool(starving)

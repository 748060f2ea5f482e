"""`Ram` built from a device's own memories, in the places that `tiling` chooses."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from amaranth import Cat, ClockSignal, Const, Fragment, Instance, Module, Mux, Signal
from amaranth.lib import memory

from ..lib.ram import Ram, Rom
from .board import Board
from .tiling import Beside, Block, Placement, RamShape, Tiling, place_rams

STRIP, REGION = "strip", "region"
"""A block's attributes for the floorplan: its lowest lane, and its place in the strip."""


class _Ports(NamedTuple):
    """The part of a memory that one tile holds."""

    read_address: Any
    write_address: Any
    write_data: Any
    write_enable: Any
    init: Sequence[int] | None
    region: int | None
    lowest_bit: int = 0


_BlockMaker = Callable[[Module, Block, _Ports], Any]
"""Adds one block to a module and returns its read data."""


def _padded(value: Any, width: int) -> Any:
    return Cat(value, Const(0, width))[:width]


def _addresses(block: Block, ports: _Ports) -> tuple[Any, Any]:
    """The write and read address pins of an ECP5 or Gowin block. A word's address is their top bits.

    The shapes of two and four bytes have byte enables in the lowest bits of the write address.
    """
    address_bits = (block.port_depth - 1).bit_length()
    spare = 14 - address_bits
    byte_enables = ports.write_enable.replicate(block.port_width // 9 if block.port_width > 9 else 0)
    return (
        Cat(_padded(byte_enables, spare), _padded(ports.write_address, address_bits)),
        Cat(Const(0, spare), _padded(ports.read_address, address_bits)),
    )


def _dp16kd(m: Module, block: Block, ports: _Ports) -> Any:
    """Port A writes and port B reads; at 36 bits each direction takes both ports' data pins."""
    write_address, read_address = _addresses(block, ports)
    write_data = _padded(ports.write_data, 36)
    read_data = Signal(36, name="words")
    buses = {
        "i_ADA": write_address,
        "i_ADB": read_address,
        "i_DIA": write_data[:18],
        "i_DIB": write_data[18:],
        "i_CSA": Const(0, 3),
        "i_CSB": Const(0, 3),
    }
    if block.port_width == 36:
        buses |= {"o_DOA": read_data[:18], "o_DOB": read_data[18:]}
    else:
        buses |= {"o_DOB": read_data[:18]}
    hints = {} if ports.region is None else {f"a_{STRIP}": ports.lowest_bit, f"a_{REGION}": ports.region}
    m.submodules += Instance(
        "DP16KD",
        **hints,
        p_DATA_WIDTH_A=block.port_width,
        p_DATA_WIDTH_B=block.port_width,
        p_REGMODE_A="OUTREG",
        p_REGMODE_B="OUTREG",
        p_GSR="AUTO",
        **{f"p_INITVAL_{row:02X}": Const(bits, 320) for row, bits in enumerate(_initvals(block, ports.init))},
        i_CLKA=ClockSignal(),
        i_CLKB=ClockSignal(),
        i_CEA=1,
        i_CEB=1,
        i_OCEA=1,
        i_OCEB=1,
        i_WEA=1 if block.port_width == 36 else ports.write_enable,
        i_WEB=0,
        i_RSTA=0,
        i_RSTB=0,
        **{f"{name}{index}": bit for name, bus in buses.items() for index, bit in enumerate(bus)},
    )
    return read_data[: block.width]


def _initvals(block: Block, init: Sequence[int] | None) -> list[int]:
    """The 64 INITVAL parameters, each of 32 nine-bit bytes packed two to every 20 bits.

    Shapes narrower than nine bits skip each byte's ninth bit.
    """
    rows = [0] * (64 if init else 0)
    byte_bits = 9 if block.port_width >= 9 else 8
    for address, word in enumerate(init or ()):
        for low in range(0, block.port_width, 9):
            byte, shift = divmod(address * block.port_width + low, byte_bits)
            row, place = divmod(byte, 32)
            rows[row] |= (word >> low & 0x1FF) << (place // 2 * 20 + place % 2 * 9 + shift)
    return rows


def _sdpb(resets: Sequence[str], m: Module, block: Block, ports: _Ports) -> Any:
    """Gowin's semi-dual-port block. Yosys infers the dual-port one, whose port B nextpnr does not time."""
    cell, data_bits = ("SDPX9B", 36) if block.port_width >= 9 else ("SDPB", 32)
    row_bits = 8 * data_bits
    rows = [0] * (64 if ports.init else 0)
    for address, word in enumerate(ports.init or ()):
        row, shift = divmod(address * block.port_width, row_bits)
        rows[row] |= word << shift
    write_address, read_address = _addresses(block, ports)
    read_data = Signal(data_bits, name="words")
    m.submodules += Instance(
        cell,
        p_BIT_WIDTH_0=block.port_width,
        p_BIT_WIDTH_1=block.port_width,
        p_READ_MODE=Const(0, 1),  # the GW1NR-9C's output register is faulty, so it is bypassed
        p_RESET_MODE="SYNC",
        p_BLK_SEL_0=Const(0, 3),
        p_BLK_SEL_1=Const(0, 3),
        **{f"p_INIT_RAM_{row:02X}": Const(bits, row_bits) for row, bits in enumerate(rows)},
        i_CLKA=ClockSignal(),
        i_CLKB=ClockSignal(),
        i_CEA=ports.write_enable,
        i_CEB=1,
        i_OCE=1,
        **{f"i_{reset}": 0 for reset in resets},
        i_BLKSELA=Const(0, 3),
        i_BLKSELB=Const(0, 3),
        i_ADA=write_address,
        i_ADB=read_address,
        i_DI=_padded(ports.write_data, data_bits),
        o_DO=read_data,
    )
    return read_data[: block.width]


def _spram(m: Module, block: Block, ports: _Ports) -> Any:
    read_data = Signal(16, name="words")
    m.submodules += Instance(
        "SB_SPRAM256KA",
        i_ADDRESS=_padded(Mux(ports.write_enable, ports.write_address, ports.read_address), 14),
        i_DATAIN=_padded(ports.write_data, 16),
        i_MASKWREN=Const(0b1111, 4),
        i_WREN=ports.write_enable,
        i_CHIPSELECT=1,
        i_CLOCK=ClockSignal(),
        i_STANDBY=0,
        i_SLEEP=0,
        i_POWEROFF=1,
        o_DATAOUT=read_data,
    )
    return read_data[: block.width]


def _inferred(m: Module, style: str | None, depth: int, ports: _Ports) -> Any:
    """A memory with one clock of latency, which Yosys maps to the kind named by `style`, if any."""
    attributes = {"ram_style": style} if style else {}
    words = memory.Memory(shape=len(ports.write_data), depth=depth, init=ports.init or (), attrs=attributes)
    m.submodules += words
    reader = words.read_port()
    writer = words.write_port()
    m.d.comb += [
        reader.addr.eq(ports.read_address),
        writer.addr.eq(ports.write_address),
        writer.data.eq(ports.write_data),
        writer.en.eq(ports.write_enable),
    ]
    return reader.data


def _inferred_block(m: Module, block: Block, ports: _Ports) -> Any:
    return _inferred(m, "block", min(block.port_depth, 1 << len(ports.read_address)), ports)


def _registered(m: Module, value: Any, name: str) -> Any:
    register = Signal(len(value), name=name, reset_less=True)
    m.d.sync += register.eq(value)
    return register


def _tiled(m: Module, tiling: Tiling, ports: _Ports, make_block: _BlockMaker, latency: int) -> Any:
    form = tiling.form
    if isinstance(form, Block):
        return make_block(m, form, ports)
    if isinstance(form, Beside):
        outputs, low = [], 0
        for part in form.parts:
            init = ports.init and [word >> low & (1 << part.width) - 1 for word in ports.init]
            strip = ports._replace(
                write_data=ports.write_data[low : low + part.width],
                init=init,
                lowest_bit=ports.lowest_bit + low,
            )
            outputs.append(_tiled(m, part, strip, make_block, latency))
            low += part.width
        return Cat(outputs)

    halves = []
    for half, part in enumerate((form.low, form.high)):
        rows = ports._replace(
            read_address=ports.read_address[: form.bit],
            write_address=ports.write_address[: form.bit],
            write_enable=ports.write_enable & (ports.write_address[form.bit] == half),
            init=ports.init and ports.init[half << form.bit : half + 1 << form.bit],
        )
        halves.append(_tiled(m, part, rows, make_block, latency))
    upper = ports.read_address[form.bit]
    for _ in range(latency):
        upper = _registered(m, upper, "upper")
    return Mux(upper, halves[1], halves[0])


def ram_form(board: Board, ram: Ram, placement: Placement) -> Module:
    m = Module()
    init = None if ram.init is None else [int(word) for word in ram.init]
    ports = _Ports(ram.read_address, ram.write_address, ram.write_data, ram.write_enable, init, ram.region)
    if placement.tiling is None:
        # A table that is never written cannot be forced into LUT RAM, so Yosys chooses for any with contents.
        style = "logic" if placement.kind == "logic" else None if init else "distributed"
        read_data = _registered(m, _inferred(m, style, ram.depth, ports), "output")
    elif board.family == "ecp5":
        read_data = _tiled(m, placement.tiling, ports, _dp16kd, latency=2)
    else:
        resets = ("RESET",) if board.chip.is_gw5a else ("RESETA", "RESETB")
        block_ram = partial(_sdpb, resets) if board.family == "gowin" else _inferred_block
        make_block = _spram if placement.kind == "spram" else block_ram
        read_data = _registered(m, _tiled(m, placement.tiling, ports, make_block, latency=1), "output")
    m.d.comb += ram.read_data.eq(read_data)
    return m


def shape_of(ram: Ram) -> RamShape:
    return RamShape(ram.width, ram.depth, ram.single_port and ram.init is None, isinstance(ram, Rom))


class _Survey:
    """A platform that only records the shape of each `Ram`."""

    def __init__(self) -> None:
        self.rams: list[RamShape] = []

    def ram_form(self, ram: Ram) -> Module:
        self.rams.append(shape_of(ram))
        return Module()


def rams_in(design: Any) -> list[RamShape]:
    survey = _Survey()
    Fragment.get(design, survey)
    return survey.rams


class DevicePlatform:
    """The platform to elaborate `design` with, so that its memories take the forms of `board`'s device."""

    def __init__(self, board: Board, design: Any, reserved_blocks: int = 0) -> None:
        self.board = board
        self.multipliers = board.chip.multipliers
        rams = rams_in(design)
        self._placements: dict[RamShape, deque[Placement]] = defaultdict(deque)
        for ram, placement in zip(rams, place_rams(board, rams, reserved_blocks), strict=True):
            self._placements[ram].append(placement)

    def ram_form(self, ram: Ram) -> Module:
        alike = self._placements[shape_of(ram)]
        placement = alike[0]
        alike.rotate(-1)
        return ram_form(self.board, ram, placement)

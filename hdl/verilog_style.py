"""Text rewrites before and after Yosys that suit its Verilog to readers and tools, and change no logic."""

import re
from collections.abc import Sequence

# SystemVerilog's keywords, which include Verilog's, because many tools read every file as SystemVerilog;
# then the words that Icarus and Verilator also reserve.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind
bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config
const constraint context continue cover covergroup coverpoint cross deassign default defparam design disable
dist do edge else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup
endinterface endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask
enum event eventually expect export extends extern final first_match for force foreach forever fork forkjoin
function generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import
incdir include initial inout input inside instance int integer interconnect interface intersect join join_any
join_none large let liblist library local localparam logic longint macromodule matches medium modport module
nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed
parameter pmos posedge primitive priority program property protected pull0 pull1 pulldown pullup
pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg
reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared sequence shortint shortreal showcancelled signed small soft solve specify
specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on sync_reject_on
table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior
trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void
wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
bool std wone wreal
"""
RESERVED = frozenset(_KEYWORDS.split())
# Verilator warns of a port that has one of these names, which mean something in C++.
_CXX_WORDS = """
abort alignas alignof and_eq asm auto bit_vector bitand bitor catch cdecl char compl complex concept
const_iterator constexpr decltype delete deque double explicit false far float friend goto huge inline
interrupt iterator list long map mutable namespace near noexcept not_eq nullptr operator or_eq override pascal
private public queue reference register requires sensitive set short sizeof stack switch synchronized template
throw true try type_info typeid typename using vector volatile xor_eq
"""
# Verilator 5.006 takes these for SystemVerilog's built-in classes, and refuses an instance of that name.
_CLASSES = {"mailbox", "process", "semaphore"}
_AVOIDED = RESERVED | set(_CXX_WORDS.split()) | _CLASSES

_SHIFT = re.compile(r"  cell \$(?:shift|shr|sshr) (\S+)\n(?:    .*\n)*")
RTLIL_MODULE = re.compile(r"^module .*?^end$", re.MULTILINE | re.DOTALL)
_ENUM_WIRE = re.compile(r"((?:  attribute .*\n)+)  wire width (\d+) .*?(\S+)\n")
_RESTYLINGS = (
    (r'^\(\* description = "(\w*)" \*\)', lambda text: f"// {bytes.fromhex(text[1]).decode()}"),
    (r"^(module \w+\()([^;]+)\);", lambda head: re.sub(r"\n?, ", ",\n  ", f"{head[1]}\n  {head[2]}\n);")),
    (r'^  \(\* code = "(.*)" \*\)\n  wire (.*);', r"  localparam \2 = \1;"),
    (r"^  \(\* init = .*\n", ""),  # each register has its own initial value
    # These two write the same logic in forms that linters accept.
    (r"^(  assign .* = )! ", r"\1~| "),
    (r"^(  reg (?:signed )?(?:\[\d+:0\] )?(\S+ ?)) = (.*)", r"\1;\n  initial \2 = \3"),
    # Yosys's time to read an `initial` block grows with the square of its length.
    (r"^(?:    \w+\[\d+\] = .*\n){64}(?!  end)", r"\g<0>  end\n  initial begin\n"),
    # Only simulators should see a colliding read turn X: synthesis must find its plain RAM template.
    (
        r"^    if \(.*\)\n      .* <= \d+'[bh]x+;\n",
        r"`ifndef SYNTHESIS\n    // synthesis translate_off\n\g<0>    // synthesis translate_on\n`endif\n",
    ),
)


class Names(set[str]):
    """The identifiers of one scope."""

    def new(self, wanted: str) -> str:
        """An identifier like `wanted` that is not yet taken and needs no escape."""
        stem = re.sub(r"\W|^(?=\d)", "_", wanted.lstrip("$"), flags=re.ASCII) or "signal"
        name, number = f"{stem}_" if stem in _AVOIDED else stem, 1
        while name in self:
            number += 1
            name = f"{stem}_{number}"
        self.add(name)
        return name


def annotated(rtlil: str, ports: Sequence[str], description: str) -> str:
    """A module with its ports in this order, plain names for fields, and a comment for `after_yosys`."""
    head, end, inner_modules = rtlil.partition("\nend\n")
    places = {name: place for place, name in enumerate(ports, 1)}
    head = re.sub(
        r"(put|inout) \d+( .*\\(\S+))$",
        lambda port: f"{port[1]} {places[port[3]]}{port[2]}",
        head,
        flags=re.MULTILINE,
    )
    head = re.sub(r"(?<= \\)\w+[.[]\S+", lambda field: re.sub(r"\W+", "__", field[0].rstrip("]")), head)
    return f'attribute \\description "{description.encode().hex()}"\n{head}{end}{inner_modules}'


def before_yosys(rtlil: str) -> str:
    rtlil = RTLIL_MODULE.sub(lambda module: _named_codes(module[0]), _plain_module_names(rtlil))
    return _nested_switches(_SHIFT.sub(_whole_shift, rtlil))


def after_yosys(verilog: str) -> str:
    verilog = re.sub(r"(?ms)^module .*?^endmodule", lambda module: _named_registers(module[0]), verilog)
    for pattern, replacement in _RESTYLINGS:
        verilog = re.sub(pattern, replacement, verilog, flags=re.MULTILINE)
    return verilog


def _named_codes(module: str) -> str:
    """Put a name in place of each code that a state or other enumeration is compared with or set to.

    Yosys has no localparam, so each name is an undriven wire until `after_yosys` declares it properly.
    """
    names, constants = Names(re.findall(r"\\([A-Z]\w*)", module)), dict[tuple[str, str, str], str]()
    for attributes, width, wire in _ENUM_WIRE.findall(module):
        for kind in re.findall(r'enum_base_type "(.*)"', attributes):
            codes = {}
            for bits, label in re.findall(r'enum_value_([01]+) "(.*)"', attributes):
                key = f"{kind}_{label}".upper(), width, f"{width}'d{int(bits, 2)}"
                codes[int(bits, 2)] = constants[key] = constants.get(key) or f"\\{names.new(key[0])}"
            module = _with_codes(module, wire, int(width), codes)
    head, _, body = re.sub(r"  attribute \\enum_.*\n", "", module).partition("\n")
    wires = "".join(
        f'  attribute \\code "{code}"\n  wire width {bits} {name}\n'
        for (_, bits, code), name in constants.items()
    )
    return f"{head}\n{wires}{body}"


def _with_codes(module: str, wire: str, width: int, codes: dict[int, str]) -> str:
    def named(text: str, before: str) -> str:
        pattern = rf"^({before} ){width}'([01]+)$"
        return re.sub(
            pattern, lambda m: m[1] + codes[int(m[2], 2)] if int(m[2], 2) in codes else m[0], text, flags=re.M
        )

    def comparison(cell: re.Match[str]) -> str:
        name = codes.get(int(cell[3] or "0", 2))
        return f"{cell[1]}{width}{cell[2]}{name}" if name else cell[0]

    whole = re.escape(f"{wire} [{width - 1}:0]" if width > 1 else f"{wire} [0]")
    switch = rf"^( +)switch {whole}\n(?:\1 .*\n)*"
    module = re.sub(switch, lambda found: named(found[0], f"{found[1]}  case"), module, flags=re.M)
    for following in re.findall(rf"connect \\D (.*)\n.*\n    connect \\Q {re.escape(wire)}\n", module):
        module = named(module, f" +assign {re.escape(following)}")
    equality = rf"(cell \$(?:eq|ne) .*\n(?:.*_SIGNED 0\n){{2}}.*\n.*B_WIDTH )\d+(\n.*\n.*\\A {whole}\n.*\\B )"
    return re.sub(rf"{equality}(?:\d+'([01]+)|{{  }})", comparison, module)


def _named_registers(module: str) -> str:
    """Name the registers that Yosys only numbers: those of read ports, and parts of a wider signal."""
    names = Names()
    for number in re.findall(r"^  reg (?:.* )?(_\d+_)(?: =.*)?;$", module, flags=re.MULTILINE):
        signal = re.search(rf"^  assign ([a-zA-Z]\w*)\S* = .*\b{number}\b", module, flags=re.MULTILINE)
        module = re.sub(rf"\b{number}\b", names.new(f"{signal[1] if signal else 'inner'}__reg"), module)
    return module


def _whole_shift(match: re.Match[str]) -> str:
    """Connect the bits that a part select drops to a spare wire, so that no assignment truncates."""
    cell, dropped = match[0], f"{match[1]}$dropped"
    shifted, kept = (int(re.findall(rf"{port}_WIDTH (\d+)", cell)[0]) for port in "AY")
    if kept >= shifted:
        return cell
    cell = cell.replace(f"Y_WIDTH {kept}", f"Y_WIDTH {shifted}")
    cell = re.sub(r"(?<=connect \\Y ).*", lambda output: f"{{ {dropped} {output[0]} }}", cell)
    return f"  wire width {shifted - kept} {dropped}\n{cell}"


def _plain_module_names(text: str) -> str:
    """Amaranth joins the names of nested modules with dots, which Verilog would have to escape."""
    return re.sub(
        r"^(module |  cell )\\(\S+)",
        lambda line: f"{line[1]}\\{re.sub(r'[^A-Za-z0-9_]', '__', line[2])}",
        text,
        flags=re.MULTILINE,
    )


def _nested_switches(text: str) -> str:
    """Give each case its own nested switch, so that Yosys writes chains of `?:` rather than functions."""
    lines: list[str] = []
    switches: list[tuple[str, int]] = []  # each open one, and its cases so far
    for line in text.splitlines():
        keyword, _, rest = line.strip().partition(" ")
        if keyword == "switch":
            switches.append((line, 0))
        elif keyword == "case" and rest:
            switch, cases = switches.pop()
            switches.append((switch, cases + 1))
            lines += ["case", switch] if cases else []
        elif keyword == "end" and switches:
            lines += ["end"] * (switches.pop()[1] - 1)
        lines.append(line)
    return "\n".join(lines)

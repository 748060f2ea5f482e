"""Rewriting CXXRTL's C++ so that a large design compiles in seconds and runs twice as fast.

This file and its two headers are all that depends on how CXXRTL words its output. A test checks each
rewrite on a new version.
"""

import re
from collections import Counter
from pathlib import Path

HEADERS = [Path(__file__).with_name(name) for name in ("cxxrtl_memory.h", "cxxrtl_words.h")]

_CALLS_PER_PART = 400
_MODULE_START = "public module {\n"
_REGISTER = re.compile(r"(?m)^\twire<(\d+)> (\w+);\n")
_ASSIGNMENT = re.compile(r"(?m)^(\t+)([pi]_[\w.]+?)(?:\.slice(<[\d,]+>)\(\))? = (.*);$")
_MEMORY_WRITE = re.compile(r"(?<=\.update\(tmp_).*(?=\);)")
_TOKEN = re.compile(
    r"\.(?:slice|repeat)<[\d,]+>\(\)|\.val\(\)|\.concat\(|value<\d+>\{[^}]*\}|\w+<\d+>\(|\w+(?:\.curr|\.next)?|."
)
_EVAL = re.compile(r"(?s)(::eval\(performer \*performer\) \{\n)(.*?)(\treturn converged;)")
_LOCAL = re.compile(r"(?m)^\tvalue<\d+> (\w+);\n")
_OUTLINE = re.compile(r"/\*outline\*/ value<\d+> (\w+);")
_STATEMENT = re.compile(r"(?m)^\t[^\t\n].*\n(?:\t[\t}].*\n)*")


def tuned(model: str, *, waves: bool) -> str:
    """The same model. `ONE_PASS` tells the harness that each `eval` and `commit` is a whole clock."""
    one_pass = not waves and _settles_in_one_pass(model)
    model = _ASSIGNMENT.sub(_assignment, model)
    model = _MEMORY_WRITE.sub(lambda arguments: _calls(arguments[0]), model)
    model = _in_parts(_for_rising_edges(model) if one_pass else model)
    headers = "".join(header.read_text(encoding="utf-8") for header in HEADERS)
    return f"#define ONE_PASS {one_pass:d}\n{headers}{model}"


def _settles_in_one_pass(model: str) -> bool:
    """Whether the logic has no feedback between its words, and no edge matters but the clock's rising one."""
    return "bool converged = true;" in model and re.findall(r"bool (\w+edge_\w+) =", model) == [
        "posedge_p_clk"
    ]


def _for_rising_edges(model: str) -> str:
    """Cut what only a general event loop needs, for a model whose every `eval` is a rising edge."""
    for pattern, replacement in (
        (r"bool posedge_p_clk = .*;", "constexpr bool posedge_p_clk = true;"),
        # The harness never asks what changed, and finding out costs a branch for each register.
        (r"if \((memory_\w+)\.commit\(observer\)\) changed = true;", r"\1.latch();"),
        (r"if \((\w+)\.commit\(observer\)\) changed = true;", r"\1.curr = \1.next;"),
        (r"(?m)^\tmemory<", "\tquick_memory<"),
        # Registers are constructed as 0, and assigning 0 to each again is slow to compile.
        (r"(?m)^\t\w+ = wire<\d+>\{(0u,?)+\};\n", ""),
    ):
        model = re.sub(pattern, replacement, model)
    return _in_two_blocks(model)


def _in_two_blocks(model: str) -> str:
    """Hold all registers' present values together, and all their next ones, so that a clock is one copy."""
    registers = {name: bits for bits, name in _REGISTER.findall(model)}
    model = _REGISTER.sub("", model)
    model = re.sub(r"(?m)^\t+(\w+)\.curr = \1\.next;\n", lambda m: "" if m[1] in registers else m[0], model)
    model = re.sub(
        r"\b(\w+)\.(curr|next)\b", lambda m: f"{m[2]}.{m[1]}" if m[1] in registers else m[0], model
    )
    model = re.sub(
        r"(?m)^\t(\w+) = wire<",
        lambda m: f"\tcurr.{m[1]} = next.{m[1]} = value<" if m[1] in registers else m[0],
        model,
    )
    members = "".join(f"value<{bits}> {name};\n" for name, bits in registers.items())
    model = model.replace(_MODULE_START, f"{_MODULE_START}struct {{\n{members}}} curr, next;\n", 1)
    return model.replace("\t\tbool changed = false;\n", "\t\tbool changed = false;\n\t\tcurr = next;\n", 1)


def _assignment(line: re.Match[str]) -> str:
    indent, target, bits, value = line.groups()
    return (
        f"{indent}put{bits}({target}, {_calls(value)});" if bits else f"{indent}{target} = {_calls(value)};"
    )


def _calls(expression: str) -> str:
    """CXXRTL's `a.slice<3,0>().concat(b).val()` as `join(get<3,0>(a), b)`."""
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(expression):
        group = groups[-1]
        if token.startswith((".slice", ".repeat")):
            group[-1] = f"{token[1:-2].replace('slice', 'get')}({group[-1]})"
        elif token == ".concat(":
            groups.append([f"join({group.pop()}, "])
        elif token.endswith("("):
            groups.append([token])
        elif token == ")":
            closed = "".join(groups.pop()) + token
            groups[-1].append(closed)
        elif token != ".val()":
            group.append(token)
    return "".join(groups[0])


def _in_parts(model: str) -> str:
    """Split `eval`, since a compiler's time grows faster than a function's length."""
    (found,) = _EVAL.finditer(model)
    body = re.sub(r"(?m)^\t+//.*\n", "", found[2])
    declarations = {local[1]: local[0] for local in _LOCAL.finditer(body)}
    flags, parts, calls = "", [""], 0
    for statement in _STATEMENT.findall(_LOCAL.sub("", body)):
        if statement.startswith(("\tbool ", "\tconstexpr ")):
            flags += statement
            continue
        # A memory's address is declared in one statement and used in the next.
        if calls > _CALLS_PER_PART and "tmp_" not in statement:
            parts, calls = [*parts, ""], 0
        parts[-1] += statement
        calls += statement.count("(")

    # A variable that several parts use becomes a member, unless it has one already for the waveform.
    used = [sorted(declarations.keys() & set(re.findall(r"\w+", part))) for part in parts]
    shared = {name for name, count in Counter(name for names in used for name in names).items() if count > 1}
    body = flags
    for part, names in zip(parts, used, strict=True):
        own = "".join(declarations[name] for name in names if name not in shared)
        body += f"[&]() __attribute__((noinline)) {{\n{own}{part}}}();\n"
    members = "".join(declarations[name] for name in sorted(shared - set(_OUTLINE.findall(model))))
    head = model[: found.start(2)].replace(_MODULE_START, _MODULE_START + members, 1)
    return head + body + model[found.end(2) :]

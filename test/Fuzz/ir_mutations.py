"""Changes to a function's text, of which about a quarter still verify."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

SIZES = [0, 1, 2, 3, 5, 7, 8, 16, 17, 24, 32, 33, 64, 100, 127, 128, 256, 257, 1000]
SIZES += [4096, 4097, 16384, 65536, 2**20, 2**24, 2**24 + 1, 2**31 - 1, 2**31, 2**40]
NUMBERS = [*SIZES, -1, -2, -(2**31), 2**62, 2**63 - 1, -(2**63), 2**64]
FLOATS = ["0.0", "-0.0", "1.0", "-1.0", "1.0e-40", "3.0e38", "0x7F800000", "0x7FC00000"]
ELEMENTS = ["bf16", "f16", "f32", "f64", "f8E4M3FN", "f8E5M2", "f8E8M0FNU", "f4E2M1FN"]
ELEMENTS += ["f128", "i1", "i4", "i8", "ui8", "i16", "i32", "i64", "i128", "index"]

# By the kind of their type, and their number of operands.
SCALAR_OPS = {
    ("f", 1): "arith.negf math.absf math.acos math.asinh math.atan math.cbrt math.ceil "
    "math.cos math.cosh math.erf math.erfc math.exp math.exp2 math.expm1 math.floor "
    "math.log math.log10 math.log1p math.round math.roundeven math.rsqrt math.sin "
    "math.sqrt math.tan math.tanh math.trunc",
    ("f", 2): "arith.addf arith.divf arith.maximumf arith.minnumf arith.mulf "
    "arith.remf math.atan2 math.copysign math.powf",
    ("f", 3): "math.fma",
    ("i", 1): "math.absi math.ctlz math.ctpop math.cttz",
    ("i", 2): "arith.addi arith.ceildivsi arith.divui arith.floordivsi arith.maxui "
    "arith.muli arith.remsi arith.shli arith.shrsi math.ipowi",
}

# Each makes the f32 %new of the f32 %old.
FOREIGN_OPS = [
    '%new = llvm.inline_asm "bogus $0", "=r,r" %old : (f32) -> f32',
    "%new.id = nvvm.read.ptx.sreg.tid.x : i32\n"
    "%new = arith.sitofp %new.id : i32 to f32",
    "%new.all = vector.broadcast %old : f32 to vector<[4]xf32>\n"
    "%new = vector.reduction <add>, %new.all : vector<[4]xf32> into f32",
    "%new.cell = memref.alloca() : memref<f32>\n"
    "affine.store %old, %new.cell[] : memref<f32>\n"
    "%new = memref.load %new.cell[] : memref<f32>",
    "%new.all = tensor.splat %old : tensor<f32>\n"
    "%new = tensor.extract %new.all[] : tensor<f32>",
    "%new = scf.execute_region -> f32 { cf.br ^last\n^last: scf.yield %old : f32 }",
    "%new = ub.poison : f32",
]

# Upstream's parser crashes on `array<index: 1>`.
ELEMENT = re.compile(rf"(?<!array<)(?:\b|(?<=x))(?:{'|'.join(ELEMENTS)})\b")
AXIS = re.compile(r"(?<=[<x])(?:\d+|\?)(?=x)")
INTEGER = re.compile(r"(?<![\w%#.+-])-?\d+(?![\w.])")
FLOAT = re.compile(r"-?\d+\.\d+(?:e[+-]?\d+)?")
TENSOR = re.compile(r"tensor<((?:[\d?]+x)*)(\w+)>")
TYPE = re.compile(r"[\w!.]+(?:<(?:[^<>]|<[^<>]*>)*>)?")
VALUE = re.compile(r"%[\w.$-]+(?:#\d+)?")
SCALAR_USE = re.compile(r'"(?:moe|linalg)\.yield"\((%\w+)\) : \(f32\)')
TOKEN = re.compile(r"[%@^#!]?[\w.$]+|->|\S")
# A word, and what comes before it: words that follow the same text are alike.
WORD = re.compile(r"(\w+\.|\w+[(<]|\w+ = )([a-z]\w*)")
PROPERTIES = re.compile(r'("[\w.]+")\([^()]*\)(?: <\{(.*?)\}>)?')
PROPERTY = re.compile(r"\w+(?: = (?:<[^>]*>|\[[^\]]*\]|[^,])+)?")


def split_functions(module: str) -> list[str]:
    """Each function with the module's aliases, or the module if they call others."""
    if "@" in re.sub(r"func.func (private )?@", "", module):
        return [module]
    aliases = "".join(re.findall(r"^[#!].* = .*\n", module, re.M))
    functions = re.findall(
        r'^func\.func.*?^\}|^  "func\.func".*?^  \}[^\n]*', module, re.M | re.S
    )
    return [f"{aliases}{function}\n" for function in functions] or [module]


class Op(NamedTuple):
    """An op that is not nested: its lines, and the name and type of each result."""

    lines: slice
    results: list[tuple[str, str]]


class Function:
    """The first function of a module in generic form."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        starts = [line[:7] for line in self.lines]
        self.header = starts.index('  "func')
        self.end = starts.index('    "fu', self.header)
        self.arguments = []
        if starts[self.header + 1] == "  ^bb0(":
            self.arguments = re.findall(
                rf"(%\w+): ({TYPE.pattern})", self.lines[self.header + 1]
            )
        self.ops = list(self._find_ops())

    def _find_ops(self) -> Iterator[Op]:
        first = None
        for index in range(self.header + 1, self.end):
            line = self.lines[index]
            first = index if line.startswith("    %") else first
            if first is None or not re.match(r"    [%}].*[^{]$", line):
                continue
            name = VALUE.search(self.lines[first])[0]
            types = TYPE.findall(line.rpartition(" -> ")[2])
            suffixes = [f"#{i}" for i in range(len(types))] if types[1:] else [""]
            results = [(name + s, t) for s, t in zip(suffixes, types, strict=False)]
            yield Op(slice(first, index + 1), results)
            first = None

    def values(self, before: int) -> dict[str, str]:
        ops = [op for op in self.ops if op.lines.stop <= before]
        return dict(self.arguments + [result for op in ops for result in op.results])

    def returning(self, results: list[tuple[str, str]]) -> str:
        names = ", ".join(name for name, _ in results)
        types = ", ".join(type_ for _, type_ in results)
        self.lines[self.end] = f'    "func.return"({names}) : ({types}) -> ()'
        self.lines[self.header] = re.sub(
            r"\) -> .*?, (res_attrs = .*, )?sym_name",
            f") -> ({types}), sym_name",
            self.lines[self.header],
        )
        return str(self)

    def __str__(self) -> str:
        return "\n".join(self.lines)


def keep_alive(module: str) -> str:
    """Many tests return nothing, and would compile to nothing."""
    if module.count('"func.return"() :') != 1 or '"func.call"' in module:
        return module
    try:
        function = Function(module)
    except ValueError:
        return module
    return function.returning(function.ops[-1].results) if function.ops else module


class Mutator:
    """Draws its words and attributes from `corpus`."""

    def __init__(self, corpus: list[str], rng: random.Random) -> None:
        self.rng = rng
        everything = "\n".join(corpus)
        words, properties = defaultdict(set), defaultdict(set)
        for before, word in WORD.findall(everything):
            words[before].add(word)
        for op, entries in PROPERTIES.findall(everything):
            properties[op].update(PROPERTY.findall(entries))
        self.words = {key: sorted(found) for key, found in words.items()}
        self.properties = {key: sorted(found) for key, found in properties.items()}
        self.tokens = sorted(set(TOKEN.findall(everything)))

    def mutate(self, text: str) -> str:
        changes = [self.resize] * 4 + [self.retype, self.reshape, self.renumber] * 2
        changes += [self.reword, self.reword, self.move_line]
        if '"func.func"' in text:
            changes += [self.set_property, self.rewire] * 3
            changes += [self.return_others, self.nest, self.compute_more] * 2
            changes += [self.compute_in_another_dialect]
        else:
            changes += [self.replace_token] * 3
        mutant = text
        while mutant == text or self.chance(0.15):
            try:
                mutant = self.rng.choice(changes)(mutant)
            except (LookupError, ValueError):
                # The text has nothing for this change to work on.
                mutant = self.replace_token(text) if self.chance(0.05) else mutant
        return mutant

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, pattern: re.Pattern, text: str) -> re.Match:
        return self.rng.choice(list(pattern.finditer(text)))

    @staticmethod
    def replace(match: re.Match, new: object, group: int = 0) -> str:
        text = match.string
        return f"{text[: match.start(group)]}{new}{text[match.end(group) :]}"

    def resize(self, text: str) -> str:
        """Changes a size wherever it appears, and perhaps its multiples too."""
        old = self.pick(AXIS, text)[0]
        new = {old: "?" if self.chance(0.1) else str(self.rng.choice(SIZES))}
        if "?" not in (old, new[old]) and self.chance(0.7):
            new[str(2 * int(old))] = str(2 * int(new[old]))
            if int(old) % 2 == 0:
                new[str(int(old) // 2)] = str(int(new[old]) // 2)
        for pattern in [AXIS, INTEGER] if self.chance(0.7) else [AXIS]:
            text = pattern.sub(lambda size: new.get(size[0], size[0]), text)
        return text

    def retype(self, text: str) -> str:
        old, new = self.pick(ELEMENT, text)[0], self.rng.choice(ELEMENTS)
        return ELEMENT.sub(lambda type_: new if type_[0] == old else type_[0], text)

    def reshape(self, text: str) -> str:
        """Changes one tensor type wherever it appears."""
        tensor = self.pick(TENSOR, text)
        sizes, element = tensor[1].split("x")[:-1], tensor[2]
        axis = self.rng.randrange(len(sizes) + 1)
        match self.rng.randrange(6):
            case 0:
                element = self.rng.choice(ELEMENTS)
            case 1:
                del sizes[axis : axis + 1]
            case 2:
                sizes[axis : axis + 1] = [str(self.rng.choice(SIZES))]
            case 3:
                more = self.rng.choice(["", "1x", "?x", "2x?x", "1x" * 9])
                return text.replace("tensor<?x", f"tensor<{more}{'?x' * bool(more)}")
            case _:
                sizes[axis : axis + 1] = "?"
        return text.replace(tensor[0], f"tensor<{'x'.join([*sizes, element])}>")

    def renumber(self, text: str) -> str:
        pattern, numbers = (FLOAT, FLOATS) if self.chance(0.2) else (INTEGER, NUMBERS)
        return self.replace(self.pick(pattern, text), self.rng.choice(numbers))

    def reword(self, text: str) -> str:
        word = self.pick(WORD, text)
        return self.replace(word, self.rng.choice(self.words[word[1]]), group=2)

    def replace_token(self, text: str) -> str:
        token = self.pick(TOKEN, text)
        other = self.rng.choice(
            [self.rng.choice(self.tokens), self.pick(TOKEN, text)[0]]
        )
        return self.replace(token, self.rng.choice(["", other, f"{token[0]} {other}"]))

    def move_line(self, text: str) -> str:
        lines = text.split("\n")
        index = self.rng.randrange(len(lines))
        line = lines.pop(index)
        for _ in range(self.rng.randrange(3)):
            lines.insert(index + self.rng.randint(-2, 2), line)
        return "\n".join(lines)

    def set_property(self, text: str) -> str:
        """Gives an op an attribute that it has in some test, or takes one away."""
        ops = list(PROPERTIES.finditer(text))
        op = self.rng.choice([op for op in ops if "moe." in op[1]] or ops)
        entry = self.rng.choice(self.properties[op[1]])
        entries = {e.split()[0]: e for e in PROPERTY.findall(op[2] or "")}
        if entries.pop(entry.split()[0], None) != entry:
            entries[""] = entry
        start = op[0].partition(" <{")[0]
        return self.replace(op, f"{start} <{{{', '.join(entries.values())}}}>")

    def rewire(self, text: str) -> str:
        """Gives an op another operand of the same type."""
        function = Function(text)
        line = self.rng.choice([op.lines.start for op in function.ops] + [function.end])
        values = function.values(before=line)
        uses = [use for use in VALUE.finditer(function.lines[line]) if use[0] in values]
        use = self.rng.choice(uses)
        type_, new = values[use[0]], f"%new{self.rng.randrange(10**6)}"
        is_float = "f" in ELEMENT.findall(type_)[-1]
        number = self.rng.choice(FLOATS[:4] if is_float else [0, 1, -1, 100])
        definition = self.rng.choice(
            [
                f"arith.constant dense<{number}> : {type_}",
                f"tensor.empty() : {type_}",
                f"arith.add{'f' if is_float else 'i'} {use[0]}, {use[0]} : {type_}",
            ]
        )
        if self.chance(0.5):
            new = self.rng.choice([name for name in values if values[name] == type_])
            function.lines[line] = self.replace(use, new)
        else:
            function.lines[line] = f"    {new} = {definition}\n{self.replace(use, new)}"
        return str(function)

    def compute_more(self, text: str) -> str:
        """Passes what a region yields through one more op, in any type."""
        use = self.pick(SCALAR_USE, text)
        (kind, arity), ops = self.rng.choice(list(SCALAR_OPS.items()))
        types = [t for t in ELEMENTS if re.match(rf"b?{kind}\d", t) and t != "f32"]
        type_, new = self.rng.choice(types), f"%new{self.rng.randrange(10**6)}"
        there, back = ("fptosi", "sitofp") if kind == "i" else ("truncf", "extf")
        if type_ in ("f64", "f128"):
            there, back = back, there
        last = "3" if kind == "i" else "3.0"
        operands = [f"{new}.in"] * arity
        if arity > 1 and self.chance(0.5):
            operands[-1] = f"{new}.constant"
        op = self.rng.choice(ops.split())
        return self.replace(
            use,
            f"{new}.in = arith.{there} {use[1]} : f32 to {type_}\n"
            f"{new}.constant = arith.constant {last} : {type_}\n"
            f"{new}.out = {op} {', '.join(operands)} : {type_}\n"
            f"{new} = arith.{back} {new}.out : {type_} to f32\n"
            f"{use[0].replace(use[1], new)}",
        )

    def compute_in_another_dialect(self, text: str) -> str:
        use, new = self.pick(SCALAR_USE, text), f"%new{self.rng.randrange(10**6)}"
        lines = self.rng.choice(FOREIGN_OPS).replace("%new", new)
        lines = lines.replace("%old", use[1])
        return self.replace(use, f"{lines}\n{use[0].replace(use[1], new)}")

    def return_others(self, text: str) -> str:
        function = Function(text)
        values = list(function.values(before=function.end).items())
        results = self.rng.choices(values, k=self.rng.randint(1, 3))
        return function.returning(results + function.ops[-1].results)

    def nest(self, text: str) -> str:
        """Puts an op in both branches of a condition that is not constant."""
        function = Function(text)
        op = self.rng.choice(function.ops)
        tensor, type_ = self.rng.choice([a for a in function.arguments if "<?" in a[1]])
        name, _, rest = "\n".join(function.lines[op.lines]).partition(" = ")
        new = f"%new{self.rng.randrange(10**6)}"
        types = ", ".join(type_ for _, type_ in op.results)
        results = ", ".join(f"{new}#{i}" for i in range(len(op.results)))
        branch = f"{{ {new}:{len(op.results)} = {rest} scf.yield {results} : {types} }}"
        function.lines[op.lines] = [
            f"{new}.zero = arith.constant 0 : index",
            f"{new}.size = tensor.dim {tensor}, {new}.zero : {type_}",
            f"{new}.any = arith.cmpi ne, {new}.size, {new}.zero : index",
            f"{name} = scf.if {new}.any -> ({types}) {branch} else {branch}",
        ]
        return str(function)

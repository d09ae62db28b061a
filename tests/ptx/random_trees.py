"""Seeded random modules, built from nodes and not from text."""

import random

import ptx
from ptx import FunctionDeclarationKind as Kind

_OPERATORS = ["+", "-", "*", "/", "%", "<<", ">>", "<", ">=", "==", "!=", "&", "^", "|", "&&", "||"]
_NAMES = ["%r1", "%rd20", "%1", "a", "add", "call", "_Z1fv", "$L__BB0_1", "a$b", "generic", "U"]


class RandomTree(random.Random):
    def one_of(self, *makers):
        return self.choice(makers)()

    def some(self, make, least=0, most=3):
        return [make() for _ in range(self.randint(least, most))]

    def maybe(self, make):
        return make() if self.random() < 0.4 else None

    def identifier(self):
        return self.choice(_NAMES)

    def name(self, selector=None):
        name = self.identifier()
        return (ptx.Register if name[0] == "%" else ptx.Symbol)(name, selector)

    def selected(self):
        return self.name(self.choice([None, None, ".x", ".h0", ".b3210"]))

    def integer(self):
        value = self.getrandbits(self.choice([2, 64]))
        return ptx.Integer(value, self.choice([None, hex(value), bin(value) + "U", f"0{value:o}"]))

    def expression(self):
        if self.random() < 0.65:
            return self.one_of(
                self.integer,
                lambda: ptx.Integer(-self.randint(1, 99)),
                lambda: ptx.Float(self.uniform(-9, 9)),
            )
        part = self.expression
        return self.one_of(
            lambda: ptx.Binary(self.choice(_OPERATORS), part(), part()),
            lambda: ptx.Unary(self.choice("+!~"), part()),
            lambda: ptx.Cast(".u64", part()),
            lambda: ptx.Conditional(part(), part(), part()),
        )

    def vector(self):
        elements = self.some(lambda: self.one_of(self.selected, ptx.Sink, self.integer), 1)
        return ptx.Vector(tuple(elements))

    def operand(self):
        return self.one_of(
            self.selected,
            self.expression,
            self.vector,
            lambda: ptx.Unary(self.choice("!-"), self.name()),
            lambda: ptx.Offset(self.name(), self.expression()),
            lambda: ptx.Address(self.name(), self.maybe(self.expression), self.random() < 0.1),
            lambda: ptx.ArrayElement(self.name(), self.one_of(self.name, self.expression)),
            lambda: ptx.CompositeAddress((*self.some(self.name, 1, 2), self.vector())),
        )

    def instruction(self):
        guard = self.maybe(lambda: ptx.Guard(self.name(), self.random() < 0.5))
        modifiers = self.some(lambda: self.choice([".u32", ".2d", ".L2::64B", ".const", ".new"]))
        operands = self.some(self.operand)
        if self.random() < 0.1:
            operands.insert(0, ptx.Pair(self.one_of(self.name, self.vector), self.name()))
        return ptx.Instruction(self.choice(["add", "ld", "x9"]), tuple(modifiers), operands, guard)

    def call(self):
        results, arguments = (ptx.CallList(tuple(self.some(self.name))) for _ in range(2))
        operands = [results, self.name(), arguments, self.name()]
        return ptx.Instruction("call", (), operands[self.randint(0, 1) : self.randint(2, 4)])

    def initializer(self):
        return self.one_of(
            self.expression,
            self.name,
            lambda: ptx.Mask(self.integer(), ptx.Offset(ptx.Generic(self.name()), self.integer())),
            lambda: ptx.Aggregate(tuple(self.some(self.initializer, 0, 4))),
        )

    def declared(self, cls, kinds, most_dimensions):
        dimensions = tuple(self.some(lambda: self.randint(0, 9), 0, most_dimensions))
        aligns = self.some(lambda: ptx.Directive(Kind.ALIGN, (2 ** self.randrange(5),)), 0, 1)
        element_type, vector = self.choice([".b8", ".f32", ".pred"]), self.choice([1, 1, 4])
        return cls(self.choice(kinds), element_type, self.identifier(), dimensions, aligns, vector)

    def variable(self):
        variable = self.declared(ptx.Variable, [Kind.REG, Kind.GLOBAL, Kind.SHARED], 2)
        if variable.dimensions:
            return variable.replace(initializer=self.maybe(self.initializer))
        return variable.replace(count=self.maybe(lambda: self.randrange(99)))

    def parameters(self):
        return self.some(lambda: self.declared(ptx.Parameter, [Kind.PARAM, Kind.REG], 1))

    def statement(self):
        return self.one_of(
            *[self.instruction] * 5,
            self.call,
            self.variable,
            lambda: ptx.Label(self.identifier()),
            lambda: ptx.Block(self.some(self.statement)),
            lambda: ptx.Loc(1, self.randrange(999), 0),
            lambda: ptx.Directive(Kind.PRAGMA, (self.choice(["a", "}", "//", "\\"]),)),
            lambda: ptx.CallPrototype(self.identifier(), self.parameters(), self.parameters()),
            lambda: ptx.TargetList(Kind.BRANCH_TARGETS, self.identifier(), self.some(self.name, 1)),
        )

    def function(self):
        function = ptx.Function(self.identifier(), parameters=self.parameters())
        function.link_directive = self.maybe(lambda: ptx.LinkingDirective.WEAK)
        if self.random() < 0.5:
            function.entry, function.body = True, self.some(self.statement, 0, 12)
            function.directives = self.some(lambda: ptx.Directive(Kind.MAXNTID, (8, 2)), 0, 1)
        else:
            function.return_params = self.parameters()
            function.body = self.maybe(lambda: self.some(self.statement))
        return function

    def section(self):
        rows = self.some(lambda: ptx.Data(".b64", tuple(self.some(self.integer, 1))))
        return ptx.Section(".debug_info", [*rows, ptx.Label(self.identifier())])

    def module(self):
        body = self.some(lambda: self.one_of(self.function, self.variable, self.section), 1, 5)
        return ptx.Module([ptx.Version(8, self.randrange(9)), ptx.Target("sm_80"), *body])

"""Generates valid bash scripts. Their only programs are c0, c1, ..., which do not exist, so they are safe to run."""
import itertools


class Generator:
    def __init__(self, random):
        self.random = random
        self.numbers = itertools.count()

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def name(self):
        number = next(self.numbers)
        return self.pick(
            *[f"c{number}"] * 6, f"\\c{number}", f"'c'{number}", f'c"{number}"', f"c\\\n{number}", f"$'\\x63'{number}"
        )

    def decoy(self):
        """Looks like a command, and is data."""
        return self.pick("$(decoy)", "`decoy`", "; decoy", "\ndecoy\n", ") decoy", "| decoy #", "<<X decoy")

    def substitution(self, depth):
        return self.pick(
            lambda: f"$( {self.script(depth - 1) if depth else self.name()}\n)",
            lambda: f"$({self.name()})",
            lambda: f"`{self.name()} a`",
            lambda: f"`{self.name()} \\`{self.name()}\\``",
            lambda: f"${{unset:-$({self.name()})}}",
            lambda: f"${{unset:-`{self.name()}`}}",
            lambda: f"$(( 1 + (0$({self.name()})) << 1 ))",
        )

    def word(self, depth):
        if depth <= 0 or self.random.random() < 0.6:
            return self.pick(
                "a",
                "-f",
                "a#b",
                "x=1",
                "{",
                "}",
                "done",
                "if",
                "\\;",
                "\\#",
                "$x",
                "${x:+a;}",
                "a{b,c}",
                "[",
                "]]",
                "$",
                "!",
                '"it\'s"',
                "'\"'",
                '"\\$(decoy)"',
                "$'\\''",
                lambda: f"'{self.decoy()}'",
            )
        return self.pick(
            lambda: self.substitution(depth),
            lambda: f'"a {self.substitution(depth)} #"',
            lambda: f"<({self.name()})",
            lambda: f"\"${{unset:-'$(c{next(self.numbers)})'}}\"",
        )

    def redirect(self):
        return self.pick(
            "2>/dev/null", ">/dev/null", "2>&1", "</dev/null", "&>/dev/null", "3<>/dev/null", "<<< a", "4>&-"
        )

    def simple(self, depth):
        before = [
            self.pick(self.redirect, "v=1", lambda: f"v=`{self.name()}`") for _ in range(self.random.choice([0, 0, 1]))
        ]
        after = [self.pick(self.redirect, *[lambda: self.word(depth)] * 3) for _ in range(self.random.randrange(4))]
        return self.pick(" ", " ", "\t", " \\\n").join([*before, self.name(), *after])

    def command(self, depth):
        def body():
            return self.script(depth - 1) + "\n"

        if depth <= 0 or self.random.random() < 0.6:
            return self.simple(depth)
        function = f"f{next(self.numbers)}"
        return self.pick(
            lambda: f"{{ {body()}}}",
            lambda: f"( {body()})",
            lambda: f"{{ {self.name()}; }} {self.redirect()}",
            lambda: f"if {body()}then {body()}elif {self.name()}; then {body()}else {body()}fi",
            lambda: f"for x in a {self.word(depth)}; do {body()}done",
            lambda: f"for x in a; {{ {body()}}}",
            lambda: f"for ((i = 0; i < 1; i++)) do {body()}done",
            lambda: f"until {self.name()}; do {body()}break; done",
            lambda: f"case a in b) ;; (a|esac) {body()};& *) {self.name()}\nesac",
            lambda: f"{{ {function}() {{ {body()}}}; {function}; }}",
            lambda: f"{{ function {function} ( {body()}); {function}; }}",
            lambda: f'[[ a =~ (a|b c) && ( $({self.name()}) < b || a = *"x y"* ) ]]',
            lambda: f"(( 1 << 0$({self.name()}) ))",
            lambda: f"list=(a # decoy\n [1<<1]=$({self.name()}))",
            "list[1<<1]=a",
            "[ 1 -eq 1 ]",
        )

    def chain(self, depth):
        text = self.pick("", "", "", "", "! ", "time ") + self.command(depth)
        for _ in range(self.random.choice([0, 0, 1, 2, 4])):
            text += self.pick(" | ", " | ", " && ", " || ", " |& ", " &&\n", "|") + self.command(depth - 1)
        return text

    def heredoc(self, depth):
        rest = self.pick(
            "", lambda: f"; {self.name()}", lambda: f"|{self.name()}", lambda: f" 2>&1 && {self.name()} # a"
        )
        return self.pick(
            lambda: f"{self.name()} <<'E'{rest}\n{self.decoy()}\nE_\n\\section ' \\\nE",
            lambda: f"{self.name()} <<E{rest}\n  '{self.substitution(0)}' \\$(decoy)\ndecoy \\\nE\ndecoy\nE",
            lambda: f'{self.name()} <<-E <<"F"{rest}\n\t`{self.name()}`\n\tE\n$(decoy)\nF',
        )

    def script(self, depth):
        lines = [
            self.pick(
                *[lambda: self.chain(depth)] * 4,
                lambda: self.heredoc(depth),
                lambda: f"{self.chain(depth)} # decoy \\",
                lambda: f"{self.chain(depth)}; {self.chain(depth - 1)}",
                lambda: f"{self.simple(depth)} & wait",
            )
            for _ in range(self.random.choice([1, 1, 2]))
        ]
        return self.pick("\n", "\n\n").join(lines)

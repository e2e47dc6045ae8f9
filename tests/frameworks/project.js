// What both frameworks' agents work on.
export const isolation = process.env.ISOLATION;
export const PORT = 8123;

export const FILES = {
  "calc.py": "def add(a, b):\n    return a - b\n",
  "test_calc.py": "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(calc.add(2, 3), 5)\n",
  "ask.py": "import sys\nprint('Hello,', input('Name? '), sys.stdin.isatty())\n",
};

export const SERVE = `python3 -u -m http.server ${PORT} --bind 127.0.0.1`;
export const REFUSAL = /sudo raises privileges \[privilege.escalate\]; hint: run the command without sudo/;
export const PNG = Buffer.from("\x89PNG\r\n\x1a\n\0\xff", "latin1");

/** Repeats a step of a script until its output matches, so that no test depends on the machine's speed. */
export async function* until(pattern, output, step) {
  for (let tries = 0; !pattern.test(output); tries++) {
    if (tries > 100) throw new Error(`${pattern} never came: ${output}`);
    output += yield step;
  }
  return output;
}

/** A script is a list of tool calls, or a generator that yields them and gets each one's output. */
export function player(script) {
  const steps = Array.isArray(script) ? script.values() : script();
  let count = 0;
  return async (output) => {
    const { done, value } = await steps.next(output);
    return done ? undefined : { id: `call-${++count}`, name: value[0], args: value[1] };
  };
}

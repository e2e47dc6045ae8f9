// deepagents has no notion of input, terminals or ports, so they are tools.
import { tool, type StructuredToolInterface } from "@langchain/core/tools";
import { Transcript, type Transcripts } from "../adapter/transcript.js";
import { JailexecError } from "../error.js";
import type { Session } from "../session.js";

const WAIT_SECONDS = 2;
const ID = { type: "integer", description: "The id that start_command gave." } as const;
const INPUT = { type: "string", description: "End a line with \\n. \\u0003 is Ctrl-C, and \\u0004 is Ctrl-D." } as const;
const WAIT = {
  type: "number",
  minimum: 0,
  description: `Seconds to wait for the command to end, before its output so far is returned (${WAIT_SECONDS}).`,
} as const;

type Properties = Record<string, { type: "string" | "integer" | "number" | "boolean"; description: string }>;

function define<Input>(
  name: string,
  description: string,
  required: Properties,
  optional: Properties,
  action: (input: Input) => Promise<string>,
): StructuredToolInterface {
  const answer = (input: unknown): Promise<string> =>
    action(input as Input).catch((error: unknown) => {
      if (error instanceof JailexecError) return `Error: ${error.message}`;
      throw error;
    });
  const properties = { ...required, ...optional };
  const schema = { type: "object" as const, properties, required: Object.keys(required), additionalProperties: false };
  return tool(answer, { name, description, schema });
}

export function toolsOf(session: Session, transcripts: Transcripts): StructuredToolInterface[] {
  async function report(id: number, seconds = WAIT_SECONDS): Promise<string> {
    const { output, exitCode } = await transcripts.read(id, seconds * 1000);
    const state = exitCode === undefined ? "is still running" : `ended with exit code ${exitCode}`;
    return `${output}\n[Command ${id} ${state}]`;
  }

  return [
    define<{ command: string; tty?: boolean; wait?: number }>(
      "start_command",
      "Starts a shell command that keeps running, such as a server or a program that asks questions. " +
        "Returns its id and first output.",
      { command: { type: "string", description: "The shell command." } },
      { tty: { type: "boolean", description: "Give it a terminal." }, wait: WAIT },
      async ({ command, tty, wait }) => {
        const options = { language: "bash", background: true, stdinOpen: true, tty } as const;
        return report(transcripts.add(new Transcript(session, command, options)), wait);
      },
    ),
    define<{ id: number; input?: string; wait?: number }>(
      "send_input",
      "Types into a command of start_command, and returns its new output. Without input, it only reads.",
      { id: ID },
      { input: INPUT, wait: WAIT },
      async ({ id, input = "", wait }) => {
        transcripts.get(id).type(input);
        return report(id, wait);
      },
    ),
    define<{ id: number }>("stop_command", "Kills a command of start_command.", { id: ID }, {}, async ({ id }) => {
      await transcripts.get(id).command.stop();
      return report(id);
    }),
    define<{ port: number }>(
      "publish_port",
      "Lets the user reach a server in the sandbox, and returns its address on the user's machine. " +
        "Inside the sandbox, keep using localhost and the server's own port.",
      { port: { type: "integer", description: "The TCP port that the server listens on." } },
      {},
      async ({ port }) => `127.0.0.1:${await session.publish(port)}`,
    ),
  ];
}

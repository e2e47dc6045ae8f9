import { posix } from "node:path";
import type { Editor, ToolOutputImage } from "@openai/agents";
import {
  cloneManifest,
  Manifest,
  recordExposedPortEndpoint,
  SandboxWorkspaceReadNotFoundError,
  WorkspacePathPolicy,
  type ExecCommandArgs,
  type ExposedPortEndpoint,
  type ListDirectoryArgs,
  type MaterializeEntryArgs,
  type ReadFileArgs,
  type SandboxDirectoryEntry,
  type SandboxExecResult,
  type SandboxSession,
  type SandboxSessionState,
  type ViewImageArgs,
  type WriteStdinArgs,
} from "@openai/agents/sandbox";
import { Transcript, Transcripts } from "../adapter/transcript.js";
import { below, type Workspace } from "../adapter/workspace.js";
import { JailexecError } from "../error.js";
import type { Flags } from "../flags.js";
import type { Session } from "../session.js";
import { editorOf } from "./editor.js";
import { EntryBuilder, ONE_USER, refuse, refuseUnsupported } from "./manifest.js";

export interface JailexecSessionState extends SandboxSessionState {
  /** The session's name for "jailexec session". */
  name: string;
}

/** These are the SDK's own defaults. */
const EXEC_WAIT_MS = 10_000;
const INPUT_WAIT_MS = 250;
const CHARACTERS_PER_TOKEN = 4;
const IMAGE_BYTES_MAX = 10 * 1024 * 1024;

const EXIT_JAILEXEC_FAILED = 125;

const IMAGE_SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF.{4}WEBP/s,
};

/** Models are trained on these lines, and the SDK's memory reads them. */
function describe({ output, wallTimeSeconds, exitCode, sessionId, originalTokenCount }: SandboxExecResult): string {
  return [
    `Wall time: ${wallTimeSeconds.toFixed(4)} seconds`,
    sessionId ? `Process running with session ID ${sessionId}` : `Process exited with code ${exitCode}`,
    ...(originalTokenCount ? [`Original token count: ${originalTokenCount}`] : []),
    `Output:\n${output}`,
  ].join("\n");
}

/** If a tool throws, the SDK tells the model only to try again. */
async function answer(action: () => Promise<SandboxExecResult>): Promise<string> {
  try {
    return describe(await action());
  } catch (error) {
    const output = `jailexec: ${(error as Error).message}\n`;
    return describe({ output, stdout: "", stderr: output, wallTimeSeconds: 0, exitCode: EXIT_JAILEXEC_FAILED });
  }
}

function refuseOtherUser(runAs: string | undefined): void {
  if (runAs) refuse("runAs", ONE_USER);
}

export class JailexecSandboxSession implements SandboxSession<JailexecSessionState> {
  state: JailexecSessionState;
  /** The session beneath, for what the SDK has no word for. */
  readonly session: Session;
  readonly #workspace: Workspace;
  readonly #flags: Flags;
  readonly #onClose: () => void;
  readonly #transcripts = new Transcripts();

  constructor(workspace: Workspace, manifest: Manifest, flags: Flags, onClose: () => void) {
    if (workspace.absolute(manifest.root) !== workspace.root)
      refuse(`the root ${manifest.root}`, "use /workspace, or the folder that the option workspace names");
    this.state = { name: workspace.session.name, manifest, environment: {}, workspaceReady: true };
    this.session = workspace.session;
    this.#workspace = workspace;
    this.#flags = flags;
    this.#onClose = onClose;
  }

  async running(): Promise<boolean> {
    return this.session.isOpen;
  }

  close(): Promise<void> {
    this.#onClose();
    return this.session.close();
  }

  supportsPty(): boolean {
    return true;
  }

  /** As the SDK expects, each command is a new shell that inherits nothing from the last. */
  async exec(args: ExecCommandArgs): Promise<SandboxExecResult> {
    const argv = [args.shell || "bash", (args.login ?? true) ? "-lc" : "-c", args.cmd];
    const options = { cwd: this.#locate(args.workdir ?? "", args.runAs), env: this.state.environment, tty: args.tty };
    const id = this.#transcripts.add(new Transcript(this.session, argv, options));
    return this.#read(id, args.yieldTimeMs ?? EXEC_WAIT_MS, args.maxOutputTokens);
  }

  execCommand(args: ExecCommandArgs): Promise<string> {
    return answer(() => this.exec(args));
  }

  writeStdin(args: WriteStdinArgs): Promise<string> {
    return answer(() => {
      this.#transcripts.get(args.sessionId).type(args.chars ?? "");
      return this.#read(args.sessionId, args.yieldTimeMs ?? INPUT_WAIT_MS, args.maxOutputTokens);
    });
  }

  createEditor(runAs?: string): Editor {
    refuseOtherUser(runAs);
    return editorOf(this.#workspace, (path) => this.#workspace.operand(this.#locate(path, runAs, true)));
  }

  async readFile({ path, runAs, maxBytes }: ReadFileArgs): Promise<Uint8Array> {
    try {
      return (await this.#workspace.read(this.#locate(path, runAs))).subarray(0, maxBytes);
    } catch (error) {
      const isAbsent = error instanceof JailexecError && error.code === "ENOENT";
      throw isAbsent ? new SandboxWorkspaceReadNotFoundError(`${path} was not found`, { path }) : error;
    }
  }

  async viewImage({ path, runAs }: ViewImageArgs): Promise<ToolOutputImage> {
    const data = await this.readFile({ path, runAs }).catch((error: Error) => {
      // Of an error that it does not know, view_image shows the model only the name.
      throw Object.assign(error, { name: `${error.name}: ${error.message}` });
    });
    const start = Buffer.from(data.subarray(0, 12)).toString("latin1");
    const mediaType = Object.entries(IMAGE_SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
    if (!mediaType) throw new JailexecError(`${path} is not a supported image; use PNG, JPEG, GIF or WebP`);
    if (data.length > IMAGE_BYTES_MAX) throw new JailexecError(`${path} exceeds the 10 MB limit`);
    return { type: "image", image: { data: new Uint8Array(data), mediaType } };
  }

  async listDir({ path, runAs }: ListDirectoryArgs): Promise<SandboxDirectoryEntry[]> {
    const folder = this.#locate(path, runAs);
    return (await this.#workspace.list(folder)).map(({ name, type }) => ({
      name,
      path: posix.join(below(this.#workspace.root, folder) ?? folder, name),
      type: type === "folder" ? "dir" : type === "file" ? "file" : "other",
    }));
  }

  async pathExists(path: string, runAs?: string): Promise<boolean> {
    return this.#workspace.is("-e", this.#locate(path, runAs));
  }

  async directoryExists(path: string, runAs?: string): Promise<boolean> {
    return this.#workspace.is("-d", this.#locate(path, runAs));
  }

  async materializeEntry({ path, entry, runAs }: MaterializeEntryArgs): Promise<void> {
    const relative = posix.relative(this.#workspace.root, this.#locate(path, runAs, true));
    await this.applyManifest(new Manifest({ entries: { [relative]: entry } }));
  }

  async applyManifest(manifest: Manifest, runAs?: string): Promise<void> {
    refuseOtherUser(runAs);
    refuseUnsupported(manifest);
    const { extraPathGrants } = this.state.manifest;
    for (const { path, readOnly } of manifest.extraPathGrants)
      if (!extraPathGrants.some((grant) => grant.path === path && grant.readOnly === readOnly))
        refuse(`granting ${path} to a session that runs`, "put it in the manifest that creates the session");
    const environment = await manifest.resolveEnvironment();
    await new EntryBuilder(this.#workspace, this.#flags, this.state.manifest).build(manifest);
    this.state.environment = { ...this.state.environment, ...environment };
    const merged = cloneManifest(this.state.manifest);
    Object.assign(merged.entries, manifest.entries);
    Object.assign(merged.environment, manifest.environment);
    this.state.manifest = merged;
  }

  /** It needs the option `publish`, with this port or "any". */
  async resolveExposedPort(port: number): Promise<ExposedPortEndpoint> {
    const endpoint = { host: "127.0.0.1", port: await this.session.publish(port), tls: false };
    return recordExposedPortEndpoint(this.state, endpoint, port);
  }

  /** The SDK keeps its tools to the workspace and the grants. The jail has its own say after that. */
  #locate(path: string, runAs: string | undefined, forWrite = false): string {
    refuseOtherUser(runAs);
    const { root, extraPathGrants } = this.state.manifest;
    const inside = below(this.#workspace.root, this.#workspace.absolute(path));
    const resolved = new WorkspacePathPolicy({ root, extraPathGrants }).resolve(inside ?? path, { forWrite });
    return this.#workspace.absolute(resolved.path);
  }

  async #read(id: number, milliseconds: number, maxTokens = Infinity): Promise<SandboxExecResult> {
    const start = performance.now();
    const limit = maxTokens * CHARACTERS_PER_TOKEN;
    const { output, stdout, stderr, exitCode, uncutLength } = await this.#transcripts.read(id, milliseconds, limit);
    return {
      output,
      stdout,
      stderr,
      wallTimeSeconds: (performance.now() - start) / 1000,
      ...(exitCode === undefined ? { sessionId: id } : { exitCode }),
      ...(uncutLength && { originalTokenCount: Math.ceil(uncutLength / CHARACTERS_PER_TOKEN) }),
    };
  }
}

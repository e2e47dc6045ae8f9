/// <reference lib="esnext.disposable" preserve="true" />
import { posix } from "node:path";
import type { StructuredToolInterface } from "@langchain/core/tools";
import {
  applyGrepMaxCount,
  normalizeReadPagination,
  type DeleteResult,
  type EditResult,
  type ExecuteResponse,
  type FileDownloadResponse,
  type FileOperationError,
  type FileUploadResponse,
  type GlobResult,
  type GrepResult,
  type LsResult,
  type ReadRawResult,
  type ReadResult,
  type SandboxBackendProtocolV2,
  type WriteResult,
} from "deepagents";
import { Transcript, Transcripts } from "../adapter/transcript.js";
import { below, Collector, failureOf, Workspace } from "../adapter/workspace.js";
import { JailexecError } from "../error.js";
import type { Flags } from "../flags.js";
import { Session } from "../session.js";
import { Conventions } from "./conventions.js";
import { toolsOf } from "./tools.js";

/** The framework keeps long results and old messages there, but the jail's root is read-only. */
const FRAMEWORK_FOLDERS = ["/large_tool_results", "/conversation_history"];

const TRANSFER_ERRORS: Record<string, FileOperationError> = {
  ENOENT: "file_not_found",
  EACCES: "permission_denied",
  EPERM: "permission_denied",
  EROFS: "permission_denied",
  EISDIR: "is_directory",
  ENOTDIR: "invalid_path",
  EINVAL: "invalid_path",
  ELOOP: "invalid_path",
  ENAMETOOLONG: "invalid_path",
};

/** The protocol has four words for a failed transfer. Any other failure, such as a full disk, is thrown. */
function transferErrorOf(error: unknown): FileOperationError {
  const word = error instanceof JailexecError && TRANSFER_ERRORS[error.code ?? ""];
  if (!word) throw error;
  return word;
}

/** A failure is part of the answer, which the model reads. */
function answer<Answer>(action: () => Promise<Answer>): Promise<Answer | { error: string }> {
  return action().catch((error: unknown) => {
    if (error instanceof JailexecError) return { error: error.message };
    throw error;
  });
}

function pageOf(text: string, { offset, limit }: { offset: number; limit: number }): ReadResult {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  if (!lines.length || !limit) return { content: "" };
  if (offset >= lines.length) return { error: `the offset ${offset} is past the file's ${lines.length} lines` };
  const endLine = Math.min(offset + limit, lines.length);
  const content = lines.slice(offset, endLine).join("");
  const nextOffset = endLine < lines.length ? endLine : undefined;
  return { content, totalLines: lines.length, startLine: offset + 1, endLine, nextOffset };
}

/** A session of jailexec as the `backend` of a deep agent. */
export class JailexecSandbox implements SandboxBackendProtocolV2 {
  readonly id: string;
  /** The session beneath, for what the framework has no word for. */
  readonly session: Session;
  /** start_command, send_input, stop_command and publish_port, for the agent's `tools`. */
  readonly tools: StructuredToolInterface[];
  readonly #workspace: Workspace;
  readonly #conventions: Conventions;

  static async open(flags: Flags = {}): Promise<JailexecSandbox> {
    const session = await Session.open(flags);
    try {
      return new JailexecSandbox(await Workspace.of(session));
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  private constructor(workspace: Workspace) {
    this.id = workspace.session.name;
    this.session = workspace.session;
    this.tools = toolsOf(workspace.session, new Transcripts());
    this.#workspace = workspace;
    this.#conventions = new Conventions(workspace);
  }

  close(): Promise<void> {
    return this.session.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async execute(command: string): Promise<ExecuteResponse> {
    const transcript = new Transcript(this.session, command, { language: "bash", stdinOpen: false });
    const { output, exitCode = null, uncutLength } = await transcript.read();
    return { output, exitCode, truncated: uncutLength !== undefined };
  }

  ls(path: string): Promise<LsResult> {
    return answer(async () => {
      const folder = this.#locate(path);
      const files = (await this.#workspace.list(folder)).map(({ name, type, size }) => ({
        path: posix.join(folder, name, type === "folder" ? "/" : ""),
        is_dir: type === "folder",
        size,
      }));
      return { files };
    });
  }

  async read(path: string, offset = 0, limit = 500): Promise<ReadResult> {
    const { data, error } = await this.readRaw(path);
    if (!data || !("mimeType" in data)) return { error };
    const { content, mimeType } = data;
    if (typeof content !== "string") return { content, mimeType };
    return { ...pageOf(content, normalizeReadPagination(offset, limit)), mimeType };
  }

  readRaw(path: string): Promise<ReadRawResult> {
    return answer(() => this.#conventions.readRaw(this.#locate(path)));
  }

  write(path: string, content: string): Promise<WriteResult> {
    return answer(async () => ({ ...(await this.#conventions.write(this.#locate(path), content)), path }));
  }

  edit(path: string, before: string, after: string, replaceAll = false): Promise<EditResult> {
    return answer(async () => {
      let occurrences = 0;
      await this.#workspace.edit(this.#locate(path), (text) => {
        if (!before && text) throw new JailexecError(`give the text to replace, as ${path} is not empty`);
        const parts = before ? text.split(before) : ["", ""];
        occurrences = parts.length - 1;
        if (!occurrences) throw new JailexecError(`${path} does not hold that text`);
        if (occurrences > 1 && !replaceAll)
          throw new JailexecError(`${path} holds that text ${occurrences} times; give more of it, or set replace_all`);
        return parts.join(after);
      });
      return { path, occurrences, filesUpdate: null };
    });
  }

  delete(path: string): Promise<DeleteResult> {
    return answer(async () => {
      const target = this.#locate(path);
      if (target === this.#workspace.root) throw new JailexecError("the workspace itself cannot be deleted");
      const exists = (await this.#workspace.is("-e", target)) || (await this.#workspace.is("-L", target));
      if (!exists) throw new JailexecError(`${path} was not found`);
      await this.#workspace.run(["rm", "-rf", this.#workspace.operand(target)]);
      return { path, filesUpdate: null };
    });
  }

  glob(pattern: string, path = "/"): Promise<GlobResult> {
    return answer(async () => {
      const folder = this.#locate(path);
      // The search would pass over a folder that it cannot read.
      await this.#workspace.list(folder);
      const whole = pattern.startsWith("/") ? below(folder, this.#locate(pattern)) : undefined;
      const relative = whole ?? pattern.replace(/^\.?\//, "");
      const found = await this.#conventions.glob(relative, this.#workspace.operand(folder));
      return { ...found, files: found.files?.map((file) => ({ ...file, path: posix.join(folder, file.path) })) };
    });
  }

  grep(pattern: string, path?: string | null, glob?: string | null, maxCount?: number | null): Promise<GrepResult> {
    return answer(async () => {
      const target = this.#locate(path ?? "/");
      // grep's own filter sees only a file's name, so a pattern with folders is matched afterwards.
      const filter = glob ? [`--include=${posix.basename(glob)}`] : [];
      const listing = glob?.replace(/^\*\*\//, "").includes("/") ? await this.glob(glob, target) : undefined;
      if (listing?.error) return { error: listing.error };
      const wanted = listing && new Set(listing.files?.map((file) => file.path));

      const collector = new Collector();
      const argv = ["grep", "-rHnFIZ", ...filter, "-e", pattern, this.#workspace.operand(target)];
      const result = await this.#workspace.run(argv, { onOutput: collector.onOutput }, [0, 1, 2]);
      // 2 also means that some file could not be read, as is so for every masked one.
      if (result.exitCode === 2 && !(await this.#workspace.is("-d", target))) throw failureOf(result);
      // oxlint-disable-next-line no-control-regex
      const matches = [...collector.bytes.toString().matchAll(/([^\0]*)\0(\d+):([^\n]*)\n/gy)]
        .map(([, file = "", line, text = ""]) => ({ path: this.#workspace.absolute(file), line: Number(line), text }))
        .filter((match) => wanted?.has(match.path) ?? true);
      return applyGrepMaxCount({ result: { matches, truncated: listing?.truncated }, maxCount });
    });
  }

  async uploadFiles(files: [string, Uint8Array][]): Promise<FileUploadResponse[]> {
    const responses: FileUploadResponse[] = [];
    for (const [path, content] of files) {
      const error = await this.#workspace.write(this.#locate(path), content).then(() => null, transferErrorOf);
      responses.push({ path, error });
    }
    return responses;
  }

  downloadFiles(paths: string[]): Promise<FileDownloadResponse[]> {
    const download = (path: string): Promise<FileDownloadResponse> =>
      this.#workspace.read(this.#locate(path)).then(
        (content) => ({ path, content, error: null }),
        (error: unknown) => ({ path, content: null, error: transferErrorOf(error) }),
      );
    return Promise.all(paths.map(download));
  }

  /** The tools' default path is "/", by which they mean the project and not the whole system. */
  #locate(path: string): string {
    const whole = this.#workspace.absolute(path === "/" ? "." : path);
    const isFrameworks = FRAMEWORK_FOLDERS.some((folder) => below(folder, whole) !== undefined);
    return isFrameworks ? this.#workspace.temporary + whole : whole;
  }
}

import { BaseSandbox, type ExecuteResponse, type FileDownloadResponse, type FileUploadResponse } from "deepagents";
import { Collector, type Workspace } from "../adapter/workspace.js";

/**
 * The framework's own glob syntax, and its notion of which files are binary. BaseSandbox reports any failure as "not
 * found" or as no match. Here a failure is thrown past it, so that the model gets the real reason.
 */
export class Conventions extends BaseSandbox {
  readonly id: string;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace) {
    super();
    this.id = workspace.session.name;
    this.#workspace = workspace;
  }

  async execute(command: string): Promise<ExecuteResponse> {
    const collector = new Collector();
    await this.#workspace.run(["bash", "-c", command], { onOutput: collector.onOutput });
    return { output: collector.bytes.toString(), exitCode: 0, truncated: false };
  }

  async uploadFiles(files: [string, Uint8Array][]): Promise<FileUploadResponse[]> {
    for (const [path, content] of files) await this.#workspace.write(path, content);
    return files.map(([path]) => ({ path, error: null }));
  }

  downloadFiles(paths: string[]): Promise<FileDownloadResponse[]> {
    return Promise.all(paths.map(async (path) => ({ path, content: await this.#workspace.read(path), error: null })));
  }
}

// Builds what a manifest describes, or refuses it.
import { posix } from "node:path";
import {
  permissionsForSandboxEntry,
  SandboxUnsupportedFeatureError,
  type Entry,
  type GitRepo,
  type Manifest,
} from "@openai/agents/sandbox";
import { below, Collector, failureOf, type Workspace } from "../adapter/workspace.js";
import { JailexecError } from "../error.js";
import type { Flags } from "../flags.js";
import { run } from "../run.js";

const ENTRY_TYPES = ["file", "dir", "local_file", "local_dir", "git_repo"];
export const ONE_USER = "a jail has one user, so leave that out";

export function refuse(what: string, advice: string): never {
  throw new SandboxUnsupportedFeatureError(`jailexec does not support ${what}; ${advice}.`, { provider: "jailexec" });
}

export function refuseUnsupported(manifest: Manifest): void {
  if (manifest.version !== 1) refuse(`manifests of version ${manifest.version}`, "use version 1");
  if (manifest.users.length || manifest.groups.length) refuse("users, groups or runAs", ONE_USER);
  for (const { path, hostPath = path } of manifest.extraPathGrants)
    if (hostPath !== path) refuse(`showing ${hostPath} at another path`, "leave out hostPath, and grant that path");
  for (const { logicalPath, entry } of manifest.iterEntries()) {
    if (entry.group) refuse(`the group of ${logicalPath}`, ONE_USER);
    if (!ENTRY_TYPES.includes(entry.type))
      refuse(`the ${entry.type} entry ${logicalPath}`, "mount it on the host, and add it to extraPathGrants");
  }
}

export function withGrants(flags: Flags, manifest: Manifest): Flags {
  const granted = (isReadOnly: boolean): string[] =>
    manifest.extraPathGrants.filter((grant) => grant.readOnly === isReadOnly).map((grant) => grant.path);
  return { ...flags, ro: [flags.ro ?? [], granted(true)].flat(), rw: [flags.rw ?? [], granted(false)].flat() };
}

export class EntryBuilder {
  readonly #workspace: Workspace;
  readonly #flags: Flags;
  /** The SDK allows local sources below the current folder, and below a grant. */
  readonly #sourceFolders: string[];

  constructor(workspace: Workspace, flags: Flags, manifest: Manifest) {
    this.#workspace = workspace;
    this.#flags = flags;
    this.#sourceFolders = [process.cwd(), ...manifest.extraPathGrants.map((grant) => grant.path)];
  }

  async build(manifest: Manifest): Promise<void> {
    const entries = [...manifest.iterEntries()];
    for (const { logicalPath, entry } of entries) await this.#make(this.#workspace.operand(logicalPath), entry);
    // Children come first, as a folder's mode may shut them in.
    for (const { logicalPath, entry } of entries.reverse()) {
      const mode = permissionsForSandboxEntry(entry.permissions).toMode() & 0o1777;
      if (logicalPath || entry.permissions)
        await this.#workspace.run(["chmod", mode.toString(8), this.#workspace.operand(logicalPath)]);
    }
  }

  async #make(path: string, entry: Entry): Promise<void> {
    const workspace = this.#workspace;
    if (entry.type === "file") return workspace.write(path, entry.content);
    if (entry.type === "local_file")
      return workspace.write(path, await this.#readSource(entry.src, (file) => ["cat", file]));
    if (entry.type === "git_repo") return this.#clone(path, entry);
    await workspace.run(["mkdir", "-p", path]);
    if (entry.type !== "local_dir") return;
    const archive = await this.#readSource(entry.src, (folder) => ["tar", "-c", "-f", "-", "-C", folder, "."]);
    const unpacking = workspace.session.start(["tar", "-x", "-o", "-f", "-", "-C", path], { cwd: workspace.root });
    // If tar stops reading, its result says why.
    await Promise.allSettled([unpacking.write(archive), unpacking.end()]);
    const result = await unpacking.wait();
    if (result.status !== "ok") throw failureOf(result);
  }

  /** A jail of its own reads the source, so the masks hold, no link leads out, and the agent's jail sees no more. */
  async #readSource(source: string, command: (path: string) => string[]): Promise<Buffer> {
    const path = posix.resolve(source);
    const folder = this.#sourceFolders.find((each) => below(each, path) !== undefined);
    if (!folder) throw new JailexecError(`${path} is outside the current folder; add its folder to extraPathGrants`);
    const { binary, state, policy, mask, isolation } = this.#flags;
    // A grant may name a single file, which cannot be a workspace.
    const isGrant = folder === path && folder !== process.cwd();
    const view: Flags = isGrant ? { ro: path, workspaceMode: "none" } : { workspace: folder, workspaceMode: "ro" };
    const collector = new Collector();
    const options = { binary, state, policy, mask, isolation, ...view, onOutput: collector.onOutput };
    const result = await run(command(isGrant ? path : `./${below(folder, path)}`), options);
    if (result.status === "ok") return collector.bytes;
    throw new JailexecError(`cannot copy ${path}: ${failureOf(result).message}`, result);
  }

  /** In the jail, so its network must allow the host. */
  async #clone(path: string, { repo, host = "github.com", ref = "HEAD", subpath = "." }: GitRepo): Promise<void> {
    const workspace = this.#workspace;
    const url = /:\/\/|^git@/.test(repo) ? repo : `https://${host}/${repo}.git`;
    const clone = `./.clone-${crypto.randomUUID()}`;
    const wanted = `./${posix.join(clone, subpath)}`;
    if (below(workspace.absolute(clone), workspace.absolute(wanted)) === undefined)
      throw new JailexecError(`the subpath ${subpath} leaves its repository`);
    await workspace.run(["git", "init", "--quiet", clone]);
    await workspace.run(["git", "-C", clone, "remote", "add", "--", "origin", url]);
    await workspace.run(["git", "-C", clone, "fetch", "--quiet", "--depth=1", "--", "origin", ref]);
    await workspace.run(["git", "-C", clone, "checkout", "--quiet", "FETCH_HEAD"]);
    await workspace.run(["mkdir", "-p", posix.dirname(path)]);
    await workspace.run(["cp", "-R", "-T", wanted, path]);
    await workspace.run(["rm", "-rf", clone]);
  }
}

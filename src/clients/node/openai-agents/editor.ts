import { posix } from "node:path";
import { applyDiff, type ApplyPatchResult, type Editor } from "@openai/agents";
import type { Workspace } from "../adapter/workspace.js";
import { JailexecError } from "../error.js";

/** A failure is part of the answer, which the model reads. */
function answering<Operation>(action: (operation: Operation) => Promise<void>) {
  return (operation: Operation): Promise<ApplyPatchResult | void> =>
    action(operation).catch((error: Error) => ({ status: "failed", output: error.message }));
}

/** The apply_patch tool. */
export function editorOf(workspace: Workspace, operandOf: (path: string) => string): Editor {
  return {
    createFile: answering(async ({ path, diff }) => {
      if (await workspace.is("-e", operandOf(path))) throw new JailexecError(`${path} exists; update it instead`);
      await workspace.write(operandOf(path), applyDiff("", diff, "create"));
    }),

    updateFile: answering(async ({ path, diff, moveTo }) => {
      const [from, to] = [operandOf(path), operandOf(moveTo || path)];
      if (diff) await workspace.edit(from, (text) => applyDiff(text, diff));
      if (from === to) return;
      try {
        await workspace.run(["mkdir", "-p", posix.dirname(to)]);
        await workspace.run(["mv", "-T", from, to]);
      } catch (error) {
        throw diff ? new JailexecError(`${path} was changed, but not moved: ${(error as Error).message}`) : error;
      }
    }),

    deleteFile: answering(async ({ path }) => {
      await workspace.run(["rm", operandOf(path)]);
    }),
  };
}

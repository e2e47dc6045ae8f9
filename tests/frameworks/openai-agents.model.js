import { Usage } from "@openai/agents";
import { assistantMessage, functionCall } from "@openai/agents/testing";
import { player } from "./project.js";

function textOf({ output = "", status }) {
  if (typeof output === "string") return status === "failed" ? `failed: ${output}` : output;
  return output.text ?? JSON.stringify(output);
}

/** Its last answer is the last line of the last output. */
export function scripted(script) {
  const next = player(script);
  return {
    async getResponse({ input }) {
      const output = textOf(input.at(-1));
      const call = await next(output);
      const item = !call
        ? assistantMessage(output.trim().split("\n").at(-1))
        : call.name === "apply_patch"
          ? { type: "apply_patch_call", callId: call.id, status: "completed", operation: call.args }
          : functionCall(call.name, call.args, { callId: call.id });
      return { usage: new Usage(), output: [item] };
    },
  };
}

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { player } from "./project.js";

/** Its last answer is the first line of the last output. */
export function scripted(script) {
  const next = player(script);
  return new (class extends BaseChatModel {
    _llmType() {
      return "scripted";
    }

    bindTools() {
      return this;
    }

    async _generate(messages) {
      const { text, content } = messages.at(-1);
      const call = await next(text || JSON.stringify(content));
      const message = new AIMessage(call ? { content: "", tool_calls: [call] } : text.split("\n")[0]);
      return { generations: [{ text: "", message }] };
    }
  })({});
}

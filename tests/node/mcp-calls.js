// Usage: mcp-calls.js CALLS COMMAND [ARG...]
// CALLS is a JSON list of [tool, arguments]. Prints the text of each answer, or null for an error.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const answers = await Promise.all(JSON.parse(calls).map(([name, input]) => client.callTool({ name, arguments: input })));
console.log(JSON.stringify(answers.map((answer) => (answer.isError ? null : answer.content[0].text))));
await client.close();

"""Usage: model.py PORT COMMAND...

A scripted model behind the APIs of Anthropic, OpenAI and Gemini. It calls the shell tool with each command in turn, and
then says what the calls gave. A command that is a JSON list, ["TOOL", {ARGUMENTS}], calls that tool instead. In it,
@TASK@ stands for the id of Claude Code's first background command. The model ends with its stdin. If MODEL_CERTIFICATE
names a folder with ca.pem and key.pem, it speaks TLS. If MODEL_KEY is set, it refuses a request that has another.
"""
import http.server
import json
import os
import re
import ssl
import sys
import threading

COMMANDS = sys.argv[2:]


def next_call(done, shell_tool, key="command", **more):
    task = re.search(r"background with ID: (\w+)", str(done))
    command = COMMANDS[len(done)].replace("@TASK@", task[1] if task else "")
    return json.loads(command) if command.startswith('["') else (shell_tool, {key: command} | more)


def anthropic(request):
    tool = next((tool["name"] for tool in request.get("tools", []) if tool["name"].lower() == "bash"), None)
    blocks = [block for turn in request["messages"] if isinstance(turn["content"], list) for block in turn["content"]]
    done = [block.get("content") for block in blocks if block["type"] == "tool_result"]
    block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": f"Saw {done}"}, "end_turn"
    if tool and len(done) < len(COMMANDS):
        tool, call = next_call(done, tool, description="scripted")
        block, stop = {"type": "tool_use", "id": f"call_{len(done)}", "name": tool, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    start = {"id": f"message_{len(done)}", "type": "message", "role": "assistant", "model": request["model"]}
    return [
        {"type": "message_start", "message": start | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(request):
    done = [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": f"Saw {done}"}]}
    if len(done) < len(COMMANDS):
        tool, call = next_call(done, "exec_command", "cmd")
        item = {"type": "function_call", "call_id": f"call_{len(done)}", "name": tool, "arguments": json.dumps(call)}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def gemini(request):
    done = [part for turn in request["contents"] for part in turn["parts"] if "functionResponse" in part]
    part = {"text": f"Saw {done}"}
    if len(done) < len(COMMANDS):
        tool, call = next_call(done, "run_shell_command")
        part = {"functionCall": {"name": tool, "args": call}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        keys = self.headers["X-Api-Key"], self.headers.get("Authorization", "").removeprefix("Bearer ")
        if "MODEL_KEY" in os.environ and os.environ["MODEL_KEY"] not in keys:
            return self.send_error(400, "wrong key")
        events = (anthropic if "messages" in request else openai if "input" in request else gemini)(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


server = http.server.ThreadingHTTPServer(("", int(sys.argv[1])), Model)
if folder := os.environ.get("MODEL_CERTIFICATE"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{folder}/ca.pem", f"{folder}/key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()

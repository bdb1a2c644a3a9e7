"""A scripted model for the real claude and codex, and the variables that lead each to it."""

import json

from mocks import Mock, Model


class MessagesModel(Model):
    """Has claude run one command."""

    def __init__(self, command):
        super().__init__("Bash", {"command": command})
        self.bodies = []

    def answer(self, method, path, headers, body):
        self.bodies.append(body.decode())
        return super().answer(method, path, headers, body)


class ResponsesModel(Mock):
    """Has codex run one command after each prompt."""

    def __init__(self, command):
        super().__init__()
        self.command = command
        self.bodies = []
        self.env = {"CODEX_API_KEY": Model.KEY, "OPENAI_BASE_URL": f"{self.url}/v1"}

    def answer(self, method, path, headers, body):
        if method != "POST":
            return 426 if headers["upgrade"] else 404, {}, b""
        self.bodies.append(body.decode())
        item = {"type": "function_call", "call_id": f"c{len(self.bodies)}", "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": self.command, "yield_time_ms": 30000})
        if json.loads(body)["input"][-1].get("type") == "function_call_output":
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "all done"}]}
        response = {"response": {"id": "r"}}
        events = {"created": response, "output_item.done": {"item": item}, "completed": response}
        stream = "".join(
            f"data: {json.dumps({'type': f'response.{name}', **rest})}\n\n" for name, rest in events.items()
        )
        return 200, {"Content-Type": "text/event-stream"}, stream.encode()


def model_for(backend, command):
    return (MessagesModel if backend == "claude" else ResponsesModel)(command)


class ChatModel(Mock):
    """Has copilot run one command."""

    def __init__(self, command):
        super().__init__()
        self.command = command
        self.env = {"COPILOT_PROVIDER_BASE_URL": f"{self.url}/v1", "COPILOT_PROVIDER_API_KEY": Model.KEY}

    def answer(self, method, path, headers, body):
        if method != "POST":
            return 404, {}, b""
        function = {"name": "bash", "arguments": json.dumps({"command": self.command, "description": "A step"})}
        delta, reason = (
            {"tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": function}]},
            "tool_calls",
        )
        if any(message["role"] == "tool" for message in json.loads(body)["messages"]):
            delta, reason = {"content": "all done"}, "stop"
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
        return 200, {"Content-Type": "text/event-stream"}, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


class GenerateModel(Mock):
    """Has gemini run one command, and then answer in two pieces."""

    def __init__(self, command):
        super().__init__()
        self.command = command
        self.env = {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": Model.KEY}

    def answer(self, method, path, headers, body):
        if "streamGenerateContent" not in path:
            return 404, {}, b""
        parts = [{"functionCall": {"name": "run_shell_command", "args": {"command": self.command}}}]
        if b'"functionResponse"' in body:
            parts = [{"text": "all "}, {"text": "done"}]
        candidates = [{"content": {"role": "model", "parts": [part]}} for part in parts]
        candidates[-1]["finishReason"] = "STOP"
        stream = "".join(f"data: {json.dumps({'candidates': [candidate]})}\n\n" for candidate in candidates)
        return 200, {"Content-Type": "text/event-stream"}, stream.encode()

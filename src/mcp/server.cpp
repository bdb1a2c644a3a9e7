#include "mcp/server.h"

#include <unistd.h>

#include <list>

#include "mcp/protocol.h"
#include "sandbox/host/lease.h"
#include "support/capped_text.h"

namespace hive {
namespace {

constexpr size_t max_calls_at_once = 32;
// Running calls get this long after the input ends, so that a script's last calls are still answered.
constexpr std::chrono::seconds last_calls_timeout{10};

Json run_tool_call(Lease& lease, const SandboxCall& call) {
  const bool is_command = call.request.kind == ExecRequest::Kind::command;
  CappedText out(is_command ? size_t{32} << 10 : size_t{256} << 10);
  CappedText err(size_t{32} << 10);
  const Fd input = memory_file(call.input);
  const Streams streams{input.get(), out.sink(), err.sink()};
  const Outcome outcome =
      is_command ? lease.run_command(call.request, streams) : lease.run(call.request, streams);
  const bool failed = outcome.status != 0;
  if (call.request.kind == ExecRequest::Kind::write_file && !failed)
    return tool_text(text("Wrote {} bytes.", call.input.size()), false);
  if (!is_command) return tool_text(failed ? err.show() : out.show(), failed);
  const Json facts{{"exitCode", outcome.status},
                   {"stdout", out.show()},
                   {"stderr", err.show()},
                   {"timedOut", outcome.kind == Outcome::Kind::timed_out},
                   {"truncated", out.is_cut() || err.is_cut()}};
  Json result = tool_text(show_json(facts, -1), failed);
  result["structuredContent"] = facts;
  return result;
}

// Each call runs in a process of its own. To cancel a call, that process is killed. This closes its exec
// stream, and the exec worker then kills the command.
class McpServer {
 public:
  McpServer(const std::string& sandbox, const Flags& flags, const ToolChoices& choices)
      : sandbox_(sandbox), flags_(flags), choices_(choices) {}

  void run() {
    for (Deadline last; !last || (!calls_.empty() && !has_passed(last));) {
      std::vector<int> watched;
      for (const Call& call : calls_) watched.push_back(call.answer.get());
      watched.push_back(last ? -1 : STDIN_FILENO);
      const auto ready = wait_readable(watched, last);
      if (ready == STDIN_FILENO && !read_input()) last = deadline_after(last_calls_timeout);
      if (ready && ready != STDIN_FILENO) finish(*ready);
    }
  }

 private:
  struct Call {
    Json id;
    bool is_stateless;
    Fd answer;
    Child process;
  };

  static void reply(const Json& message) { write_all(STDOUT_FILENO, show_json(message, -1) + "\n"); }

  bool read_input() {
    const std::string more = read_some(STDIN_FILENO);
    for (std::string_view rest = more.empty() ? "\n" : std::string_view(more); !rest.empty();) {
      const size_t end = rest.find('\n');
      if (line_.size() <= max_mcp_message_size) line_ += rest.substr(0, end);
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
      handle_line(std::exchange(line_, {}));
    }
    return !more.empty();
  }

  void handle_line(const std::string& line) {
    if (line.size() > max_mcp_message_size)
      return reply(mcp_error(nullptr, -32600, "Invalid request: a message may have 16 MiB"));
    const McpStep step = read_mcp_message(choices_, line);
    if (step.reply) reply(*step.reply);
    if (step.cancels) calls_.remove_if([&](const Call& call) { return call.id == step.id; });
    if (!step.call) return;
    if (calls_.size() == max_calls_at_once)
      return reply(mcp_result(
          step.id, tool_text(text("{} calls are running; wait for one to end.", max_calls_at_once), true),
          step.is_stateless));
    Pipe answer = make_pipe();
    Child process = fork_child([&] { return answer_call(*step.call, answer.write.get()); });
    calls_.push_back({step.id, step.is_stateless, std::move(answer.read), std::move(process)});
  }

  [[nodiscard]] int answer_call(const SandboxCall& call, int answer) const {
    die_with_parent();
    close_all_except({answer});
    Json result;
    try {
      Lease lease = Lease::acquire(sandbox_, flags_);
      result = run_tool_call(lease, call);
      // The model does not see our standard error, and the warning may explain why its command failed.
      if (!lease.warning().empty())
        result["content"].push_back({{"type", "text"}, {"text", lease.warning()}});
    } catch (const AlreadySaid&) {
      result = tool_text("The sandbox could not be started; the server's log says why.", true);
    } catch (const Error& error) {
      result = tool_text(error.what(), true);
    }
    write_all(answer, show_json(result, -1));
    return 0;
  }

  void finish(int answer) {
    const auto call = std::ranges::find(calls_, answer, [](const Call& known) { return known.answer.get(); });
    const Json result = parse_json(read_all(answer, SIZE_MAX));
    reply(mcp_result(call->id,
                     result.is_object() ? result : tool_text("The call's process was killed.", true),
                     call->is_stateless));
    calls_.erase(call);
  }

  const std::string& sandbox_;
  const Flags& flags_;
  const ToolChoices& choices_;
  std::list<Call> calls_;
  std::string line_;
};

}  // namespace

int serve_mcp(const std::string& sandbox, const Flags& flags, const ToolChoices& choices) {
  McpServer(sandbox, flags, choices).run();
  return 0;
}

}  // namespace hive

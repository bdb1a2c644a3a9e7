// This is one libFuzzer program for everything that we parse ourselves, and HIVE_FUZZ_TARGET picks the
// target. Bad input may be rejected with an Error. Any other exception, and any broken promise, is a finding.

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdlib>

#include "command_filter/command_filter.h"
#include "ipc/tree_stream.h"
#include "kick/report.h"
#include "mcp/protocol.h"
#include "net/http_parser.h"
#include "plan/pod.h"
#include "policy/load.h"
#include "proxy/git/github_rules.h"
#include "proxy/git/graphql.h"
#include "proxy/outgoing_request.h"
#include "proxy/proxy.h"
#include "proxy/redactor.h"
#include "push/protected_paths.h"
#include "push/secrets.h"

namespace hive {
namespace {

void promise(bool is_kept) {
  if (!is_kept) std::abort();
}

void fuzz_matrix(std::string_view input) {
  parse_matrix(parse_yaml(input, "matrix"));
}

void fuzz_config(std::string_view input) {
  const Config config = parse_config(input, "/config/launch.yaml", "/home/u");
  network_policy("name", load_own_policy(config, {}, {}, {}).network);
  for (const auto& name : recipe_names(config))
    load_own_policy(config, read_recipe(config, name).policy, {}, {});
  posture_warnings(read_fleet(config));
  read_github_app(config, {});
}

// The network mode is `none`, so that nothing is ever looked up or dialled.
void fuzz_proxy(std::string_view input) {
  static const ProxySpec spec{.mode = NetworkMode::none};
  static const Fd nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  Journal journal(nowhere.get());
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "create a connection");
  const Fd agent(ends[0]);
  Stream client{Fd(ends[1])};
  write_all(agent.get(), input);
  ::shutdown(agent.get(), SHUT_WR);
  Proxy(spec, journal, {}).serve_client(client);
}

// Parses one message from input that arrives in pieces of the given size, and returns all that was
// understood. The result is empty if the message is incomplete or malformed.
template <typename Take>
std::string parse_in_pieces(std::string_view input, size_t piece_size, const Take& take) {
  std::string pending;
  std::string content;
  decltype(take(pending)) message;
  try {
    for (size_t at = 0; at < input.size(); at += piece_size) {
      pending += input.substr(at, piece_size);
      if (!message) message = take(pending);
      if (message) content += message->body.take_content(pending);
    }
    if (!message) return {};
    message->body.end_input();
  } catch (const Rejection&) {
    return {};
  }
  return pack(
      {serialize_head(message->head), content, serialize_last_chunk(message->body.trailers()), pending});
}

// A server must read what we forward as exactly one request, with the body that we read.
void check_forwarding(std::string pending) {
  auto request = take_request(pending);
  if (!request) return;
  const std::string content = request->body.take_content(pending);
  if (!request->body.is_done()) return;
  static const ProxySpec spec{.credentials = {{.scopes = {{"https://model.test/v1"}}, .route = "name"}}};
  const Target target = find_target(request->head, spec);
  OutgoingRequest outgoing = prepare_request(*request, target);
  for (const auto& placeholder : placeholders_in(outgoing.head.fields))
    outgoing.secrets = insert_key(outgoing.head.fields, placeholder, "dummy-key-012345");
  protect_secrets(outgoing);
  std::string sent = serialize_head(outgoing.head);
  if (sent.size() > largest_head) return;
  sent += request->body.framing() != Framing::chunked
              ? content
              : serialize_chunk(content) + serialize_last_chunk(forwarded_trailers(request->body.trailers()));
  try {
    HttpRequest received = take_request(sent).value();
    promise(received.body.take_content(sent) == content && received.body.is_done() && sent.empty());
    promise(target.route == nullptr || received.head.target.starts_with("/v1"));
  } catch (const Rejection&) {
    promise(false);
  }
}

// The input's first line is the secret. However the rest is split, the same bytes must come out.
void check_redaction(std::string_view input) {
  Redactor redactor({std::string(input.substr(0, std::min<size_t>(input.find('\n'), 40)))});
  std::string output;
  for (size_t at = 0; at < input.size(); at += 7) output += redactor.pass(std::string(input.substr(at, 7)));
  promise(output + redactor.flush() == redactor.redact(input));
  UpgradeRedactor frames(redactor);
  output = frames.pass(std::string(input));
  promise(output + frames.pass({}) == redactor.redact(input));
}

void fuzz_http(std::string_view input) {
  // Beyond this size, whether a limit is met depends on how the input is split.
  if (input.size() <= largest_head) {
    const auto take_answer = [](std::string& pending) { return take_response(pending, "GET"); };
    promise(parse_in_pieces(input, 1, take_request) == parse_in_pieces(input, input.size(), take_request));
    promise(parse_in_pieces(input, 1, take_answer) == parse_in_pieces(input, input.size(), take_answer));
  }
  check_redaction(input);
  fuzz_proxy(input);
  std::string pending(input);
  if (const auto head = take_request_head(pending)) {
    const std::string forwarded = forwarded_head(*head, head->target, "host", "");
    promise(forwarded.find("\r\n\r\n") == forwarded.size() - 4);
  }
  check_forwarding(std::string(input));
}

void fuzz_socks(std::string_view input) {
  fuzz_proxy("\5" + std::string(input));
}

void fuzz_dns(std::string_view input) {
  promise(answer_query(input, [](const std::string&) { return Address::from_v4(1); }).size() <=
          input.size() + 16);
}

void fuzz_guard(std::string_view input) {
  check_command_line(input, {{"sudo"}});
  check_command_line(input, {{}, Strings{"ls"}});
}

void fuzz_mcp(std::string_view input) {
  const McpStep step = read_mcp_message({{"node"}, true}, input);
  if (step.reply) show_json(*step.reply);
  if (!step.call) return;
  const ExecRequest request = unpack_exec_request(pack_exec_request(step.call->request));
  promise(request.kind != ExecRequest::Kind::command ||
          (request.command.argv.at(0) == "node" && !request.command.env.contains("PATH")));
}

void fuzz_report(std::string_view input) {
  report_faults(parse_json(input));
}

void fuzz_tree_stream(std::string_view input) {
  const Fd file = memory_file(input);
  TreeStreamReader tree(file.get(), 4096);
  while (const auto entry = tree.next()) {
    promise(is_within(tidy("/top" / Path(entry->path)), "/top"));
    tree.pass_content(*entry, [](std::string_view) {});
  }
}

void fuzz_scan(std::string_view input) {
  const std::string content(input);
  promise(holds_secret(content + " AKIA" + std::string(16, 'A'), {}));
  is_protected(content.substr(0, 200), {"docs/**/*.md", "!x"});
}

// However the input is split, the same commands must be found, and git must be able to read our report on
// them.
void fuzz_pkt_line(std::string_view input) {
  advertise_refs(input);
  std::string whole(input);
  const auto request = take_push_request(whole);
  if (!request) return;
  std::string pending;
  std::optional<PushRequest> pieced;
  for (size_t at = 0; at < input.size(); at += 13) {
    pending += input.substr(at, 13);
    if (!pieced) pieced = take_push_request(pending);
  }
  const std::string report = report_status(*request, {std::string(input)});
  promise(pieced && pending == whole && report_status(*pieced, {std::string(input)}) == report);
  size_t at = 0;
  while (at < report.size())
    at += std::max<size_t>(std::stoul(report.substr(at, 4), nullptr, 16), flush_packet.size());
  promise(at == report.size());
}

// The input's first line is the variables. A mutation that is refused must stay so, whatever comes before it.
void fuzz_graphql(std::string_view input) {
  const size_t line_end = std::min(input.find('\n'), input.size());
  const Json given = parse_json(input.substr(0, line_end));
  const Json variables = given.is_object() ? given : Json();
  const std::string query(input.substr(line_end));
  const ApiNeeds needs = judge_graphql({{"query", query}, {"variables", variables}});
  const auto roots = parse_graphql(query, variables).roots;
  promise(needs.writes ==
          std::ranges::any_of(roots, [](const GraphqlRoot& root) { return root.operation != "query"; }));
  promise(needs.writes != needs.nodes.empty());
  judge_graphql({{"query", query + "\nmutation Last { a: mergePullRequest(input: {}) { b } }"},
                 {"variables", variables}});
  promise(false);
}

auto chosen_target() {
  const std::map<std::string, void (*)(std::string_view)> targets{
      {"matrix", fuzz_matrix}, {"config", fuzz_config},     {"http", fuzz_http},
      {"socks", fuzz_socks},   {"dns", fuzz_dns},           {"guard", fuzz_guard},
      {"mcp", fuzz_mcp},       {"report", fuzz_report},     {"tree_stream", fuzz_tree_stream},
      {"scan", fuzz_scan},     {"pkt_line", fuzz_pkt_line}, {"graphql", fuzz_graphql}};
  return targets.at(current_environment()["HIVE_FUZZ_TARGET"]);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto target = chosen_target();
  try {
    target({data, size});
  } catch (const Error&) {
    // The input was rejected with a reason, which is allowed.
  }
  return 0;
}

}  // namespace hive

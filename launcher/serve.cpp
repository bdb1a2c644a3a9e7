#include <csignal>

#include "api/server.h"
#include "launcher/commands.h"
#include "launcher/listen.h"
#include "net/sockets.h"
#include "run/servers.h"
#include "sandbox/host/sandbox.h"
#include "support/files.h"
#include "support/process.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr Port usual_server_port = 4483;
constexpr size_t usual_max_sandboxes = 500;
constexpr size_t min_token_size = 8;
constexpr size_t max_token_size = 256;

std::string read_server_token(const Path& file) {
  const auto content = read_file(file);
  if (!content)
    fail(Status::usage,
         "there is no token file {0}; make one with `(umask 077; echo e2b_$(openssl rand -hex 20) > {0})`",
         shell_quote(file.native()));
  std::string token(trim(replace_all(*content, "\xef\xbb\xbf", "")));
  if (token.size() < min_token_size || token.size() > max_token_size ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    fail(Status::usage, "{} must hold only the token: {} to {} ASCII characters, without spaces", file,
         min_token_size, max_token_size);
  }
  return token;
}

Destination parse_server_name(const std::string& spelling, std::string_view flag) {
  const auto place = Destination::parse(spelling, usual_server_port);
  if (place && !Address::parse(place->host)) return *place;
  fail(Status::usage, "--{} takes a host name such as hive.example.com, and not '{}'", flag, spelling);
}

ServerSettings server_settings(const Arguments& arguments) {
  ServerSettings settings{.flags = with_whole_paths(arguments.flags, current_environment())};
  const auto token_file = arguments.path("token-file");
  // Some of E2B's clients accept only a key of this form.
  settings.token = token_file ? read_server_token(*token_file) : "e2b_" + random_hex(20);
  for (const auto& name : settings.flags["hostname"])
    settings.hostnames.push_back(parse_server_name(name, "hostname").host);
  if (const auto domain = arguments.value("site-domain")) {
    const Destination place = parse_server_name(*domain, "site-domain");
    settings.site_domain = mentions(*domain, ":") ? place.show() : place.host;
  }
  const auto limit = arguments.value("max-sandboxes");
  settings.max_sandboxes = limit ? parse_whole(*limit, 1, 1'000'000) : usual_max_sandboxes;
  for (const char* own : {"listen", "token-file", "hostname", "site-domain", "max-sandboxes"})
    settings.flags.erase(own);
  // A mistake in the config or the flags is reported now, and not to the first client.
  const Sandbox sample =
      describe_sandbox(SandboxRecord{"serve", sandboxes_folder() / ".none"}, settings.flags);
  for (const auto& [name, value] : sample.command_variables()) {
    if (mentions(value, settings.token))
      fail(Status::refused,
           "{} holds the server's token, and every sandbox would get it; leave it out of --env", name);
  }
  return settings;
}

int serve_api(const Arguments& arguments) {
  ServerSettings settings = server_settings(arguments);
  Destination place = place_to_listen(arguments, usual_server_port);
  const Fd listener = listen_at_place(place, "choose another port with --listen");
  const Fd registration = register_server(listener, arguments.path("token-file"));
  settings.port = place.port = local_port(listener.get());
  if (settings.site_domain.empty()) settings.site_domain = text("localhost:{}", settings.port);
  if (!place.is_loopback() || place.host == "0.0.0.0")
    say(text("WARNING: {} has no TLS, so the token can be read on the way; see docs/api.md", place.show()));
  if (place.host == "0.0.0.0") place.host = "127.0.0.1";
  // Whoever has read the link may stop us at once, and that signal must wait for the server's loop.
  const SignalReader held({SIGINT, SIGTERM});
  print(text("http://{}/{}\n", place.show(), arguments.has("token-file") ? "" : "#token=" + settings.token));
  run_server(listener, settings);
  return 0;
}

}  // namespace

Subcommand serve_command() {
  std::vector<FlagSpec> flags{
      {"listen", "[ADDRESS:]PORT", "where to listen (default: 127.0.0.1:4483; 0 is any free port)"},
      {"token-file", "FILE", "read the token from this file (default: make one, and print it in the link)"},
      {"hostname", "NAME", "one more name by which a reverse proxy reaches the server", true},
      {"site-domain", "NAME[:PORT]", "publish sites below this name (default: localhost and the port)"},
      {"max-sandboxes", "N", "create no sandbox once there are this many (default: 500)"}};
  append(flags, acquiring_flags());
  std::erase_if(flags, [](const FlagSpec& flag) {
    return flag.name == "environment" || flag.name == "tenant" || flag.name == "persist";
  });
  std::ranges::find(flags, "idle-timeout", &FlagSpec::name)->help =
      "release a sandbox after this long without a command (default: 10m, and never for E2B's clients)";
  return {.name = "serve",
          .usage = "[OPTIONS]",
          .summary = "serve the API that E2B's clients speak, and a console for the browser",
          .flags = flags,
          .run = serve_api};
}

}  // namespace hive

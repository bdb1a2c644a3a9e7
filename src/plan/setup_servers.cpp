#include "plan/setup_servers.h"

#include "net/url.h"
#include "plan/setup_secrets.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

std::optional<std::string> server_host_problem(const ProxySpec& proxy, const Destination& destination) {
  const auto address = Address::parse(destination.host);
  if (destination.is_loopback()) {
    if (contains(proxy.listeners.host_ports, destination.port)) return std::nullopt;
    return text("it is on this machine (pass --host-port {})", destination.port);
  }
  const auto covers = [&](const HostRule& rule) {
    return rule.covers_port(destination.port) &&
           (address ? rule.covers(*address) : rule.covers(destination.host));
  };
  if (proxy.mode == NetworkMode::none) return "there is no network (leave out --network none)";
  if (std::ranges::any_of(proxy.deny, covers)) return text("{} is denied (lift that rule)", destination.host);
  if (proxy.mode == NetworkMode::open || std::ranges::any_of(proxy.allow, covers)) return std::nullopt;
  const bool usual_port = destination.port == 443 || destination.port == 80;
  return text("its host is not allowed (pass --allow {})",
              usual_port ? destination.host : destination.show());
}

std::optional<std::string> server_program_problem(Draft& draft, const std::string& program) {
  if (!is_command_name(program)) return std::nullopt;
  const auto found = draft.machine.find_program(program, draft.request.env);
  if (!found) return text("{} is not on PATH (install it)", program);
  // The jail shows all that is on PATH. An image is taken to have the system's programs and Node's.
  const Path folder = found->parent_path();
  if (draft.plan.jail || contains(Paths{"/usr/bin", "/bin"}, folder) ||
      contains(Strings{"node", "npx", "npm"}, program))
    return std::nullopt;
  return text("the container does not see {} (add it to the image, or use the jail)", *found);
}

// A login's withheld keys hold the tokens of servers, each under the server's name and a bar.
bool is_signed_in_outside(Draft& draft, const std::string& name) {
  return std::ranges::any_of(draft.backend().logins, [&](const Login& login) {
    const bool withholds =
        std::ranges::any_of(login.keys, [](const auto& key) { return key.starts_with('!'); });
    return withholds && mentions(draft.machine.read(login_file(draft, login)), text("\"{}|", name));
  });
}

Strings server_variables_left_out(const Draft& draft, const Json& server) {
  Strings names;
  for (const auto& value : strings_in(server)) {
    // Some CLIs take the bare name of a variable.
    Strings named = variables_named_in(value);
    named.push_back(value);
    for (const auto& name : named) {
      if (lookup(draft.request.env, name) && !draft.plan.command.env.contains(name))
        append_unique(names, name);
    }
  }
  return names;
}

}  // namespace

Strings strings_in(const Json& value) {
  if (value.is_string()) return {value.get<std::string>()};
  Strings strings;
  if (!value.is_structured()) return strings;
  for (const Json& item : value) append(strings, strings_in(item));
  return strings;
}

Strings server_problems(Draft& draft, SetupFiles& files, const std::string& name, const Json& server,
                        const Path& named_in) {
  Strings problems;
  Strings words = strings_in(field_of(server, "/command"));
  append(words, strings_in(field_of(server, "/args")));
  if (const auto problem = words.empty() ? std::nullopt : server_program_problem(draft, words[0]))
    problems.push_back(*problem);
  for (const auto& word : words) {
    for (const auto& path : files.bring_scripts(word, named_in, true))
      problems.push_back(text("{} is not visible (pass --read {})", path, shell_quote(path)));
  }
  append(words, Strings{text_at(server, "/url"), text_at(server, "/httpUrl")});
  for (const auto& word : words) {
    const auto url = Url::parse(word);
    const auto problem = url ? server_host_problem(draft.plan.proxy.value(), url->destination) : std::nullopt;
    if (problem) problems.push_back(*problem);
  }
  for (const auto& variable : server_variables_left_out(draft, server))
    problems.push_back(text("{0} is not passed on (pass --env {0}, or --secret {0}@HOST)", variable));
  if (is_signed_in_outside(draft, name))
    problems.emplace_back("its sign-in stays outside (sign in to it again inside)");
  return problems;
}

}  // namespace hive

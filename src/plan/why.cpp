#include "plan/why.h"

#include "net/server_ports.h"
#include "plan/fields.h"
#include "support/files.h"
#include "support/glob.h"
#include "support/json.h"

namespace hive {
namespace {

std::string with_command(const std::string& rule, const Strings& words, const AccessRules& access) {
  return text("{}\nTo allow it, the operator runs this outside the sandbox:\n  {}", rule,
              allow_command_line(words, access.run));
}

bool is_local_mode(const AccessRules& access) {
  return !contains(std::array{Confinement::jail, Confinement::jail_reduced, Confinement::container},
                   confinement_names.parse(access.confinement));
}

// Returns the length of the longest of the folders that holds the path.
size_t closest_match(const Path& path, const Paths& folders) {
  size_t longest = 0;
  for (const Path& folder : folders)
    longest = std::max(longest, is_within(path, folder) ? folder.native().size() : 0);
  return longest;
}

std::optional<std::string> hiding_pattern(const Path& path, const AccessRules& access) {
  for (const Path& folder : access.work_folders) {
    for (Path part = path; part != folder && is_within(part, folder); part = part.parent_path()) {
      for (const auto& pattern : access.hide) {
        const Path judged = !mentions(pattern, "/")    ? part.filename()
                            : pattern.starts_with('/') ? part
                                                       : part.lexically_relative(access.work_folders.front());
        if (matches_glob(pattern, judged)) return pattern;
      }
    }
  }
  return std::nullopt;
}

std::string explain_path(const Path& path, const AccessRules& access) {
  if (const auto pattern = hiding_pattern(path, access))
    return text(
        "{} is hidden, whether or not it exists: it matches --hide {}. To show it, start again without that "
        "rule.",
        path, shell_quote(*pattern));
  for (const auto& [original, copy] : access.copies) {
    if (is_within(path, original))
      return text("{} was copied in, and can be read at {}.", path,
                  tidy(copy / path.lexically_relative(original)));
  }
  const size_t writable = closest_match(path, access.writable);
  const size_t readable = closest_match(path, access.readable);
  const size_t granted = std::max(writable, readable);
  if (closest_match(path, access.own_paths) > granted)
    return text("{} is hidden, whether or not it exists: the launcher keeps its own files there.", path);
  if (closest_match(path, access.token_paths) > granted) {
    const std::string rule = text(
        "{} is hidden, whether or not it exists: credentials are kept there. --git, --registry-logins and "
        "--secret let an agent use one without reading it.",
        path);
    return is_local_mode(access) ? rule : with_command(rule, {"--read", path}, access);
  }
  if (is_within_any(path, access.read_only))
    return text("{} is read-only: --protect or --read names it. To write it, start again without that rule.",
                path);
  if (writable > 0) return text("{} can be read and written: it lies in a write root.", path);
  if (readable > 0)
    return text("{} can be read, but not written. To write there, start again with --write {}.", path,
                shell_quote(path.native()));
  if (is_local_mode(access))
    return text(
        "{} lies outside the write roots; in local mode the CLI's own sandbox decides what is read. To write "
        "there, start again with --write {}.",
        path, shell_quote(path.native()));
  if (is_within(access.home, path))
    return text(
        "{} is not shown, and holds the whole home folder, which cannot be granted. Ask about a narrower "
        "path.",
        path);
  const char* instead = is_within_any(path, access.scratch) || is_within(path, access.home)
                            ? " The agent has a folder of its own in that place."
                            : "";
  return with_command(text("The host's {} is not shown, whether or not it exists: it lies outside the "
                           "workspace and the granted paths.{}",
                           path, instead),
                      {"--read", path}, access);
}

std::string explain_port(Port port, const ProxySpec& spec) {
  const std::string number = text("{}", port);
  std::string outward =
      contains(spec.publish, port) || spec.listeners.kind == ListenerSpec::Kind::on_host
          ? text("A server of the agent's on port {} can be reached from the host.", port)
          : with_command(text("A server of the agent's on port {} cannot be reached from the host.", port),
                         {"--publish", number}, spec.access);
  if (contains(spec.listeners.host_ports, port))
    return text("Port {0} of the host's loopback is allowed, by --host-port {0}.", port);
  if (contains(spec.publish, port)) return outward;
  return with_command(text("Port {} of the host's loopback is denied: no --host-port names it.", port),
                      {"--host-port", number}, spec.access) +
         "\n" + outward;
}

std::string explain_host(const std::string& spelling, const ProxySpec& spec,
                         const std::function<const HostRules&()>& registries, IsServer is_server) {
  const HostRule asked = HostRule::parse(spelling);
  const Destination destination{asked.range ? asked.range->first.show() : asked.name, asked.port.value_or(0)};
  if (is_local_mode(spec.access))
    return text(
        "In local mode the CLI's own sandbox decides on {0}. Where it takes rules, start again with --allow "
        "{0}.",
        spelling);
  if (is_server(destination)) return text("{} is denied: {}.", spelling, server_port_denial);
  if (destination.is_loopback() && asked.port) return explain_port(*asked.port, spec);
  const Rules rules(spec, registries);
  const Rules::Verdict verdict = rules.judge(destination);
  const Denial denial =
      verdict.denial || !asked.range
          ? verdict.denial
          : rules.judge_address(destination, {asked.range->first, destination.port}, verdict.trust, false);
  if (!denial)
    return text("{} is allowed, by {}.", spelling,
                verdict.rule.empty() ? "--network open" : "the rule " + verdict.rule);
  if (std::ranges::any_of(spec.downloads, [&](const Scope& scope) {
        return Url::parse(scope.url).value().destination.host == destination.host;
      }))
    return with_command(
        text("{} is allowed only for certain downloads, because anyone can upload to it.", spelling),
        {spelling}, spec.access);
  const auto denies = [&](const HostRule& rule) {
    return mentions(*denial, text("--deny {};", rule.spelling));
  };
  Strings hosts{spelling};
  for (const HostRule& rule : spec.deny) {
    if (denies(rule) && rule.spelling != spelling) hosts = {rule.spelling};
  }
  return with_command(text("{} is denied: {}.", spelling, denial->substr(0, denial->rfind(';'))), hosts,
                      spec.access);
}

std::string explain_variable(const std::string& name, const AccessRules& access) {
  if (contains(access.placeholders, name))
    return text(
        "{0} holds a placeholder, which the proxy exchanges for the real value. To let that in, start again "
        "with --env {0}.",
        name);
  if (contains(access.variables, name)) return text("{} is set for the agent.", name);
  return text(
      "{0} is not passed on, whether or not it is set outside: only listed variables are. A running "
      "program's variables cannot change, so start again with:\n  --env {0}\nor, to keep a secret's value "
      "outside, with:\n  --secret {0}@HOST",
      name);
}

}  // namespace

std::string allow_command_line(const Strings& words, const std::string& run) {
  return text("hive-launch allow {} {}", shell_line(words), run.empty() ? "--save" : "--run " + run);
}

std::optional<std::string> command_to_lift(std::string_view denial, const std::string& run) {
  constexpr std::string_view advice = "add --allow ";
  const size_t at = denial.find(advice);
  if (at == std::string_view::npos || run.empty()) return std::nullopt;
  const std::string_view rest = denial.substr(at + advice.size());
  return allow_command_line({std::string(rest.substr(0, rest.find(',')))}, run);
}

std::string explain(const Question& question, const ProxySpec& spec,
                    const std::function<const HostRules&()>& registries, IsServer is_server) {
  if (question.kind == Question::Kind::host)
    return explain_host(question.subject, spec, registries, is_server);
  return question.kind == Question::Kind::path ? explain_path(question.subject, spec.access)
                                               : explain_variable(question.subject, spec.access);
}

Json rules_for_why(const ProxySpec& spec) {
  Json access = Json::object();
  Fields<AccessRules>::each(spec.access, [&](const char* name, const auto& field) { access[name] = field; });
  access["registries"] = {
      {"are_asked", !spec.clients.empty()}, {"engine", spec.engine}, {"image", spec.image}};
  return {{"network",
           {{"mode", network_mode_names.name(spec.mode)},
            {"allow", spellings(spec.allow)},
            {"deny", spellings(spec.deny)},
            {"only", spellings(spec.only)},
            {"host_ports", spec.listeners.host_ports},
            {"publish", spec.publish}}},
          {"access", access}};
}

ProxySpec parse_rules_for_why(const Json& fields) {
  ProxySpec spec{.engine = text_at(fields, "/access/registries/engine"),
                 .image = text_at(fields, "/access/registries/image")};
  Fields<AccessRules>::each(
      spec.access, [&](const char* name, auto& field) { fields.at("access").at(name).get_to(field); });
  if (!fields.contains("network")) return spec;
  const Json& network = fields.at("network");
  spec.mode = network_mode_names.parse(text_at(network, "/mode"));
  for (const std::string rule : network.at("allow")) spec.allow.push_back(HostRule::parse(rule));
  for (const std::string rule : network.at("deny")) spec.deny.push_back(HostRule::parse(rule));
  for (const std::string rule : network.value("only", Json::array()))
    spec.only.push_back(HostRule::parse(rule));
  network.at("host_ports").get_to(spec.listeners.host_ports);
  network.at("publish").get_to(spec.publish);
  if (spec.access.confinement == confinement_names.name(Confinement::jail_reduced))
    spec.listeners.kind = ListenerSpec::Kind::on_host;
  return spec;
}

}  // namespace hive

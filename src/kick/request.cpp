#include "kick/request.h"

#include <array>
#include <ctime>

#include "kick/prompt.h"
#include "policy/config_variables.h"
#include "policy/git_location.h"
#include "policy/load.h"
#include "policy/secrets.h"
#include "run/launch.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr std::chrono::minutes default_timeout{45};

// An id starts with the time, so that sorting ids puts the kicks in order.
std::string new_id(const std::string& run_id) {
  const auto now = std::chrono::system_clock::now();
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm parts{};
  std::array<char, 32> spelled{};
  const size_t size =
      std::strftime(spelled.data(), spelled.size(), "%Y%m%d-%H%M%S", ::gmtime_r(&seconds, &parts));
  const auto millis = std::chrono::duration_cast<Duration>(now.time_since_epoch()).count() % 1000;
  return text("{}{:03}-{}", std::string_view(spelled.data(), size), millis, run_id.substr(0, 6));
}

void leave_out_credentials(Policy& policy, const Environment& env) {
  Strings left_out;
  const auto is_barred = [&](const std::string& name, const std::string& value) {
    if (!is_secret(name, value) && !name.ends_with("ASKPASS")) return false;
    append_unique(left_out, name);
    return true;
  };
  std::erase_if(policy.env_pass,
                [&](const std::string& name) { return is_barred(name, lookup(env, name).value_or("")); });
  std::erase_if(policy.env_set,
                [&](const auto& variable) { return is_barred(variable.first, variable.second); });
  if (!left_out.empty()) say(text("these look like credentials, and stay outside: {}", join(left_out, ", ")));
}

const std::string& agents_own(const KickRequest& kick, const char* key, const std::string& value) {
  if (const auto name = first_variable_in(value))
    fail(Status::usage, "agents.{0}.{1} has ${{{2}}}, but {2} is not set; set it, or give --{1}",
         kick.agent.name, key, *name);
  return value;
}

void follow_kick_rules(KickRequest& kick, const Flags& flags) {
  Request& request = kick.request;
  KickRules& rules = kick.rules = load_kick_rules(request.policy.matrix_file, request.backend->name);
  if (flags.contains("without-credential")) rules.needs_credential = false;
  const auto chooses_format = [&](const std::string& word) {
    return !rules.args.empty() && word.substr(0, word.find('=')) == rules.args.front();
  };
  if (std::ranges::any_of(request.args, chooses_format)) {
    rules.events.clear();
  } else {
    request.args.insert(request.args.begin(), rules.args.begin(), rules.args.end());
  }
}

void choose_backend(KickRequest& kick, const Flags& flags) {
  Request& request = kick.request;
  const auto named = last_value(flags, "backend");
  if (!named && !request.args.empty()) return;
  const std::string name = named ? *named : agents_own(kick, "backend", kick.agent.backend);
  if (name.empty())
    fail(Status::usage, "name a --backend, or a command after --, or set agents.{}.backend", kick.agent.name);
  request.backend = &kick.matrix->at(name);
  if (!request.backend->one_shot)
    fail(Status::usage, "{} has no one-shot form, so it cannot be kicked; name another backend", name);
  check_prompt_fits_argument(kick.prompt);
  request.prompt = kick.prompt;
  request.model = last_value(flags, "model");
  if (!request.model && name == kick.agent.backend && !kick.agent.model.empty() && request.backend->model)
    request.model = agents_own(kick, "model", kick.agent.model);
  follow_kick_rules(kick, flags);
}

}  // namespace

Policy kick_policy(const Config& config, const AgentSettings& agent, Flags flags) {
  if (agent.network) flags.emplace("network", Strings{network_mode_names.name(*agent.network)});
  if (agent.timeout) flags.emplace("timeout", Strings{show_duration(*agent.timeout)});
  if (agent.image) flags.emplace("image", Strings{*agent.image});
  const Environment env = current_environment();
  Policy policy = load_own_policy(config, {}, with_whole_paths(flags, env), env);
  if (!policy.timeout && !flags.contains("timeout")) policy.timeout = default_timeout;
  for (const auto& name : agent.env_allowlist) append_unique(policy.env_pass, name);
  if (!policy.container.engine) policy.container.engine = "podman";
  return policy;
}

KickRequest make_kick_request(const std::string& agent, const Flags& flags, const Strings& command) {
  const Environment env = current_environment();
  const Config config = load_config(flags, env, current_folder(env));
  KickRequest kick{kickable_agent(read_fleet(config), check_name(agent, "an agent"))};
  kick.runtime = runtime_names.parse(kick.agent.runtime);
  const auto url = last_value(flags, "repo");
  if (!url) fail(Status::usage, "name the repository with --repo URL");
  kick.remote = Remote::parse(*url);
  kick.ref = last_value(flags, "ref");
  kick.prompt = read_kick_prompt(flags);

  Policy policy = kick_policy(config, kick.agent, flags);
  leave_out_credentials(policy, env);
  // The workspace's one remote is ours, so --git covers it.
  if (policy.git.access != GitAccess::none && GitLocation::parse(kick.remote.url))
    policy.git.repositories.push_back(kick.remote.url);
  const Path workspaces = kick_workspaces(kick.agent, user_folders(env));
  policy.workspace = workspaces;
  Request& request = kick.request = new_request(std::move(policy));
  kick.id = new_id(request.run_id);
  kick.branch = check_branch(last_value(flags, "branch").value_or(text("hive/{}/{}", agent, kick.id)));
  const Path folder = workspaces / agent / kick.id;
  request.policy.workspace = folder / "workspace";
  request.profile = Profile::for_kick(folder / "home", {workspaces, config.file});
  request.mode = kick.runtime == Runtime::jail ? Mode::jail : Mode::container;
  request.args = command;
  kick.matrix = std::make_unique<Matrix>(load_matrix(request.policy.matrix_file));
  request.matrix = kick.matrix.get();
  choose_backend(kick, flags);

  const auto app = read_github_app(config, env);
  if (app) request.profile.secrets.push_back(app->key_file);
  if (const auto hosted = HostedRepository::parse(kick.remote.url);
      app && hosted && hosted->host == app->host)
    kick.github.emplace(*app, *hosted);
  return kick;
}

}  // namespace hive

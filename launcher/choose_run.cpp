#include "launcher/choose_run.h"

#include <functional>

#include "kick/history.h"
#include "run/control_client.h"
#include "run/log.h"
#include "support/files.h"

namespace hive {
namespace {

bool is_run_here(const Json& run, const Path& here) {
  return is_within(here, text_at(run, run.contains("workspace") ? "/workspace" : "/cwd"));
}

// A kick's id ends with the start of its run's, which is all that earlier versions stored.
std::optional<std::string> named_run(const Arguments& arguments) {
  auto named = arguments.value("run");
  const auto kick = named && mentions(*named, "-") ? find_kick(*named) : std::nullopt;
  return kick ? kick->entry.value("run", named->substr(named->rfind('-') + 1)) : named;
}

std::optional<Path> last_log_where(const Path& folder, const std::function<bool(const Json&)>& is_meant) {
  const Strings names = log_names(folder);
  const auto last = std::find_if(names.rbegin(), names.rend(), [&](const std::string& name) {
    return is_meant(first_event_of(folder / name));
  });
  return last == names.rend() ? std::nullopt : std::optional(folder / *last);
}

}  // namespace

Path current_workspace() {
  const Environment env = current_environment();
  const Path folder = resolve_path(lookup(env, "HIVE_WORKSPACE_DIR").value_or("."), user_folders(env).home,
                                   current_folder(env));
  return real_path(folder).value_or(folder);
}

std::vector<Json> chosen_runs(const Arguments& arguments) {
  std::vector<Json> runs = runs_under_way(user_folders(current_environment()));
  const auto named = named_run(arguments);
  if (named && named->empty()) fail(Status::usage, "--run is empty; `hive-launch ps` lists the runs");
  const auto is_in_sandbox = [&](const Json& run) { return named == text_at(run, "/sandbox"); };
  if (std::ranges::any_of(runs, is_in_sandbox)) {
    std::erase_if(runs, std::not_fn(is_in_sandbox));
    std::ranges::stable_sort(runs, {}, [](const Json& run) { return run.value("attached", false); });
    return runs;
  }
  const Path here = current_workspace();
  std::erase_if(runs, [&](const Json& run) {
    return named ? !text_at(run, "/run").starts_with(*named) : !is_run_here(run, here);
  });
  if (runs.size() < 2) return runs;
  Strings choices;
  for (const Json& run : runs)
    choices.push_back(text("{} ({} in {})", text_at(run, "/run"),
                           run.value("backend", "").empty() ? "a command" : text_at(run, "/backend"),
                           text_at(run, "/workspace")));
  fail(Status::usage, "{} runs could be meant; choose one with --run: {}", runs.size(), join(choices, ", "));
}

std::optional<Path> chosen_log(const Arguments& arguments) {
  const Path folder = log_folder(user_folders(current_environment()));
  if (const auto runs = chosen_runs(arguments); !runs.empty())
    return find_log(folder, text_at(runs.front(), "/run"));
  if (const auto named = named_run(arguments)) return named_log(*named);
  const Path here = current_workspace();
  return last_log_where(folder, [&](const Json& start) { return is_run_here(start, here); });
}

std::optional<Path> named_log(const std::string& name) {
  const Path folder = log_folder(user_folders(current_environment()));
  // A sandbox's whole name outranks the start of a run's id.
  const auto is_that_sandbox = [&](const Json& start) {
    return !name.empty() && text_at(start, "/sandbox") == name && field_of(start, "/attached") != true;
  };
  if (auto log = last_log_where(folder, is_that_sandbox)) return log;
  return find_log(folder, named_run({.flags = {{"run", {name}}}}).value_or(name));
}

}  // namespace hive

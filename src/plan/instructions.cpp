#include <set>

#include "plan/operator_files.h"
#include "plan/settings_layers.h"
#include "plan/setup_sources.h"
#include "support/files.h"

namespace hive {
namespace {

// The text may become one argument, and Linux limits each to 128 KiB. Escaping can double it.
constexpr size_t max_instructions_argument = 60'000;
constexpr size_t max_instructions_size = size_t{4} << 20;

class InstructionGatherer {
 public:
  InstructionGatherer(Draft& draft, size_t max_size)
      : draft_(draft),
        limits_(source_limits(draft)),
        resolver_(limits_, draft.machine),
        max_size_(max_size) {}

  // Adds a file with its imports, or the Markdown files in a folder.
  void add(const Path& path, const std::optional<Path>& named_in = {}, int depth = 0) {
    const auto facts = draft_.machine.inspect(path);
    if (!facts || depth > max_import_depth || (named_in && facts->is_folder) ||
        !seen_.insert(facts->real).second)
      return;
    const SetupSource source = resolver_.resolve(path, named_in);
    if (!source.refusal.empty()) return leave_out(path, source.refusal);
    if (facts->is_folder) return add_folder(path, depth);
    if (!facts->is_small_file) return leave_out(path, "it is not a plain file of at most 1 MiB");
    const std::string content = draft_.machine.read(source.real);
    if (gathered_.size() + content.size() > max_size_)
      return leave_out(path, text("the instructions are over {} bytes in all; shorten them", max_size_));
    gathered_ += text("Instructions from {}:\n\n{}\n\n", path, content);
    for (const auto& spelling : imports_in(content)) {
      const Path beside_link = resolve_path(spelling, draft_.folders.home, path.parent_path());
      add(draft_.machine.exists(beside_link) ? beside_link : source.real.parent_path() / spelling,
          source.real, depth + 1);
    }
  }

  // The round trip through JSON replaces bytes that are not UTF-8.
  [[nodiscard]] std::string gathered() const { return parse_json(show_json(gathered_)).get<std::string>(); }

 private:
  void add_folder(const Path& path, int depth) {
    for (const auto& name : draft_.machine.list(path)) {
      if (name.ends_with(".md") || draft_.machine.exists(path / name / ".")) add(path / name, {}, depth + 1);
    }
  }

  void leave_out(const Path& path, const std::string& reason) {
    draft_.plan.warnings.push_back(text("{} is not loaded, because {}", path, reason));
  }

  Draft& draft_;
  SourceLimits limits_;
  SourceResolver resolver_;
  size_t max_size_;
  std::set<Path> seen_;
  std::string gathered_;
};

void name_what_is_not_loaded(Draft& draft) {
  const LocalSetupRules& rules = draft.backend().setup.local;
  const auto is_there = [&](const Path& place) { return draft.machine.exists(operators_path(draft, place)); };
  if (std::ranges::any_of(rules.leaves_out, is_there)) {
    draft.plan.reminders.push_back(text(
        "in local mode {0} gets your instructions, permission rules and model, but no hooks, MCP servers, "
        "skills, commands, subagents or plugins; `hive-launch run {0} jail` has them all",
        draft.plan.backend));
  }
  for (const Path folder : draft.variables["configured_folders"]) {
    for (const Path& place : rules.project_rules) {
      if (!draft.machine.exists(folder / place)) continue;
      draft.plan.warnings.push_back(text(
          "WARNING: the rules in {} are not loaded, because the settings beside them could run unconfined; "
          "`hive-launch run {} jail` loads both",
          folder / place, draft.plan.backend));
    }
  }
}

std::string operators_instruction_setting(Draft& draft, const std::string& pointer) {
  std::string own;
  for (const SettingsLayer& layer : operators_layers(draft))
    own = setting_text(layer.settings, pointer).value_or(own);
  return own.empty() ? own : own + "\n\n";
}

}  // namespace

void pass_instructions(Draft& draft) {
  const LocalSetupRules& rules = draft.backend().setup.local;
  if (draft.policy().setup == SetupChoice::shared) return;
  name_what_is_not_loaded(draft);
  if (rules.project_instructions.empty()) return;
  if (rules.only_if_configured && draft.variables["configured_folders"].empty()) return;
  const bool is_argument = !rules.instructions_at.empty();
  InstructionGatherer gatherer(draft, is_argument ? max_instructions_argument : max_instructions_size);
  if (draft.policy().setup == SetupChoice::mine) {
    for (const Path& place : rules.instructions) gatherer.add(operators_path(draft, place));
  }
  Path folder;
  for (const Path& name : draft.plan.command.cwd) {
    folder /= name;
    for (const Path& place : rules.project_instructions) gatherer.add(folder / place);
  }
  const std::string gathered = gatherer.gathered();
  if (gathered.empty()) return;
  if (is_argument) {
    draft.variables["instructions"] = {operators_instruction_setting(draft, rules.instructions_at) +
                                       gathered};
  } else {
    draft.variables["instructions_file"] = {add_own_files(draft, {{"instructions.md", gathered}}) /
                                            "instructions.md"};
  }
}

}  // namespace hive

#include "policy/tool_settings.h"

#include "plan/operator_files.h"
#include "plan/setup_sources.h"
#include "support/files.h"

namespace hive {
namespace {

// If an agent could write the operator's dotfiles, the file may now be a link to anything.
std::string read_tool_file(Draft& draft, const Path& path) {
  if (!draft.machine.exists(path)) return {};
  if (!draft.machine.read_link(path)) return draft.machine.read(path);
  const SourceLimits limits = source_limits(draft);
  const SetupSource source = SourceResolver(limits, draft.machine).resolve_settings(path);
  if (source.refusal.empty()) return draft.machine.read(source.real);
  draft.plan.warnings.push_back(text("{} stays outside, because {}", path, source.refusal));
  return {};
}

}  // namespace

bool copies_tool_settings(const Draft& draft) {
  return draft.profile().shares_operator_setup && draft.policy().setup != SetupChoice::shared;
}

void pass_tool_settings(Draft& draft) {
  if (!copies_tool_settings(draft)) return;
  Plan& plan = draft.plan;
  for (const auto& [place, inside] : draft.common().tools) {
    const Path path = operators_path(draft, place);
    // After --read, the agent finds the file itself.
    const bool is_granted = is_within_any(path, plan.read_roots) || is_within_any(path, plan.write_roots);
    if (is_granted && inside.empty() && path == draft.home_inside / place) continue;
    ToolSettings settings = without_tool_secrets(read_tool_file(draft, path));
    if (settings.had_secrets) {
      plan.reminders.push_back(
          text("{} goes in without its credentials, so a private registry will refuse the agent", path));
    }
    const Path target =
        inside.empty() ? draft.home_inside / place : Path(render_text(inside, draft.variables).at(0));
    if (plan.home || !inside.empty() || !settings.content.empty())
      plan.tool_files[target] = std::move(settings.content);
  }
}

}  // namespace hive

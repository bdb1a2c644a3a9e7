#include "policy/tool_settings.h"

#include "plan/operator_files.h"
#include "plan/settings_layers.h"
#include "plan/setup_secrets.h"
#include "policy/maven_settings.h"
#include "support/files.h"
#include "support/settings.h"

namespace hive {
namespace {

ToolSettings read_tool_settings(Draft& draft, const Path& path) {
  const std::string content = read_file_to_copy(draft, path);
  const bool is_xml = path.extension() == ".xml";
  if (content.empty() || (path.extension() != ".toml" && !is_xml)) return without_tool_secrets(content);
  try {
    if (is_xml) {
      MavenSettings settings = parse_maven_settings(content, path);
      return {std::move(settings.without_secrets), !settings.servers.empty()};
    }
    Json settings = parse_settings(content, path);
    erase_setting(settings, "/http/proxy");
    const bool had_secrets = !remove_secrets(settings, {}).empty();
    return {without_logins(show_settings(settings, path)), had_secrets};
  } catch (const Error& error) {
    draft.plan.warnings.push_back(text("{}; that file stays outside until it is mended", error.what()));
    return {};
  }
}

}  // namespace

bool copies_tool_settings(const Draft& draft) {
  return draft.profile().shares_operator_setup && draft.policy().setup != SetupChoice::shared;
}

void pass_tool_settings(Draft& draft) {
  if (!copies_tool_settings(draft)) return;
  Plan& plan = draft.plan;
  const Path home = plan.jail ? resolved(draft.machine, draft.home_inside) : draft.home_inside;
  for (const auto& [place, inside] : draft.common().tools) {
    const Path target = inside.empty() ? home / place : Path(render_text(inside, draft.variables).at(0));
    // In a folder that the operator has granted, the agent finds the operator's own file.
    if (inside.empty() && (is_within_any(target, plan.read_roots) || is_within_any(target, plan.write_roots)))
      continue;
    const Path path = operators_path(draft, place);
    ToolSettings settings = read_tool_settings(draft, path);
    if (settings.had_secrets && !draft.policy().uses_registry_logins) {
      plan.reminders.push_back(
          text("{} goes in without its credentials, so a private registry will refuse the agent; "
               "--registry-logins lets it read there",
               path));
    }
    if (plan.home || !inside.empty() || !settings.content.empty())
      plan.tool_files[target] = std::move(settings.content);
  }
}

}  // namespace hive

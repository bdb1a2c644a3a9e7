// This file decides which conversations are carried in and out. src/home carries them.

#include "plan/operator_files.h"
#include "plan/program.h"
#include "plan/setup_sources.h"

namespace hive {
namespace {

// A CLI shortens a longer name, by a hash that we do not know.
constexpr size_t max_project_name = 200;

bool has_resume_argument(const Draft& draft) {
  return std::ranges::any_of(draft.args, [&](const std::string& word) {
    return contains(draft.backend().conversations.resume_args, word.substr(0, word.find('=')));
  });
}

// This runs unconfined, so it is looked up on the PATH that has no write root in it, and gets no key.
std::optional<Command> announcement(const Draft& draft) {
  const Backend& backend = draft.backend();
  const Environment& own = draft.request.own_env;
  const auto program =
      backend.conversations.announce.empty() ? std::nullopt : find_cli(draft.machine, backend, own);
  if (!program) return std::nullopt;
  Command command{{*program}, {}, "/"};
  append(command.argv, backend.conversations.announce);
  for (const auto& [name, value] : own) {
    if (name == "HOME" || name == "PATH" || contains(backend.local_variables, name))
      command.env[name] = value;
  }
  return command;
}

}  // namespace

void decide_conversations(Draft& draft) {
  Plan& plan = draft.plan;
  const ConversationRules& rules = draft.backend().conversations;
  ConversationSpec spec{.folder_file = rules.folder_file,
                        .folder_at = rules.folder_at,
                        .returns = rules.returns,
                        .strips = rules.strips,
                        .renames = rules.renames,
                        .renames_inward = !rules.renames_when.empty() &&
                                          !render_text(rules.renames_when, draft.variables).empty(),
                        .announce = announcement(draft),
                        .projects = {draft.workspace, plan.command.cwd},
                        .is_resuming = has_resume_argument(draft)};
  if (spec.is_resuming) draft.variables["resuming"] = {"yes"};
  if (rules.units.empty()) {
    if (!spec.is_resuming) return;
    return plan.warnings.push_back(
        text("{} keeps all projects' conversations in one database, so only those that you began through the "
             "launcher in this workspace can be resumed here",
             plan.backend));
  }
  for (const auto& part : split(rules.units, '/')) {
    if (mentions(part, "*") || !spec.levels.empty()) {
      spec.levels.push_back(part);
    } else {
      spec.place /= render_text(part, {{"start_folder", {plan.command.cwd}}}).at(0);
    }
  }
  const Path outside = operators_path(draft, spec.place);
  SetupSource source{{}, "the workspace's path is too long; move it"};
  if (spec.place.filename().native().size() <= max_project_name)
    source = SourceResolver(plan.setup.limits, draft.machine).resolve(outside);
  if (!source.refusal.empty())
    return plan.warnings.push_back(text("conversations are not carried over, because {}", source.refusal));
  spec.outside = source.real;
  plan.conversations = std::move(spec);
}

}  // namespace hive

#include "boundary/init_setup.h"

#include "plan/live_grants.h"
#include "support/files.h"

namespace hive {

namespace {

std::string copy_heading_for(const Path& path) {
  constexpr std::string_view words = "hive-launch copies this file from the operator's at each launch.";
  return path.extension() == ".xml" ? text("<!-- {} -->\n", words) : text("# {}\n", words);
}

// The agent may have left anything on the way, so no link is followed.
void write_tool_file(const Path& path, const std::string& content) {
  const Path parent = path.parent_path().relative_path();
  const auto folder = content.empty() ? Folder::at("/").child(parent) : Folder::at("/").make_child(parent);
  if (!folder) return;
  const std::string name = path.filename();
  const std::string copy_heading = copy_heading_for(path);
  const auto old = folder->read(name);
  const bool is_copy = old && old->starts_with(copy_heading);
  if (content.empty()) return is_copy ? folder->remove(name) : void();
  if (old && !is_copy) folder->replace(name + ".before", *old, 0600);
  if (const std::string copy = text("{}{}", copy_heading, content); copy != old)
    folder->replace(name, copy, 0600);
}

}  // namespace

int report_failure_to(const Channel& supervisor, const std::function<void()>& body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    supervisor.send(InitMessageType::failed, exit_code(Status::boundary_failed), error.what());
    return exit_code(Status::boundary_failed);
  }
}

void write_inside_files(const Plan& plan) {
  for (const auto& [path, content] : plan.inside_files) {
    std::filesystem::create_directories(Path(path).parent_path());
    write_file(path, content, content.starts_with("#!") ? 0700 : 0600);
  }
  for (const auto& [path, content] : plan.tool_files) {
    try {
      write_tool_file(path, content);
    } catch (const Error& error) {
      say(text("your settings cannot be copied to {}: {}", path, error.what()));
    }
  }
}

Command with_own_tools(Command command, const Path& run_files) {
  const Path tools = tools_folder(run_files);
  // gh takes its token and its certificates only from variables, and those cannot be granted later otherwise.
  if (const auto gh = find_program("gh", command.env)) {
    write_file(tools / "gh",
               text("#!/bin/sh\ngrant=${0}/{1}\n[ ! -r \"$grant\" ] || . \"$grant\"\nexec {2} \"$@\"\n",
                    run_files_variable, gh_grant_file, shell_quote(gh->native())),
               0700);
  }
  command.env["PATH"] =
      text("{}:{}", tools, lookup(command.env, "PATH").value_or("/usr/local/bin:/usr/bin:/bin"));
  return command;
}

}  // namespace hive

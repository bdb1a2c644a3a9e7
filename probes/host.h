#pragma once

#include "plan/machine.h"
#include "probes/cache.h"

namespace hive {

// This answers the decision's questions by probing the real machine.
class Host : public Machine {
 public:
  // Some probes only predict a failure that the boundary would report anyway, before the agent starts. A
  // hopeful host saves time by skipping those or using cached answers. If the boundary then fails, a thorough
  // host runs them all to say why.
  enum class Manner { hopeful, thorough };

  Host(Environment env, ProbeCache::Use use, Manner manner = Manner::thorough);

  Account account() override;
  std::optional<FileFacts> inspect(const Path& path) override;
  std::optional<Path> find_program(std::string_view name, const Environment& env) override;
  FlagSupport accepts(const Path& program, const Strings& args) override;
  Answer device(const Path& path) override;
  Answer user_namespaces() override;
  Answer contributor_marker() override;
  std::optional<Repository> repository(const Path& folder) override;
  Paths inner_git_folders(const Path& folder, size_t limit) override;
  std::optional<Paths> untracked(const Path& top, const Path& except) override;
  Paths used_by_git(const Path& git_folder, const Path& top) override;
  GitPreferences git_preferences(const Path& workspace) override;
  std::vector<NamedRemote> remotes(const Path& git_folder, const Path& top) override;
  Paths known_to_git(const Path& folder, const Paths& paths) override;
  Paths find_files(const Path& folder, const Strings& globs, size_t limit) override;
  Engine engine(const std::string& name) override;
  ImageState image(const Engine& engine, const std::string& name, const std::string& backend,
                   const std::string& program) override;
  Answer jail_namespaces() override;
  int landlock_abi() override;
  CgroupFacts cgroup(std::string_view controller) override;
  MachineSize size() override;
  ProgramNeeds needs_of(const Path& program, const Path& home) override;
  bool can_write(const Path& path) override;
  bool exists(const Path& path) override;
  std::optional<Path> read_link(const Path& path) override;
  Paths links_in(const Path& folder) override;
  std::string read(const Path& file) override;
  bool is_wrapper(const Path& program) override;
  Strings list(const Path& folder) override;

 private:
  Environment env_;
  ProbeCache cache_;
  Manner manner_;
  std::optional<Answer> user_namespaces_;
  std::optional<Answer> jail_namespaces_;
  std::optional<std::string> own_cgroups_;
  std::optional<Answer> scopes_work_;
  std::map<std::string, Engine> engines_;
  std::map<std::string, std::optional<std::string>> images_;
};

}  // namespace hive

#pragma once

#include "plan/machine.h"
#include "probes/cache.h"

namespace hive {

// The real machine.
class Host : public Machine {
 public:
  // A hopeful host skips or recalls the probes of a boundary that would itself fail before anything starts.
  // After such a failure, a thorough one says why.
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
  GitPreferences git_preferences(const Path& workspace) override;
  Engine engine(const std::string& name) override;
  ImageState image(const Engine& engine, const std::string& name, const std::string& backend) override;
  Answer jail_namespaces() override;
  int landlock_abi() override;
  std::optional<CgroupHome> cgroup(std::string_view controller) override;
  bool exists(const Path& path) override;
  std::optional<Path> read_link(const Path& path) override;
  Paths links_in(const Path& folder) override;
  std::string read(const Path& file) override;

 private:
  Environment env_;
  ProbeCache cache_;
  Manner manner_;
  std::optional<Answer> user_namespaces_;
  std::optional<Answer> jail_namespaces_;
  std::optional<std::string> own_cgroups_;
  std::map<std::string, Engine> engines_;
  std::map<std::string, std::optional<std::string>> images_;
};

}  // namespace hive

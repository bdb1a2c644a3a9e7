#pragma once

#include "plan/plan.h"

namespace hive {

// On this machine everything works until a test says otherwise.
struct FakeMachine : Machine {
  Answer namespaces;
  Answer marker = Answer::no("no marker");
  Answer devices;
  FlagSupport flags = FlagSupport::accepted;
  Strings missing_programs;
  Paths folders{"/", "/tmp", "/home", "/home/u", "/home/u/ws", "/home/u/start"};
  Strings engines{"podman"};
  bool rootless = true;
  ImageState image_state = ImageState::ready;
  int abi = 11;
  CgroupFacts cgroup_facts;
  std::map<Path, std::string> files;
  int namespace_probes = 0;

  Account account() override { return {1000, 1000}; }
  std::optional<FileFacts> inspect(const Path& path) override {
    if (!contains(folders, path)) return std::nullopt;
    return FileFacts{path, true, account()};
  }
  std::optional<Path> find_program(std::string_view name, const Environment& /*env*/) override {
    if (contains(missing_programs, name)) return std::nullopt;
    return Path("/usr/bin") / name;
  }
  FlagSupport accepts(const Path& /*program*/, const Strings& /*args*/) override { return flags; }
  Answer device(const Path& /*path*/) override { return devices; }
  Answer user_namespaces() override {
    ++namespace_probes;
    return namespaces;
  }
  Answer contributor_marker() override { return marker; }
  std::optional<Repository> repository(const Path& /*folder*/) override { return std::nullopt; }
  Paths inner_git_folders(const Path& /*folder*/, size_t /*limit*/) override { return {}; }
  std::optional<Paths> untracked(const Path& /*top*/, const Path& /*except*/) override { return Paths{}; }
  Paths used_by_git(const Path& /*git_folder*/, const Path& /*top*/) override { return {}; }
  GitPreferences git_preferences(const Path& /*workspace*/) override { return {}; }
  std::vector<NamedRemote> remotes(const Path& /*git_folder*/, const Path& /*top*/) override { return {}; }
  Paths known_to_git(const Path& /*folder*/, const Paths& /*paths*/) override { return {}; }
  Paths find_files(const Path& /*folder*/, const Strings& /*globs*/, size_t /*limit*/) override { return {}; }
  Engine engine(const std::string& name) override {
    if (!contains(engines, name)) return {.works = Answer::no(name + " is not installed")};
    return {.program = name,
            .is_podman = name == "podman",
            .rootless = rootless,
            .limits_memory = true,
            .limits_cpus = true,
            .limits_pids = true};
  }
  ImageState image(const Engine& /*engine*/, const std::string& /*name*/, const std::string& /*backend*/,
                   const std::string& /*program*/) override {
    return image_state;
  }
  Answer jail_namespaces() override { return namespaces; }
  int landlock_abi() override { return abi; }
  CgroupFacts cgroup(std::string_view /*controller*/) override { return cgroup_facts; }
  MachineSize size() override { return {std::uint64_t{16} << 30, 8}; }
  ProgramNeeds needs_of(const Path& /*program*/, const Path& /*home*/) override { return {}; }
  bool can_write(const Path& /*path*/) override { return true; }
  bool exists(const Path& path) override {
    return files.contains(path) || contains(folders, path.filename() == "." ? path.parent_path() : path);
  }
  std::optional<Path> read_link(const Path& /*path*/) override { return std::nullopt; }
  Paths links_in(const Path& /*folder*/) override { return {}; }
  std::string read(const Path& file) override { return files.contains(file) ? files.at(file) : ""; }
  bool is_wrapper(const Path& /*program*/) override { return false; }
  Strings list(const Path& /*folder*/) override { return {}; }
};

inline Request request_for(std::string_view backend, Mode mode, Environment env = {}) {
  static const Matrix matrix = load_matrix({});
  env.merge(
      Environment{{"HOME", "/home/u"}, {"PATH", "/usr/bin"}, {"HIVE_LITELLM_ENDPOINT", "https://llm.test"}});
  Request request{.matrix = &matrix, .backend = &matrix.at(backend), .mode = mode, .env = std::move(env)};
  request.launcher = "/usr/bin/hive-launch";
  request.policy.workspace = "/home/u/ws";
  return request;
}

}  // namespace hive

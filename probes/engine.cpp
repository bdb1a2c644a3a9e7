#include "probes/engine.h"

#include <unistd.h>

#include "probes/ask.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr std::chrono::seconds image_script_timeout{30};

// `docker` may be Podman under another name, so the answer's shape decides.
void read_info(const Json& info, Engine& engine) {
  engine.is_podman = info.contains("host");
  const Json cpus = field_of(info, engine.is_podman ? "/host/cpus" : "/NCPU");
  engine.cpu_count = cpus.is_number() ? cpus.get<int>() : 0;
  if (engine.is_podman) {
    const Json controllers = field_of(info, "/host/cgroupControllers");
    engine.rootless = field_of(info, "/host/security/rootless") == true;
    const bool has_cgroups = !engine.rootless || field_of(info, "/host/cgroupVersion") == "v2";
    engine.limits_memory = has_cgroups && contains(controllers, "memory");
    engine.limits_cpus = has_cgroups && contains(controllers, "cpu");
    engine.limits_pids = has_cgroups && contains(controllers, "pids");
  } else {
    engine.rootless = contains(field_of(info, "/SecurityOptions"), "name=rootless");
    engine.limits_memory = field_of(info, "/MemoryLimit") == true;
    engine.limits_cpus = field_of(info, "/CpuCfsQuota") == true;
    engine.limits_pids = field_of(info, "/PidsLimit") == true;
  }
}

// A container's first process reaches the launcher through a socket, and runs with no-new-privileges.
Answer judge_kind(const Json& info) {
  if (text_at(info, "/OperatingSystem") == "Docker Desktop")
    return Answer::no(
        "Docker Desktop runs containers in a virtual machine, which cannot reach the launcher's socket",
        "use Docker Engine or Podman, or the jail");
  if (text_at(info, "/DockerRootDir").starts_with("/var/snap/"))
    return Answer::no("the snap of Docker cannot start a container with no-new-privileges",
                      "use your distribution's Docker or Podman, or the jail");
  return {};
}

Answer diagnose(const std::string& name, const std::string& complaint) {
  const std::string said = lower(complaint);
  if (mentions(said, "permission denied")) {
    return Answer::no(text("you may not use {} ({})", name, complaint),
                      "ask for access, or install rootless Podman");
  }
  if (mentions(said, "connect")) {
    return Answer::no(text("the daemon of {} is not running ({})", name, complaint), "start it");
  }
  return Answer::no(text("{} does not work ({})", name, complaint), text("see `{} info`", name));
}

}  // namespace

std::string engine_identity(const Path& program, const Environment& env) {
  std::string identity = text("{}{};{}", file_identity(program), ::geteuid(),
                              read_file("/proc/sys/kernel/random/boot_id").value_or(""));
  for (const auto& [name, value] : env) {
    if (matches_any(name, {"DOCKER_*", "CONTAINER*", "PODMAN_*", "XDG_RUNTIME_DIR"}))
      identity += pack({name, value});
  }
  // `docker context use` switches between daemons by changing this file.
  return identity + file_identity(user_folders(env).home / ".docker/config.json");
}

Engine probe_engine(const std::string& name, const Environment& env, const ProbeCache& cache,
                    bool may_recall) {
  Engine engine;
  const auto program = find_program(name, env);
  if (!program) {
    engine.works = Answer::no(name + " is not installed", "install Podman or Docker");
    return engine;
  }
  engine.program = *program;
  const std::string question = engine_identity(*program, env) + "info";
  Json info = parse_json(may_recall ? cache.recall(question).value_or("") : "");
  if (!info.is_object()) {
    const Captured answer = ask({*program, "info", "--format", "{{json .}}"}, env);
    info = parse_json(answer.out);
    // Some Docker clients exit 0 with no daemon, and put the error in their answer.
    const Json errors = info.is_object() ? field_of(info, "/ServerErrors/0") : Json();
    if (!answer.ok() || !info.is_object() || errors.is_string()) {
      engine.works = diagnose(name, errors.is_string() ? errors.get<std::string>() : answer.complaint());
      cache.remember(question, "");
      return engine;
    }
    cache.remember(question, answer.out);
  }
  read_info(info, engine);
  engine.works = judge_kind(info);
  return engine;
}

Captured run_script_in_image(const Path& engine, const std::string& image, const std::string& script,
                             const Environment& env) {
  const std::string name = "hive-probe-" + random_hex(6);
  const Strings argv{engine,
                     "run",
                     "--rm",
                     "--name=" + name,
                     "--pull=never",
                     "--network=none",
                     "--read-only",
                     "--cap-drop=ALL",
                     "--security-opt=no-new-privileges",
                     "--workdir=/",
                     "--entrypoint=sh",
                     image,
                     "-c",
                     script};
  // The engine may outlive us, because one that is killed halfway leaves its container behind.
  Captured answer = capture({argv, env}, image_script_timeout, {}, false);
  if (!answer.status) capture({{engine, "rm", "--force", name}, env}, image_script_timeout, {}, false);
  return answer;
}

bool image_lacks_program(const Engine& engine, const std::string& image, const std::string& program,
                         const Environment& env) {
  return run_script_in_image(engine.program, image,
                             text("command -v {} || echo missing", shell_quote(program)), env)
             .out == "missing\n";
}

std::optional<std::string> probe_image_backends(const Engine& engine, const std::string& image,
                                                const Environment& env) {
  const Captured answer = ask({engine.program, "image", "inspect", image}, env);
  const Json details = parse_json(answer.out);
  if (!answer.ok() || !details.is_array() || details.empty()) return std::nullopt;
  const Json label = field_of(details, "/0/Config/Labels/hive.backends");
  return label.is_string() ? label.get<std::string>() : "";
}

}  // namespace hive

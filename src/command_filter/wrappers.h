#pragma once

#include <array>
#include <string_view>

namespace hive {

// A program or builtin that runs another command. Each list is a string of words with spaces between them.
struct Wrapper {
  enum class Runs {
    command,       // It runs its first operand, with the rest as arguments.
    joined,        // It joins its operands and runs them as shell code.
    first,         // It runs its first operand as shell code.
    shell,         // It runs its first operand after -c, and its input if it is given no script.
    options_only,  // It runs only the value of one of its `code` options.
    find,          // It runs what follows each -exec.
  };
  std::string_view names;
  Runs runs = Runs::command;
  std::string_view valued;  // These options take a value.
  int operands = 0;         // It takes this many operands of its own before the command.
  std::string_view code;    // The value of these options is shell code.
  std::string_view inert;   // With one of these options it runs nothing.
};

inline constexpr std::array wrappers{
    Wrapper{"sh bash dash zsh ksh mksh ash rbash fish source .", Wrapper::Runs::shell,
            "-o +o -O +O --rcfile --init-file", 0, "", "-n"},
    Wrapper{"eval", Wrapper::Runs::joined},
    Wrapper{"trap", Wrapper::Runs::first, "", 0, "", "-p -l"},
    Wrapper{"watch", Wrapper::Runs::joined, "-n --interval -q --equexit"},
    Wrapper{"parallel", Wrapper::Runs::joined, "-j --jobs -n -N -L -a -I"},
    Wrapper{"find", Wrapper::Runs::find},
    Wrapper{"script", Wrapper::Runs::options_only, "", 0, "-c --command"},
    Wrapper{"mapfile readarray", Wrapper::Runs::options_only, "", 0, "-C"},
    Wrapper{
        "builtin coproc nohup setsid busybox toybox fakeroot eatmydata unbuffer chronic valgrind setarch"},
    Wrapper{"command", Wrapper::Runs::command, "", 0, "", "-v -V"},
    Wrapper{"exec", Wrapper::Runs::command, "-a"},
    Wrapper{"env", Wrapper::Runs::command, "-u --unset -C --chdir -a --argv0", 0, "-S --split-string"},
    Wrapper{"time", Wrapper::Runs::command, "-f --format -o --output"},
    Wrapper{"timeout", Wrapper::Runs::command, "-s --signal -k --kill-after", 1},
    Wrapper{"xargs", Wrapper::Runs::command,
            "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars "
            "--process-slot-var"},
    Wrapper{"nice", Wrapper::Runs::command, "-n --adjustment"},
    Wrapper{"ionice", Wrapper::Runs::command, "-c --class -n --classdata", 0, "", "-p -P -u"},
    Wrapper{"chrt taskset", Wrapper::Runs::command, "", 1, "", "-p --pid"},
    Wrapper{"stdbuf", Wrapper::Runs::command, "-i --input -o --output -e --error"},
    Wrapper{"flock", Wrapper::Runs::command, "-w --wait --timeout -E --conflict-exit-code", 1,
            "-c --command"},
    Wrapper{"chroot", Wrapper::Runs::command, "--userspec --groups", 1},
    Wrapper{"strace ltrace", Wrapper::Runs::command, "-a -b -e -E -I -o -O -p -P -s -S -u -X"},
    Wrapper{"unshare", Wrapper::Runs::command,
            "-R --root -w --wd -S --setuid -G --setgid --map-user --map-group"},
    Wrapper{"nsenter", Wrapper::Runs::command, "-t --target -S --setuid -G --setgid"},
    Wrapper{"setpriv prlimit", Wrapper::Runs::command,
            "--reuid --regid --groups --inh-caps --bounding-set -p --pid"},
    Wrapper{"runuser sudo doas pkexec", Wrapper::Runs::command, "-u --user -g --group", 0, "-c --command"},
    Wrapper{"systemd-run", Wrapper::Runs::command,
            "-u --unit -p --property -E --setenv -M --machine --slice --uid"},
};

}  // namespace hive

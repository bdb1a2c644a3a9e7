set positional-arguments

# List the recipes.
default:
    @just --list

# Start an agent: [backend] [mode]. A lone mode works too.
contribute-hive *args:
    @scripts/contribute "$@"

# Build the contributor image: [backends].
image *args:
    @scripts/image "$@"

# Prove the matrix on the installed CLIs.
verify *args:
    @scripts/build && build/hive-launch verify "$@"

# Show what this machine supports.
doctor *args:
    @scripts/build && build/hive-launch doctor "$@"

# Run the tests: [--quick or --full] [arguments for pytest].
test *args:
    @scripts/test "$@"

# Check format and style: [--fix, or parts].
lint *args:
    @scripts/lint "$@"

# Measure speed and memory beside other tools: [sections].
bench *args:
    @scripts/bench "$@"

# Fuzz the parsers: [seconds for each] [targets].
fuzz *args:
    @scripts/fuzz "$@"

# Build a .deb and a tarball.
package:
    @scripts/package

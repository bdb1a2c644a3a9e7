#include "matrix/matrix.h"
#include "tests/failure.h"

namespace hive {
namespace {

Strings rendered(const std::string& list, const Variables& variables) {
  return render_args(parse_yaml(list, "f"), variables);
}

std::string row(const std::string& name, const std::string& keys) {
  return text(
      "  {}: {{mechanism: m, bounds: b, leaves_open: o, postures: {{enclosed: {{}}, opted_out: {{}}}}, "
      "{}}}\n",
      name, keys);
}

std::string load_failure(const std::string& rows) {
  return failure_of(
      [&] { parse_matrix(parse_yaml("denied_commands: [sudo]\nvariables: {}\nbackends:\n" + rows, "m")); });
}

TEST(Template, RepeatsOrDropsWithItsVariable) {
  const Variables variables{{"many", {"a", "b"}}, {"none", {}}};
  EXPECT_THAT(
      rendered("[x<many>, <none>, [-f, <many>], [-g, <none>], join: [(<many>)], join: [<none>]]", variables),
      ElementsAre("xa", "xb", "-f", "a", "-f", "b", "(a),(b)"));
}

TEST(Template, ValuesStayText) {
  const Variables variables{{"v", {"<v> \"q\" \\ \x7f é"}}, {"t", {"true"}}};
  EXPECT_THAT(rendered("[json: {<t>: [<v>, <t>, true, '1', 1]}, toml: {k: {<v>: <t>}}]", variables),
              ElementsAre("{\"true\":[\"<v> \\\"q\\\" \\\\ \x7f é\",\"true\",true,\"1\",1]}",
                          R"(k={"<v> \"q\" \\ \u007f é"="true"})"));
  EXPECT_THAT(failure_of([] { rendered("[json: <v>]", {{"v", {"\xff"}}}); }), HasSubstr("not UTF-8"));
}

TEST(Template, Filters) {
  const auto one = [](const char* pattern, const char* value) {
    return join(render_text(pattern, {{"v", {value}}}), "|");
  };
  EXPECT_EQ(one("<v|glob>", "/a [b]*"), "/a \\[b\\]\\*");
  EXPECT_EQ(one("<v|hyphens>", "claude-sonnet-4.5"), "claude-sonnet-4-5");
  EXPECT_EQ(one("<v|dots>", "claude-sonnet-4-5"), "claude-sonnet-4.5");
  EXPECT_EQ(one("<v|dots>", "claude-sonnet-4-20250514"), "claude-sonnet-4-20250514");
  EXPECT_EQ(one("<v|operand>", "-x"), " -x");
  EXPECT_EQ(one("<v|word>", "/a b"), "");
}

TEST(Matrix, HasEveryBackend) {
  EXPECT_THAT(load_matrix({}).names(),
              testing::UnorderedElementsAre("claude", "litellm", "codex", "copilot", "muse", "opencode",
                                            "goose", "agy", "bob", "pi", "aider", "kilo", "omp", "omnigent",
                                            "openhands", "gemini"));
  EXPECT_EQ(load_common({}).common.denied_commands, load_matrix({}).common.denied_commands);
}

TEST(Matrix, RejectsBadRows) {
  EXPECT_EQ(load_failure(row("a", "binary: a, local: none, escape_hatch: A")), "no failure");
  EXPECT_THAT(load_failure(row("a", "binary: a, local: none")),
              HasSubstr("m:4: 'a' has no mechanism and no escape hatch"));
  EXPECT_THAT(load_failure(row("a", "binary: a, local: native")), HasSubstr("lacks 'local'"));
  EXPECT_THAT(load_failure(row("a", "binary: a, local: nome")), HasSubstr("unknown mechanism 'nome'"));
  EXPECT_THAT(load_failure(row("a", "binary: ./a, local: none, escape_hatch: A")),
              HasSubstr("absolute path"));
  EXPECT_THAT(load_failure(row("a", "binary: a, local: none, escape_hatch: A, state: [../x]")),
              HasSubstr("without '..'"));
  EXPECT_THAT(load_failure(row("a", "binary: a, local: none, escape_hatch: A, always: {args: [<promt>]}")),
              HasSubstr("did you mean <prompt>"));
}

TEST(Matrix, OnlyOneBinaryMayShareAHatch) {
  const std::string first = row("a", "binary: a, local: none, escape_hatch: SAME");
  EXPECT_EQ(load_failure(first + row("b", "binary: a, local: none, escape_hatch: SAME")), "no failure");
  EXPECT_THAT(load_failure(first + row("b", "binary: b, local: none, escape_hatch: SAME")),
              HasSubstr("m:5: 'a' and 'b' are different programs but share the escape hatch SAME"));
}

}  // namespace
}  // namespace hive

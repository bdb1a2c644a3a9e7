#include <fcntl.h>

#include "net/http.h"
#include "plan/network_rules.h"
#include "plan/pod.h"
#include "probes/registries.h"
#include "proxy/dns.h"
#include "proxy/journal.h"
#include "proxy/outgoing_request.h"
#include "proxy/upstream_proxy.h"
#include "support/json.h"
#include "tests/failure.h"

// Nothing here opens a connection. The address ranges are tested on pure functions alone.
namespace hive {
namespace {

using namespace std::string_literals;

Address address(std::string_view spelling) {
  return Address::parse(spelling).value();
}

bool reaches(const Strings& allow, Trust trust, const char* spelling, bool is_own = false) {
  ProxySpec spec{.mode = NetworkMode::open};
  for (const auto& rule : allow) spec.allow.push_back(HostRule::parse(rule));
  const HostRules none;
  const Rules rules(spec, [&]() -> const HostRules& { return none; });
  return !rules.judge_address({"name.test", 80}, {address(spelling), 80}, trust, is_own);
}

TEST(Classifier, KnowsEverySpellingOfASensitiveAddress) {
  for (const auto& spelling :
       split("127.0.0.1 127.9.9.9 0.0.0.0 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1 "
             "255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 fe80::1 ff02::1 fd00:ec2::254 "
             "64:ff9b::a9fe:a9fe 2002:7f00:1::",
             ' ')) {
    EXPECT_EQ(classify(address(spelling)), AddressClass::sensitive) << spelling;
  }
  for (const auto& spelling :
       split("10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 198.19.0.1 fd12::1 64:ff9b::a00:1", ' ')) {
    EXPECT_EQ(classify(address(spelling)), AddressClass::internal) << spelling;
  }
  for (const auto& spelling : split("203.0.113.1 172.32.0.1 2001:db8::1", ' ')) {
    EXPECT_EQ(classify(address(spelling)), AddressClass::global) << spelling;
  }
}

TEST(Rules, ASensitiveAddressMustItselfBeAllowed) {
  EXPECT_FALSE(reaches({"name.test"}, Trust::named, "169.254.169.254"));
  EXPECT_FALSE(reaches({"0.0.0.0/0"}, Trust::named, "169.254.169.254"));
  EXPECT_FALSE(reaches({"100.64.0.0/10"}, Trust::named, "100.100.100.200"));
  EXPECT_FALSE(reaches({"127.0.0.1:81"}, Trust::named, "127.0.0.1"));
  EXPECT_FALSE(reaches({}, Trust::operators_endpoint, "169.254.169.254"));
  EXPECT_TRUE(reaches({"127.0.0.1"}, Trust::named, "127.0.0.1"));
  EXPECT_TRUE(reaches({}, Trust::operators_endpoint, "::1"));
}

TEST(Rules, OpenAloneReachesNeitherPrivateNorOwnAddresses) {
  EXPECT_TRUE(reaches({}, Trust::open_network, "203.0.113.1"));
  EXPECT_FALSE(reaches({}, Trust::open_network, "203.0.113.1", true));
  EXPECT_FALSE(reaches({}, Trust::open_network, "10.0.0.1"));
  EXPECT_TRUE(reaches({"10.0.0.0/8"}, Trust::open_network, "10.0.0.1"));
  EXPECT_TRUE(reaches({}, Trust::named, "10.0.0.1", true));
}

// Whether the Kubernetes NetworkPolicy for these settings lets a Pod reach the address.
bool pod_reaches(NetworkMode mode, const Strings& allow, const char* spelling) {
  NetworkPolicy network{{mode}};
  for (const auto& rule : allow) network.allow.push_back(HostRule::parse(rule));
  const auto holds = [&](const Json& cidr) {
    return AddressRange::parse(cidr.get<std::string>()).value().holds(address(spelling));
  };
  const Json egress = network_policy("p", network)["spec"]["egress"];
  return std::any_of(egress.begin(), egress.end(), [&](const Json& entry) {
    const Json cidr = field_of(entry, "/to/0/ipBlock/cidr");
    const Json except = field_of(entry, "/to/0/ipBlock/except");
    return !cidr.is_null() && holds(cidr) && std::none_of(except.begin(), except.end(), holds);
  });
}

TEST(Rules, ANetworkPolicyClosesTheAddressesThatTheProxyCloses) {
  for (const char* spelling : {"169.254.169.254", "168.63.129.16", "192.0.0.192", "100.100.100.200",
                               "fd00:ec2::254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::"}) {
    EXPECT_FALSE(pod_reaches(NetworkMode::open, {}, spelling)) << spelling;
    EXPECT_FALSE(pod_reaches(NetworkMode::restricted, {"0.0.0.0/0", "::/0"}, spelling)) << spelling;
    EXPECT_TRUE(pod_reaches(NetworkMode::restricted, {spelling}, spelling)) << spelling;
  }
  EXPECT_FALSE(pod_reaches(NetworkMode::open, {}, "198.18.0.1"));
  EXPECT_TRUE(pod_reaches(NetworkMode::open, {}, "203.0.113.1"));
  EXPECT_TRUE(pod_reaches(NetworkMode::open, {}, "64:ff9b::cb00:7101"));
  EXPECT_TRUE(pod_reaches(NetworkMode::restricted, {"0.0.0.0/0"}, "10.0.0.1"));
}

TEST(Journal, AllowedHostsCrowdOutNeitherDenialsNorOtherRules) {
  const Fd log = memory_file("");
  Journal journal(log.get());
  for (size_t port = 0; port <= Journal::max_hosts; ++port)
    journal.allowed(text("a.test:{}", port), "a.test");
  journal.allowed("x.b.test:443", "*.b.test");
  journal.denied("c.test:443", "no");
  const Fd written(::open(fd_path(log.get()).c_str(), O_RDONLY | O_CLOEXEC));
  const Strings lines = split(read_all(written.get(), SIZE_MAX), '\n');
  EXPECT_THAT(Strings(lines.begin() + Journal::max_hosts, lines.end()),
              ElementsAre(HasSubstr(R"("a.test")"), HasSubstr("*.b.test"), HasSubstr("c.test:443")));
}

TEST(Destination, HasOneSpelling) {
  const auto shown = [](const char* authority) {
    return Destination::parse(authority).value_or(Destination{}).show();
  };
  EXPECT_EQ(shown("Example.COM.:443"), "example.com:443");
  EXPECT_EQ(shown("[::ffff:192.0.2.1]:80"), "192.0.2.1:80");
  for (const char* bad :
       {"a.com", "a.com:0", "a.com:70000", "2130706433:80", "0x7f.1:80", "a\r\nb:80", ":80"}) {
    EXPECT_EQ(shown(bad), ":0") << bad;
  }
}

TEST(Dns, AnswersAllowedNamesAndSurvivesAnyTruncation) {
  const std::string query = "ID\1\0\0\1\0\0\0\0\0\0\2Ok\4test\0\0\1\0\1"s;
  const auto only_ok = [](const std::string& name) {
    return name == "ok.test" ? Address::parse("198.18.0.2") : std::nullopt;
  };
  EXPECT_THAT(answer_query(query, only_ok),
              AllOf(testing::StartsWith("ID\x85\x80"), testing::EndsWith("\xc6\x12\0\2"s)));
  EXPECT_THAT(answer_query(replace_all(query, "Ok", "no"), only_ok), testing::StartsWith("ID\x85\x83"));
  for (size_t size = 0; size < query.size(); ++size)
    EXPECT_EQ(answer_query(query.substr(0, size), only_ok), "");
}

TEST(Registries, ComeFromTheClientsAnswers) {
  EXPECT_THAT(registries_in("global.index-url='https://u:p@a.test/simple'\nglobal.proxy='http://b.test'\n"
                            "extra-index-url='http://c.test:81/x http://127.0.0.1:82'",
                            "index-url"),
              ElementsAre("a.test:443", "c.test:81"));
  EXPECT_TRUE(bypasses_proxy("localhost, .corp.test", {"a.corp.test", 443}));
  EXPECT_FALSE(bypasses_proxy("corp.test", {"notcorp.test", 443}));
}

}  // namespace
}  // namespace hive

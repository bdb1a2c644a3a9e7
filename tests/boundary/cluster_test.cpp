#include "boundary/kubernetes/cluster.h"

#include "tests/failure.h"

namespace hive {
namespace {

// One node cannot show these. The objects are as Kubernetes documents them.
TEST(StartTrouble, MultiAttachIsGivenUpOnButAComingNodeIsAwaited) {
  const Json creating = parse_json(
      R"({"status": {"containerStatuses": [{"state": {"waiting": {"reason": "ContainerCreating"}}}]}})");
  const Trouble attached = start_trouble(
      creating,
      parse_json(
          R"([{"type": "Warning", "reason": "FailedAttachVolume", "message": "Multi-Attach error for volume"}])"));
  EXPECT_EQ(attached.outlook, Trouble::Outlook::doubtful);
  EXPECT_THAT(attached.reason, HasSubstr("Multi-Attach"));

  const Json waiting = parse_json(
      R"({"status": {"conditions": [{"reason": "Unschedulable", "message": "Insufficient cpu"}]}})");
  EXPECT_EQ(start_trouble(waiting, Json::array()).outlook, Trouble::Outlook::doubtful);
  EXPECT_EQ(start_trouble(waiting, parse_json(R"([{"reason": "TriggeredScaleUp"}])")).outlook,
            Trouble::Outlook::passing);
}

TEST(NetworkPolicy, DenyWinsAndOpenReachesNothingPrivate) {
  const auto proxy = [](const NetworkPolicy& network) {
    return show_json(network_policy("p", network)["spec"]["egress"], -1);
  };
  const HostRules allow{HostRule::parse("192.0.2.77/24"), HostRule::parse("198.51.100.1")};
  const HostRules deny{HostRule::parse("198.51.100.0/24")};
  EXPECT_EQ(proxy({{NetworkMode::none}, allow}), "[]");
  EXPECT_THAT(proxy({{NetworkMode::restricted}, allow, deny}),
              AllOf(HasSubstr("192.0.2.0/24"), Not(HasSubstr("198.51"))));
  EXPECT_THAT(proxy({{NetworkMode::open}, {}, deny}),
              AllOf(HasSubstr(R"("0.0.0.0/0","except":["198.51.100.0/24","10.0.0.0/8")"),
                    HasSubstr("169.254.0.0/16")));
}

}  // namespace

}  // namespace hive

#include <gmock/gmock.h>

#include "coordinator/model/changes.h"
#include "tests/coordinator/config/parsing.h"

namespace tidewater::config {
namespace {

using ::testing::HasSubstr;

Result<Config> with_headroom(const std::string& value) {
  return parse("node_autoscaling:\n  pools:\n    - name: a\n      max: 9\n      headroom: " + value + "\n", "f",
               Purpose::Offline);
}

std::optional<Headroom> headroom_in(const std::string& value) {
  return with_headroom(value).value().settings.nodes.pools.at(0).headroom;
}

TEST(HeadroomSetting, IsResourcesOrAShare) {
  EXPECT_EQ(headroom_in("{cpu: 2500m, memory: 1Gi, nvidia.com/gpu: '2', pods: 0}"),
            (Headroom{{{"cpu", 2500}, {"memory", 1 << 30}, {"nvidia.com/gpu", 2}}}));
  for (const char* share : {"25%", "'25 %'", "0.25", "\"0.25\"", ".25"})
    EXPECT_EQ(headroom_in(share), Headroom{.share = 0.25}) << share;
  for (const char* none : {"", "0", "0%", "{}", "{cpu: 0}"}) EXPECT_EQ(headroom_in(none), std::nullopt) << none;
}

TEST(HeadroomSetting, RefusesWhatCouldMeanSomethingElse) {
  for (const char* value : {"4", "20", "95%", "-5%", "nan", "8Gi", "'%'", "0,2"})
    EXPECT_THAT(with_headroom(value).error().message, HasSubstr("such as 20% or 0.2, or resources")) << value;
  EXPECT_THAT(with_headroom("{cpus: 4}").error().message, HasSubstr("headroom.cpus: unknown resource"));
  for (const char* value : {"[4]", "{cpu: -1}", "{cpu: 20%}", "{memory: 8}"})
    EXPECT_FALSE(with_headroom(value)) << value;
}

TEST(HeadroomSetting, AChangeIsNamedByItsKey) {
  const std::vector<KeyChange> changes =
      changes_between(with_headroom("20%").value().settings, with_headroom("30%").value().settings);
  EXPECT_EQ(changes, (std::vector<KeyChange>{{"node_autoscaling.pools[a].headroom", "0.2", "0.3"}}));
}

}  // namespace
}  // namespace tidewater::config

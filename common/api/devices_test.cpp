#include "common/api/devices.h"

#include <gmock/gmock.h>

#include "common/api/testing/objects.h"
#include "common/api/workload.h"

namespace kferry {
namespace {

ClaimTemplate template_asking(std::string_view requests) {
  return ClaimTemplate::decode(
      testing::yaml(fmt::format("spec: {{spec: {{devices: {{requests: {}}}}}}}", requests)));
}

TEST(Devices, AClassHasADriverOnlyIfNoOtherDriversDeviceCouldMatch) {
  const std::pair<const char*, const char*> cases[] = {
      {R"(device.driver == "gpu.example.com")", "gpu.example.com"},
      {"device.driver=='a.b' &&\n device.attributes['a.b'].type == 'gpu'", "a.b"},
      {"device.driver == 'a.b' || device.driver == 'c.d'", ""},
      {"device.driver == 'a.b' && false ? false : true", ""},
      {"device.driver == 'a' + '.b'", ""},
      {"device.driver != 'a.b'", ""},
      {"device.driver == '", ""}};
  for (const auto& [expression, driver] : cases) {
    Json object;
    object.edit_at("spec.selectors")
        .push(Json::object({{"cel", Json::object({{"expression", expression}})}}));
    EXPECT_EQ(DeviceClass::decode(object).driver, driver) << expression;
  }
}

TEST(Devices, ATemplateIsCountedByClassOrSaysWhyNot) {
  EXPECT_EQ(template_asking("[{exactly: {deviceClassName: a, count: 2}}, {exactly: "
                            "{deviceClassName: a}}, {exactly: {deviceClassName: b, adminAccess: "
                            "true, allocationMode: All}}]")
                .devices,
            (DeviceCounts{{"a", 3}}));
  EXPECT_THAT(template_asking("[{name: r, exactly: {allocationMode: All}}]").problem,
              ::testing::HasSubstr("request r has allocationMode All"));
  EXPECT_THAT(template_asking("[{name: r, firstAvailable: [{}]}]").problem,
              ::testing::HasSubstr("request r has firstAvailable"));
}

TEST(Devices, AJobWithAnotherClaimNoLongerMatchesItsWorkload) {
  const auto digest = [](std::string_view claims) {
    return PodSet::of("main", 1, testing::yaml(fmt::format("resourceClaims: {}", claims)), {})
        .containers_digest;
  };
  EXPECT_NE(digest("[{resourceClaimTemplateName: one}]"),
            digest("[{resourceClaimTemplateName: eight}]"));
  EXPECT_EQ(digest("[]"), digest("null"));
}

TEST(Devices, AWorkerCountsWhatItsHubHasCounted) {
  const Json spec = testing::yaml(
      "podSets: [{template: {spec: {resourceClaims: [{resourceClaimTemplateName: t}, "
      "{resourceClaimTemplateName: t}]}}}]");
  Meta copy;
  copy.annotations.emplace(kClaimedDevices, encode_claim_templates(spec, [](const std::string&) {
                             return template_asking("[{exactly: {deviceClassName: a, count: 2}}]");
                           }));
  EXPECT_EQ(claimed_devices(spec.at("podSets.0.template.spec"),
                            std::bind_front(announced_claim_template, copy)),
            (DeviceCounts{{"a", 4}}));
  EXPECT_FALSE(announced_claim_template(copy, "another"));
}

}  // namespace
}  // namespace kferry

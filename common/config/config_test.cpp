#include "common/config/config.h"

#include <gmock/gmock.h>

namespace kferry {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

TEST(Config, AnEmptyFileGivesKueuesDefaults) {
  for (const char* text : {"", "# nothing\n", "webhook:\nhealth: ~\n"}) {
    EXPECT_EQ(parse_config(text)->config, Config{}) << text;
  }
  EXPECT_EQ(Config{}.webhook.port, 9443);
  EXPECT_THAT(Config{}.frameworks, ElementsAre("batch/job"));
}

TEST(Config, ReadsItsKeys) {
  const Config config = parse_config(R"(
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: ours
webhook: {host: 127.0.0.1, port: 1}
health: {healthProbeBindAddress: "[::1]:2", readinessEndpointName: ready}
integrations: {frameworks: [deployment]}
multiKueue: {origin: Hub_1, workerLostTimeout: 90s}
kferry: {mirror: {podScheduled: FollowOnceScheduled}}
)")
                            ->config;
  EXPECT_EQ(config.webhook, (ListenAddress{"127.0.0.1", 1}));
  EXPECT_EQ(config.health, (ListenAddress{"::1", 2}));
  EXPECT_EQ(config.readiness_path, "/ready");
  EXPECT_THAT(config.frameworks, ElementsAre("deployment", "pod"));
  EXPECT_EQ(config.origin, "Hub_1");
  EXPECT_EQ(config.worker_lost_timeout, 90s);
  EXPECT_EQ(config.pod_scheduled, PodScheduledMirror::FollowOnceScheduled);
  EXPECT_FALSE(config.manages_namespace("ours", {}));
  EXPECT_FALSE(config.manages_namespace("kube-system", {}));
  EXPECT_TRUE(config.manages_namespace("theirs", {}));
}

TEST(Config, ReadsTheMetrics) {
  const auto metrics = [](const char* text) { return parse_config(text)->config.metrics; };
  EXPECT_EQ(metrics("").address, ListenAddress{.port = 8443});
  EXPECT_EQ(metrics("metrics: {bindAddress: ''}"), MetricsConfig{});
  EXPECT_EQ(metrics("metrics: {bindAddress: '0'}").address, std::nullopt);
  EXPECT_FALSE(metrics("metrics: {localQueueMetrics: {enable: false}}").local_queues);
  const MetricsConfig chosen = metrics(R"(metrics:
  bindAddress: ":8443"
  enableClusterQueueResources: true
  localQueueMetrics: {localQueueSelector: {matchLabels: {a: b}}})");
  EXPECT_TRUE(chosen.address_is_chosen && chosen.cluster_queue_resources && chosen.local_queues);
  EXPECT_TRUE(chosen.local_queue_selector && !chosen.local_queue_selector->matches({}));
}

TEST(Config, AnErrorNamesTheLineAndTheKey) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nwebhok: {}", "line 2: webhok: unknown key"},
      {"webhook:\n  prot: 1", "line 2: webhook.prot: unknown key"},
      {"webhook:\n  port: many", "line 2: webhook.port: expected a whole number"},
      {"webhook: [1]", "line 1: webhook: expected a map"},
      {"metrics:\n  bindAdress: x", "line 2: metrics.bindAdress: unknown key"},
      {"integrations:\n  frameworks:\n  - pod\n  - cron",
       "line 4: integrations.frameworks[1]: is \"cron\""},
      {"multiKueue: {workerLostTimeout: 15}",
       "line 1: multiKueue.workerLostTimeout: \"15\" is not"},
      {"multiKueue: {origin: 'a,b=c'}", "line 1: multiKueue.origin: expected a label value"},
      {"health: {healthProbeBindAddress: '8081'}",
       "line 1: health.healthProbeBindAddress: expected"},
      {"apiVersion: config.kueue.x-k8s.io/v1beta1", "line 1: apiVersion: is"},
      {"admissionFairSharing: {resourceWeights: {cpu: -1}}",
       "line 1: admissionFairSharing.resourceWeights.cpu: expected a number"},
      {"multiKueue: {clusterProfile: {accessProviders: [{name: a}]}}",
       "line 1: multiKueue.clusterProfile.accessProviders[0]: needs a name, and an execConfig"},
      {"waitForPodsReady: {timeout: 0s}", "line 1: waitForPodsReady.timeout: must be more"},
      {"waitForPodsReady: {enable: true}", "line 1: waitForPodsReady.enable: unknown key"},
      {"fairSharing: {}", "line 1: fairSharing: needs preemptionStrategies"},
      {"fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanInitialShare]}",
       "line 1: fairSharing.preemptionStrategies[1]: expected each strategy once"},
      {"resources: {transformations: [{input: a, outputs: {b: -1}}]}",
       "line 1: resources.transformations[0].outputs.b: quantity \"-1\" is negative"},
      {"resources: {transformations: [{input: a}, {input: a}]}",
       "line 1: resources.transformations[1]: is the second"},
      {"featureGates: {MultiKueue: true, TASBalancedPlacement: true}",
       "line 1: featureGates.TASBalancedPlacement: is always false in kferry, which lacks "
       "balanced"},
      {"featureGates: {LWSImmutableGroupSize: false}",
       "line 1: featureGates.LWSImmutableGroupSize: is always true"},
      {"featureGates: {MultiQueue: true}",
       "line 1: featureGates.MultiQueue: is not a feature gate"},
      {"tls: {minVersion: VersionTLS11}", "line 1: tls.minVersion: is"},
      {"tls: {curvePreferences: [4588]}", "line 1: tls.curvePreferences[0]: expected 23"},
      {"resources: {deviceClassMappings: [{name: a, deviceClassNames: [x, x]}]}",
       "line 1: resources.deviceClassMappings[0].deviceClassNames[1]: is mapped twice"},
      {"resources: {deviceClassMappings: [{name: a, deviceClassNames: [x], sources: [{counter: "
       "{}}]}]}",
       "line 1: resources.deviceClassMappings[0].sources[0]: kferry charges whole devices, and "
       "cannot charge by counter"},
      {"a: [", "line 1: not valid YAML"},
  };
  for (const auto& [text, want] : cases) {
    const Result<ParsedConfig> parsed = parse_config(text);
    ASSERT_FALSE(parsed) << text;
    EXPECT_THAT(parsed.error().message, StartsWith(want));
  }
}

TEST(Config, AKeyThatOnlyTunesIsOneWarning) {
  EXPECT_THAT(
      parse_config("manageJobsWithoutQueueName: false\nclientConnection: {qps: 5, burst: 9}")
          ->warnings,
      ElementsAre("line 2: clientConnection: has no effect in kferry"));
}

}  // namespace
}  // namespace kferry

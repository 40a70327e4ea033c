// Kinds that come from the configuration alone, kinds that a cluster lacks, and jobs' children.
#include "e2e/harness/custom_kind_fixture.h"

namespace kferry::e2e {
namespace {

Check finished() { return is_true(condition::kFinished, "Succeeded"); }

TEST_F(CustomKinds, AreRejectedByAWorkerThatLacksThemWhichTakesOtherJobs) {
  add_pool_queue(worker1);
  add_namespace(worker2);
  add_federated_queue();
  const Submitted rare = submit_custom(custom_job(custom::kRareRender));
  eventually(rare.ref.workload(),
             dispatch("Rejected", "worker-1: rejected (it does not serve RareRender"));

  const Submitted common = submit_custom(custom_job(custom::kRender));
  EXPECT_EQ(run_on_worker(common).ref.cluster, &worker1);
  EXPECT_EQ(await_copy(submit(job("train"))).cluster, &worker1);

  add_pool_queue(worker2);
  const Submitted copy = run_on_worker(rare);
  EXPECT_EQ(copy.ref.cluster, &worker2);
  copy.report(copy.job.succeeded);
  eventually(rare.ref.workload(), finished());
}

TEST_F(CustomKinds, ArePickedUpWhenTheirCrdIsInstalledAndDoNoHarmWhenItIsRemoved) {
  add_pool_queue(worker1);
  add_federated_queue();
  install_crds(hub, {&custom::kLateRender});
  const Submitted late = submit_custom(custom_job(custom::kLateRender));
  eventually(late.ref.workload(),
             dispatch("Rejected", "worker-1: rejected (it does not serve LateRender"));
  always(late.ref, late.held());

  install_crds(worker1, {&custom::kLateRender});
  run_on_worker(late).report(late.job.succeeded);
  eventually(late.ref.workload(), finished());
  await_clean_workers();

  // The test's own watches of the kind end here, so it starts no new one after this.
  const Submitted next = submit_custom(custom_job(custom::kRender));
  const Submitted copy = run_on_worker(next);
  remove_crds(hub, {&custom::kLateRender});
  remove_crds(worker1, {&custom::kLateRender});
  eventually(late.ref, gone());
  pause(kAWhile);
  copy.report(copy.job.succeeded);
  eventually(next.ref, reports(next.job.succeeded));
}

// The test is also the controller that makes, adopts and finishes the Workloads of a Survey.
TEST_F(CustomKinds, InMultiKueuesExternalFrameworksAreDispatchedGivenAWorkload) {
  add_pool_queue(worker1);
  add_federated_queue();
  const Ref survey =
      submit_custom(namespaced(custom::kSurvey, "coast")
                        .with("metadata: {labels: {kueue.x-k8s.io/queue-name: main}}")
                        .with("spec: {region: north, suspend: true}")
                        .with("spec.managedBy", kMultiKueue));
  const Ref workload = submit(child_of(survey, bare_workload("survey-coast")));
  eventually(workload, admitted() && dispatch("OnWorker", "on worker-1"));
  const Ref copy = survey.on(worker1);
  const Json made = eventually(copy, field("spec.region", "north") && !has("spec.managedBy") &&
                                         labelled(label::kOrigin) &&
                                         annotated(annotation::kPrebuiltWorkload, "survey-coast"));

  workload.on(worker1).update([&](Json& object) {
    object.edit_at("metadata.ownerReferences") =
        Json::Array(1, controller_reference(custom::kSurvey, decode_meta(made)));
  });
  copy.update_status([](Json& status) { status = yaml("mapped: 40"); });
  eventually(survey, reports("mapped: 40"));
  for (const char* edit : {"spec: {region: south}", "metadata: {labels: {tide: high}}"}) {
    const Result<Json> answer = survey.try_patch(edit);
    ASSERT_FALSE(answer) << edit;
    EXPECT_TRUE(
        answer.error().message.contains("cannot be changed while the Survey runs on worker-1"))
        << answer.error().message;
  }
  // To start it is for that controller.
  always(survey, suspended());
  always(copy, suspended());

  copy.update_status([](Json& status) { status = yaml("mapped: 100"); });
  workload.on(worker1).update_status([](Json& status) {
    Conditions conditions = Conditions::decode(status["conditions"]);
    conditions.set(condition::kFinished, true, "Succeeded", "All mapped", loop().now().wall, 0);
    status.edit("conditions") = conditions.encode();
  });
  eventually(workload, finished());
  eventually(survey, reports("mapped: 100"));
  consistently(copy, exists() && !deleting());
  survey.remove();
  eventually(copy, gone());
  await_clean_workers();
  EXPECT_EQ(hub.ever(kinds::kWorkload).size(), 1U);
}

TEST_F(CustomKinds, InTheIntegrationsExternalFrameworksKeepTheirChildrenOutOfTheQueue) {
  add_pool_queue(hub);
  const std::string queued = "metadata: {labels: {kueue.x-k8s.io/queue-name: main}}";
  const Ref pipeline = submit_custom(namespaced(custom::kPipeline, "nightly").with(queued));
  const Ref stranger = submit(namespaced(kinds::kConfigMap, "nightly").with(queued));
  const Ref step = submit(child_of(pipeline, job("step")));
  const Ref other = submit(child_of(stranger, job("other")));

  eventually(other.workload(), admitted());
  await_running(step);
  always(step, !suspended());
  EXPECT_EQ(hub.ever(kinds::kWorkload).size(), 1U);
}

TEST_F(CustomKinds, HaveChildrenThatAreNotQueuedASecondTime) {
  add_pool_queue(worker1);
  add_pool_queue(worker1, "default");
  add_federated_queue();
  const std::vector<Submitted> all = submit_all();
  const Work small{.queue = "", .cpu = "10m"};

  std::vector<Ref> leaves;
  std::vector<Ref> between;
  for (const Submitted& each : all) {
    Ref parent = run_on_worker(each).ref;
    const Kind* kind = parent.kind;
    const std::string name = parent.key.name + "-child";
    if (kind == &custom::kRayJob || kind == &custom::kRayService || kind == &custom::kTrainJob) {
      kind = kind == &custom::kTrainJob ? &custom::kJobSet : &custom::kRayCluster;
      parent =
          between.emplace_back(submit(worker1, child_of(parent, custom_job(*kind).manifest(name))));
    }
    const bool makes_jobs =
        kind == &custom::kJobSet || kind == &custom::kMpiJob || kind == &custom::kAppWrapper;
    leaves.push_back(
        submit(worker1, child_of(parent, makes_jobs ? job(name, small) : pod(name, small))));
  }

  for (const Ref& each : leaves) await_running(each);
  pause(kAWhile);
  between.insert(between.end(), leaves.begin(), leaves.end());
  // They bear their parent's marks, and the hub has not taken them for stray copies.
  for (const Ref& each : between) {
    always(each, !suspended() && !has("spec.schedulingGates"));
    currently(each, !has("metadata.deletionTimestamp"));
  }
  EXPECT_EQ(worker1.ever(kinds::kWorkload).size(), all.size());

  for (const Submitted& each : all) each.ref.remove();
  await_clean_workers();
}

}  // namespace
}  // namespace kferry::e2e

// The JSON of an app's pods, with all that an API server, a scheduler and a kubelet put into a real one.
#pragma once

#include "tools/bench_scale/pod.h"

namespace tidewater::bench {

// The parts that an app's pods and controllers share, each as members of a JSON object.
struct PodTemplate {
  explicit PodTemplate(const App& app);

  std::string labels;  // Without the template's hash.
  std::string spec;
  std::string spec_fields;  // As in managedFields.
  std::string owner_uid;
  std::string image_digest;
};

void append_pod(std::string& out, const LivePod& pod, const PodTemplate& shared, int64_t version);

}  // namespace tidewater::bench

// A stand-in for AWS Auto Scaling and EC2. It describes the groups, and records and refuses any write, since the
// generated load never calls for one.
#pragma once

#include <httplib.h>

#include "tools/bench_scale/blueprint.h"
#include "tools/bench_scale/witness.h"

namespace tidewater::bench {

void answer_as_aws(const Blueprint& blueprint, Witness& witness, const httplib::Request& request,
                   httplib::Response& response);

}  // namespace tidewater::bench

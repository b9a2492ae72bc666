#include "tools/bench_scale/auto_scaling.h"

#include <algorithm>

#include "tools/bench_scale/form.h"

namespace tidewater::bench {
namespace {

const Form kGroups(R"(<DescribeAutoScalingGroupsResponse><DescribeAutoScalingGroupsResult>
  <AutoScalingGroups>${groups}</AutoScalingGroups>
  </DescribeAutoScalingGroupsResult></DescribeAutoScalingGroupsResponse>)");

const Form kGroup(R"(<member><AutoScalingGroupName>${name}</AutoScalingGroupName><MinSize>0</MinSize>
  <MaxSize>1000</MaxSize><DesiredCapacity>${size}</DesiredCapacity>
  <LaunchTemplate><LaunchTemplateName>${name}</LaunchTemplateName><Version>4</Version></LaunchTemplate>
  <AvailabilityZones><member>us-east-1a</member><member>us-east-1b</member><member>us-east-1c</member>
  </AvailabilityZones>
  <SuspendedProcesses><member><ProcessName>AZRebalance</ProcessName></member></SuspendedProcesses>
  <Instances>${instances}</Instances><Tags/></member>)");

const Form kInstance(R"(<member><InstanceId>${id}</InstanceId><InstanceType>${type}</InstanceType>
  <AvailabilityZone>${zone}</AvailabilityZone><LifecycleState>InService</LifecycleState>
  <HealthStatus>Healthy</HealthStatus><ProtectedFromScaleIn>false</ProtectedFromScaleIn></member>)");

const Form kLaunchTemplate(R"(<DescribeLaunchTemplateVersionsResponse><launchTemplateVersionSet><item>
  <launchTemplateData><instanceType>${type}</instanceType></launchTemplateData>
  </item></launchTemplateVersionSet></DescribeLaunchTemplateVersionsResponse>)");

const Form kInstanceType(R"(<DescribeInstanceTypesResponse><instanceTypeSet><item><instanceType>${type}</instanceType>
  <vCpuInfo><defaultVCpus>${cores}</defaultVCpus></vCpuInfo><memoryInfo><sizeInMiB>${memory}</sizeInMiB></memoryInfo>
  </item></instanceTypeSet></DescribeInstanceTypesResponse>)");

const Form kRefusal(R"(<ErrorResponse><Error><Code>ValidationError</Code>
  <Message>the benchmark's cloud does not do that</Message></Error></ErrorResponse>)");

bool is_named_in(const httplib::Request& request, const std::string& name) {
  return std::ranges::count(request.params, name, &httplib::Params::value_type::second) > 0;
}

std::string describe_groups(const Blueprint& blueprint, const httplib::Request& request) {
  std::string groups;
  for (const MachineGroup& group : blueprint.groups) {
    if (!is_named_in(request, group.name)) continue;
    std::string instances;
    for (const size_t index : group.machines) {
      const Machine& machine = blueprint.machines[index];
      kInstance.append_to(instances,
                          {{"id", machine.instance}, {"type", group.instance_type}, {"zone", machine.zone_name()}});
    }
    kGroup.append_to(groups,
                     {{"name", group.name}, {"size", std::to_string(group.machines.size())}, {"instances", instances}});
  }
  return kGroups.fill({{"groups", groups}});
}

std::optional<std::string> describe(const Blueprint& blueprint, const std::string& action,
                                    const httplib::Request& request) {
  if (action == "DescribeAutoScalingGroups") return describe_groups(blueprint, request);
  for (const MachineGroup& group : blueprint.groups) {
    if (action == "DescribeLaunchTemplateVersions" && is_named_in(request, group.name)) {
      return kLaunchTemplate.fill({{"type", group.instance_type}});
    }
    if (action == "DescribeInstanceTypes" && is_named_in(request, group.instance_type)) {
      return kInstanceType.fill({{"type", group.instance_type},
                                 {"cores", std::to_string(group.cores)},
                                 {"memory", std::to_string(4096 * group.cores)}});
    }
  }
  return std::nullopt;
}

}  // namespace

void answer_as_aws(const Blueprint& blueprint, Witness& witness, const httplib::Request& request,
                   httplib::Response& response) {
  const std::string action = request.get_param_value("Action");
  witness.count("aws " + action);
  const auto description = describe(blueprint, action, request);
  if (!description) witness.record(action.starts_with("Describe") ? "unserved" : "cloud", request.body);
  response.status = description ? 200 : 400;
  response.set_content(description.value_or(kRefusal.fill({})), "text/xml");
}

}  // namespace tidewater::bench

"""What every provider must do, against a stand-in for its cloud."""
import pytest

from bed.waiting import wait_for, wait_until_equal
from clouds.base import LABEL, MAX_SIZE, PAGE_SIZE, TAINT, Fault, GroupSpec, Identity, Kind, Supply
from clouds.catalogue import CATALOGUE, on_each
from clouds.driver import CLUSTER, Driver

everywhere = on_each(CATALOGUE)
SEVERAL_PAGES = 2 * PAGE_SIZE + 1


@pytest.fixture
def cloud(entry, request):
    with entry.start(request) as started:
        yield started


@pytest.fixture
def driver(entry, cloud, tmp_path):
    with Driver(cloud, cloud.access(entry.identities[0], tmp_path), tmp_path) as started:
        yield started


def live_members(group):
    return {instance for instance, state in group["members"].items() if state != "Deleting"}


def assert_settles_at(driver, cloud, group, size):
    wait_until_equal("the cloud's target and machines", lambda: (cloud.target(group), len(cloud.machines(group))),
                     (size, size))
    found = driver.read(group)
    assert (found["target"], live_members(found)) == (size, driver.instances(group))


@everywhere
def test_discovery_finds_this_clusters_groups_on_every_page(cloud, driver):
    ours = [cloud.add_group(GroupSpec(f"ours-{index}", cluster=CLUSTER)) for index in range(SEVERAL_PAGES)]
    cloud.add_group(GroupSpec("theirs", cluster=CLUSTER + "0"))
    cloud.add_group(GroupSpec("nobodys"))
    assert driver.call("discover") == {"groups": [{"id": group, "min": 0, "max": MAX_SIZE} for group in sorted(ours)]}

    cloud.spoil_next(Kind.LATER_PAGE, Fault.FAIL)
    assert driver.call("discover")["error"] == "Unavailable"


@everywhere
def test_members_come_from_every_page_and_map_to_their_nodes(cloud, driver):
    sizes = {cloud.add_group(GroupSpec(f"group-{size}", size)): size for size in (0, 1, 2, PAGE_SIZE, SEVERAL_PAGES)}
    found = driver.call("list", ids=[*sizes, cloud.unknown_id])["groups"]
    assert found.pop(cloud.unknown_id)["error"] == "NotFound"
    assert found.keys() == sizes.keys()
    for group, size in sizes.items():
        assert (found[group]["target"], found[group]["refusal"], len(found[group]["members"])) == (size, "", size)
        assert found[group]["members"] == dict.fromkeys(driver.instances(group), "Present")
        assert found[group]["min"] == 0 and found[group]["max"] >= MAX_SIZE


@everywhere
@pytest.mark.parametrize("fault", [Fault.FAIL, Fault.EMPTY, Fault.GARBLED, Fault.DROP], ids=lambda fault: fault.name)
def test_a_listing_that_fails_on_a_later_page_is_not_a_smaller_pool(cloud, driver, fault):
    groups = [cloud.add_group(GroupSpec(f"group-{index}", PAGE_SIZE + 1)) for index in range(PAGE_SIZE + 1)]
    cloud.spoil_next(Kind.LATER_PAGE, fault, times=100)
    found = driver.call("list", ids=groups)["groups"]
    assert [group.get("error") in ("Unavailable", "Corrupt") for group in found.values()] == [True] * len(groups)
    cloud.mend()
    assert [len(group["members"]) for group in driver.call("list", ids=groups)["groups"].values()] \
        == [PAGE_SIZE + 1] * len(groups)


@everywhere
@pytest.mark.parametrize("fault", [Fault.EMPTY, Fault.GARBLED], ids=lambda fault: fault.name)
def test_a_malformed_or_empty_answer_is_an_error(cloud, driver, fault):
    group = cloud.add_group(GroupSpec("general", 2, CLUSTER))
    cloud.spoil_next(Kind.READ, fault, times=100)
    assert driver.read(group)["error"] == "Corrupt"
    assert driver.call("discover")["error"] == "Corrupt"
    cloud.mend()
    assert_settles_at(driver, cloud, group, 2)


@everywhere
def test_an_empty_group_has_a_template_and_grows(cloud, driver):
    group, other = cloud.add_group(GroupSpec("general")), cloud.add_group(GroupSpec("other", 1))
    template = driver.read(group, details=True)["template"]
    assert (template["capacity"]["cpu"], template["capacity"]["memory"]) == (4000, 16 << 30)
    assert 3500 < template["allocatable"]["cpu"] <= 4000 and 12 << 30 < template["allocatable"]["memory"] <= 16 << 30
    assert template["allocatable"]["pods"] > 0
    assert (template["labels"][LABEL[0]], template["taints"]) == (LABEL[1], [TAINT])

    for size in (2, 5):
        assert driver.call("grow", id=group, target=size) == {}
        assert_settles_at(driver, cloud, group, size)
    assert_settles_at(driver, cloud, other, 1)


@everywhere
def test_exactly_the_named_machine_is_removed_and_not_replaced(cloud, driver):
    other, group = cloud.add_group(GroupSpec("other", 2)), cloud.add_group(GroupSpec("general", 3))
    left = sorted(driver.instances(group))
    for index in (1, 1, 0):
        assert driver.call("remove", id=group, instance=left.pop(index)) == {}
        assert_settles_at(driver, cloud, group, len(left))
        assert sorted(driver.instances(group)) == left
    assert_settles_at(driver, cloud, other, 2)


@everywhere
@pytest.mark.parametrize("supply, fault", [(Supply.STOCK_OUT, "StockOut"), (Supply.QUOTA, "Quota")])
def test_slots_that_cannot_be_filled_are_explained_and_given_up(entry, cloud, driver, supply, fault):
    group = cloud.add_group(GroupSpec("general", 2))
    machines = cloud.machines(group)
    assert "launch_failure" not in driver.read(group, details=True)
    cloud.set_supply(group, supply)
    assert driver.call("grow", id=group, target=5) == {}
    found = driver.read(group, details=True)
    assert (found["target"], found["unfilled"], live_members(found)) == (5, 3, driver.instances(group))
    assert found.get("launch_failure", {}).get("fault") == (fault if entry.reports_failed_launches else None)

    assert driver.call("shrink", id=group, target=3) == {}
    assert (driver.read(group)["unfilled"], cloud.target(group)) == (1, 3)
    assert driver.call("shrink", id=group, target=2) == {}
    assert_settles_at(driver, cloud, group, 2)
    assert cloud.machines(group) == machines


@everywhere
@pytest.mark.parametrize("fault, error", [(Fault.THROTTLE, "Throttled"), (Fault.DENY, "Denied")])
def test_throttling_and_denied_access_are_told_apart_and_change_nothing(cloud, driver, fault, error):
    group = cloud.add_group(GroupSpec("general", 2))
    cloud.spoil_next(Kind.READ, fault, times=100)
    assert driver.read(group)["error"] == error
    cloud.mend()
    cloud.spoil_next(Kind.WRITE, fault, times=100)
    assert driver.call("grow", id=group, target=3)["error"] == error
    assert driver.call("remove", id=group, instance=min(driver.instances(group)))["error"] == error
    assert len(cloud.seen(Kind.WRITE)) == 2
    cloud.mend()
    assert_settles_at(driver, cloud, group, 2)


@everywhere
def test_a_write_whose_answer_is_lost_is_sent_once_and_shows_in_the_next_reading(cloud, driver):
    group = cloud.add_group(GroupSpec("general", 1))
    cloud.spoil_next(Kind.WRITE, Fault.DROP, times=2)
    assert driver.call("grow", id=group, target=3)["error"] == "OutcomeUnknown"
    assert driver.read(group)["target"] == 3
    assert_settles_at(driver, cloud, group, 3)
    victim = max(driver.instances(group))
    assert driver.call("remove", id=group, instance=victim)["error"] == "OutcomeUnknown"
    assert victim not in live_members(driver.read(group))
    assert_settles_at(driver, cloud, group, 2)
    assert len(cloud.seen(Kind.WRITE)) == 2

    cloud.spoil_next(Kind.WRITE, Fault.FAIL)
    assert driver.call("grow", id=group, target=4)["error"] == "OutcomeUnknown"


@everywhere
def test_a_group_that_cannot_be_driven_safely_is_refused_with_the_reason(cloud, driver):
    safe, unsafe = cloud.add_group(GroupSpec("safe", 1)), cloud.add_group(GroupSpec("unsafe", 1, unsafe=True))
    found = driver.call("list", ids=[safe, unsafe])["groups"]
    assert found[safe]["refusal"] == "" and found[unsafe]["refusal"] != ""


@pytest.mark.parametrize("entry, identity", [pytest.param(entry, identity, id=f"{entry.name}-{identity.name}")
                                             for entry in CATALOGUE for identity in entry.identities])
def test_each_kind_of_credentials_works_and_a_wrong_one_is_named(cloud, identity, tmp_path):
    group = cloud.add_group(GroupSpec("general", 1))
    with Driver(cloud, cloud.access(identity, tmp_path), tmp_path) as driver:
        assert driver.call("grow", id=group, target=2) == {}
        assert_settles_at(driver, cloud, group, 2)
    if identity is Identity.METADATA:  # it has no secret to get wrong
        cloud.spoil_next(Kind.TOKEN, Fault.DENY, times=100)
    with Driver(cloud, cloud.access(identity, tmp_path, wrong=True), tmp_path) as driver:
        for failure in (driver.read(group), driver.call("grow", id=group, target=3)):
            assert failure["error"] == "Denied" and "credentials" in failure["message"]
    assert cloud.target(group) == 2


def short_lived(entry):
    return Identity.WORKLOAD if Identity.WORKLOAD in entry.identities else entry.identities[-1]


@on_each([entry for entry in CATALOGUE if entry.issues_tokens])
def test_credentials_are_renewed_before_they_expire(entry, cloud, tmp_path):
    group = cloud.add_group(GroupSpec("general", 1))
    cloud.token_seconds = 16  # Half of it is the margin for a busy machine.
    with Driver(cloud, cloud.access(short_lived(entry), tmp_path), tmp_path) as driver:
        def renewed():
            assert driver.read(group)["target"] == 1
            return len(cloud.tokens) > 1

        wait_for("a second token", renewed)
    first, second = cloud.tokens.values()
    assert 1 < second - first < cloud.token_seconds


@on_each([entry for entry in CATALOGUE if entry.issues_tokens or Identity.WORKLOAD in entry.identities])
def test_credentials_that_expire_in_mid_run_are_replaced(entry, cloud, tmp_path):
    group = cloud.add_group(GroupSpec("general", 1))
    with Driver(cloud, cloud.access(short_lived(entry), tmp_path), tmp_path) as driver:
        assert driver.read(group)["target"] == 1
        cloud.expire_credentials()
        cloud.access(short_lived(entry), tmp_path).write_files(tmp_path)
        assert driver.read(group).get("error", "Denied") == "Denied"
        assert driver.call("grow", id=group, target=2) == {}
        assert_settles_at(driver, cloud, group, 2)


@everywhere
def test_a_wrong_id_and_a_wrong_place_are_told_apart(entry, cloud, driver, tmp_path):
    group = cloud.add_group(GroupSpec("general", 1))
    message = driver.call("explain_missing", id=cloud.unknown_id)["message"]
    assert "pool's id" in message and group in message and cloud.place_setting not in message

    with Driver(cloud, cloud.misplaced(cloud.access(entry.identities[0], tmp_path)), tmp_path) as lost:
        assert lost.read(group)["error"] == "NotFound"
        message = lost.call("explain_missing", id=group)["message"]
    assert cloud.place_setting in message and "pool's id" not in message

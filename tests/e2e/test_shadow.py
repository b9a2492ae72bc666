"""`tidewater shadow` beside the real HPA controller, against what the test saw for itself."""
import time
from datetime import datetime

from bed.audit import STOCK, Audit
from bed.installation import TIMER_SECONDS, workloads_only
from bed.scraper import scraping
from bed.waiting import wait_for, wait_until_equal
from bed.workloads import cpu_at

# The status gives its tick's time in whole seconds, and the tick after a write is the first to see it.
RESOLUTION_SECONDS = 1.5


def test_shadow_reports_the_agreement_and_the_leads_that_the_test_saw(cluster, tidewater, workloads):
    tidewater.start(workloads_only(mode="observe"))
    anybody = Audit(user=None)
    ticks = {}  # by the tick's time: the count, and the one that Tidewater desired

    def look():
        status = tidewater.status()
        for entry in status["workloads"]:
            ticks[datetime.fromisoformat(status["time"]).timestamp()] = (entry["current"], entry["desired"])
        return ticks[max(ticks)] if ticks else None

    def move_to(count):
        """Each pod ends up at 42% of its 100m, so no noise calls for one more or one fewer."""
        cluster.kubelet.set_load(workloads.namespace, "web", 42 * count)
        wait_until_equal("the count, and Tidewater's", look, (count, count))

    def scored_to_the_end():
        found = tidewater.ask("shadow")
        return [change["stock_to"] for change in found["agreements"][-1:]] == [2] and found

    # Stock's slow scrape and longer window put Tidewater first both ways.
    stock = cluster.control_plane.stock_hpa(sync_period="2s", downscale_stabilization=f"{2 * TIMER_SECONDS}s")
    with stock, scraping(cluster, period_seconds=6):
        workloads.deploy_outside_pool("web", replicas=2, millicores=100)
        cluster.kubelet.set_load(workloads.namespace, "web", 42 * 2)
        workloads.wait_for_pods("web", 2)
        workloads.add_hpa("web", minReplicas=2, maxReplicas=4, metrics=cpu_at(50))
        wait_for("stock's first reading", lambda: any(
            each.get("resource")
            for each in cluster.api.get(f"{workloads.hpas}/web")["status"]["currentMetrics"] or []))
        wait_for("the first scored second", lambda: tidewater.ask("shadow")["hpas"]["compared_seconds"])
        began = time.time()
        move_to(4)
        workloads.wait_for_pods("web", 4)
        move_to(2)
        answer = wait_for("the last write to be in the history", scored_to_the_end)

    writes = anybody.scale_writes("web")
    assert {write.replica for write in writes} == {STOCK} and writes[0].time > began
    assert (answer["advice"], answer["disagreements"]) == ("Safe", [])
    assert [change["stock_to"] for change in answer["agreements"]] == [write.count for write in writes]
    # The timeline has the calls that began in a tick which the test did not get to see.
    calls = {int(datetime.fromisoformat(event["time"]).timestamp()): (event["from"], event["to"])
             for event in tidewater.events(disposition="Observed")} | ticks
    before = 2
    for write, change in zip(writes, answer["agreements"]):
        sign = 1 if write.count > before else -1
        called = min(at for at, (current, desired) in calls.items()
                     if sign * desired >= sign * write.count > sign * current)
        print(f"{before} -> {write.count}: seen {write.time - called:.1f} s, reported {change['lead_seconds']} s")
        assert abs(change["lead_seconds"] - (write.time - called)) <= RESOLUTION_SECONDS
        before = write.count
    totals = answer["hpas"]
    assert totals["scale_ups"]["seconds_gained"] > 0 and totals["scale_downs"]["seconds_gained"] > 0
    assert totals["scale_ups"]["both"] + totals["scale_downs"]["both"] == len(writes)

    # A tick that the test did not get to see may have gone either way.
    apart = sum(current != desired for current, desired in ticks.values())
    unseen = max(ticks) - min(ticks) + 1 - len(ticks)
    reported = totals["compared_seconds"] - totals["agreed_seconds"]
    print(f"apart: seen {apart} s with {unseen:.0f} ticks unseen, reported {reported} s")
    assert apart <= reported <= apart + unseen
    text = tidewater.cli("shadow")
    print(text.stdout)
    assert (text.returncode, text.stdout.split(",")[0]) == (0, "Safe to go active for workloads")

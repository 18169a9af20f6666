"""Small plans whose every time is worked out by hand. All speeds are 1.

    crane:  leaves (0, 0), is at dig (3, 4) at 5, digs until 9, is at roof (3, 0) at 13,
            waits until 16, works until 18, and is home at 21.
    rover:  leaves (3, 6), is at dig at 2, waits for crane, digs from 5 to 9, and is home at 11.
    drone:  leaves (9, 8) at 1, is at pour (9, 4) at 5, waits for dig to end, works from 9 to 16,
            and is home at 20.
    spare:  has no task.

pour must follow dig, and roof must follow pour. roof may start from 12, and is 1 late.
"""

import json

import jaxatc

ROUTES = [[0, 2], [0], [1], []]


def yard(agents=("crane", "rover", "drone", "spare"), tasks=("dig", "pour", "roof"), name="yard"):
    starts = [{"start": [0, 0]}, {"start": [3, 6]}, {"start": [9, 8], "available_from": 1}]
    starts.append({"start": [3, 10]})
    jobs = [
        {"position": [3, 4], "duration": 4, "requirements": [2]},
        {"position": [9, 4], "duration": 7, "after": [0]},
        {"position": [3, 0], "duration": 2, "after": [1], "release": 12, "deadline": 17},
    ]
    return {
        "name": name,
        "agents": [
            {"name": agent, "speed": 1, "capabilities": [1]} | own
            for agent, own in zip(agents, starts, strict=True)
        ],
        "tasks": [
            {"name": task, "requirements": [1]} | own for task, own in zip(tasks, jobs, strict=True)
        ],
    }


def planned(folder, instance, routes=ROUTES, changes=()):
    """A plan with these routes, and then for each change its time, failed agents and routes."""
    stages = [
        {"at": at, "failed": failed, "tasks": len(set().union(*own)), "routes": own}
        for at, failed, own in [(0, [], routes), *changes]
    ]
    stored = {"format_version": 1, "policy": "greedy", "planning": {}, "instance": instance}
    path = folder / "given.json"
    path.write_text(json.dumps(stored | {"stages": stages, "routes": stages[-1]["routes"]}))
    return jaxatc.load_plan(path)


def after_a_failure(folder):
    """rover fails at 6, so dig is broken off. spare is there at 12, and digs with crane until 16.

    pour then runs until 23, and roof from 23 to 25. crane is home at 28.
    """
    return planned(folder, yard(), changes=[(6, [1], [[0, 2], [], [1], [0]])])
